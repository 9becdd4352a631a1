package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"poing/internal/lazy"
	"poing/runners"
	"poing/runners/deps"
)

var (
	pythonLinter = lazy.Regexp(`(?:^|[;&] *|-m )(ruff|mypy|black|isort|flake8|pylint|pycodestyle|pyflakes|codespell|yamllint|bandit)(?: |$)`)
	exactVersion = lazy.Regexp(`^v?(\d+(?:\.\d+)+)$`)
	frozen       = lazy.Regexp(`frozen: v?(\d+(?:\.\d+)+)`)
	golangciForm = lazy.Regexp(`(?m)^\W*version\W*(2)`)
)

// hook is an entry of pre-commit's settings.
type hook struct {
	version  string
	packages []string
}

// hook returns what pre-commit pins for a program.
func (s *source) hook(program string) (found hook, ok bool) {
	var settings struct {
		Repos []struct {
			Rev   yaml.Node
			Hooks []struct {
				ID    string
				Needs []string `yaml:"additional_dependencies"`
			}
		}
	}
	_ = yaml.Unmarshal([]byte(s.read("", ".pre-commit-config.yaml")), &settings) // what cannot be read pins nothing
	for _, repo := range settings.Repos {
		for _, h := range repo.Hooks {
			if h.ID != program && !strings.HasPrefix(h.ID, program+"-") {
				continue
			}
			if m := exactVersion().FindStringSubmatch(repo.Rev.Value); m != nil {
				found.version = m[1]
			} else if m := frozen().FindStringSubmatch(repo.Rev.LineComment); m != nil {
				found.version = m[1]
			}
			found.packages = slices.DeleteFunc(h.Needs, func(name string) bool { return strings.HasPrefix(name, "-") })
			return found, true
		}
	}
	return found, false
}

// linters lists the Python programs that checks and formatters start, at their pinned versions.
func (s *source) linters(checks []runners.Check) (linters []deps.Linter) {
	add := func(dir, program string) {
		if slices.ContainsFunc(linters, func(l deps.Linter) bool { return l.Dir == dir && l.Program == program }) {
			return
		}
		pinned, _ := s.hook(program)
		locked := regexp.MustCompile(`(?m)(?:^name = "` + program + `"\s+version = "|(?:^|["' ])` + program + `(?: *== *|@))(\d[\w.]*)`)
		files := []string{"uv.lock", "poetry.lock", "pyproject.toml", "tox.ini"}
		for _, file := range s.declarations() {
			if path.Ext(file) == ".txt" {
				files = append(files, path.Base(file))
			}
		}
		for _, job := range s.jobs {
			files = append(files, job.File)
		}
		if version := s.find(dir, locked, slices.Compact(files)...); version != "" {
			pinned.version = version
		}
		linters = append(linters, deps.Linter{Dir: dir, Program: program, Version: pinned.version, Packages: pinned.packages})
	}
	for _, c := range checks {
		for _, m := range pythonLinter().FindAllStringSubmatch(c.Command, -1) {
			add(c.Dir, m[1])
		}
	}
	if _, formats := s.hook("black"); formats || strings.Contains(s.read("", "pyproject.toml"), "[tool.black]") {
		add("", "black")
	}
	return linters
}

// linterTools lists the linters that come from conda-forge. One that CI does
// not pin is held to the major version that reads the repository's settings.
func (s *source) linterTools(host hostTools) []string {
	const name = "golangci-lint"
	i := slices.IndexFunc(s.suite.Checks(), func(c runners.Check) bool { return strings.HasPrefix(c.Command, name) })
	if i < 0 {
		return nil
	}
	pinned, _ := s.hook(name)
	for _, job := range s.jobs {
		for _, step := range job.Steps {
			for _, version := range step.With["version"] {
				if m := exactVersion().FindStringSubmatch(version); m != nil && step.Uses == "golangci/golangci-lint-action" {
					pinned.version = m[1]
				}
			}
		}
	}
	switch {
	case pinned.version != "":
		return []string{name + "=" + pinned.version}
	case host.has(name):
		return nil
	case s.find(s.suite.Checks()[i].Dir, golangciForm(), ".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") != "":
		return []string{name + "=2"}
	}
	return []string{name + "=1"}
}
