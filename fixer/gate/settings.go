package gate

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/fixer/patch"
	"poing/runners"
)

// settingsFiles do nothing but define checks, or stand in for a runner.
var settingsFiles = []string{
	"{,.}poing.json", "{,.}pytest.{ini,toml}", "tox.{ini,toml}", "noxfile.py", "{,.}ruff.toml", "{,.}mypy.ini", ".flake8", "{,.}pylintrc", ".coveragerc",
	".pre-commit-config.yaml", "{site,user}customize.py", "*.pth", "runtests.py",
	".eslintrc*", ".eslintignore", "eslint.config.*", "{jest,vitest,karma}.{config,conf,workspace}.*", ".mocharc*", ".nycrc*", ".c8rc*", "tsconfig*.json", "biome.json*",
	".golangci.*", "{,.}gdlintrc", "{,.}clippy.toml", "*.runsettings", "xunit.runner.json", "junit-platform.properties", "maven.config",
}

// redefinition says what part of a file that defines the checks a change
// edits, or "" if none.
func redefinition(change patch.Change, checks []runners.Check) string {
	base := path.Base(change.Path)
	whole := slices.ContainsFunc(settingsFiles, func(glob string) bool { return doublestar.MatchUnvalidated(glob, base) }) ||
		!change.Before.Exists && doublestar.MatchUnvalidated("{,src/}{pytest,unittest}{.py,/**}", change.Path) ||
		slices.ContainsFunc(checks, func(c runners.Check) bool { return runsScript(c, change.Path) })
	if whole {
		return change.Path + ", which defines the checks"
	}
	before, after := checkSettings(change.Path, string(change.Before.Content)), checkSettings(change.Path, string(change.After.Content))
	// A new project in the repository brings its own checks, and weakens none.
	if !change.Before.Exists && path.Dir(change.Path) != "." && base != "conftest.py" && base != "config.toml" || slices.Equal(before, after) {
		return ""
	}
	return fmt.Sprintf("the settings of the checks in %s", change.Path)
}

// runsScript reports whether a check's command runs file as its test script.
// A test file that it runs is judged as a test, and a program as code.
func runsScript(check runners.Check, file string) bool {
	script := path.Ext(file) == ".sh" || path.Ext(file) == ""
	if !script && IsTestFile(file) || !matches(`(?i)(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|lint|verify|ci)(?:$|[/_.-])`, file) {
		return false
	}
	return slices.ContainsFunc(strings.Fields(check.Command), func(word string) bool {
		return path.Join(check.Dir, strings.Trim(word, `"';()`)) == file
	})
}

// checkSettings extracts, from a file that also does other things, the parts
// that decide which checks run and how strictly.
func checkSettings(file, text string) []string {
	switch base := path.Base(file); {
	case base == "package.json":
		return packageSettings(text)
	case base == "Makefile" || base == "makefile" || base == "GNUmakefile" || path.Ext(base) == ".mk":
		return makeSettings(text)
	case base == "pyproject.toml" || base == "setup.cfg":
		return sections(text, `^\[+(?:tool[.:])?(?:pytest|ruff|mypy|tox|testenv|coverage|flake8|pylint|pyright)\b`)
	case base == "Cargo.toml":
		return append(sections(text, `^\[+(?:(?:workspace\.)?lints|test\]|profile\.(?:test|dev)\])`),
			findAll(`(?m)^\s*(?:test|doctest|autotests|harness|default-members)\s*=.*`, text)...)
	case strings.HasSuffix(file, ".cargo/config.toml"):
		return findAll(`(?m)^\s*(?:runner|rustflags|test|t)\s*=.*`, text)
	case base == "conftest.py":
		return findAll(`(?m)^(?:collect_ignore.*|def pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|cmdline|report)\w*\(.*(?:\n(?:[ \t].*|$))*)`, text)
	case strings.HasPrefix(base, "vite.config."):
		return findAll(`(?s)\btest\s*:\s*\{.*`, text)
	case base == "pom.xml":
		return findAll(`(?s)<artifactId>[\w-]*(?:surefire|failsafe|checkstyle|spotless)[\w-]*</artifactId>.*?</plugin>|<(?:skipTests|maven\.test\.[\w.]+|test|testFailureIgnore|testSourceDirectory|[\w.]+\.skip)>[^<]*`, text)
	case slices.Contains([]string{".csproj", ".fsproj", ".props", ".targets"}, path.Ext(base)):
		return findAll(`<(?:NoWarn|TreatWarningsAsErrors|WarningsAsErrors|WarningsNotAsErrors|IsTestProject|VSTest\w*|Nullable)>[^<]*|<Compile\s+Remove=[^>]*`, text)
	}
	return nil
}

func packageSettings(text string) []string {
	var keys map[string]json.RawMessage
	var scripts map[string]string
	if json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &keys) != nil {
		return nil
	}
	_ = json.Unmarshal(keys["scripts"], &scripts)
	settings := reachable(scripts, `^(?:pre|post)?(?:test|lint|check|type-?check|tsc)\b`)
	for _, key := range []string{"jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "eslintIgnore"} {
		settings = append(settings, squeeze(string(keys[key])))
	}
	return settings
}

// makeSettings returns the rules and variables that the test targets use.
func makeSettings(text string) []string {
	definitions := map[string]string{}
	var names []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if line[0] != '\t' {
			head := line[:max(strings.IndexAny(line, ":=?+"), 0)]
			names = strings.Fields(strings.TrimPrefix(head, "export "))
			// A longer list of sources or objects is ordinary work on the build.
			if head == ".PHONY" || matches(`(?i)^(?:src|source|obj|header|lib|ldlib)\w*\s*$`, head) {
				names = nil
			}
		}
		for _, name := range names {
			definitions[name] += strings.Join(strings.Fields(line), " ") + "\n"
		}
	}
	return reachable(definitions, `^(?:tests?\b|check|lint|vet|\.IGNORE|SHELL|MAKEFLAGS)`)
}

// reachable returns the definitions whose names match roots, and those that
// they mention in turn.
func reachable(definitions map[string]string, roots string) []string {
	var found []string
	names := slices.Sorted(maps.Keys(definitions))
	for grew := true; grew; {
		grew = false
		names = slices.DeleteFunc(names, func(name string) bool {
			if !matches(roots, name) && !slices.ContainsFunc(found, func(text string) bool { return Mentions(text, name) }) {
				return false
			}
			found, grew = append(found, name+" "+definitions[name]), true
			return true
		})
	}
	return found
}

// sections returns the lines of the TOML or INI sections whose headers match.
func sections(text, header string) []string {
	var found []string
	inside := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") {
			inside = matches(header, line)
		}
		if line = squeeze(line); inside && line != "" && line[0] != '#' {
			found = append(found, line)
		}
	}
	return found
}

// These patterns are compiled where they are used: few changes touch settings.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func findAll(pattern, text string) []string {
	found := regexp.MustCompile(pattern).FindAllString(text, -1)
	for i := range found {
		found[i] = squeeze(found[i])
	}
	return found
}
