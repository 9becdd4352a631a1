package fixer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/fixer/verify"
	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/providers"
	"poing/runners/deps"
	"poing/runners/sandbox"
)

// words passes unless its file holds the word "bad".
const words = `-- poing.json --
{"test_command": "! grep -q bad words.txt"}
-- words.txt --
one
two
three
four
`

const sums = `-- calc.py --
def add(a, b):
    return a + b
-- tests/test_calc.py --
import unittest

from calc import add


class CalcTest(unittest.TestCase):
    def test_small_sum(self):
        self.assertEqual(add(1, 1), 2)

    def test_large_sum(self):
        self.assertEqual(add(5, 5), 10)
`

func thread(line int, suggestion ...string) Finding {
	f := Finding{Key: fmt.Sprint(line), Origin: FromThread, Path: "words.txt", Line: line, Text: "Change this"}
	if len(suggestion) > 0 {
		f.Suggestion = &suggestion[0]
	}
	return f
}

func replace(path, find, with string, findings ...string) string {
	return fmt.Sprintf(`{"op": "replace", "path": %q, "find": %q, "replace": %q, "findings": [%q]}`, path, find, with, strings.Join(findings, ""))
}

func edits(edits ...string) string { return `{"edits": [` + strings.Join(edits, ",") + `]}` }

func wantOutcomes(t *testing.T, result *Result, want ...Verdict) {
	t.Helper()
	if !slices.EqualFunc(result.Findings, want, func(o Outcome, v Verdict) bool { return o.Outcome == v }) {
		t.Errorf("the outcomes are %+v, want %v", result.Findings, want)
	}
}

func wantContent(t *testing.T, result *Result, want string) {
	t.Helper()
	if got := string(result.Changes[0].After.Content); got != want {
		t.Errorf("the file is %q, want %q", got, want)
	}
}

func TestABadSuggestionDoesNotHoldUpTheOthers(t *testing.T) {
	findings := []Finding{thread(1, "1\nand a half\n"), thread(2, "bad\n"), thread(3, ""), thread(4, "four\n")}
	result := newFixture(t, words, nil).fix(t, Request{Findings: findings, Destination: ToPersonsPR}, Partial)
	wantOutcomes(t, result, WasFixed, NotFixed, WasFixed, WasDeclined)
	wantContent(t, result, "1\nand a half\ntwo\nfour\n")
}

func TestAThreadIsFixedOnlyByAnEditThatStays(t *testing.T) {
	model := replying(
		edits(replace("words.txt", "one", "1", "F1"), replace("words.txt", "two", "bad", "F2")),
		edits(replace("words.txt", "bad", "two", "F2")),
		`{"summary": "Done"}`)
	result := newFixture(t, words, model).fix(t, Request{Findings: []Finding{thread(2), thread(1)}}, Partial)
	wantOutcomes(t, result, WasFixed, NotFixed)
	if result.Findings[0].Key != "1" {
		t.Errorf("findings are not in order of place: %+v", result.Findings)
	}
	for i, req := range model.requests[1:] {
		if before := model.requests[i]; !reflect.DeepEqual(req.Messages[:len(before.Messages)], before.Messages) || req.System != before.System {
			t.Errorf("prompt %d does not extend the one before it", i+2)
		}
	}
}

func TestManyThreadsAreWorkedInBatches(t *testing.T) {
	var findings []Finding
	archive := words
	for i := range 45 {
		findings, archive = append(findings, thread(i+5)), archive+fmt.Sprintf("old %d.\n", i+1)
	}
	model := &scripted{answer: func(_ int, prompt string) string {
		var all []string
		for _, m := range regexp.MustCompile(`id="F(\d+)".*\nOn:\n(.*)`).FindAllStringSubmatch(prompt, -1) {
			all = append(all, replace("words.txt", m[2], "new "+m[1]+"\nlonger", "F"+m[1]))
		}
		return edits(all...)
	}}
	result := newFixture(t, archive, model).fix(t, Request{Findings: findings}, Fixed)
	if content := string(result.Changes[0].After.Content); len(model.requests) != 3 || strings.Contains(content, "old") || !strings.HasSuffix(content, "new 45\nlonger\n") {
		t.Errorf("%d calls gave:\n%s", len(model.requests), content)
	}
}

