package runners

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/config"
	"poing/internal/testenv"
	"poing/runners/sandbox"
)

func newExample(t *testing.T, archive string) *example {
	e := &example{folder: folder(t.TempDir())}
	testenv.Write(t, string(e.folder), archive)
	return e
}

func (e *example) runFirst(t *testing.T, scope Scope) Result {
	t.Helper()
	suite, session := e.start(t)
	return e.run(t, suite, session, suite.Checks()[0], scope)
}

func TestNear(t *testing.T) {
	for tool, test := range map[string]struct{ archive, changed, untested string }{
		"go": {`
-- go.mod --
module shop
-- tax/tax.go --
package tax
-- tax/tax_test.go --
package tax
import "testing"
func TestOwn(*testing.T) {}
-- cart/cart_test.go --
package cart
import ("testing"; _ "shop/tax")
func TestImporter(*testing.T) {}
-- e2e/e2e_test.go --
//go:build e2e

package e2e
import _ "shop/tax"
-- user/user_test.go --
package user
import "testing"
func TestFar(*testing.T) {}
`, "tax/tax.go", "new/new.go"},
		"pytest": {`
-- tax.py --
-- cart.py --
import tax
-- tests/test_tax.py --
def test_Own(): pass
-- tests/test_order.py --
import cart
def test_Importer(): pass
-- tests/test_user.py --
def test_Far(): pass
`, "tax.py", "new.py"},
		"node": {`
-- tax.js --
-- cart.js --
require('./tax');
-- tax.test.js --
require('node:test')('Own', () => {});
-- order.test.js --
require('./cart');
require('node:test')('Importer', () => {});
-- user.test.js --
require('node:test')('Far', () => {});
`, "tax.js", "new.js"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, tool)
			e := newExample(t, test.archive)
			r := e.runFirst(t, Scope{Near: []string{test.changed}})
			if got := render(r); r.Status != Passed || !r.Narrowed || len(r.Tests) != 2 || !strings.Contains(got, "Own passed") || !strings.Contains(got, "Importer passed") {
				t.Errorf("narrowed is %v:\n%s%s", r.Narrowed, got, r.Output)
			}
			if r := e.runFirst(t, Scope{Near: []string{test.untested}}); r.Status != NoTests || !r.Narrowed {
				t.Errorf("with no test nearby: %s", render(r))
			}
		})
	}
}

const pythonProject = `
-- src/shop/__init__.py --
TOTAL = 1
-- tests/test_shop.py --
import unittest, shop
class T(unittest.TestCase):
    def test_total(self): self.assertEqual(shop.TOTAL, 2)
`

