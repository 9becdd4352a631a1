package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/providers/modeltest"
	"poing/webhook"
)

var (
	brokenGreeting = githubtest.File{Path: "greet.sh", Content: "echo \"Hullo, $1\"\n"}
	repairGreeting = edits(replace("greet.sh", "Hullo", "Hello"))
)

// newAutomatic is a repository with some settings, under an App that has every event.
func newAutomatic(t *testing.T, model modeltest.Answer, fix string, files ...githubtest.File) *review {
	t.Helper()
	r := newRepo(t, Options{Model: model}, append(files, settings(fix))...)
	r.GitHub.Subscribe(webhook.EventNames()...)
	return r
}

// propose opens a pull request with one commit.
func (r *review) propose(author, branch string, files ...githubtest.File) *githubtest.Pull {
	r.repo.Commit(branch, author, files...)
	return r.repo.OpenPull(githubtest.PullOptions{Branch: branch, Author: author})
}

func (r *review) failCI(sha string) {
	r.repo.AddCheck(githubtest.Check{Name: "test", Workflow: "CI", HeadSHA: sha, Conclusion: "failure", Log: "##[error]Process completed with exit code 1.\n"})
}

// awaitLogged waits until the server's log has some words n times.
func (w *World) awaitLogged(words string, n int) {
	w.Helper()
	until(w, words, func() bool { return strings.Count(w.Server.Output(), words) >= n })
}

// awaitIdle waits until no run is queued or under way.
func (w *World) awaitIdle() {
	w.Helper()
	until(w, "an empty queue", func() bool {
		_, metrics := fetch(w, http.DefaultClient, w.Server.URL+"/metrics", nil)
		return !waitingRuns.MatchString(metrics)
	})
}

func TestRedCIIsFixedOnlyWhereItIsRealAndAWriters(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(repairGreeting), `"auto_fix": ["ci"]`)
	flaky := r.propose(maintainer, "flaky", githubtest.File{Path: "README", Content: "Greets.\n"})
	theirs, real := r.propose(stranger, "theirs", brokenGreeting), r.propose(maintainer, "real", brokenGreeting)
	r.pull, r.before = real, real.Head()
	real.StartThread(maintainer, githubtest.Place{Path: "greet.sh"}, "NOT-ASKED-FOR")
	for _, pull := range []*githubtest.Pull{flaky, theirs, real} {
		r.failCI(pull.Head())
	}
	r.repo.SetStatus(githubtest.Status{SHA: r.before, Context: "jenkins", State: "failure"})

	expectWords(t, r.Result(real.Issue, 1), "Fixed.", "CI failed on "+r.before[:7])
	r.expectChanged("greet.sh")
	r.awaitLogged("Nothing to fix", 1)
	if prompts := r.Model.Prompts(); len(prompts) != 1 || strings.Contains(prompts[0], "NOT-ASKED-FOR") || len(flaky.Comments())+len(theirs.Comments()) != 0 || len(real.Comments()) != 1 {
		t.Errorf("%d prompts, and the comments are %+v, %+v, %+v", len(prompts), flaky.Comments(), theirs.Comments(), real.Comments())
	}
}

func TestCIThatStaysRedIsFixedOnce(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(repairGreeting), `"auto_fix": ["ci"]`)
	pull := r.propose(maintainer, "red", brokenGreeting)
	r.failCI(pull.Head())
	r.Result(pull.Issue, 1)
	fixed := pull.Head()
	for range 3 { // somebody keeps running it again
		r.failCI(fixed)
	}
	r.awaitLogged("Nothing to fix", 1)
	r.awaitIdle()
	if runs := strings.Count(r.Server.Output(), "Nothing to fix"); runs != 1 || pull.Head() != fixed || len(pull.Comments()) != 1 || len(r.Model.Prompts()) != 1 {
		t.Errorf("%d more runs, %d model calls, and the comments %+v", runs, len(r.Model.Prompts()), pull.Comments())
	}
}

