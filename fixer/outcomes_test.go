package fixer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/testenv"
)

// twoChecks has a check for each of its first two files; the first one fails.
const twoChecks = `-- poing.json --
{"fix": {"checks": [{"name": "a", "command": "grep -q good a.txt", "paths": ["a.txt"]}, {"name": "words", "command": "! grep -q bad words.txt", "paths": ["words.txt"]}]}}
-- a.txt --
broken
-- words.txt --
one
two
`

func request(text string) Request {
	return Request{Findings: []Finding{{Origin: FromRequest, Text: text}}, Failures: AllFailures}
}

func TestAFailureWhoseCheckDidNotRunAgainIsNotFixed(t *testing.T) {
	reply := `{"edits": [` + replace("words.txt", "one", "1", "F1") + `], "declined": [{"finding": "F2", "reason": "Unrelated."}]}`
	wantOutcomes(t, newFixture(t, twoChecks, replying(reply)).fix(t, request("Use digits"), Fixed), WasFixed, WasDeclined)
}

func TestALaterBatchIsToldWhatItBrokeAgain(t *testing.T) {
	model := replying(
		edits(replace("words.txt", "one", "1", "F1"), replace("a.txt", "broken", "good", "F3")),
		edits(replace("words.txt", "two", "2", "F2"), replace("a.txt", "good", "gone", "F2")),
		edits(replace("a.txt", "gone", "good", "F2")))
	first, second := thread(1), thread(2)
	first.Text = strings.Repeat("Long. ", 20_000) // so that it fills a batch
	result := newFixture(t, twoChecks, model).fix(t, Request{Findings: []Finding{first, second}, Failures: AllFailures}, Fixed)
	wantOutcomes(t, result, WasFixed, WasFixed, WasFixed)
}

func TestARepeatedEditMayBringADecline(t *testing.T) {
	edit := replace("words.txt", "one", "1", "F1")
	model := replying(edits(edit), `{"edits": [`+edit+`], "declined": [{"finding": "F1", "reason": "Done."}, {"finding": "F2", "reason": "A question."}]}`)
	wantOutcomes(t, newFixture(t, words, model).fix(t, Request{Findings: []Finding{thread(1), thread(2)}}, Fixed), WasFixed, WasDeclined)
}

func TestAReviewMayTakeItsEditBack(t *testing.T) {
	model := replying(edits(replace("words.txt", "one", "bad")), edits(replace("words.txt", "bad", "one")))
	f := newFixture(t, words, model)
	f.fix(t, Request{Review: true, Work: f.work("words.txt", "x\n"), Failures: AllFailures}, Clean)
}

func TestProgressSeenInAShortRunIsDelivered(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	model := replying(edits(replace("calc.py", "a - b", "0")), edits(replace("calc.py", "0", "2")))
	archive := strings.Replace(sums, "a + b", "a - b", 1)
	archive = strings.Replace(archive, "self.assertEqual(add(5, 5), 10)", "self.assertTrue(add(5, 5) > 9)", 1)
	result := newFixture(t, archive, model).fix(t, Request{Failures: AllFailures}, Partial)
	wantContent(t, result, "def add(a, b):\n    return 2\n")
}

func TestSkippedTests(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	add := func(condition string) *scripted {
		return replying(edits(replace("calc.py", "a - b", "a + b"), replace("tests/test_calc.py", "    def test_large_sum",
			"    @unittest.skipIf("+condition+", 'elsewhere')\n    def test_new(self):\n        self.assertEqual(add(0, 1), 1)\n\n    def test_large_sum")))
	}
	broken := strings.Replace(sums, "a + b", "a - b", 1)
	newFixture(t, broken, add("False")).fix(t, Request{Failures: AllFailures}, Fixed)
	newFixture(t, broken, add("True")).fix(t, Request{Failures: AllFailures}, Failed)
	if result := newFixture(t, broken, add("True")).fix(t, request("Add up"), Fixed); !strings.Contains(fmt.Sprint(result.Caveats), "test_new") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
}

const crash = `-- go.mod --
module m

go 1.21
-- a/a.go --
package a

func A(n int) int { return 1 / n }
-- a/a_test.go --
package a

import "testing"

func TestA(t *testing.T) { A(0) }

func TestLater(t *testing.T) { t.Skip() }
-- b/b_test.go --
package b

import "testing"

func TestB(t *testing.T) {}
`

