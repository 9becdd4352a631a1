package deps

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// python is a project with a virtual environment of its own, outside the tree.
type python struct {
	*project
	repo         *repository
	manifest     pyproject
	requirements []string // files
	venv         string
}

func pythonProjects(r *repository) []*project {
	marks := func(file string) bool {
		return named("pyproject.toml", "setup.py", "Pipfile")(file) || isRequirements(file) && wanted(file, checkNames)
	}
	dirs := r.dirs(marks, "test", "tests", "requirements")
	// These need an environment even if nothing at the root says so.
	usesPip := regexp.MustCompile(`\b(pip3?|uv|poetry|pipenv)\b`).MatchString(r.setup)
	if !slices.Contains(dirs, ".") && (usesPip || len(requirementsOf(r, ".")) > 0 || len(dirs) == 0 && lacksPytest(r, ".")) {
		dirs = slices.Insert(dirs, 0, ".")
	}
	var projects []*project
	var workspaces []string
	for _, dir := range dirs {
		if inAny(workspaces, dir) && !r.has(dir, "uv.lock") || dir != "." && r.has(dir, "__init__.py") {
			continue
		}
		p := python{project: &project{dir: dir, tool: "python3", locks: []string{"uv.lock", "poetry.lock", "Pipfile.lock"}}, repo: r}
		_ = toml.Unmarshal(r.read(dir, "pyproject.toml"), &p.manifest) // pip names what is wrong with it
		p.requirements = requirementsOf(r, dir)
		p.inputs = slices.Concat(p.requirements, joinAll(dir, p.locks...),
			joinAll(dir, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "constraints.txt", ".python-version"))
		if p.manifest.Tool.UV.Workspace != nil {
			workspaces = append(workspaces, dir)
			p.inputs = append(p.inputs, r.under(dir, named("pyproject.toml"))...)
		}
		if p.hasDependencies() || r.setup != "" {
			p.plan()
		} else if len(r.under(path.Join(dir, "src"), isPython)) > 0 {
			p.imports = path.Join(dir, "src")
		}
		projects = append(projects, p.project)
	}
	return projects
}

func isPython(file string) bool { return path.Ext(file) == ".py" }

func requirementsOf(r *repository, dir string) []string {
	places := joinAll(dir, ".", "requirements", "test", "tests")
	return r.under(dir, func(file string) bool { return isRequirements(file) && slices.Contains(places, path.Dir(file)) })
}

