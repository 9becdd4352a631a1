package deps

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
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
	wants        pythonWants
}

// PipDate is the variable that keeps pip from later releases.
const PipDate = "PIP_UPLOADED_PRIOR_TO"

var pythonLocks = []string{"uv.lock", "poetry.lock", "Pipfile.lock"}

func pythonProjects(r *repository) []*project {
	marks := func(file string) bool {
		return named("pyproject.toml", "setup.py", "Pipfile")(file) || isRequirements(file) && wanted(file, checkNames)
	}
	dirs := r.dirs(marks, "test", "tests", "requirements")
	// These need an environment even if nothing at the root says so.
	usesPip := regexp.MustCompile(`\b(pip3?|uv|poetry|pipenv)\b`).MatchString(r.Setup)
	if !slices.Contains(dirs, ".") && (usesPip || len(readPythonWants(r.Lines, ".").packages) > 0 && len(dirs) == 0 || len(requirementsOf(r, ".")) > 0 || len(dirs) == 0 && lacksPytest(r, ".")) {
		dirs = slices.Insert(dirs, 0, ".")
	}
	var projects []*project
	var workspaces []string
	for _, dir := range dirs {
		if inAny(workspaces, dir) && !r.has(dir, "uv.lock") || dir != "." && r.has(dir, "__init__.py") {
			continue
		}
		p := python{project: &project{dir: dir, tool: "python3", locks: pythonLocks}, repo: r}
		_ = toml.Unmarshal(r.read(dir, "pyproject.toml"), &p.manifest) // pip names what is wrong with it
		p.requirements = requirementsOf(r, dir)
		p.readWants()
		p.inputs = slices.Concat(p.requirements, p.wants.files, joinAll(dir, p.locks...),
			joinAll(dir, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "constraints.txt", ".python-version"))
		if p.manifest.Tool.UV.Workspace != nil {
			workspaces = append(workspaces, dir)
			p.inputs = append(p.inputs, r.under(dir, named("pyproject.toml"))...)
		}
		if p.hasDependencies() || r.Setup != "" {
			p.plan()
		} else if len(r.under(path.Join(dir, "src"), isPython)) > 0 {
			p.imports = path.Join(dir, "src")
		}
		projects = append(projects, p.project)
	}
	return projects
}

// readWants finds what CI and tox install for the tests.
func (p *python) readWants() {
	w := readPythonWants(p.repo.Lines, p.dir)
	tox := string(p.repo.read(p.dir, "tox.ini"))
	w.names = slices.Concat(w.names, toxList(tox, "extras"), toxList(tox, "dependency_groups"))
	if w.allExtras && p.manifest.Project != nil {
		w.names = slices.AppendSeq(w.names, maps.Keys(p.manifest.Project.Extras))
	}
	if w.allGroups {
		w.names = slices.AppendSeq(w.names, maps.Keys(p.manifest.Groups))
	}
	for _, entry := range toxList(tox, "deps") {
		if file, ok := strings.CutPrefix(entry, "-r"); ok {
			w.files = append(w.files, path.Join(p.dir, strings.TrimSpace(file)))
		}
	}
	w.files = slices.DeleteFunc(w.files, func(file string) bool { return !p.repo.has(file) })
	slices.Sort(w.names)
	p.wants, p.requires = w, slices.Concat(w.names, w.packages)
}

// trying does act with the extras and groups that CI names and the usual ones.
// A developer's extra may hold what cannot be built here, so it goes on with fewer.
func (p *python) trying(act func(sh shell, names []string) error) action {
	var tries []action
	var last string
	for _, names := range [][]string{p.names(), slices.Concat(testNames, p.wants.names), testNames} {
		files := slices.DeleteFunc(slices.Clone(p.requirements), func(file string) bool { return !wanted(file, names) })
		if what := fmt.Sprint(p.manifest.extras(names), among(p.manifest.Groups, names), p.listed(names), files); what != last {
			last, tries = what, append(tries, func(sh shell) error { return act(sh, names) })
		}
	}
	return firstOf(tries...)
}

// addWanted installs the rest of what CI does. Tests may do without.
func (p *python) addWanted(sh shell) {
	for _, file := range p.wants.files {
		if !slices.Contains(p.requirements, file) || !wanted(file, testNames) {
			_ = p.addFile(sh, file)
		}
	}
	if len(p.wants.packages) > 0 && p.add(sh, p.wants.packages...) != nil && len(p.wants.packages) > 1 {
		for _, name := range p.wants.packages { // one must not cost the others
			_ = p.add(sh, name)
		}
	}
}