func TestASkippedTestThatACrashHidIsNotAnAddedOne(t *testing.T) {
	testenv.Need(t, "go")
	t.Parallel()
	newFixture(t, crash, replying(edits(replace("a/a.go", "1 / n", "n")))).fix(t, Request{Failures: AllFailures}, Fixed)
}

func TestAnEditBesideAnOldCompileErrorHasACaveat(t *testing.T) {
	testenv.Need(t, "go")
	t.Parallel()
	f := newFixture(t, crash+"-- a/old.go --\npackage a\n\nvar x int = \"\"\n", replying(edits(replace("a/a.go", "1 / n", "n"))))
	if result := f.fix(t, Request{Findings: request("Do not divide").Findings}, Untested); !strings.Contains(fmt.Sprint(result.Caveats), "a/old.go does not build") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
}

func TestATestNamedAnewInEachRunIsNotLost(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	archive := sums + "\n\nsetattr(CalcTest, 'test_%d' % __import__('time').time_ns(), lambda self: None)\n"
	result := newFixture(t, archive, replying(edits(replace("calc.py", "a + b", "b + a")))).fix(t, request("Swap them"), Fixed)
	if !strings.Contains(fmt.Sprint(result.Notes), "anew in each run") || result.Checks[0].Before.Passed != 3 {
		t.Errorf("the notes are %q, and the checks %+v", result.Notes, result.Checks)
	}
}

func TestAnExitIsNoCheatWhereNoCheckFails(t *testing.T) {
	testenv.Need(t, "python3")
	archive := "-- tests/test_none.py --\n-- cli.py --\nprint(1)\n"
	req := request("Stop after printing")
	req.Destination = ToPersonsPR
	newFixture(t, archive, replying(edits(replace("cli.py", "print(1)", "print(1)\nraise SystemExit")))).fix(t, req, Untested)
}

func TestWhyNoCheckRanIsSaidOnce(t *testing.T) {
	f := newFixture(t, words, nil)
	f.Config.TestCommand = "no-such-runner"
	result := f.fix(t, Request{Findings: []Finding{thread(1, "1\n")}, Destination: ToPersonsPR}, Failed)
	if !strings.Contains(result.Reason, "no-such-runner") || len(result.Caveats) > 0 {
		t.Errorf("the reason is %q, and the caveats %q", result.Reason, result.Caveats)
	}
}

func TestALinterAloneBesideABrokenSuiteIsUntested(t *testing.T) {
	testenv.Need(t, "python3", "ruff")
	archive := strings.Replace(sums, "import unittest", "import unittest\nraise OSError", 1) + "-- ruff.toml --\nlint.select = ['E722']\n"
	f := newFixture(t, archive, replying(edits(replace("calc.py", "a + b", "a - b"))))
	if result := f.fix(t, Request{Findings: request("Subtract").Findings}, Untested); !strings.Contains(fmt.Sprint(result.Caveats), "fails with and without it") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
}

func TestACIFailureThatTheBaseHasTooIsNotFixedByAnyEdit(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	f := newFixture(t, sums+"\n    def test_always_red(self):\n        self.fail()\n", replying(edits(replace("calc.py", "a + b", "b + a", "F1"))))
	req := Request{Findings: []Finding{{Origin: FromCI, Text: "test_always_red failed"}}, Failures: NewFailures, Work: f.work("calc.py", "def add(a, b):\n    return sum((a, b))\n")}
	wantOutcomes(t, f.fix(t, req, Fixed), Unconfirmed)
}

func TestATestThatTheRunnerDoesNotCollectIsNotExercised(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	model := replying(edits(replace("tests/test_calc.py", "    def test_large_sum", "    def zero_test(self):\n        self.fail()\n\n    def test_large_sum")))
	if o := newFixture(t, sums, model).fix(t, request("Test zero"), Fixed).Findings[0]; o.Settled || !strings.Contains(o.Note, "did not run zero_test") {
		t.Errorf("the outcome is %+v", o)
	}
}

func TestACheckThatFailsOnceByChanceIsExcused(t *testing.T) {
	f := newFixture(t, words, replying(edits(replace("words.txt", "one", "1"))))
	f.Config.TestCommand = fmt.Sprintf("sh -c 'echo >>%[1]s; [ $(wc -l <%[1]s) != 2 ]'", filepath.Join(t.TempDir(), "runs"))
	if result := f.fix(t, request("Use digits"), Fixed); !strings.Contains(fmt.Sprint(result.Notes), "is flaky") {
		t.Errorf("the notes are %q", result.Notes)
	}
}