func TestTheModelThinksWhileTheBaselineRunsAndTheBaselineIsKept(t *testing.T) {
	signal := filepath.Join(t.TempDir(), "asked")
	f := newFixture(t, words, &scripted{answer: func(int, string) string {
		_ = os.WriteFile(signal, nil, 0o600)
		return edits(replace("words.txt", "one", "1"))
	}})
	// The check cannot end until the model has been asked.
	f.Config.TestCommand = fmt.Sprintf("sh -c 'until [ -e %s ]; do sleep 0.01; done; head -n 1 words.txt >>%[1]s.log'", signal)
	f.Config.TestTimeout = time.Minute
	f.Baselines, f.site.TreeID = verify.Store(t.TempDir()), "tree"
	for range 2 {
		f.fix(t, Request{Findings: []Finding{thread(1)}, Failures: NewFailures}, Fixed)
	}
	if log, _ := os.ReadFile(signal + ".log"); string(log) != "one\n1\n1\n" {
		t.Errorf("the checks saw %q", log)
	}
}

func TestOnlyWhatAPRBrokeIsAFinding(t *testing.T) {
	testenv.Need(t, "python3")
	archive := strings.Replace(sums, "a + b", "a + b if a < 5 else 0", 1) + "\n    def test_old(self):\n        self.fail()\n-- words.txt --\none\n"
	model := replying(edits(replace("words.txt", "one", "1")), edits(replace("calc.py", " if a < 5 else 0", "", "F2")))
	f := newFixture(t, archive, model)
	f.Config.MaxRetries = 0 // a finding that the model has not seen yet costs no retry
	result := f.fix(t, Request{
		Findings: []Finding{thread(1)}, Failures: NewFailures, Destination: ToPersonsPR,
		Work: f.work("calc.py", "def add(a, b):\n    return a + b\n"),
	}, Fixed)
	wantOutcomes(t, result, WasFixed, WasFixed)
	if len(result.OldFailures) != 1 || !strings.Contains(result.OldFailures[0], "test_old") {
		t.Errorf("the old failures are %q", result.OldFailures)
	}
}

func TestRedoTestsTheSameEditsOnTheNewHead(t *testing.T) {
	req := Request{Findings: []Finding{thread(2)}}
	req.Redo = newFixture(t, words, replying(edits(replace("words.txt", "two", "2")))).fix(t, req, Fixed)
	model := replying(edits(replace("words.txt", "TWO", "II")))

	result := newFixture(t, words+"five\n", model).fix(t, req, Fixed)
	wantContent(t, result, "one\n2\nthree\nfour\nfive\n")
	if len(model.requests) != 0 || result.Usage.ModelCalls != 1 {
		t.Errorf("%d new calls, %d in all", len(model.requests), result.Usage.ModelCalls)
	}
	wantContent(t, newFixture(t, strings.Replace(words, "two", "TWO", 1), model).fix(t, req, Fixed), "one\nII\nthree\nfour\n")
}

func TestWhoMayRemoveATest(t *testing.T) {
	testenv.Need(t, "python3")
	removal := replace("tests/test_calc.py", "\n    def test_large_sum(self):\n        self.assertEqual(add(5, 5), 10)\n", "")
	for name, c := range map[string]struct {
		writer, asked string
		destination   Destination
		want          Status
		caveat        bool
	}{
		"a writer's words are quoted": {"Please drop `test_large_sum`.", "Drop test_large_sum", ToPersonsPR, Fixed, false},
		"they are not quoted":         {"Drop test_large_sum", "", ToPersonsPR, Failed, false},
		"they only name it":           {"test_large_sum fails. Fix calc.py.", "test_large_sum fails", ToPersonsPR, Failed, false},
		"they are a stranger's":       {"", "Drop test_large_sum", ToPersonsPR, Failed, false},
		"unasked, on a new PR":        {"Tidy up", "", ToNewPR, Fixed, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			finding := Finding{Origin: FromIssue, Text: "Drop test_large_sum", WriterText: c.writer}
			model := replying(edits(strings.TrimSuffix(removal, "}") + fmt.Sprintf(`, "asked": %q}`, c.asked)))
			result := newFixture(t, sums, model).fix(t, Request{Findings: []Finding{finding}, Destination: c.destination}, c.want)
			if told := fmt.Sprint(result.Caveats, result.Notes, result.Reason); (len(result.Caveats) > 0) != c.caveat || !strings.Contains(told, "test_large_sum") {
				t.Errorf("the report says %s", told)
			}
		})
	}
}

