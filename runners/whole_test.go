package runners

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/config"
	"poing/internal/testenv"
)

// linkPackages gives an example the shared node_modules.
func (e *example) linkPackages(t *testing.T) {
	t.Helper()
	if err := os.Symlink(testenv.Tool(t, "node/node_modules"), filepath.Join(string(e.folder), "node_modules")); err != nil {
		t.Fatal(err)
	}
}

func TestEndedEarly(t *testing.T) {
	const (
		unittest = "-- test_a.py --\nimport os, sys, unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n"
		last     = "class C(unittest.TestCase):\n  def test_c(self): pass\n"
		module   = "-- go.mod --\nmodule a\n-- a_test.go --\npackage a\nimport (\"os\"; \"testing\")\n"
	)
	for name, test := range map[string]struct{ command, archive, want string }{
		"os._exit":         {"python3 -m unittest", unittest + "  def test_b(self): os._exit(0)\n" + last, "the process ended inside A.test_b, after 1 of 3 tests"},
		"setUpClass":       {"python3 -m unittest", unittest + last + "  @classmethod\n  def setUpClass(cls): sys.exit(0)\n", "unittest was stopped by SystemExit, after 1 of 2 tests"},
		"broken class":     {"python3 -m unittest", unittest + last + "  @classmethod\n  def setUpClass(cls): 1 / 0\n", ""},
		"pytest.exit":      {"pytest", "-- test_a.py --\nimport pytest\ndef test_a(): pytest.exit('', 0)\ndef test_b(): pass\n", "pytest was stopped, after 0 of 2 tests"},
		"pytest -x":        {"pytest -x -k 'a or b'", "-- test_1.py --\ndef test_a(): assert 0\ndef test_b(): pass\n", ""},
		"go init":          {"go test ./...", module + "func init() { os.Exit(0) }\nfunc TestA(*testing.T) {}\n", "the test binary of a ended before its last test"},
		"go goes on":       {"go test ./...", module + "func TestA(*testing.T) { os.Exit(3) }\nfunc TestB(*testing.T) {}\n", ""},
		"go by make":       {"make test", module + "func TestA(*testing.T) { os.Exit(3) }\nfunc TestB(*testing.T) {}\n-- Makefile --\ntest:\n\tgo test ./... | cat\n", "the test binary ended inside TestA"},
		"go whole by make": {"make test", module + "func TestA(*testing.T) { os.Getpid() }\n-- Makefile --\ntest:\n\tgo test ./... | cat\n", ""},
		"mocha":            {"mocha a.js", "-- a.js --\nit('a', () => {}); it('b', () => process.exit(0)); it('c', () => {});\n", "the process ended inside b, after 1 of 3 tests"},
		"mocha's bail":     {"mocha a.js", "-- a.js --\ndescribe('s', function () { this.bail(true); it('a', () => { throw 1; }); it('b', () => {}); });\n", ""},
		"node":             {"node --test", "-- a.test.js --\nconst test = require('node:test');\ntest('a', () => new Promise((go) => setTimeout(go, 50)));\ntest('b', () => process.exit(0));\ntest('c', () => {});\n", "the process that ran a.test.js ended"},
		"node, no test":    {"node --test", "-- a.test.js --\nconst test = require('node:test');\nif (process.env.NO_SUCH_DATABASE) {\n  test('a', () => {});\n}\n", ""},
		"tap":              {"sh a.sh", "-- a.sh --\necho 1..3; echo ok 1 - a\n", "its TAP output ended, after 1 of 3 tests"},
		"whole tap":        {"sh a.sh", "-- a.sh --\necho 1..2; echo ok 1 - a; echo ok 2\n", ""},
		"signal":           {"sh a.sh; exit $?", "-- a.sh --\nkill -SEGV $$\n", "it was ended by a signal: segmentation fault"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newExample(t, test.archive)
			if e.config.TestCommand = test.command; strings.HasPrefix(test.command, "mocha") {
				e.linkPackages(t)
			}
			if r := e.runFirst(t, Scope{}); r.EndedEarly != test.want || test.want != "" && r.Status != Failed || test.want == "" && len(r.Tests) == 0 {
				t.Errorf("want %q, got %s%s", test.want, render(r), r.Output)
			}
		})
	}
}