func isPython(file string) bool { return path.Ext(file) == ".py" }

func requirementsOf(r *repository, dir string) []string {
	places := joinAll(dir, ".", "requirements", "test", "tests")
	return r.under(dir, func(file string) bool { return isRequirements(file) && slices.Contains(places, path.Dir(file)) })
}

// lacksPytest reports whether dir has tests that the host has no runner for.
func lacksPytest(r *repository, dir string) bool {
	return (r.lookPath("pytest") == "" || r.brings("python3")) && slices.ContainsFunc(r.under(dir, isPython), func(file string) bool {
		name := path.Base(file)
		return (name == "conftest.py" || strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test.py")) &&
			!bytes.Contains(r.read(file), []byte("unittest"))
	})
}

func (p *python) hasDependencies() bool {
	r := p.repo
	declares := regexp.MustCompile(`install_requires|extras_require|ext_modules`)
	lists := regexp.MustCompile(`(?m)^\s*[^\s#]`)
	return len(p.listed(checkNames))+len(p.requires)+len(p.wants.files) > 0 || p.buildsFrom() != nil || p.manifest.Tool.Poetry != nil || p.manifest.Tool.UV.Workspace != nil || r.has(p.dir, "Pipfile") ||
		p.manifest.Project != nil && len(p.manifest.Project.Dynamic) > 0 ||
		declares.Match(r.read(p.dir, "setup.py")) || declares.Match(r.read(p.dir, "setup.cfg")) ||
		slices.ContainsFunc(p.requirements, func(file string) bool { return wanted(file, checkNames) && lists.Match(r.read(file)) }) ||
		lacksPytest(r, p.dir)
}

// listed is every requirement that can be known without running the project's code.
func (p *python) listed(names []string) []string {
	tox := slices.DeleteFunc(toxList(string(p.repo.read(p.dir, "tox.ini")), "deps"), func(entry string) bool { return entry[0] == '-' })
	return slices.Concat(p.manifest.declared(names), tox)
}

// manager names the program that installs the project, or is "" for pip.
func (p *python) manager() string {
	switch r := p.repo; {
	case r.has(p.dir, "uv.lock") || p.manifest.Tool.UV.Workspace != nil:
		return "uv"
	case p.manifest.Tool.Poetry != nil || p.manifest.Project != nil && r.has(p.dir, "poetry.lock"): // Poetry 2 needs no table of its own
		return "poetry"
	case r.has(p.dir, "Pipfile"):
		return "pipenv"
	}
	return ""
}

func (p *python) plan() {
	r := p.repo
	p.venv = fmt.Sprintf("%s/venv/%.4x", r.box.Home(), sha256.Sum256([]byte(p.dir)))
	p.bin = p.venv + "/bin"
	p.env = []string{"VIRTUAL_ENV=" + p.venv, "UV_PROJECT_ENVIRONMENT=" + p.venv}
	p.env = append(p.env, "UV_PYTHON="+p.bin+"/python3", "UV_PYTHON_DOWNLOADS=never")
	p.python, p.add, p.warm = p, p.pip, p.compile
	manager := p.manager()
	switch manager {
	case "uv":
		p.add = func(sh shell, args ...string) error {
			return sh.run(append([]string{"uv", "pip", "install"}, args...)...)
		}
		p.install = p.thenTheRest(firstOf(
			r.orUnlocked(p.trying(func(sh shell, names []string) error { return p.uv(sh, names, "sync", "--frozen") }),
				p.trying(func(sh shell, names []string) error { return p.uv(sh, names, "sync", "--upgrade") })),
			func(sh shell) error { return p.uv(sh, testNames, "sync", "--no-default-groups") }))
		p.update = p.trying(func(sh shell, names []string) error {
			// "uv sync --no-build" refuses the editable project, so go by way of a list.
			// Locking builds only a package that publishes no metadata.
			list := p.venv + "/requirements.txt"
			if err := p.uv(sh, names, "export", "--quiet", "--no-emit-workspace", "--no-hashes", "--output-file", list); err != nil {
				return err
			}
			return p.add(sh, "--only-binary", ":all:", "-r", list)
		})
	case "poetry":
		install := []string{"poetry", "install", "--no-interaction", "--all-extras"}
		if poetry := p.manifest.Tool.Poetry; poetry != nil { // only there can a group be made optional
			for _, group := range among(poetry.Group, slices.Concat(testNames, p.wants.names)) {
				install = append(install, "--with", group)
			}
		}
		relock := func(args ...string) action {
			return func(sh shell) error {
				if err := sh.run("poetry", "lock", "--no-interaction"); err != nil {
					return err
				}
				return sh.run(slices.Concat(install, args)...)
			}
		}
		p.install = p.thenTheRest(firstOf(command(install...), relock("--no-root")))
		p.update = func(sh shell) error { return relock("--no-root")(sh.with("POETRY_INSTALLER_ONLY_BINARY=:all:")) }
	case "pipenv":
		p.install = p.thenTheRest(command("pipenv", "install", "--dev"))
		p.update = func(sh shell) error { return sh.with("PIP_ONLY_BINARY=:all:").run("pipenv", "install", "--dev") }
	default:
		p.install = func(sh shell) error {
			p.addWanted(sh)
			return p.trying(p.pipInstall)(sh)
		}
		p.update = func(sh shell) error {
			sh = sh.with("PIP_ONLY_BINARY=:all:")
			p.addWanted(sh)
			if listed := p.setupRequirements(); len(listed) > 0 {
				_ = p.pip(sh, append([]string{"--"}, listed...)...) // they were only guessed from the text
			}
			return p.trying(p.pipRequirements)(sh)
		}
	}
	p.update = p.thenRemove(p.update)
	p.planBuild()
	if manager == "" {
		manager = regexp.MustCompile(`\b(uv|poetry|pipenv)\b`).FindString(r.Setup)
	}
	p.prepare = func(sh shell) error {
		// Away from the project, a .python-version that is not installed does not count.
		err := sh.run("sh", "-c", `[ -d "$1" ] || python3 -m venv "$1" || (cd / && python3 -m venv "$1")`, "sh", p.venv)
		if err == nil && r.Env[PipDate] != "" { // an older pip ignores it
			_ = p.pip(sh, "pip>=26")
		}
		if err != nil || manager == "" {
			return err
		}
		if r.lookPath(manager) != "" {
			return nil
		}
		return fetchPythonTool(sh, manager, manager)
	}
}

// fetchPythonTool installs a program apart from the project's packages.
func fetchPythonTool(sh shell, program string, packages ...string) error {
	const script = `tool=$HOME/tools/$1 program=$1; shift
[ -x "$tool/bin/$program" ] || {
	(cd / && python3 -m venv "$tool") && "$tool/bin/pip" install -q -- "$@" &&
	mkdir -p "$HOME/.local/bin" && ln -sf "$tool/bin/$program" "$HOME/.local/bin/"
}`
	err := sh.run(slices.Concat([]string{"sh", "-c", script, "sh", program}, packages)...)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Command = "pip install " + strings.Join(packages, " ")
	}
	return err
}