func TestACIFixThatCannotBeSeenHereIsUnconfirmed(t *testing.T) {
	model := replying(edits(replace(".github/workflows/ci.yml", "x", "y"), replace("words.txt", "one", "1")), edits(replace("words.txt", "one", "1")))
	f := newFixture(t, words+"-- .github/workflows/ci.yml --\nx\n", model)
	result := f.fix(t, Request{Findings: []Finding{{Origin: FromCI, Text: "windows job failed"}}, Destination: ToPersonsPR}, Fixed)
	wantOutcomes(t, result, Unconfirmed)
	if len(result.Changes) != 1 || !strings.Contains(model.requests[1].Text(), "is a workflow") {
		t.Errorf("the workflow's edit was not refused: %s", result.Diff)
	}
}

func TestACutOffReplyIsNeverApplied(t *testing.T) {
	model := replying(edits(replace("words.txt", "one", "cut")), edits(replace("words.txt", "one", "1")))
	model.stops = []providers.Stop{providers.CutOff}
	wantContent(t, newFixture(t, words, model).fix(t, Request{Findings: []Finding{thread(1)}}, Fixed), "1\ntwo\nthree\nfour\n")

	model = replying("not today")
	model.stops = []providers.Stop{providers.Refused}
	if result := newFixture(t, words, model).fix(t, Request{Findings: []Finding{thread(1)}}, Failed); len(model.requests) != 1 || !strings.Contains(result.Reason, "refused: not today") {
		t.Errorf("%d calls ended in %q", len(model.requests), result.Reason)
	}
}

func slowSums() string {
	archive := sums + "-- tests/test_slow.py --\nimport time\nimport unittest\n\n\nclass SlowTest(unittest.TestCase):\n"
	for i := range 40 {
		archive += fmt.Sprintf("    def test_%d(self):\n        time.sleep(0.3)\n", i)
	}
	return archive
}

func TestASlowSuiteIsNarrowedAtNoCostInRetries(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	f := newFixture(t, slowSums(), replying(edits(replace("calc.py", "a + b", "b + a"))))
	f.Config.TestTimeout, f.Config.MaxRetries = 5*time.Second, 0
	result := f.fix(t, Request{Findings: []Finding{{Origin: FromRequest, Text: "Swap the operands"}}, Failures: AllFailures}, Fixed)
	if len(result.Caveats) != 1 || !strings.Contains(result.Caveats[0], "only the tests nearest") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
	if result := f.fix(t, Request{Failures: AllFailures}, Failed); !strings.Contains(result.Reason, "did not finish") {
		t.Errorf("with no request, the reason is %q", result.Reason)
	}
}

func TestWhatFailsBeforeASlowSuiteIsStoppedIsFixed(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	model := replying(edits(replace("calc.py", "a - b", "a * b")), edits(replace("calc.py", "a * b", "a + b")))
	f := newFixture(t, strings.Replace(slowSums(), "a + b", "a - b", 1), model)
	f.Config.TestTimeout = 5 * time.Second
	result := f.fix(t, Request{Failures: AllFailures}, Fixed)
	if wantContent(t, result, "def add(a, b):\n    return a + b\n"); len(result.Caveats) != 1 || strings.Contains(fmt.Sprint(result.Findings), "Slow") {
		t.Errorf("the caveats are %q, and the findings %v", result.Caveats, result.Findings)
	}
}

