package runners

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"poing/internal/lang"
	"poing/runners/coverage"
)

// coveredScripts lists the scope's files that V8 can measure.
func (x *execution) coveredScripts() []string {
	return slices.DeleteFunc(x.covered(node{}.extensions()...), func(file string) bool {
		return lang.Of(file) == nil || strings.Contains(path.Base(file), ".d.")
	})
}

// probeNode adds to a launch what makes each Node process report its coverage.
func (x *execution) probeNode(l *launch) {
	lists := map[string]string{}
	for i, file := range x.coveredScripts() {
		name := "tokens" + strconv.Itoa(i)
		tokens, _ := json.Marshal(x.profile.ScriptTokens(file, x.repo.read("", file))) // numbers cannot fail
		lists[x.root(file)], l.files[name] = name, string(tokens)
	}
	if len(lists) > 0 {
		index, _ := json.Marshal(lists) // nor can strings
		l.files["probed"], l.files["cover.cjs"] = string(index), hook("cover.js")
		l.setup = append(l.setup, x.requireFirst("cover.cjs"))
	}
}

// cover runs a test runner and measures the coverage that the scope asks for.
// V8 counts by test file at best, so files with a failure run again without it.
func (r nodeRunner) cover(x *execution, args []string) error {
	if err := r.run(x, args); err != nil || len(x.coveredScripts()) == 0 {
		return err
	}
	tests, _ := x.tests()
	doubted := x.creditNode(tests)
	var passed, failed []Test
	for _, test := range tests {
		if doubted != nil && !doubted[test.File] {
			continue
		} else if test.Status == Passed {
			passed = append(passed, test)
		} else if test.Status == Failed {
			failed = append(failed, test)
		}
	}
	if !x.profile.Doubtful() || x.endedEarly() != "" || len(failed) > maxNarrowed || r.byName == "" || hasFlag(args, nameFilters...) {
		return nil
	}
	again := x.again()
	again.scope = Scope{Tests: passed, Cover: x.scope.Cover, Timeout: x.scope.Timeout}
	err := r.run(again, args, quote(r.byName+r.allBut(failed)))
	tests, _ = again.tests()
	if err == nil && !again.outcomes().failed && !slices.ContainsFunc(passed, func(test Test) bool { return !slices.Contains(tests, test) }) {
		x.profile.DropDoubts()
	}
	again.creditNode(tests)
	return err
}

// nameFilters are the flags by which runners choose tests by name.
var nameFilters = []string{"-t=", "--testNamePattern=", "--test-name-pattern=", "-g=", "--grep=", "-f=", "--fgrep="}

// namePattern matches the full names of tests, whichever way a runner joins their parts.
func namePattern(names []string) string {
	for i, name := range names {
		names[i] = strings.ReplaceAll(regexp.QuoteMeta(name), " > ", "(?: > | )")
	}
	return `\s*(?:` + strings.Join(names, "|") + `)$`
}

// allBut is a pattern for the names of all tests but some.
func (r nodeRunner) allBut(tests []Test) string {
	names := []string{"<root>"}
	for _, test := range tests {
		names = append(names, test.Name)
		// Node runs a test if the pattern matches any suite around it.
		for parts := strings.Split(test.Name, " > "); r.reporter == "node" && len(parts) > 0; parts = parts[:len(parts)-1] {
			names = append(names, parts[len(parts)-1], strings.Join(parts, " > "))
		}
	}
	return "^(?!" + namePattern(names) + ")"
}

