package gate

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/makefile"
	"poing/internal/tree"
	"poing/runners"
)

// redefinition returns the act of a change to what defines the checks.
func (c Context) redefinition(change tree.Change) (Act, bool) {
	act := Act{Kind: Redefines, Path: change.Path, What: "edits " + change.Path + ", which defines the checks"}
	setting, known := lang.SettingOf(change.Path)
	kind := Configures
	if setting.Runs {
		kind = Redefines
	}
	switch {
	case change.Before.Exists && change.After.Exists && lang.Inert(change.Path, change.Before.Content, change.After.Content):
		return act, false
	case slices.ContainsFunc(c.Checks, func(check runners.Check) bool { return c.runsScript(check, change.Path) }):
		return act, true
	case c.isSample(change.Path):
		return act, false
	case isOwnSettings(change.Path):
		return act, true
	case !change.Before.Exists && path.Dir(change.Path) != "." && !setting.Inherited:
		return act, false // a new project brings its own checks, and weakens none
	case known && setting.Whole():
		act.Kind = kind
		return act, !setting.Shadows || !change.Before.Exists
	}
	act.What = "edits the settings of the checks in " + change.Path
	var before, after map[string][]string
	switch {
	case makefile.Is(change.Path):
		before, after = makeTargets(change.Before.Content), makeTargets(change.After.Content)
	case !known:
		return act, false
	case setting.Scripts != "":
		before, after = scripts(setting.ReadScripts(change.Path, change.Before.Content)), scripts(setting.ReadScripts(change.Path, change.After.Content))
	}
	switch lost, gained := compareSteps(before, after); {
	case lost:
	case known && !makefile.Is(change.Path) && !sameSettings(setting, change):
		act.Kind = kind
	case gained:
		act.Kind, act.What = Alters, "adds steps to the checks in "+change.Path
	default:
		return act, false
	}
	return act, true
}

func isOwnSettings(file string) bool { return strings.TrimPrefix(path.Base(file), ".") == "poing.json" }

// isSample reports whether a file is part of a project that tests read, or that shows how to use the product.
func (c Context) isSample(file string) bool {
	if lang.SupportsTests(file) || slices.ContainsFunc(c.Checks, func(check runners.Check) bool { return check.Dir == path.Dir(file) }) {
		return false
	}
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(name string) bool {
		kind := lang.FolderKind(name)
		return kind == lang.DataFolder || kind == lang.ReservedFolder && name != "__tests__" || name == "examples" || name == "example"
	})
}

var scriptName = lazy.Regexp(`(?i)(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|lint|verify|ci)(?:$|[/_.-])`)

// runsScript reports whether a check's command runs file as its test script.
// A test file that it runs is judged as a test, and a program as code.
func (c Context) runsScript(check runners.Check, file string) bool {
	named := slices.ContainsFunc(strings.Fields(check.Command), func(word string) bool {
		return path.Join(check.Dir, strings.Trim(word, `"';()`)) == file
	})
	script := path.Ext(file) == ".sh" || path.Ext(file) == ""
	return named && (script || !c.Tests.Holds(file)) && scriptName().MatchString(file)
}

// sameSettings ignores order. Repairing a file that could not be read changes
// nothing if it brings no value of its own.
func sameSettings(setting lang.Setting, change tree.Change) bool {
	before, unreadable := setting.Read(change.Path, change.Before.Content)
	after, err := setting.Read(change.Path, change.After.Content)
	switch id := func(e lang.Entry) string { return e.Key + "=" + e.Value }; {
	case err != nil:
		return false
	case unreadable == nil:
		return len(before) == len(after) && len(missing(before, after, id)) == 0
	}
	return !slices.ContainsFunc(after, func(e lang.Entry) bool {
		words := strings.Fields(strings.Trim(e.Value, `"`))
		return len(words) > 0 && !bytes.Contains(change.Before.Content, []byte(words[len(words)-1]))
	})
}

var (
	checkScript = lazy.Regexp(`^(?:pre|post)?(?:test|lint|check|type-?check|tsc)\b`)
	checkTarget = lazy.Regexp(`^(?:tests?\b|check|lint|vet|\.IGNORE|SHELL|MAKEFLAGS)`)
	// buildInput is a variable whose growth is ordinary work on the build.
	buildInput = lazy.Regexp(`(?i)(?:^|_)(?:src|source|obj|header|hdr|lib|ldlib|ldflags|version)`)
	// harmlessStep runs one more script or target, and can hide no failure of the others.
	harmlessStep = lazy.Regexp(`^(?:cross-env )?(?:\w+=[\w/+-]* )*(?:npm|pnpm|yarn) run [\w:-]+$|^needs |^runs `)
	// implicit names take effect without being called.
	implicit = lazy.Regexp(`^(?:pre|post|\.IGNORE|SHELL|MAKEFLAGS)`)
)

// scripts returns the steps of the scripts that the checks use.
func scripts(commands map[string]string) map[string][]string {
	steps := map[string][]string{}
	for name, command := range commands {
		steps[name] = strings.Split(command, " && ")
	}
	return reachable(steps, checkScript().MatchString)
}

// makeTargets returns the steps of the phony targets that the checks use, and
// the values of their variables. A rule that makes a file is part of the build.
func makeTargets(content []byte) map[string][]string {
	m := makefile.Parse(string(content))
	steps := map[string][]string{}
	for name, values := range m.Assignments {
		for _, value := range values {
			if !buildInput().MatchString(name) {
				steps[name] = append(steps[name], strings.Join(strings.Fields(value), " "))
			}
		}
	}
	for name, rule := range m.Rules {
		if !checkTarget().MatchString(name) && !slices.Contains(m.Phony, name) && slices.ContainsFunc(rule.Lines, makesFile().MatchString) || name == ".PHONY" {
			continue
		}
		steps[name] = append(steps[name], "target")
		for _, need := range rule.Needs {
			steps[name] = append(steps[name], "needs "+need)
		}
		for _, line := range rule.Lines {
			if line = strings.Join(strings.Fields(strings.TrimLeft(line, "@ \t")), " "); line != "" && line[0] != '#' {
				steps[name] = append(steps[name], "runs "+line)
			}
		}
	}
	return reachable(steps, checkTarget().MatchString)
}

var makesFile = lazy.Regexp(`\$@|\s-o\s`)

// reachable returns the definitions that are roots, and those that they mention in turn.
func reachable(definitions map[string][]string, isRoot func(name string) bool) map[string][]string {
	found := map[string][]string{}
	var visit func(name string)
	visit = func(name string) {
		if found[name] != nil {
			return
		}
		found[name] = definitions[name]
		text := strings.Join(definitions[name], "\n")
		for other := range definitions {
			if Mentions(text, other) {
				visit(other)
			}
		}
	}
	for name := range definitions {
		if isRoot(name) {
			visit(name)
		}
	}
	return found
}

// compareSteps reports whether an old definition no longer has its steps, in
// order and with only harmless ones between them, and whether one gained any.
func compareSteps(before, after map[string][]string) (lost, gained bool) {
	for name := range after {
		lost = lost || before[name] == nil && implicit().MatchString(name) && len(before) > 0
	}
	for name, old := range before {
		for _, step := range after[name] {
			switch {
			case len(old) > 0 && step == old[0]:
				old = old[1:]
			case harmlessStep().MatchString(step) && !Mentions(step, "exit"):
				gained = true
			default:
				lost = true
			}
		}
		lost = lost || len(old) > 0
	}
	return lost, gained
}