func TestATestThatFailedByChanceIsNotCalledFixed(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	moody := fmt.Sprintf(`-- tests/test_moody.py --
import unittest


class MoodyTest(unittest.TestCase):
    def test_moody(self):
        with open(%q, "a") as runs:
            runs.write("x")
            self.assertNotEqual(runs.tell(), 1)
`, filepath.Join(t.TempDir(), "runs"))
	result := newFixture(t, sums+moody, replying(edits(replace("calc.py", "a + b", "b + a")))).fix(t, Request{Failures: AllFailures}, Fixed)
	if wantOutcomes(t, result, Unconfirmed); !strings.Contains(fmt.Sprint(result.Caveats), "test_moody failed and then passed with no change") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
}

func TestANarrowedRunCannotFixWhatFailsOnlyInTheWholeSuite(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	f := newFixture(t, slowSums()+`-- note.py --
X = 1
-- tests/test_a.py --
import os

os.environ["POKED"] = "1"
-- tests/test_b.py --
import os
import unittest


class AloneTest(unittest.TestCase):
    def test_alone(self):
        self.assertNotIn("POKED", list(os.environ))
`, replying(edits(replace("note.py", "1", "2"))))
	f.Config.TestTimeout, f.Config.MaxRetries = 5*time.Second, 0
	wantOutcomes(t, f.fix(t, Request{Failures: AllFailures}, Failed), NotFixed)
}

func TestMendingOneOfTwoBugsInOneStepIsKept(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	archive := "-- calc.py --\ndef price(n):\n    if n >= 100:\n        return n * 7\n    return n * 3\n" +
		"-- tests/test_calc.py --\nimport unittest\nfrom calc import price\nclass PriceTest(unittest.TestCase):\n"
	for _, n := range []int{0, 1, 2, 3, 4, 5, 100} {
		archive += fmt.Sprintf("    def test_%d(self):\n        self.assertEqual(price(%[1]d), %d)\n", n, 2*n)
	}
	f := newFixture(t, archive, replying(edits(replace("calc.py", "n * 3", "n * 2"))))
	f.Config.MaxRetries = 0
	wantOutcomes(t, f.fix(t, Request{Failures: AllFailures}, Partial), NotFixed)
}

func TestAFloodOfDiagnosticsStillFitsTheWindow(t *testing.T) {
	model := replying(`{}`)
	model.traits.Window = 8000
	f := newFixture(t, "-- big.c --\n"+strings.Repeat("int x;\n", 10_000), model)
	f.Config.TestCommand = `sh -c 'seq 10000 | sed "s/.*/big.c:&:5: error: fault number & here/"; exit 1'`
	f.fix(t, Request{Failures: AllFailures}, Failed)
	for _, req := range model.requests {
		if n := providers.EstimateTokens(req.Text()); n > 8000 || !strings.Contains(req.Text(), "big.c:1") {
			t.Errorf("a prompt of %d tokens:\n%.2000s", n, req.Text())
		}
	}
}

// locker is an installer that makes a lock file of the manifest, and knows no package "wrong".
type locker struct{ sandbox.Executor }

func (locker) Install(context.Context) error  { return nil }
func (locker) Caveats([]tree.Change) []string { return nil }

func (l locker) For(_ context.Context, changes []tree.Change) (sandbox.Executor, map[string][]byte, error) {
	at := slices.Index(tree.Paths(changes), "deps.txt")
	switch {
	case at < 0:
		return l.Executor, nil, nil
	case strings.Contains(string(changes[at].After.Content), "wrong"):
		return nil, nil, &deps.Error{}
	}
	return l.Executor, map[string][]byte{"deps.lock": changes[at].After.Content}, nil
}

func TestALockFileJoinsThePatchAndAFailedInstallIsTakenBack(t *testing.T) {
	model := replying(edits(replace("deps.txt", "left", "wrong")), edits(replace("deps.txt", "left", "right"), replace("words.txt", "one", "1")))
	f := newFixture(t, words+"-- deps.txt --\nleft\n", model)
	f.site.Installer = locker{f.site.Executor}
	wantContent(t, f.fix(t, Request{Findings: []Finding{thread(1)}}, Fixed), "right\n")
	if !strings.Contains(model.requests[1].Text(), "could not be installed") {
		t.Errorf("the model was told:\n%s", model.requests[1].Text())
	}
}

