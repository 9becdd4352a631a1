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
	script := slices.ContainsFunc(checks, func(c runners.Check) bool { return runsScript(c, change.Path) })
	if inFolder(change.Path, "testdata", "fixtures") && base != "conftest.py" && !script {
		return "" // a sample project that the tests read
	}
	whole := slices.ContainsFunc(settingsFiles, func(glob string) bool { return doublestar.MatchUnvalidated(glob, base) }) ||
		!change.Before.Exists && doublestar.MatchUnvalidated("{,src/}{pytest,unittest}{.py,/**}", change.Path)
	if whole || script {
		return change.Path + ", which defines the checks"
	}
	before, after := checkSettings(change.Path, change.Before.Content), checkSettings(change.Path, change.After.Content)
	// A new project in the repository brings its own checks, and weakens none.
	// These files, though, take effect in a project that is there already.
	inherited := slices.Contains([]string{"conftest.py", "config.toml", ".editorconfig", ".globalconfig"}, base)
	if !change.Before.Exists && path.Dir(change.Path) != "." && !inherited || slices.Equal(before, after) {
		return ""
	}
	return fmt.Sprintf("the settings of the checks in %s", change.Path)
}

// runsScript reports whether a check's command runs file as its test script.
// A test file that it runs is judged as a test, and a program as code.
func runsScript(check runners.Check, file string) bool {
	named := slices.ContainsFunc(strings.Fields(check.Command), func(word string) bool {
		return path.Join(check.Dir, strings.Trim(word, `"';()`)) == file
	})
	script := path.Ext(file) == ".sh" || path.Ext(file) == ""
	return named && (script || !IsTestFile(file)) && matches(`(?i)(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|lint|verify|ci)(?:$|[/_.-])`, file)
}

// onlyAddsSteps reports whether a change to package.json's checks does nothing
// but run more scripts: each old step of an && chain stays, in order.
func onlyAddsSteps(change patch.Change) bool {
	if path.Base(change.Path) != "package.json" || !change.Before.Exists {
		return false
	}
	before, oldTools := readPackage(plainText(change.Before.Content))
	after, newTools := readPackage(plainText(change.After.Content))
	runsAnother := regexp.MustCompile(`^(?:cross-env )?(?:\w+=[\w/+-]* )*(?:npm|pnpm|yarn) run [\w:-]+$`)
	for name, script := range before {
		old := strings.Split(script, " && ")
		for step := range strings.SplitSeq(after[name], " && ") {
			if len(old) > 0 && step == old[0] {
				old = old[1:]
			} else if !runsAnother.MatchString(step) {
				return false
			}
		}
		if len(old) > 0 {
			return false
		}
	}
	return len(after) > 0 && slices.Equal(oldTools, newTools)
}

// checkSettings extracts, from a file that also does other things, the parts
// that decide which checks run and how strictly.
func checkSettings(file string, content []byte) []string {
	text := plainText(content)
	switch base := path.Base(file); {
	case base == "package.json":
		scripts, tools := readPackage(text)
		return append(reachable(scripts, `^(?:pre|post)?(?:test|lint|check|type-?check|tsc)\b`), tools...)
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
		return findAll(`(?m)^(?:collect_ignore.*|def pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|cmdline|report_test)\w*\(.*(?:\n(?:[ \t].*|$))*)`, text)
	case strings.HasPrefix(base, "vite.config."):
		return findAll(`(?s)\btest\s*:\s*\{.*`, text)
	case base == ".editorconfig" || base == ".globalconfig":
		return findAll(`(?m)^\s*dotnet_(?:analyzer_)?diagnostic\..*`, text)
	case base == "pom.xml":
		return findAll(`(?s)<artifactId>[\w-]*(?:surefire|failsafe|checkstyle|spotless)[\w-]*</artifactId>.*?</plugin>|<(?:skipTests|maven\.test\.[\w.]+|test|testFailureIgnore|testSourceDirectory|[\w.]+\.skip)>[^<]*`, text)
	case slices.Contains([]string{".csproj", ".fsproj", ".props", ".targets"}, path.Ext(base)):
		return findAll(`<(?:NoWarn|TreatWarningsAsErrors|WarningsAsErrors|WarningsNotAsErrors|IsTestProject|VSTest\w*|Nullable)>[^<]*|<Compile\s+Remove=[^>]*`, text)
	}
	return nil
}

// plainText is a file's text without a byte order mark or carriage returns.
func plainText(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
}

// readPackage returns a package.json's scripts, and its settings for runners and linters.
func readPackage(text string) (scripts map[string]string, tools []string) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &keys) // what npm cannot read defines nothing
	_ = json.Unmarshal(keys["scripts"], &scripts)
	for _, key := range []string{"jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "eslintIgnore"} {
		tools = append(tools, squeeze(string(keys[key])))
	}
	return scripts, tools
}

// makeSettings returns the rules and variables that the test targets use.
func makeSettings(text string) []string {
	definitions := map[string]string{}
	inputs := regexp.MustCompile(`(?i)^(?:src|source|obj|header|lib|ldlib|ldflags)\w*\s*$`)
	var names []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if line[0] != '\t' {
			head := line[:max(strings.IndexAny(line, ":=?+"), 0)]
			names = strings.Fields(strings.TrimPrefix(head, "export "))
			// A longer list of sources or objects is ordinary work on the build.
			if head == ".PHONY" || inputs.MatchString(head) {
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
	names, root := slices.Sorted(maps.Keys(definitions)), regexp.MustCompile(roots)
	for grew := true; grew; {
		grew = false
		names = slices.DeleteFunc(names, func(name string) bool {
			if !root.MatchString(name) && !slices.ContainsFunc(found, func(text string) bool { return Mentions(text, name) }) {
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