// The App is one that the first release made, and the settings are the defaults.
func TestTwoBotsStopAfterThreePushes(t *testing.T) {
	r := newRepo(t, Options{Model: modeltest.Replies(repairGreeting)})
	pull := r.propose(botLogin, "own", githubtest.File{Path: "README", Content: "Greets.\n"})
	for round := 1; round <= 4; round++ {
		r.failCI(r.repo.Commit("own", "formatter[bot]", brokenGreeting))
		if round < 4 {
			r.Result(pull.Issue, round)
		}
	}
	r.awaitLogged("waits for a person", 1)
	expectWords(t, r.Result(pull.Issue, 3), "3 pushes in a row")
	if n := len(pull.Comments()); n != 3 || len(r.Model.Prompts()) != 3 {
		t.Errorf("%d comments and %d model calls", n, len(r.Model.Prompts()))
	}
}

// versioned is a greeter that works with version 1 of its dependency alone.
const versioned = `
-- lib.version --
1
-- greet.sh --
test "$(cat lib.version)" = 1 && echo "Hello, $1"
`

var adaptGreeting = edits(replace("greet.sh", "= 1", "= 2"))

func TestAnUpdateIsAdaptedToAndNeverUndone(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(edits(replace("lib.version", "2", "1")), adaptGreeting), `"auto_fix": ["dependencies"]`, githubtest.Files(versioned)...)
	r.pull = r.propose("dependabot[bot]", "dependabot/lib-2", githubtest.File{Path: "lib.version", Content: "2\n"})
	r.before = r.pull.Head()
	r.failCI(r.before)
	expectWords(t, r.Result(r.pull.Issue, 1), "This update broke", "discards this commit")
	r.expectChanged("greet.sh")
	expectWords(t, r.Model.Prompts()[0], "never undo", "-1", "+2")
}

func TestWhatTheBaseBroughtToAnUpdateIsNoPartOfIt(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(adaptGreeting), `"auto_fix": ["dependencies"]`, githubtest.Files(versioned)...)
	r.pull = r.propose("dependabot[bot]", "dependabot/lib-2", githubtest.File{Path: "lib.version", Content: "2\n"})
	later := githubtest.File{Path: "greet.sh", Content: "# Greets.\n" + r.repo.ReadFile("main", "greet.sh") + "\n"}
	r.repo.Commit("main", maintainer, later)
	r.before = r.pull.UpdateBranch(maintainer)
	r.fix()
	r.expectChanged("greet.sh")
}

// pinned has a test that knows its dependency's version.
const pinned = `
-- .github/poing.json --
{"fix": {"auto_fix": ["dependencies"], "test_command": "python3 -m unittest"}}
-- lib.version --
1
-- about.py --
def about():
    return "lib " + open("lib.version").read().strip()
-- test_about.py --
import unittest

from about import about


class AboutTest(unittest.TestCase):
    def test_version(self):
        self.assertEqual(about(), "lib 1")

    def test_name(self):
        self.assertIn("lib", about())
`

func TestAnUpdateThatOutdatesATestIsHandedOverUntilAWriterAsks(t *testing.T) {
	repin := answering(replace("test_about.py", "lib 1", "lib 2"), "F1")
	repin.Asked = "update the tests"
	undo := answering(replace("lib.version", "2", "1"), "F1")
	r := newRepo(t, Options{Model: modeltest.Replies(edits(repin), edits(undo), edits(repin))}, githubtest.Files(pinned)...)
	r.pull = r.propose("dependabot[bot]", "dependabot/lib-2", githubtest.File{Path: "lib.version", Content: "2\n"})
	r.before = r.pull.Head()
	r.failCI(r.before)
	expectWords(t, r.Result(r.pull.Issue, 1), "awaits your approval", "This update broke", "test_version", `+        self.assertEqual(about(), "lib 2")`, "`/fix update the tests`")
	if r.pull.Head() != r.before {
		t.Fatal("an altered test was pushed unasked")
	}
	expectWords(t, r.Ask(r.pull.Issue, "/fix update the tests"), "Fixed.", "as asked")
	r.expectChanged("test_about.py")
}

