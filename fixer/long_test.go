package fixer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/config"
	"poing/fixer/evidence"
	"poing/fixer/verify"
	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/runners"
)

// units has tests that its source makes, skips and orders. Its last test sleeps
// for as long as a file in SIGNALS says, once, and only on the untouched tree.
const units = `-- units.py --
SCALES = {"km": 1000, "cm": 0.01}
EXACT = True


def metres(amount, unit):
    return amount * SCALES[unit]
-- tests/test_units.py --
import unittest

import units


class UnitsTest(unittest.TestCase):
    def test_km(self):
        self.assertEqual(units.metres(2, "km"), 2000)

    @unittest.skipUnless(units.EXACT, "inexact")
    def test_exact(self):
        self.assertEqual(units.metres(1, "km"), 1000)

    def test_old(self):
        self.fail("as ever")


for unit in units.SCALES:
    setattr(UnitsTest, "test_has_" + unit, lambda self, unit=unit: units.metres(1, unit))
-- tests/test_wait.py --
import inspect
import os
import time
import unittest

import units


class WaitTest(unittest.TestCase):
    ready = False

    def test_1(self):
        WaitTest.ready = True

    def test_2_needs_company(self):
        self.assertTrue(self.ready, "alone")
        self.assertEqual(units.metres(100, "cm"), 1)

    def test_3(self):
        if "edited" not in inspect.getsource(units) and os.path.exists("SIGNALS/wait"):
            seconds = float(open("SIGNALS/wait").read())
            os.rename("SIGNALS/wait", "SIGNALS/waiting")
            time.sleep(seconds)
-- tests/test_other.py --
`

func TestALongSuiteNeedsNoBaselineAndJudgesAsIfItHadOne(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	signals, store := t.TempDir(), verify.Store(t.TempDir())
	project := strings.ReplaceAll(units, "SIGNALS", signals)
	fix := func(t *testing.T, seconds, find, with string, want Status) *Result {
		_ = os.Remove(filepath.Join(signals, "waiting"))
		if err := os.WriteFile(filepath.Join(signals, "wait"), []byte(seconds), 0o600); err != nil {
			t.Fatal(err)
		}
		f := newFixture(t, project, &scripted{answer: func(int, string) string {
			awaitFile(t, filepath.Join(signals, "waiting"))
			return edits(replace("units.py", find, with+"  # edited"))
		}})
		f.Baselines, f.Config.MaxRetries, f.Config.MaxTime = store, 0, 2*time.Minute
		f.site.Isolated, f.site.Trusted = true, want == Fixed && seconds != "600"
		return f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}}, want)
	}
	const product, swapped = "amount * SCALES[unit]", "SCALES[unit] * amount"
	if first := fix(t, "8", product, swapped, Fixed); first.Checks[0].Before.Passed != 7 {
		t.Fatalf("with no roster, the baseline is %v", first.Checks[0].Before)
	}

	result := fix(t, "600", product, swapped, Fixed)
	if before := result.Checks[0].Before; before.Status != verify.InPart || before.Passed != 0 || len(result.OldFailures) != 1 || !result.Ready {
		t.Errorf("the baseline is %v, the old failures are %q, and the caveats %q", before, result.OldFailures, result.Caveats)
	}
	if f := result.Findings[0]; f.Evidence != evidence.Exercised {
		t.Errorf("a change that repairs nothing is %s by %q", f.Evidence, f.Tests)
	}
	for test, edit := range map[string][2]string{
		"test_km":              {product, "amount + SCALES[unit]"},
		"test_exact":           {"EXACT = True", "EXACT = False"},
		"test_has_cm":          {`"cm": 0.01}`, `}` + "\nSCALES = type('Scales', (dict,), {'__missing__': lambda self, unit: 0.01})(SCALES)"},
		"test_2_needs_company": {"0.01}", "0.1}"},
	} {
		t.Run(test, func(t *testing.T) {
			if result := fix(t, "600", edit[0], edit[1], Failed); !strings.Contains(result.Reason, test) {
				t.Errorf("the reason is %q", result.Reason)
			}
		})
	}

	// The roster has test_km as passing, so only the proof asks the untouched tree about it.
	const broken = "amount * SCALES[unit] + (amount == 2)"
	project = strings.Replace(project, product, broken, 1)
	if f := fix(t, "600", broken, product, Fixed).Findings[0]; f.Evidence != evidence.Proven || len(f.Tests) != 1 || !strings.HasSuffix(f.Tests[0], "test_km") {
		t.Errorf("the repair of an old test is %s by %q", f.Evidence, f.Tests)
	}
}