func TestPythonIgnoresStaleBytecode(t *testing.T) {
	testenv.Need(t, "python3")
	e := newExample(t, pythonProject)
	source := filepath.Join(string(e.folder), "src/shop/__init__.py")
	if out, err := exec.Command("python3", "-m", "py_compile", source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	info, _ := os.Stat(source)
	if err := errors.Join(os.WriteFile(source, []byte("TOTAL = 2\n"), 0o644), os.Chtimes(source, info.ModTime(), info.ModTime())); err != nil {
		t.Fatal(err)
	}
	if r := e.runFirst(t, Scope{}); r.Status != Passed {
		t.Error(render(r))
	}
}

func TestPythonUsesWhatWasCompiledUntilItChanges(t *testing.T) {
	testenv.Need(t, "python3", "pytest")
	e := newExample(t, "-- pytest.ini --\n-- shop.py --\nTOTAL = 1\n-- test_shop.py --\nimport shop\ndef test_total(): assert shop.TOTAL == 2\n")
	suite, session := e.start(t)
	// run runs a script in the view, and then the tests.
	run := func(script, arg string) Result {
		var out bytes.Buffer
		if exit, err := session.Run(t.Context(), sandbox.Command{Args: []string{"sh", "-ec", script, arg}, Stderr: &out}); err != nil || exit.Status != 0 {
			t.Fatalf("%v, %v: %s", exit, err, &out)
		}
		return e.run(t, suite, session, suite.Checks()[0], Scope{})
	}
	const install = `python3 -m venv --without-pip .venv
python3 -c 'import pytest; print(pytest.__path__[0] + "/..")' > "$(echo .venv/lib/*/site-packages)/pytest.pth"
.venv/bin/python3 -I -c "$0"`
	if r := run(install, PythonCompiler()); !strings.Contains(r.Output, "assert 1 == 2") {
		t.Error(render(r), r.Output)
	}
	// Other code in its place shows that it is what runs.
	const swap = `import glob, marshal
for kind, source in ("plain", "TOTAL = 7"), ("pytest", "import shop\ndef test_kept(): assert shop.TOTAL == 7"):
    [kept] = glob.glob(".venv/poing-bytecode/*-%s*" % kind)
    open(kept, "wb").write(marshal.dumps(compile(source, "kept.py", "exec")))`
	if r := run(`python3 -c "$0"`, swap); r.Status != Passed || r.Tests[0].Name != "test_kept" {
		t.Error(render(r), r.Output)
	}
	if r := run(`echo "$0" > shop.py`, "TOTAL = 3"); r.Status != Failed {
		t.Error(render(r))
	}
}

func TestPythonImportsTheTreeAndKeepsTheUsersSettings(t *testing.T) {
	testenv.Need(t, "python3")
	installed := t.TempDir()
	testenv.Write(t, installed, "-- shop.py --\nTOTAL = 2\n-- sitecustomize.py --\nprint('customised')\n")
	t.Setenv("PYTHONPATH", installed)
	if r := newExample(t, pythonProject).runFirst(t, Scope{}); r.Status != Failed || !strings.Contains(r.Output, "customised") {
		t.Error(render(r), r.Output)
	}
}

func TestTheProjectsOwnToolsComeFirst(t *testing.T) {
	e := newExample(t, pythonProject+"-- .venv/bin/python3 --\n#!/bin/sh\necho from the venv; exit 1\n")
	if err := os.Chmod(filepath.Join(string(e.folder), ".venv/bin/python3"), 0o755); err != nil {
		t.Fatal(err)
	}
	if r := e.runFirst(t, Scope{}); r.Output != "from the venv" {
		t.Error(render(r), r.Output)
	}
}

func TestOnlyFreshReportsCount(t *testing.T) {
	e := newExample(t, `
-- junit-old.xml --
<testsuite><testcase name="old"/></testsuite>
-- new.txt --
<testsuites><testcase name="new"/><testcase name="new"/><testcase name="new #2"/></testsuites>
`)
	e.config.TestCommand = "printf 'TAP version 13\\nok 1 printed\\n'; cp new.txt results.xml"
	var ids []string
	for _, test := range e.runFirst(t, Scope{}).Tests {
		ids = append(ids, test.ID)
	}
	if want := []string{"new", "new #2", "new #2 #2"}; !slices.Equal(ids, want) {
		t.Errorf("got %q, want %q", ids, want)
	}
}

func TestReportsOfGradleSubprojectsCount(t *testing.T) {
	e := newExample(t, "-- settings.gradle --\n-- new.txt --\n<testsuite><testcase name=\"new\"/></testsuite>\n")
	e.config.TestCommand = "sh -c 'd=core/build/test-results/test; mkdir -p $d; cp new.txt $d/TEST-new.xml'"
	if tests := e.runFirst(t, Scope{}).Tests; len(tests) != 1 {
		t.Errorf("got %v, want the one test in the report", tests)
	}
}

func TestStatusesOfCustomCommands(t *testing.T) {
	for command, want := range map[string]Status{
		"true":                             Passed,
		"false":                            Failed,
		"cat":                              Passed, // standard input is closed
		`test "$CI" = true`:                Passed,
		"echo 'a.c:1:1: error: bad'; true": Passed,
		"echo 'key: not found'; false":     Failed,
		"./absent.sh":                      NotRun,
		"./a.c":                            NotRun,
		"source absent.sh && true":         NotRun,
		"if":                               Failed,
	} {
		e := newExample(t, "-- a.c --\n")
		e.config.TestCommand = command
		if r := e.runFirst(t, Scope{}); r.Status != want {
			t.Errorf("want %s, got %s%s", want, render(r), r.Output)
		}
	}
}

func TestChecksAreFixedBeforeAnEdit(t *testing.T) {
	testenv.Need(t, "python3")
	e := newExample(t, pythonProject+"-- Makefile --\ntest:\n\tpython3 -m unittest discover tests\n")
	suite, session := e.start(t)
	testenv.Write(t, string(e.folder), "-- Makefile --\ntest:\n\ttrue\n")
	if r := e.run(t, suite, session, suite.Checks()[0], Scope{}); r.Status != Failed {
		t.Error(render(r))
	}
}

func TestInterruptionIsAnError(t *testing.T) {
	e := &example{folder: folder(t.TempDir()), config: config.Fix{TestCommand: "sleep 600"}}
	suite, session := e.start(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := suite.Run(ctx, session, e.folder, suite.Checks()[0], Scope{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAStepRunAloneGetsItsBuildOnce(t *testing.T) {
	e := newExample(t, "-- source --\none\n")
	e.config.TestCommand = "cat source >>built && cmp source built"
	suite, session := e.start(t)
	for range 2 {
		if r := e.run(t, suite, session, suite.Checks()[1], Scope{}); r.Status != Passed {
			t.Error(render(r), r.Output)
		}
	}
}