// uv runs a command of uv's on every package, and on the extras and groups among names.
func (p *python) uv(sh shell, names []string, words ...string) error {
	args := slices.Concat([]string{"uv"}, words, []string{"--all-packages"})
	if p.manifest.Project != nil {
		for _, extra := range among(p.manifest.Project.Extras, names) {
			args = append(args, "--extra", extra)
		}
	}
	for _, group := range among(p.manifest.Groups, names) {
		args = append(args, "--group", group)
	}
	return sh.run(args...)
}

// thenTheRest follows a package manager's install with what it may not know of.
func (p *python) thenTheRest(install action) action {
	return func(sh shell) error {
		if err := install(sh); err != nil {
			return err
		}
		p.addWanted(sh)
		return p.add(sh, "pytest")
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
			if err := p.addFile(sh, file); err != nil {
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
		if err := p.installSelf(sh, "-e", target); err == nil || p.manifest.Project == nil || slices.Contains(p.manifest.Project.Dynamic, "dependencies") {
			return err
		}
		sh.try("python3", "-m", "pip", "uninstall", "-y", "--", p.manifest.Project.Name)
	}
	return sh.run("python3", "-c", addTreeToPath)
}

// installSelf installs the project, if need be after what CI builds for that, such as Cython's output.
func (p *python) installSelf(sh shell, args ...string) error {
	err := p.pip(sh, args...)
	if !failed(err) || len(p.wants.builds) == 0 {
		return err
	}
	for _, build := range p.wants.builds {
		sh.try("sh", "-c", build)
	}
	return p.pip(sh, args...)
}

const addTreeToPath = `import os, sysconfig
with open(os.path.join(sysconfig.get_path("purelib"), "tree.pth"), "w") as f:
    print(os.path.abspath("src"), os.getcwd(), sep="\n", file=f)`