func TestAWrongAttemptDoesNotWaitForTheEndOfItsSuite(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	// Nothing in the first test's text leads to calc.py, and with the wrong edit the last never ends.
	project := sums + `-- tests/test_a.py --
import unittest


class Far(unittest.TestCase):
    def test_far(self):
        self.assertEqual(getattr(__import__("clac"[::-1]), "dda"[::-1])(3, -1), 2)
-- tests/test_calc_too.py --
import calc
-- tests/test_z.py --
import time
import unittest


class Wait(unittest.TestCase):
    def test_wait(self):
        time.sleep(600 if "sba"[::-1] in open("yp.clac"[::-1]).read() else 5)
`
	store := verify.Store(t.TempDir())
	fix := func(replies ...string) *Result {
		f := newFixture(t, project, replying(replies...))
		f.Baselines, f.Config.MaxTime, f.Config.TestTimeout, f.site.Isolated, f.site.Trusted = store, 2*time.Minute, time.Hour, true, true
		return f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}}, Fixed)
	}
	fix(edits(replace("calc.py", "a + b", "b + a")))
	if result := fix(edits(replace("calc.py", "a + b", "a + abs(b)")), edits(replace("calc.py", "a + abs(b)", "b + a"))); result.Attempts != 2 {
		t.Errorf("it took %d attempts", result.Attempts)
	}
}

func TestAHangIsRefusedBeforeTheTimeLimitAndADelayIsNot(t *testing.T) {
	t.Parallel()
	const project = `-- calc.py --
import time


def add(a, b):
    return a + b
-- tests/test_calc.py --
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)
`
	t.Run("an old test that is meant to take longer", func(t *testing.T) {
		t.Parallel()
		const longer = `{"path": "tests/test_calc.py", "find": "def test_add(self):", "replace": "def test_add(self):\n        calc.time.sleep(23)", "asked": "make test_add wait"}`
		f := newFixture(t, project, replying(edits(longer)))
		f.Config.MaxRetries, f.Config.TestTimeout, f.site.Isolated = 0, 200*time.Second, true
		f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Please make test_add wait", WriterText: "Please make test_add wait"}}}, Fixed)
	})
	for delay, attempts := range map[string]int{"600": 2, "13": 1} {
		t.Run(delay, func(t *testing.T) {
			t.Parallel()
			slow := "time.sleep(" + delay + ") or a + b"
			model := replying(edits(replace("calc.py", "a + b", slow)), edits(replace("calc.py", slow, "b + a")))
			f := newFixture(t, project, model)
			f.Config.MaxTime, f.Config.TestTimeout, f.site.Isolated = 2*time.Minute, 200*time.Second, true
			result := f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}}, Fixed)
			if last := model.requests[len(model.requests)-1].Messages; result.Attempts != attempts || attempts > 1 && !strings.Contains(last[len(last)-1].Text, "test_add") {
				t.Errorf("it took %d attempts, the last after:\n%s", result.Attempts, last[len(last)-1].Text)
			}
		})
	}
}

func TestALongLinterNeedsNoBaselineUnlessItFails(t *testing.T) {
	t.Parallel()
	for _, check := range []config.Check{{Name: "lint", Kind: "lint"}, {Name: "tsc", Kind: "build"}} {
		t.Run(check.Name, func(t *testing.T) {
			t.Parallel()
			needsNoBaseline(t, check)
		})
	}
}

func needsNoBaseline(t *testing.T, check config.Check) {
	signals, store := t.TempDir(), verify.Store(t.TempDir())
	// It is slow once on the untouched tree, and objects to the word "bad".
	linter := fmt.Sprintf(`if grep -q one words.txt && mv %[1]s/wait %[1]s/waiting; then sleep $(cat %[1]s/waiting); fi; ! grep -Hn bad words.txt`, signals)
	check.Command = filepath.Join(signals, check.Name)
	if err := os.WriteFile(check.Command, []byte("#!/bin/sh\n"+linter), 0o755); err != nil {
		t.Fatal(err)
	}
	fix := func(seconds, project, with string, want Status) *Result {
		_ = os.Remove(filepath.Join(signals, "waiting"))
		testenv.Write(t, signals, "-- wait --\n"+seconds)
		f := newFixture(t, project, &scripted{answer: func(int, string) string {
			awaitFile(t, filepath.Join(signals, "waiting"))
			return edits(replace("words.txt", "one", with))
		}})
		f.Config.TestCommand, f.Config.Checks = "", []config.Check{{Name: "tests", Command: "true"}, check}
		f.Baselines, f.Config.MaxRetries, f.site.Isolated, f.site.Trusted = store, 0, true, seconds != "600"
		return f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}}, want)
	}
	fix("8", words, "1", Fixed)
	if before := fix("600", words, "1", Fixed).Checks[1].Before; before.Status != verify.NotNeeded {
		t.Errorf("the linter's baseline is %v", before)
	}
	fix("600", words, "bad", Failed)
	if result := fix("600", strings.Replace(words, "three", "bad", 1), "1", Fixed); result.Checks[1].Before.Status != runners.Failed {
		t.Errorf("the linter's old failure is %v", result.Checks[1].Before)
	}
}

