package runners

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"poing/runners/report"
)

const installNodeTool = "install the project's packages with npm, pnpm or yarn"

var nodeTools = []*tool{
	{command: "node", flag: "--test", kind: Tests, install: "install Node.js", run: nodeTest.cover, locate: nodeTest.locate},
	{command: "tsx", flag: "--test", kind: Tests, install: installNodeTool, run: nodeTest.cover, locate: nodeTest.locate},
	{command: "jest", kind: Tests, install: installNodeTool, run: jest.cover, locate: jest.locate},
	{command: "react-scripts test", kind: Tests, install: installNodeTool, run: jest.cover, locate: jest.locate},
	{command: "vitest", kind: Tests, install: installNodeTool, run: vitest.cover, locate: vitest.locate},
	{command: "mocha", kind: Tests, install: installNodeTool, run: mocha.cover, locate: mocha.locate},
	{command: "_mocha", kind: Tests, install: installNodeTool, run: mocha.cover, locate: mocha.locate},
	{command: "ava", kind: Tests, install: installNodeTool, run: ava.cover},
	bunTest,
	{command: "tsc", kind: Build, install: installNodeTool, run: runTSC, reaches: typeChecks},
	{command: "eslint", kind: Lint, install: installNodeTool, run: runESLint},
}

const nodeHookFile = "reporter.cjs"

// nodeRunner is a test runner that loads a reporter of ours.
type nodeRunner struct {
	reporter string // its file in hooks
	// flags returns the arguments, given the user's and the reporter's path.
	flags func(args []string, reporter string) (before, kept, after []string)
	// partial are flags for a run of some files, which cannot reach the whole suite's coverage.
	partial []string
	// whole are flags for a run of all files. They go first, so the user's own overrule them.
	whole   []string
	byName  string // the flag, up to its value, that chooses tests by a pattern, if there is one
	preload bool   // Node is to load the reporter, since the runner takes none
}

// onAllCores gives Node's runner the one core that it would leave idle, which is half of a small server.
// Each file has its own process in any case. A Node that lacks the flag prints nothing.
const onAllCores = `$(NODE_OPTIONS= node --test-concurrency=1 -p '"--test-concurrency=" + os.availableParallelism()' 2>/dev/null)`

var nodeTest = nodeRunner{
	reporter: "node", byName: "--test-name-pattern=", whole: []string{onAllCores},
	flags: func(args []string, reporter string) (before, kept, after []string) {
		return []string{quote("--test-reporter=" + reporter)}, without(args, "--test-reporter=", "--test-reporter-destination="), nil
	},
}

var jest = nodeRunner{
	reporter: "jest", byName: "--testNamePattern=", partial: []string{"--runTestsByPath", "--coverage=false"},
	flags: func(args []string, reporter string) (before, kept, after []string) {
		args = without(withoutCount(args, "--bail", "-b"), "-u", "--updateSnapshot", "--ci", "--reporters=", "--json", "--outputFile=",
			"--onlyChanged", "-o", "--onlyFailures", "-f", "--lastCommit", "--changedSince=")
		return nil, args, []string{"--ci", "--bail=0", "--reporters=default", quote("--reporters=" + reporter)}
	},
}

var vitest = nodeRunner{
	reporter: "vitest", byName: "--testNamePattern=", partial: []string{"--coverage.enabled=false"},
	flags: func(args []string, reporter string) (before, kept, after []string) {
		args = without(withoutCount(args, "--bail"), "run", "watch", "dev", "--run", "-w", "--ui", "-u", "--update", "--changed", "--reporter=")
		return []string{"run"}, args, []string{"--bail=0", "--no-cache", "--reporter=default", quote("--reporter=" + reporter)}
	},
}

var mocha = nodeRunner{
	reporter: "mocha", byName: "--grep=",
	flags: func(args []string, reporter string) (before, kept, after []string) {
		return []string{"--no-bail", quote("--reporter=" + reporter)}, without(args, "--bail", "-b", "-w", "--reporter=", "-R="), nil
	},
}

var ava = nodeRunner{
	reporter: "ava", preload: true,
	flags: func(args []string, _ string) (before, kept, after []string) {
		return []string{"--no-fail-fast"}, without(args, "--fail-fast", "-u", "--update-snapshots", "-w"), nil
	},
}

// requireFirst is a shell line that makes each Node process load a file of the execution's.
func (x *execution) requireFirst(name string) string {
	return "export NODE_OPTIONS=" + quote("--require "+strconv.Quote(x.scratch(name))) + `" $NODE_OPTIONS"`
}

// run runs the scope's tests. first are flags that go ahead of the user's arguments.
func (r nodeRunner) run(x *execution, args []string, first ...string) error {
	before, args, after := r.flags(slices.Clone(args), x.scratch(nodeHookFile))
	files, left := x.narrowScripts(args)
	if !left {
		return nil
	}
	if files != nil {
		args = slices.Concat(args, files, r.partial)
	} else {
		before = append(before, r.whole...)
	}
	l := launch{
		args:   slices.Concat(before, first, args, after),
		files:  map[string]string{nodeHookFile: hook("common.js") + hook(r.reporter+".js")},
		parser: report.Log(x.log),
	}
	if r.preload {
		l.setup = append(l.setup, x.requireFirst(nodeHookFile))
	}
	x.probeNode(&l)
	return x.exec(l)
}

// narrowScripts returns the test files to add to a runner's arguments, if they
// name none, and reports whether anything is left to run.
func (x *execution) narrowScripts(args []string) ([]string, bool) {
	if x.narrowed = false; !onlyFlags(args) {
		return nil, true
	}
	files, narrowed := x.testFiles(node{}.extensions(), isNodeTest)
	if !narrowed {
		return nil, true
	}
	for i, file := range files {
		files[i] = quote("./" + below(file, x.check.Dir))
	}
	return files, len(files) > 0
}

// typeChecks reports whether tsc reads a file: JavaScript only if it is asked to.
func typeChecks(r *repo, s step, file string) bool {
	return strings.Contains(path.Ext(file), "ts") || r.find(s.dir, `tsconfig.json "checkJs": true`, `tsconfig.json "allowJs": true`) != ""
}

func runTSC(x *execution, args []string) error {
	return x.exec(launch{args: append(without(args, "-w"), "--pretty", "false")})
}

func runESLint(x *execution, args []string) error {
	args = without(args, "--fix-dry-run", "--fix-type=", "--cache", "--cache-location=", "--format=", "-f=", "--output-file=", "-o=")
	// Without --cache, ESLint deletes the cache file that it is pointed to.
	args = append(args, "--format=json", quote("--output-file="+x.scratch("eslint.json")), quote("--cache-location="+x.scratch("cache")))
	return x.exec(launch{args: args, collect: x.readOwnReports})
}