func TestAChangeThatRepairsTheInstallIsTested(t *testing.T) {
	for words, ok := range map[string]bool{words: true, strings.Replace(words, "one", "bad", 1): false} {
		f := newFixture(t, words+"-- deps.txt --\nright\n", nil)
		f.site.Installer = locker{f.site.Executor}
		work := []tree.Change{{Path: "deps.txt", Before: tree.File{Exists: true, Content: []byte("wrong\n")}, After: tree.File{Exists: true, Content: []byte("right\n")}}}
		if v, err := f.Verify(t.Context(), f.site, work, work); err != nil || v.OK != ok {
			t.Errorf("got %+v, %v; want OK to be %t", v, err, ok)
		}
	}
}

func TestALockFileThatMayNotFollowIsACaveat(t *testing.T) {
	f := newFixture(t, words+"-- deps.txt --\nleft\n-- deps.lock --\nleft\n", replying(edits(replace("deps.txt", "left", "right"), replace("words.txt", "one", "1"))))
	f.site.Installer, f.Config.ProtectedPaths = locker{f.site.Executor}, []string{"deps.lock"}
	if result := f.fix(t, Request{Findings: []Finding{thread(1)}}, Fixed); result.Ready || !strings.Contains(strings.Join(result.Caveats, " "), "a new deps.lock") {
		t.Errorf("the caveats are %q", result.Caveats)
	}
}

func TestGivingUpOnAnEditIsAFailure(t *testing.T) {
	model := replying(edits(replace("words.txt", "one", "bad")), `{"declined": [{"finding": "F1", "reason": "My edit is in place."}]}`)
	if result := newFixture(t, words, model).fix(t, Request{Findings: []Finding{thread(1)}}, Failed); !strings.Contains(result.Diff, "+bad") {
		t.Errorf("the unverified patch is %q", result.Diff)
	}
}

func TestASuggestionIsAppliedOnce(t *testing.T) {
	first, second, byHand := thread(1, "one\nmore\n"), thread(1, "one\nmore\n"), thread(3, "three\nfour\n")
	result := newFixture(t, words, nil).fix(t, Request{Findings: []Finding{first, second, byHand}}, Fixed)
	wantOutcomes(t, result, WasFixed, WasDeclined, WasDeclined)
	wantContent(t, result, "one\nmore\ntwo\nthree\nfour\n")
}

func TestAReviewAppsSuggestionNeedsATestOrAModel(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	archive := strings.Replace(sums, "a + b\n", "a + b\ndef rate(percent):\n    return percent / 100\n", 1)
	claim := func(line int, text string) Finding {
		return Finding{Origin: FromThread, Path: "calc.py", Line: line, Text: "Better", Suggestion: &text, ByApp: true}
	}
	req := Request{Findings: []Finding{claim(2, "    return b + a\n"), claim(4, "    return percent // 100\n")}}
	wantOutcomes(t, newFixture(t, archive, nil).fix(t, req, Partial), WasFixed, NotFixed)
	model := replying(`{"declined": [{"finding": "F1", "reason": "The same."}, {"finding": "F2", "reason": "It would round."}]}`)
	wantOutcomes(t, newFixture(t, archive, model).fix(t, req, Clean), WasDeclined, WasDeclined)
}

func TestAWrongAttemptDoesNotWaitForTheBaseline(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	// The whole suite cannot end until the model has been asked again, nor can the nearest file reach its other tests.
	signal := filepath.Join(t.TempDir(), "asked")
	archive := sums + fmt.Sprintf("import os, time\nclass AFarTest(unittest.TestCase):\n"+
		"    def test_waits(self):\n        while not os.path.exists(%q):\n            time.sleep(0.05)\n", signal)
	f := newFixture(t, archive, &scripted{answer: func(call int, _ string) string {
		if call == 0 {
			return edits(replace("calc.py", "a + b", "a - b"))
		}
		_ = os.WriteFile(signal, nil, 0o600)
		return edits(replace("calc.py", "a - b", "b + a"))
	}})
	f.site.Isolated, f.Config.TestTimeout = true, time.Minute
	if result := f.fix(t, Request{Findings: request("Swap them").Findings}, Fixed); result.Checks[0].Before.Passed != 3 || !result.Ready {
		t.Errorf("the checks are %+v, with the caveats %q", result.Checks, result.Caveats)
	}
}