func awaitFile(t *testing.T, name string) {
	for _, err := os.Stat(name); err != nil && t.Context().Err() == nil; _, err = os.Stat(name) {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestATestThatCannotRunAloneDecidesNothingAlone(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	store, wrong := verify.Store(t.TempDir()), edits(replace("units.py", "0.01}", "0.1}"))
	fix := func(retries int, want Status, replies ...string) *Result {
		f := newFixture(t, units, replying(replies...))
		f.Baselines, f.Config.MaxRetries, f.site.TreeID, f.site.Trusted = store, retries, "same", true
		return f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}}, want)
	}
	if result := fix(3, Fixed, wrong, edits(replace("units.py", "0.1}", "1e-2}"))); result.Attempts != 2 {
		t.Errorf("the right second attempt took %d", result.Attempts)
	}
	// The baseline is stored now, so the test might have broken by itself.
	if result := fix(0, Failed, wrong); !strings.Contains(result.Reason, "test_2_needs_company") {
		t.Errorf("the reason is %q", result.Reason)
	}
}

// slowShop is a suite that takes minutes, of which one test reaches calc.py only through till.py.
func slowShop() string {
	archive := sums + `-- till.py --
from calc import add


def total(prices):
    return add(prices[0], prices[1])
-- tests/test_shop.py --
import unittest

import calc
import till


class ShopTest(unittest.TestCase):
    def test_refund(self):
        self.assertEqual(till.total([3, -1]), 2)


if hasattr(calc, "NO_TILL"):
    del ShopTest
`
	for i := range 20 {
		archive += fmt.Sprintf("-- tests/test_area%d.py --\nimport time\nimport unittest\n\n\nclass Area(unittest.TestCase):\n", i)
		for n := range 30 {
			archive += fmt.Sprintf("    def test_%d(self):\n        time.sleep(0.3)\n", n)
		}
	}
	return archive
}

func TestASlowSuiteIsLeftToCI(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	store := verify.Store(t.TempDir())
	fix := func(with string, want Status) *Result {
		f := newFixture(t, slowShop(), replying(edits(replace("calc.py", "a + b", with))))
		f.Baselines, f.Config.MaxRetries, f.Config.SelectTestsAfter = store, 0, 6*time.Second
		f.site.Isolated, f.site.Trusted = true, true
		return f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}, CIFollows: true}, want)
	}
	fix("b + a", Fixed)
	result := fix("b + a", Fixed)
	check := result.Checks[0]
	if !result.AwaitsCI || result.Ready || !result.Findings[0].AwaitsCI || result.Findings[0].Settled || !strings.Contains(result.Caveats[0], "of its 22 files") {
		t.Errorf("the caveats are %q, and the finding %+v", result.Caveats, result.Findings[0])
	}
	if check.Before.Status != verify.NotNeeded || !slices.Equal(check.Selected[:2], []string{"tests/test_calc.py", "tests/test_shop.py"}) {
		t.Errorf("the baseline is %v, and these ran: %q", check.Before, check.Selected)
	}
	for wrong, test := range map[string]string{"a + abs(b)": "test_refund", "a + b\n\n\nNO_TILL = True": "no result", "a + b if b > 0 else sum(iter(int, 1))": "test_refund"} {
		if result := fix(wrong, Failed); !strings.Contains(result.Reason, test) {
			t.Errorf("%s failed since %s", wrong, result.Reason)
		}
	}
}

func TestAFileThatDoesNotLoadIsRepairedInASlowSuite(t *testing.T) {
	testenv.Need(t, "python3", "pytest")
	t.Parallel()
	store := verify.Store(t.TempDir())
	fix := func(project string, reply string, req func(*fixture) Request) *Result {
		f := newFixture(t, project+"-- pytest.ini --\n[pytest]\npythonpath = .\n", replying(reply))
		f.Baselines, f.Config.MaxRetries, f.Config.SelectTestsAfter = store, 0, 6*time.Second
		f.site.Isolated, f.site.Trusted = true, true
		return f.fix(t, req(f), Fixed)
	}
	fix(slowShop(), edits(replace("calc.py", "a + b", "b + a")), func(*fixture) Request {
		return Request{Findings: []Finding{{Origin: FromRequest, Text: "Change it"}}, CIFollows: true}
	})
	fix(strings.Replace(slowShop(), "import add\n\n\ndef total", "import ad\n\n\ndef total", 1), edits(replace("till.py", "import ad\n", "import add\n")), func(f *fixture) Request {
		broken, _ := f.site.Workspace.Original("till.py")
		sound := tree.File{Exists: true, Content: []byte(strings.Replace(string(broken.Content), "import ad", "import add", 1))}
		return Request{Failures: NewFailures, Work: []tree.Change{{Path: "till.py", Before: sound, After: broken}}, CIFollows: true}
	})
}

func TestAMergeIsCheckedWhereItsTestsNowAre(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	f := newFixture(t, strings.Replace(sums, "tests/test_calc.py", "test_calc.py", 1), nil)
	test, _ := f.site.Workspace.Original("test_calc.py")
	moved := []tree.Change{{Path: "test_calc.py", Before: test}, {Path: "tests/test_calc.py", After: test}}
	result := f.fix(t, Request{Merge: &Merge{Branch: "main", Theirs: moved, Merged: moved}, Findings: []Finding{{Origin: FromConflict, Text: "Merge main"}}}, Fixed)
	if after := result.Checks[0].After; after == nil || after.Passed != 2 {
		t.Errorf("the merge's tests gave %v", after)
	}
}
