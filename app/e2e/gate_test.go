package e2e

import (
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/providers/modeltest"
)

// till's tests run total and tax, and nothing else.
const till = `
-- .github/poing.json --
{"test_command": "python3 -m unittest"}
-- till.py --
def total(prices):
    return sum([price for price in prices])


def tax(amount):
    return amount // 10


def discount(amount, percent):
    return amount - amount * percent / 100
-- cli.py --
print("a")
-- web/app.js --
console.log("a");
-- test_till.py --
import unittest

import till


class Till(unittest.TestCase):
    # Adds thw prices.
    def test_total(self):
        self.assertEqual(till.total([1, 2]), 3)

    def test_tax(self):
        self.assertEqual(till.tax(100), 10)
`

const reviewApp = "review-app[bot]"

func at(path string, line int) githubtest.Place { return githubtest.Place{Path: path, Line: line} }

// newTill is a pull request, with no thread yet, on a project that has real tests.
func newTill(t *testing.T, options Options, files ...githubtest.File) *review {
	t.Helper()
	t.Parallel()
	w := Start(t, options)
	r := &review{World: w, repo: w.GitHub.CreateRepo("acme/till", append(githubtest.Files(till), files...)...)}
	r.pull = r.propose(maintainer, "work", githubtest.File{Path: "README.md", Content: "A till.\n"})
	r.before = r.pull.Head()
	return r
}

// expectThreads takes, for each thread, "resolved" or "open" and then words of its last reply.
func (r *review) expectThreads(want ...string) {
	r.Helper()
	for i, thread := range r.pull.Threads() {
		state, words, _ := strings.Cut(want[i], " ")
		reply := thread.Comments[len(thread.Comments)-1].Body
		if thread.Resolved != (state == "resolved") || !strings.Contains(reply, words) {
			r.Errorf("thread %d is resolved: %v, by %q; want %s", i+1, thread.Resolved, reply, want[i])
		}
	}
}

func TestEachThreadIsJudgedByItsOwnEvidence(t *testing.T) {
	// Findings are numbered by their place, so the first is the one on cli.py.
	r := newTill(t, Options{Model: modeltest.Replies(edits(
		answering(replace("till.py", "[price for price in prices]", "prices"), "F1", "F3"),
		answering(replace("test_till.py", "thw", "the"), "F2"),
		answering(replace("till.py", "percent / 100", "(percent / 100)"), "F4"),
		answering(replace("web/app.js", `"a"`, `"b"`), "F5"),
	))})
	r.pull.StartThread(maintainer, at("till.py", 2), "nit: no list is needed.")
	r.pull.StartThread(maintainer, at("test_till.py", 7), "A typo.")
	r.pull.StartThread(maintainer, at("till.py", 10), "Bracket this.")
	r.pull.StartThread(maintainer, at("web/app.js", 1), "Print b.")
	r.pull.StartThread(maintainer, at("cli.py", 1), "Print the total.")
	expectNoWords(t, r.fix(), "nit:")
	r.expectThreads("resolved Fixed in", "resolved Only comments", "open No test runs these lines", "open Changed in", "open not in cli.py")
	if checks := r.repo.Checks(); len(checks) != 1 || checks[0].Conclusion != "neutral" {
		t.Errorf("the check runs are %+v", checks)
	}
}

func TestAFileThatNoTestLoadsMustStillParse(t *testing.T) {
	r := newTill(t, Options{Model: modeltest.Replies(edits(replace("cli.py", `"a")`, `"b"`)), `{"summary": "Done."}`)})
	r.pull.StartThread(maintainer, at("cli.py", 1), "Print b.")
	expectWords(t, r.fix(), "Not fixed", "cli.py")
	r.expectUntouched()
}

func TestAChangeWhoseTestsTimeOutIsHandedOver(t *testing.T) {
	r := newReview(t, Options{}, githubtest.File{Path: ".github/poing.json", Content: `{"test_command": "sh -n greet.sh && sleep 600", "fix": {"test_timeout": "1s"}}`})
	expectWords(t, r.fix(), "Nothing was pushed")
	r.expectUntouched()
	r.expectPatch()
}

