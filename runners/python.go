package runners

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

type python struct{}

const installPythonTool = "install the project's development dependencies, for example into .venv"

var pythonTools = []*tool{
	{command: "pytest", kind: Tests, install: installPythonTool, run: runPythonTests, locate: runPythonTests},
	{command: "py.test", kind: Tests, install: installPythonTool, run: runPythonTests, locate: runPythonTests},
	{command: "unittest", kind: Tests, install: "install Python 3", run: runPythonTests, locate: runPythonTests},
	{command: "runtests.py", kind: Tests, install: "install Python 3", run: runPythonTests, locate: runPythonTests},
	{command: "manage.py test", kind: Tests, install: "install Python 3", run: runPythonTests, locate: runPythonTests},
	{command: "ruff check", kind: Lint, install: installPythonTool, run: runRuff},
	{command: "mypy", kind: Lint, install: installPythonTool, run: runMypy},
}

func (python) tools() []*tool       { return pythonTools }
func (python) extensions() []string { return extensionsOf("python") }

func (python) quiet() []string { return []string{"PYTHONDONTWRITEBYTECODE=1", "RUFF_NO_CACHE=true"} }

func (python) formatter(r *repo, file string) *formatter {
	if r.findAbove(parent(file), "pyproject.toml [tool.ruff.format", "ruff.toml [format", ".ruff.toml [format", ".pre-commit-config.yaml id: ruff-format") != "" {
		return &formatter{dir: parent(file), filter: "ruff format --force-exclude --stdin-filename " + quote("./"+path.Base(file))}
	}
	if r.findAbove(parent(file), "pyproject.toml [tool.black]", ".pre-commit-config.yaml id: black") != "" {
		return &formatter{dir: parent(file), filter: "black -q --stdin-filename " + quote("./"+path.Base(file)) + " -"}
	}
	return nil
}

var (
	pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "requirements.txt", "manage.py"}
	pythonName      = lazy.Regexp(`(?m)^\s*(?:setup\()?name\s*=\s*["']?([\w.-]+)`)
	pythonSource    = lazy.Regexp(`(?m)(?:where|from|package[-_]dir)\s*=\s*[\[{]?\s*(?:["']{2}\s*[=:]\s*)?["'](\w+)["']`)
)

func (python) projects(r *repo) []*project {
	dirs := slices.DeleteFunc(r.folders(pythonManifests...), func(dir string) bool {
		return inFolder(dir, testFolders) || inFolder(parent(dir), []string{"testing"})
	})
	tests := map[string][]string{}
	var sources bool
	for _, file := range r.files {
		if !strings.HasSuffix(file, ".py") {
			continue
		}
		if sources = true; isPythonTest(file) && !foreign(file) {
			dir := parent(file)
			for dir != "" && !slices.Contains(dirs, dir) {
				dir = parent(dir)
			}
			tests[dir] = append(tests[dir], file)
		}
	}
	if !sources {
		return nil
	}
	if !slices.Contains(dirs, "") {
		dirs = slices.Insert(dirs, 0, "")
	}
	var projects []*project
	for _, dir := range dirs {
		manifest := r.read(dir, "pyproject.toml") + r.read(dir, "setup.cfg") + r.read(dir, "setup.py")
		p := &project{dir: dir, name: capture(pythonName(), manifest), imports: r.pythonRoots(dir, manifest), apart: inFolder(dir, sampleFolders)}
		if projects = append(projects, p); !p.apart {
			others := slices.DeleteFunc(slices.Clone(dirs), func(other string) bool { return other == dir || !inside(other, dir) || tests[other] == nil })
			p.steps = slices.Concat(r.pythonTests(dir, tests[dir], others), r.pythonLinters(dir))
		}
	}
	for _, p := range projects {
		declared := r.pythonRequirements(p.dir)
		for _, other := range projects {
			if name := normalise(other.name); other != p && name != "" && !other.apart && slices.Contains(declared, name) {
				p.needs = append(p.needs, other.name)
			}
		}
	}
	return projects
}

func isPythonTest(file string) bool {
	name := path.Base(file)
	return strings.HasSuffix(name, ".py") && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test.py") || name == "tests.py" || name == "test.py" ||
		strings.HasPrefix(name, "test") && inFolder(file, testFolders))
}

// pythonRoots lists the folders that a project's packages are in.
func (r *repo) pythonRoots(dir, manifest string) []string {
	source := join(dir, cmp.Or(capture(pythonSource(), manifest), "src"))
	if !r.has(source+"/__init__.py") && slices.ContainsFunc(r.under(source), func(file string) bool { return strings.HasSuffix(file, ".py") }) {
		return []string{source, dir}
	}
	return []string{dir}
}

// maxSampled is how many test files are read to see how they are written.
const maxSampled = 20

var pytestStyle = lazy.Regexp(`(?m)^(?:(?:async )?def test|class Test\w*(?:\(\))?:|import pytest|from pytest)`)