func TestARedDefaultBranchGetsOnePullRequestThatNamesTheCommit(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(repairGreeting), `"auto_fix": ["default_branch"]`)
	note := func(n int) string {
		return r.repo.Commit("main", maintainer, githubtest.File{Path: "notes", Content: fmt.Sprint(n)})
	}
	note(1)
	culprit := r.repo.CommitAs("main", maintainer, "Sound more British", brokenGreeting)
	r.failCI(note(2))
	r.Await("a pull request", func() bool { return len(r.repo.Pulls()) == 1 })
	pull := r.repo.Pulls()[0]
	expectWords(t, pull.Text().Body, "first fail at "+culprit, "Sound more British")
	expectNoWords(t, pull.Text().Body, "Closes")

	r.failCI(note(3))
	r.awaitLogged("already waiting in #1", 1)
	if pull.Base != "main" || len(r.repo.Pulls()) != 1 {
		t.Errorf("%d pull requests, the first against %s", len(r.repo.Pulls()), pull.Base)
	}
}

func TestEachPushIsVerifiedInOneComment(t *testing.T) {
	r := newAutomatic(t, nil, `"verify_pull_requests": true`)
	theirs := r.propose(stranger, "theirs", brokenGreeting)
	pull := r.propose(maintainer, "work", brokenGreeting)
	expectWords(t, r.Result(pull.Issue, 1), "Not verified", "sh test.sh")
	broken := pull.Head()
	head := r.repo.Commit("work", maintainer, githubtest.File{Path: "greet.sh", Content: "printf 'Hello, %s\\n' \"$1\"\n"})
	r.Await("the second report", func() bool { return strings.Contains(pull.Comments()[0].Body, head[:7]) })
	expectNoWords(t, pull.Comments()[0].Body, "Not verified")

	checks := r.repo.Checks()
	if len(checks) != 2 || checks[0].HeadSHA != broken || checks[0].Conclusion != "failure" || checks[1].HeadSHA != head || checks[1].Conclusion == "failure" {
		t.Errorf("the check runs are %+v", checks)
	}
	if len(pull.Comments()) != 1 || len(theirs.Comments()) != 0 || len(r.Model.Prompts()) != 0 || pull.Head() != head {
		t.Errorf("%d and %d comments, and %d model calls", len(pull.Comments()), len(theirs.Comments()), len(r.Model.Prompts()))
	}

	// A commit that cannot be checked does not keep the last one's verdict.
	r.repo.Commit("main", maintainer, settings(`"verify_pull_requests": true, "setup_command": "exit 1", "test_command": "absent-runner"`))
	r.repo.Commit("work", maintainer, brokenGreeting)
	r.Await("the third report", func() bool { return strings.Contains(pull.Comments()[0].Body, "Could not finish") })
}

func TestAPushThatConflictsWithTwoHundredPullRequestsEndsWithinTheLimits(t *testing.T) {
	const budget = 20_000 // which the second answer passes
	wordy := strings.Repeat(" ", 2*budget) + keepBoth
	r := newRepo(t, Options{Unchecked: true, Model: modeltest.Replies(wordy), Flags: []string{"--daily-tokens", fmt.Sprint(budget), "--workers", "1"}}, settings(`"auto_fix": ["conflicts"]`))
	head := r.repo.Commit("work", maintainer, githubtest.File{Path: "names.txt", Content: "ann\n"})
	for n := range 200 {
		r.repo.Git("branch", fmt.Sprint("work", n), head)
		r.repo.OpenPull(githubtest.PullOptions{Branch: fmt.Sprint("work", n)})
	}
	r.GitHub.Subscribe("push")
	r.repo.Commit("main", maintainer, githubtest.File{Path: "names.txt", Content: "bob\n"})
	r.awaitLogged("tokens for the day", 18)
	r.awaitIdle()

	merged := slices.DeleteFunc(r.repo.Pulls(), func(p *githubtest.Pull) bool { return p.Head() == head && len(p.Comments()) == 0 })
	calls := slices.DeleteFunc(r.GitHub.Calls(), func(c githubtest.Call) bool { return strings.Contains(c.Route, "/hook/") })
	t.Log(len(calls), "calls")
	if refused := strings.Count(r.Server.Output(), "tokens for the day"); len(merged) != 2 || refused != 18 || len(r.Model.Prompts()) != 2 || len(calls) > 400 {
		t.Errorf("%d pull requests were touched and %d refused, with %d model calls and %d calls to GitHub", len(merged), refused, len(r.Model.Prompts()), len(calls))
	}
}