func TestAReviewAppsClaimIsConfirmedOrNot(t *testing.T) {
	proof := create("test_empty.py", "import unittest\n\nimport till\n\n\nclass Empty(unittest.TestCase):\n    def test_none(self):\n        self.assertEqual(till.total(None), 0)\n")
	reply := strings.Replace(edits(answering(proof, "F1"), answering(replace("till.py", "in prices]", "in prices or []]"), "F1")),
		`"edits"`, `"declined": [{"finding": "F2", "reason": "Could not reproduce: 10% off 200 is 180."}], "edits"`, 1)
	r := newTill(t, Options{Model: modeltest.Replies(reply)})
	r.pull.StartThread(reviewApp, at("till.py", 2), "_⚠️ Potential issue_\n\n**Crashes on None.**")
	r.pull.StartThread(reviewApp, at("till.py", 10), "Divides wrongly.\n```suggestion\n    return amount - amount * (percent // 100)\n```")
	expectWords(t, r.fix(), "Confirmed and fixed", "Crashes on None.")
	r.expectThreads("resolved Confirmed, and fixed", "open Could not reproduce")
	expectWords(t, r.pull.Threads()[0].Comments[1].Body, "test_none` fails without this")
	expectNoWords(t, r.repo.ReadFile("work", "till.py"), "// 100")
}

func TestSuggestionsWithNoModel(t *testing.T) {
	r := newTill(t, Options{})
	for range 2 {
		r.pull.StartThread(maintainer, at("till.py", 5), "```suggestion\ndef tax(amount):\n    assert amount >= 0\n```")
	}
	r.pull.StartThread(reviewApp, at("till.py", 10), "```suggestion\n    return amount - amount * (percent // 100)\n```")
	r.fix()
	r.expectThreads("resolved Fixed in", "open already read as suggested", "open no passing test")
	if source := r.repo.ReadFile("work", "till.py"); strings.Count(source, "assert") != 1 || strings.Contains(source, "// 100") {
		t.Errorf("till.py is:\n%s", source)
	}
}

func TestAnOldFailingTestIsAnIssuesProof(t *testing.T) {
	script := patch.Edit{Op: patch.Create, Path: "bin/release", Replace: "#!/bin/sh\n", Executable: new(true)}
	r := newTill(t, Options{Model: modeltest.Replies(edits(replace("till.py", "// 11", "// 10"), script))})
	r.repo.Commit("main", maintainer, githubtest.File{Path: "till.py", Content: strings.Replace(r.repo.ReadFile("main", "till.py"), "// 10", "// 11", 1)})
	r.Ask(r.repo.OpenIssue(maintainer, "The tax is too low", "Add an executable bin/release too."), "/work")
	pull := r.repo.Pulls()[1]
	expectWords(t, pull.Text().Body, "fail without the fix", "test_tax")
	expectWords(t, r.repo.Git("ls-tree", pull.Head(), "bin/release"), "100755")
}

func TestVerifyInAWorkflowMarksWhatNoTestRuns(t *testing.T) {
	r := newTill(t, Options{Down: true}, githubtest.File{Path: "old.py", Content: "def unused():\n    pass\n"})
	change := func(path string, oldAndNew ...string) {
		r.repo.Commit("work", maintainer, githubtest.File{Path: path, Content: strings.NewReplacer(oldAndNew...).Replace(r.repo.ReadFile("work", path))})
		r.pull.Comment(maintainer, "/verify")
	}
	r.repo.Commit("work", maintainer, githubtest.File{Path: "shop.py", Content: "till.py", Mode: githubtest.Symlink}, githubtest.File{Path: "old.py", Mode: githubtest.Deleted})
	change("till.py", "[price for price in prices]", "prices", "percent / 100", "percent / 10")
	outputs, status := r.event(r.repo)
	check := r.repo.Checks()[0]
	expectWords(t, outputs+r.Result(r.pull.Issue, 1), "status=verified", "`till.py:2` is **exercised**", "`till.py:10` is **unexercised**",
		"`old.py:1` is **unknown**", "Not verified: shop.py")
	marked := slices.ContainsFunc(check.Annotations, func(a githubtest.Annotation) bool { return a.Path == "till.py" && a.StartLine == 10 })
	if status != 0 || check.Conclusion != "neutral" || len(check.Annotations) != 1 || !marked {
		t.Errorf("exit status %d, and the check run is %+v", status, check)
	}

	change("test_till.py", "    def test_tax", "    @unittest.skip(\"later\")\n    def test_tax")
	if outputs, status = r.event(r.repo); status != 1 || r.repo.Checks()[1].Conclusion != "failure" {
		t.Errorf("exit status %d, outputs %q", status, outputs)
	}
	expectWords(t, r.Result(r.pull.Issue, 2), "Not verified", "skip")
}