// lacksPytest reports whether dir has tests that the host has no runner for.
func lacksPytest(r *repository, dir string) bool {
	return r.box.LookPath("pytest") == "" && slices.ContainsFunc(r.under(dir, isPython), func(file string) bool {
		name := path.Base(file)
		return (name == "conftest.py" || strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test.py")) &&
			!bytes.Contains(r.read(file), []byte("unittest"))
	})
}

func (p *python) hasDependencies() bool {
	r := p.repo
	declares := regexp.MustCompile(`install_requires|extras_require|ext_modules`)
	lists := regexp.MustCompile(`(?m)^\s*[^\s#]`)
	return len(p.listed(checkNames)) > 0 || p.manifest.Tool.Poetry != nil || p.manifest.Tool.UV.Workspace != nil || r.has(p.dir, "Pipfile") ||
		p.manifest.Project != nil && len(p.manifest.Project.Dynamic) > 0 ||
		declares.Match(r.read(p.dir, "setup.py")) || declares.Match(r.read(p.dir, "setup.cfg")) ||
		slices.ContainsFunc(p.requirements, func(file string) bool { return wanted(file, checkNames) && lists.Match(r.read(file)) }) ||
		lacksPytest(r, p.dir)
}

// listed is every requirement that can be known without running the project's code.
func (p *python) listed(names []string) []string {
	return append(p.manifest.declared(names), toxRequirements(string(p.repo.read(p.dir, "tox.ini")))...)
}

func (p *python) plan() {
	r := p.repo
	p.venv = fmt.Sprintf("%s/venv/%.4x", r.box.Home(), sha256.Sum256([]byte(p.dir)))
	p.bin = p.venv + "/bin"
	p.env = []string{"VIRTUAL_ENV=" + p.venv, "UV_PROJECT_ENVIRONMENT=" + p.venv}
	if manifest := slices.Concat(r.read(p.dir, "pyproject.toml"), r.read(p.dir, "setup.py")); regexp.MustCompile(`setuptools.scm|hatch-vcs|flit.scm|"scm"`).Match(manifest) {
		// There is no history to take a version from.
		p.env = append(p.env, "SETUPTOOLS_SCM_PRETEND_VERSION=999.0", "PDM_BUILD_SCM_VERSION=999.0")
	}
	var manager string
	switch {
	case r.has(p.dir, "uv.lock") || p.manifest.Tool.UV.Workspace != nil:
		manager = "uv"
		p.install = func(sh shell) error {
			if err := p.uv(sh, "sync", "--frozen"); err != nil && p.uv(sh, "sync") != nil {
				return err
			}
			return sh.run("uv", "pip", "install", "pytest")
		}
		p.update = func(sh shell) error {
			// "uv sync --no-build" refuses the editable project, so go by way of a list.
			// Locking builds only a package that publishes no metadata.
			list := p.venv + "/requirements.txt"
			if err := p.uv(sh, "export", "--quiet", "--no-emit-workspace", "--no-hashes", "--output-file", list); err != nil {
				return err
			}
			return sh.run("uv", "pip", "install", "--only-binary", ":all:", "-r", list)
		}
	case p.manifest.Tool.Poetry != nil:
		manager = "poetry"
		p.install = p.thenPytest("poetry", "install", "--no-interaction", "--all-extras")
		p.update = func(sh shell) error {
			if err := sh.run("poetry", "lock", "--no-interaction"); err != nil {
				return err
			}
			return sh.with("POETRY_INSTALLER_ONLY_BINARY=:all:").run("poetry", "install", "--no-interaction", "--all-extras", "--no-root")
		}
	case r.has(p.dir, "Pipfile"):
		manager = "pipenv"
		p.install = p.thenPytest("pipenv", "install", "--dev")
		p.update = func(sh shell) error { return sh.with("PIP_ONLY_BINARY=:all:").run("pipenv", "install", "--dev") }
	default:
		p.install = func(sh shell) error {
			// A developer's extra may hold what cannot be built here; tests may do without.
			if p.pipInstall(sh, checkNames) == nil {
				return nil
			}
			return p.pipInstall(sh, testNames)
		}
		p.update = func(sh shell) error { return p.pipRequirements(sh.with("PIP_ONLY_BINARY=:all:"), checkNames) }
	}
	if manager == "" {
		manager = regexp.MustCompile(`\b(uv|poetry|pipenv)\b`).FindString(r.setup)
	}
	p.prepare = func(sh shell) error {
		// Away from the project, a .python-version that is not installed does not count.
		err := sh.run("sh", "-c", `[ -d "$1" ] || python3 -m venv "$1" || (cd / && python3 -m venv "$1")`, "sh", p.venv)
		if err != nil || manager == "" {
			return err
		}
		return sh.run("sh", "-c", fetchPythonTool, "sh", manager)
	}
}

// fetchPythonTool installs a package manager apart from the project's packages.
const fetchPythonTool = `command -v "$1" || {
	python3 -m venv "$HOME/tools/$1" && "$HOME/tools/$1/bin/pip" install -q "$1" &&
	mkdir -p "$HOME/.local/bin" && ln -s "$HOME/tools/$1/bin/$1" "$HOME/.local/bin/"
}`

// uv runs a command of uv's on every package, extra and group that checks need.
func (p *python) uv(sh shell, words ...string) error {
	args := slices.Concat([]string{"uv"}, words, []string{"--all-packages"})
	if p.manifest.Project != nil {
		for _, extra := range among(p.manifest.Project.Extras, checkNames) {
			args = append(args, "--extra", extra)
		}
	}
	for _, group := range among(p.manifest.Groups, checkNames) {
		args = append(args, "--group", group)
	}
	return sh.run(args...)
}

func (p *python) thenPytest(args ...string) action {
	return func(sh shell) error {
		if err := sh.run(args...); err != nil {
			return err
		}
		return p.pip(sh, "pytest")
	}
}

func (p *python) pip(sh shell, args ...string) error {
	return sh.run(append([]string{"python3", "-m", "pip", "install", "-q"}, args...)...)
}

// pipRequirements installs pytest and all but the project itself. Each file goes
// alone, because one with hashes demands them of everything beside it.
func (p *python) pipRequirements(sh shell, names []string) error {
	if listed := p.listed(names); len(listed) > 0 {
		if err := p.pip(sh, append([]string{"--"}, listed...)...); err != nil {
			return err
		}
	}
	for _, file := range p.requirements {
		if wanted(file, names) {
			if err := p.pip(sh, "-r", relative(p.dir, file)); err != nil {
				return err
			}
		}
	}
	return p.pip(sh, "pytest")
}

// pipInstall installs the project last and as editable, so that what tests
// import is the tree, even if a dependency brought a published copy.
func (p *python) pipInstall(sh shell, names []string) error {
	if err := p.pipRequirements(sh, names); err != nil {
		return err
	}
	if p.manifest.Project != nil || p.manifest.BuildSystem != nil || p.repo.has(p.dir, "setup.py") {
		target := "."
		if extras := p.manifest.extras(names); len(extras) > 0 {
			target += "[" + strings.Join(extras, ",") + "]"
		}
		// An application often lists dependencies without being a package.
		if err := p.pip(sh, "-e", target); err == nil || p.manifest.Project == nil || slices.Contains(p.manifest.Project.Dynamic, "dependencies") {
			return err
		}
		sh.try("python3", "-m", "pip", "uninstall", "-y", "--", p.manifest.Project.Name)
	}
	return sh.run("python3", "-c", addTreeToPath)
}

const addTreeToPath = `import os, sysconfig
with open(os.path.join(sysconfig.get_path("purelib"), "tree.pth"), "w") as f:
    print(os.path.abspath("src"), os.getcwd(), sep="\n", file=f)`