// pythonTests picks a project's test command. others are projects within it.
func (r *repo) pythonTests(dir string, tests, others []string) []step {
	if steps := r.toxTests(dir); steps != nil || len(tests) == 0 {
		return steps
	}
	if file := r.find(dir, "runtests.py", "tests/runtests.py"); file != "" {
		return r.steps(dir, "python3 "+below(file, dir), file, Tests)
	}
	source := r.find(dir, "pytest.ini", "pytest.toml", "pyproject.toml [tool.pytest", "setup.cfg [tool:pytest]", "tox.ini [pytest]", "conftest.py", "tests/conftest.py")
	if file := r.find(dir, "manage.py DJANGO_SETTINGS_MODULE"); file != "" && source == "" {
		return r.steps(dir, "python3 manage.py test", file, Tests)
	}
	if source == "" {
		source = r.find(dir, "pyproject.toml pytest", "setup.cfg pytest", "setup.py pytest", "Pipfile pytest", "requirements* pytest")
	}
	for _, file := range tests[:min(len(tests), maxSampled)] {
		if source == "" && (strings.HasSuffix(file, "_test.py") && !strings.Contains(r.read("", file), "unittest") || pytestStyle().MatchString(r.read("", file))) {
			source = file
		}
	}
	if source == "" {
		source = tests[0]
		if commands := r.unittestCommands(dir, tests); len(commands) <= maxSampled {
			return r.steps(dir, strings.Join(commands, " && "), source, Tests)
		}
	}
	command := "python3 -m pytest"
	if r.find(dir, "pytest.ini testpaths", "pyproject.toml testpaths", "setup.cfg testpaths", "tox.ini testpaths") == "" {
		for _, other := range others {
			command += " " + quote("--ignore="+below(other, dir))
		}
	}
	return r.steps(dir, command, source, Tests)
}

// unittestCommands starts a discovery wherever there are tests that no other
// would find: it enters only folders that are packages.
func (r *repo) unittestCommands(dir string, tests []string) []string {
	groups := map[string][]string{}
	for _, file := range tests {
		top := parent(file)
		for top != dir && r.has(top+"/__init__.py") {
			top = parent(top)
		}
		groups[top] = append(groups[top], file)
	}
	var commands []string
	for _, top := range slices.Sorted(maps.Keys(groups)) {
		command, tests := "python3 -m unittest discover", groups[top]
		start := parent(tests[0])
		for _, file := range tests {
			for !inside(file, start) {
				start = parent(start)
			}
		}
		if start != dir {
			command += " " + quote(below(start, dir))
		}
		relative := func(file string) bool { return strings.Contains("\n"+r.read("", file), "\nfrom .") }
		if start != top && (len(tests) > maxSampled || slices.ContainsFunc(tests, relative)) {
			command += " -t " + quote(cmp.Or(below(top, dir), "."))
		}
		if slices.ContainsFunc(tests, func(file string) bool { return !strings.HasPrefix(path.Base(file), "test") }) {
			command += " -p '*test*.py'"
		}
		commands = append(commands, command)
	}
	return commands
}

func (r *repo) pythonLinters(dir string) []step {
	var steps []step
	ruff := []string{"ruff.toml", ".ruff.toml", "pyproject.toml [tool.ruff", ".pre-commit-config.yaml id: ruff\n", ".pre-commit-config.yaml id: ruff-check"}
	// One run of ruff follows the settings of each folder beneath it.
	if file := r.find(dir, ruff...); file != "" && (dir == "" || r.findAbove(parent(dir), ruff...) == "") {
		steps = r.steps(dir, "ruff check .", file, Lint)
	}
	if file := r.find(dir, "mypy.ini", ".mypy.ini", "pyproject.toml [tool.mypy]", "setup.cfg [mypy]"); file != "" {
		command, settings := "mypy .", r.read("", file)
		if mypyTargets().MatchString(section(settings, "tool.mypy") + section(settings, "mypy")) {
			command = "mypy"
		} else if roots := r.pythonRoots(dir, ""); len(roots) > 1 {
			command = "mypy src"
		} else {
			for _, name := range captures(pythonName(), r.read(dir, "pyproject.toml")+r.read(dir, "setup.py")) {
				if name = normalise(name); r.has(path.Join(dir, name, "__init__.py")) {
					command = "mypy " + name
				}
			}
		}
		steps = append(steps, r.steps(dir, command, file, Lint)...)
	}
	return steps
}

var mypyTargets = lazy.Regexp(`(?m)^(?:files|packages|modules)\s*=`)

// pythonRequirements lists the normalised words of the files that name dependencies.
func (r *repo) pythonRequirements(dir string) []string {
	var text strings.Builder
	for _, name := range pythonManifests {
		text.WriteString(r.read(dir, name) + "\n")
	}
	for _, start := range []string{"requirements", "dev-requirements", "test-requirements", "test_requirements", "tests/requirements"} {
		for _, file := range r.starting(path.Join(dir, start)) {
			text.WriteString(r.read("", file) + "\n")
		}
	}
	return strings.FieldsFunc(normalise(text.String()), notInName)
}

func normalise(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }

func notInName(r rune) bool {
	return r != '_' && r != '.' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
}