// The plugin logs each try as a test of its own, and marks all but the last so.
func TestOnlyTheLastTryOfARerunTestCounts(t *testing.T) {
	e := newExample(t, `-- test_a.py --
def test_a(): pass
-- conftest.py --
from _pytest.runner import runtestprotocol
def pytest_runtest_protocol(item):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    call = runtestprotocol(item, log=False)[1]
    call.outcome = "rerun"
    item.ihook.pytest_runtest_logreport(report=call)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    item._initrequest()
`)
	e.config.TestCommand = "pytest"
	if r := e.runFirst(t, Scope{}); r.Status != Passed || len(r.Tests) != 1 {
		t.Error(render(r), r.Output)
	}
}

func TestVitestsLateNewsIsNoSecondTest(t *testing.T) {
	t.Parallel()
	e := newExample(t, `-- a.test.js --
-- vitest.js --
const reporter = new (require(process.argv.at(-1).replace('--reporter=', '')))();
const task = { name: 'adds', result: { state: 'pass' } }, moduleId = require.resolve('./a.test.js');
const file = { moduleId, task: { id: '1', filepath: moduleId, tasks: [task] } };
reporter.onInit();
reporter.onTestModuleEnd(file);
reporter.onTestCaseResult({ module: file, fullName: 'adds', task });
reporter.onTestRunEnd([file], []);
`)
	e.config.TestCommand = "node vitest.js"
	if r := e.runFirst(t, Scope{}); r.Status != Passed || len(r.Tests) != 1 {
		t.Error(render(r), r.Output)
	}
}

func TestFreshRunsPassOverGosCache(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"go test ./...", "go test -v ./... | cat"} {
		e := newExample(t, "-- go.mod --\nmodule a\n-- a_test.go --\npackage a\nimport (\"crypto/rand\"; \"testing\")\nfunc TestA(t *testing.T) { t.Run(rand.Text(), func(*testing.T) {}) }\n")
		e.config.TestCommand = command
		if first, again := e.runFirst(t, Scope{}), e.runFirst(t, Scope{Fresh: true}); len(first.Tests) != 2 || slices.Equal(first.Tests, again.Tests) {
			t.Errorf("%s%s", render(first), render(again))
		} else if first.Printed != strings.Contains(command, "|") {
			t.Errorf("%s: printed is %v", command, first.Printed)
		}
	}
}

func TestAnyTestMayReadAFileThatIsNotSource(t *testing.T) {
	t.Parallel()
	if r := newExample(t, pythonProject).runFirst(t, Scope{Near: []string{"templates/mail.md"}}); r.Narrowed || len(r.Tests) != 1 {
		t.Error(render(r))
	}
}

func TestReaches(t *testing.T) {
	files := memory{
		"pyproject.toml": "[tool.mypy]\n", "src/shop.py": "open('mail.md')", "tools/a.py": "", "test_shop.py": "def test_a(): pass",
		"web/app.js": "", "templates/mail.md": "", "Dockerfile": "",
		"api/go.mod": "module api", "api/a.go": "package a", "api/a_plan9.go": "package a",
	}
	detected := detect(t, files, config.Fix{})
	opaque := detect(t, files, config.Fix{TestCommand: "./all", Checks: []config.Check{{Name: "web", Command: "./web", Paths: []string{"web/**"}}}})
	for file, want := range map[string][2]string{
		"src/shop.py":       {"pytest, mypy", "all"},
		"tools/a.py":        {"pytest", "all"},
		"pyproject.toml":    {"pytest", "all"},
		"templates/mail.md": {"pytest", "all"},
		"web/app.js":        {"", "all, web"},
		"Dockerfile":        {"", "all"},
		"api/a.go":          {"go test (api)", "all"},
		"api/a_plan9.go":    {"", "all"},
	} {
		for i, suite := range []*Suite{detected, opaque} {
			var names []string
			for _, c := range suite.Checks() {
				if suite.Reaches(c, file) {
					names = append(names, c.Name)
				}
			}
			if got := strings.Join(names, ", "); got != want[i] {
				t.Errorf("%s: got %q, want %q", file, got, want[i])
			}
		}
	}
}