// creditNode adds the run's records to the profile. It returns the test files
// whose hits are in doubt, or nil if that could be any.
func (x *execution) creditNode(tests []Test) map[string]bool {
	whole, byFile := x.outcomes(), map[string][]Test{}
	for _, test := range tests {
		byFile[test.File] = append(byFile[test.File], test)
	}
	broken := map[string]bool{}
	for _, d := range x.report.Diagnostics {
		broken[d.Path] = true
		for _, frame := range d.Frames {
			broken[frame.Path] = true
		}
	}
	doubted, scripts := map[string]bool{}, map[string]bool{}
	anywhere, working, open := false, false, 0
	x.readHits(x.folder, func(r coverage.Record) {
		working, open = working || r.Working, open+r.Open
		run, passed := &outcomes{failed: x.endedEarly() != ""}, []string(nil)
		for _, script := range r.Scripts {
			scripts[script] = true
			run.failed = run.failed || broken[script]
			for _, test := range byFile[script] {
				if run.note(test.File, test); test.Status == Passed {
					passed = append(passed, test.ID)
				}
			}
		}
		if run.tests == nil {
			run = whole // a program that some test started
		}
		credit, name := run.credit(), ""
		switch files := slices.DeleteFunc(slices.Clone(r.Scripts), func(script string) bool { return len(byFile[script]) == 0 }); {
		case len(passed) == 1:
			name = passed[0]
		case len(files) == 1: // V8 does not say which of its tests
			name = files[0]
		}
		if x.hit(r.Hits, credit, name); credit == coverage.Unknown && len(r.Hits) > 0 {
			anywhere = anywhere || run == whole
			for _, script := range r.Scripts {
				doubted[script] = true
			}
		}
	})
	built := slices.ContainsFunc(slices.Collect(maps.Keys(scripts)), x.unmapped)
	for _, file := range x.coveredScripts() {
		// Tests that run a build with no source map may have run any file that they did not load.
		if unloaded := x.profile.MapUnloaded(file, x.repo.read("", file)); !working || len(scripts) == 0 || open > 0 || x.endedEarly() != "" || unloaded && built {
			x.profile.Unmeasured(file)
		}
	}
	if anywhere {
		return nil
	}
	return doubted
}

// unmapped reports whether a script was made by a build and has no source map.
func (x *execution) unmapped(script string) bool {
	if x.repo.has(script) {
		return false
	}
	content, err := fs.ReadFile(x.session.Root().FS, script)
	return err == nil && !bytes.Contains(content, []byte("# sourceMappingURL="))
}

// maxLocated is how many failing tests, and how many passing ones, get a run of their own to find a fault.
const maxLocated = 3

// locate runs some of the failing tests one by one, and then passing tests of
// their files: the nearest one by one, and the rest together.
func (r nodeRunner) locate(x *execution, args []string) error {
	if hasFlag(args, nameFilters...) {
		return nil
	}
	run := func(pattern string, credit coverage.Credit, tests ...Test) ([]Test, error) {
		one := x.again()
		one.scope.Tests, one.scope.OrNothing = tests, false // the pattern narrows it
		if err := r.run(one, args, quote(r.byName+pattern)); err != nil {
			return nil, err
		}
		one.readHits(one.folder, func(record coverage.Record) { x.hit(record.Hits, credit, "") })
		ran, _ := one.tests()
		return ran, nil
	}
	failing := x.scope.Tests
	ran, err := run(r.allBut(failing), coverage.Passed, failing...)
	var alone []Test
	for i := 0; i < len(ran) && len(alone) < maxLocated; i++ {
		left := func(test Test) bool {
			return slices.ContainsFunc(failing, func(f Test) bool { return f.ID == test.ID })
		}
		if ran[i].Status == Passed && slices.ContainsFunc(ran[max(i-2, 0):min(i+3, len(ran))], left) {
			alone = append(alone, ran[i])
		}
	}
	for _, test := range append(alone, failing[:min(len(failing), maxLocated)]...) {
		if err == nil {
			_, err = run("^"+r.only(test), x.creditOf(test), test)
		}
	}
	return err
}

// only is a pattern for the name of one test.
func (r nodeRunner) only(test Test) string {
	parts := strings.Split(test.Name, " > ")
	if r.reporter == "node" {
		return namePattern([]string{test.Name, parts[len(parts)-1]})
	}
	return namePattern([]string{test.Name})
}
