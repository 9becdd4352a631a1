package bot

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"poing/app/bot/checkpoint"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/app/githubtest"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/webhook"
)

const (
	maintainer = githubtest.Maintainer
	inRepo     = " /repos/{owner}/{repo}"
	compare    = "GET" + inRepo + "/compare/{basehead}"
)

// handle works a run to its end, and returns all that the fixer was told.
func (s *scene) handle(run Run) (report Report, told string) {
	s.Helper()
	fix := s.bot.Fix
	defer func() { s.bot.Fix = fix }()
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		told = w.Request.Background + patch.Diff(w.Request.Work)
		for _, f := range w.Request.Findings {
			told += "\n" + f.Title + "\n" + f.Text
		}
		return fix(ctx, w)
	}
	report, err := s.bot.Handle(s.Context(), run)
	if err != nil {
		s.Fatal(err)
	}
	return report, told
}

// asked is a run whose request is the newest thing on GitHub.
func (s *scene) asked(action webhook.Action, on *githubtest.Issue) Run {
	run := s.run(action, on, quietJournal())
	run.Request.At = last(on.Comments()).Versions[0].At
	return run
}

func last[T any](items []T) T { return items[len(items)-1] }

func (s *scene) refuse(status int, routes ...string) {
	for _, route := range routes {
		s.github.Inject(githubtest.Fault{Route: route, Status: status, Times: math.MaxInt})
	}
}

// expect checks for words; one that starts with "!" must not be there.
func (s *scene) expect(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if word, absent := strings.CutPrefix(word, "!"); strings.Contains(text, word) == absent {
			s.Errorf("want %q to be there: %v, in:\n%s", word, !absent, text)
		}
	}
}

func TestEditsAfterTheCommandAreTakenBack(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	pull.Review(maintainer, githubtest.ChangesRequested, "DRAFT")
	ids := map[string]int64{"THREAD": pull.Threads()[0].Comments[0].ID, "REVIEW": last(pull.Reviews()).ID, "COMMENT": pull.Comment(maintainer, "DRAFT")}
	for name, id := range ids {
		pull.EditComment(id, maintainer, "SEEN-"+name)
	}
	run := s.asked(webhook.FixPR, pull.Issue)
	run.Request.Instructions = "As said."
	for _, id := range ids {
		pull.EditComment(id, maintainer, "SWAPPED")
	}
	for i := range 100 { // what was seen is on the second page
		pull.EditComment(ids["THREAD"], maintainer, fmt.Sprint("SWAPPED ", i))
	}
	_, told := s.handle(run)
	s.expect(told, "SEEN-THREAD", "SEEN-REVIEW", "SEEN-COMMENT", "!SWAPPED", "!DRAFT")
}

func TestAStrangersReplyIsListedAsSkipped(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	pull.Reply(pull.Threads()[0].ID, githubtest.Stranger, "THEIR-REPLY")
	pull.Reply(pull.Threads()[0].ID, githubtest.Stranger, "THEIR-REPLY, again")
	_, told := s.handle(s.asked(webhook.FixPR, pull.Issue))
	s.expect(told, "Point 0", "!THEIR-REPLY")
	if status := last(pull.Comments()).Body; strings.Count(status, "Reply by stranger at a.txt:2") != 1 {
		t.Errorf("the status is:\n%s", status)
	}
}

func TestAReviewThatHoldsACommandStandsUntilARunDelivers(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(0)
	reviewed := func(id, preface, instructions string) Run {
		pull.Review(maintainer, githubtest.Commented, preface+"\n/fix "+instructions)
		run := s.asked(webhook.FixPR, pull.Issue)
		run.ID, run.Request.Trigger, run.Request.CommentID = id, webhook.ByReview, last(pull.Reviews()).ID
		run.Request.Preface, run.Request.Instructions = preface, instructions
		return run
	}
	fix := s.bot.Fix
	s.bot.Fix = func(context.Context, Work) (*fixer.Result, error) { return &fixer.Result{Status: fixer.Failed}, nil }
	s.handle(reviewed("r1", "RENAME-IT", ""))
	s.bot.Fix = fix
	pull.Review(maintainer, githubtest.Commented, "SORT-IT\n/verify")
	_, told := s.handle(reviewed("r2", "", "TRIM-IT"))
	s.expect(told, "RENAME-IT", "SORT-IT", "TRIM-IT")
	_, told = s.handle(reviewed("r3", "TEST-IT", ""))
	s.expect(told, "TEST-IT", "!RENAME-IT", "!SORT-IT", "!TRIM-IT")
}

func TestWordsThatMayOnlySpeakOfABranchAreAskedAbout(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"release/1.x", "release/2.x"} {
		s.repo.Commit(name, maintainer, githubtest.File{Path: "b.txt", Content: name})
	}
	req := s.asked(webhook.WorkIssue, s.repo.OpenIssue(maintainer, "Broken", "")).Request
	for words, want := range map[string]string{
		"on release/1.x": "base=release/1.x;",
		"on release/1.x, since release/1.x is broken":  "base=release/1.x;",
		"against release/1.x, as it is on main":        "base=release/1.x;",
		"backport to release/1.x from release/2.x":     "base=release/1.x;",
		"take it from main":                            "base=;",
		"port the fix from release/1.x":                "`release/1.x`, or `main`?",
		"port it from release/1.x to release/2.x":      "`release/1.x` or `release/2.x`?",
		"it works on release/1.x but not on main":      "`release/1.x` or `main`?",
		"main is broken, and it works in release/1.x":  "`release/1.x` or `main`?",
		"it works on release/1.x but not release/2.x.": "`release/1.x` or `release/2.x`?",
	} {
		req.Instructions = words
		if read, err := task.Read(t.Context(), s.bot.Connect(req), req); err != nil {
			s.expect(words+": "+err.Error(), want)
		} else {
			s.expect(words+": base="+read.Base+";", want)
		}
	}
}

func TestAnEditIsSkippedWhereItsHistoryIsRefused(t *testing.T) {
	s := newScene(t)
	issue := s.repo.OpenIssue(githubtest.Stranger, "Broken", "")
	comment := issue.Comment(githubtest.Stranger, "SEEN")
	run := s.asked(webhook.WorkIssue, issue)
	issue.EditComment(comment, githubtest.Stranger, "SWAPPED")
	s.refuse(403, "query")
	_, told := s.handle(run)
	s.expect(told, "!SWAPPED")
	s.expect(last(issue.Comments()).Body, "Opened", "edited after the request")
}

func TestACommandThatAnEarlierRunRepliedAfterIsStillWorked(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	earlier := s.asked(webhook.FixPR, pull.Issue)
	later := earlier
	later.ID, later.Journal, later.Request.Trigger, later.Request.Instructions = "r2", quietJournal(), webhook.ByThreadComment, "ONE-MORE-THING"
	s.github.Inject(githubtest.Fault{Route: "mutation addPullRequestReviewThreadReply", Do: func() {
		pull.Reply(pull.Threads()[0].ID, maintainer, "/fix ONE-MORE-THING")
	}})
	s.handle(earlier)
	command := pull.Threads()[0].Comments[1]
	later.Request.CommentID, later.Request.At = command.ID, command.Versions[0].At
	_, told := s.handle(later)
	s.expect(told, "ONE-MORE-THING")
}

func TestAThreadThatGrewDuringTheRunStaysOpenForTheNext(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(3)
	pull.EditComment(pull.Threads()[1].Comments[0].ID, maintainer, "Edited in time.")
	run := s.asked(webhook.FixPR, pull.Issue)
	s.github.Tick()
	pull.EditComment(pull.Threads()[2].Comments[0].ID, maintainer, "Point 2, and NIL-TOO")
	pull.Reply(pull.Threads()[0].ID, maintainer, "ONE-MORE-THING\n/fix stop")
	pull.Reply(pull.Threads()[1].ID, maintainer, "/fix")
	_, told := s.handle(run)
	s.expect(told, "!ONE-MORE-THING", "!NIL-TOO")
	s.expect(last(pull.Threads()[0].Comments).Body, "Fixed in", words.Crossed)
	if threads := pull.Threads(); threads[0].Resolved || !threads[1].Resolved || threads[2].Resolved {
		t.Errorf("the threads are %+v", threads)
	}
	run = s.asked(webhook.FixPR, pull.Issue)
	run.ID = "r2"
	if _, told = s.handle(run); !strings.Contains(told, "ONE-MORE-THING") || !strings.Contains(told, "NIL-TOO") || !pull.Threads()[0].Resolved {
		t.Errorf("the next run was told %q, and left %+v", told, pull.Threads()[0])
	}
}

func TestAThreadThatGrewDuringAPauseStaysOpen(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(2)
	run := s.asked(webhook.FixPR, pull.Issue)
	s.github.Inject(githubtest.Fault{Route: "mutation addPullRequestReviewThreadReply", Skip: 1, Times: checkpoint.WriteTries, Status: 502})
	if _, err := s.bot.Handle(t.Context(), run); err == nil {
		t.Fatal("the run was not left to be resumed")
	}
	s.github.Tick()
	pull.Reply(pull.Threads()[1].ID, maintainer, "One more thing.")
	s.handle(run)
	if threads := pull.Threads(); !threads[0].Resolved || threads[1].Resolved || len(threads[1].Comments) != 3 {
		t.Errorf("the threads are %+v", threads)
	}
}

func TestAThreadThatGrewDuringATerminalsRunStaysOpen(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	run := s.asked(webhook.FixPR, pull.Issue)
	run.Request.Trigger, run.Request.CommentID = webhook.ByTerminal, 0
	s.github.Inject(githubtest.Fault{Route: githubtest.MoveRef, Do: func() { pull.Reply(pull.Threads()[0].ID, maintainer, "One more thing.") }})
	s.handle(run)
	if thread := pull.Threads()[0]; thread.Resolved || !strings.Contains(last(thread.Comments).Body, words.Crossed) {
		t.Errorf("the thread is %+v", thread)
	}
}

func TestFailingStatusesAreReadAndNoFailureGoesUnmentioned(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(0)
	for _, status := range []githubtest.Status{
		{Context: "jenkins", State: "failure", Description: "a.txt IS-TOO-SHORT"},
		{Context: "lint", State: "failure", Description: "OUTDATED"},
		{Context: "lint", State: "success", Description: "PASSING"},
		{Context: "deploy", State: "pending", Description: "WAITING"},
		{Context: "silent", State: "error", URL: "https://ci.example.com/1"},
		{Context: "sly", State: "error", URL: "https://ci.example.com/2)@ann"},
	} {
		status.SHA = pull.Head()
		s.repo.SetStatus(status)
	}
	for i := range 8 {
		s.repo.AddCheck(githubtest.Check{Name: fmt.Sprint("matrix ", i), HeadSHA: pull.Head(), Conclusion: "failure", Summary: "THE-SAME"})
	}
	_, told := s.handle(s.asked(webhook.FixPR, pull.Issue))
	s.expect(told, "CI: jenkins\na.txt IS-TOO-SHORT", "matrix 0", "!matrix 1", "!OUTDATED", "!PASSING", "!WAITING")
	s.expect(last(pull.Comments()).Body, "[`CI: silent`](https://ci.example.com/1) — it fails, but shows no cause", "`CI: sly` — it fails, but one run reads only", "!@ann")
}

func TestOnlyTheSubjectsOwn404SaysThatItIsMissing(t *testing.T) {
	s := newScene(t)
	pull, issue := s.openPull(1), s.repo.OpenIssue(maintainer, "Broken", "")
	for action, words := range map[webhook.Action]string{webhook.FixPR: "has no pull request 99", webhook.WorkIssue: "has no issue 99"} {
		run := s.asked(action, issue)
		run.Request.Number = 99
		report, _ := s.handle(run)
		s.expect(report.Message, words)
	}
	s.refuse(404, "query", "GET"+inRepo+"/issues/{issue_number}/comments")
	report, _ := s.handle(s.asked(webhook.FixPR, pull.Issue))
	s.expect(report.Message, "listing the review threads", "!has no")
	report, _ = s.handle(s.asked(webhook.WorkIssue, issue))
	s.expect(report.Message, "listing the comments", "!has no")
}

func TestARunNeedsNoOptionalCall(t *testing.T) {
	for _, status := range []int{403, 404} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			s := newScene(t)
			pull := s.openPull(1)
			s.repo.Commit("main", maintainer, githubtest.File{Path: "later.txt", Content: "later\n"})
			s.github.ChangeApp(func(app *githubtest.App) { delete(app.Permissions, "statuses") })
			routes := []string{
				compare, "GET /users/{username}", "GET /app/installations/{installation_id}", "POST" + inRepo + "/check-runs",
				"GET" + inRepo + "/commits/{ref}/check-runs", "GET" + inRepo + "/commits/{ref}/status", "GET" + inRepo + "/commits", "POST" + inRepo + "/git/trees",
			}
			s.refuse(status, routes...)
			report, told := s.handle(s.asked(webhook.FixPR, pull.Issue))
			s.expect(told, "+b", "!later.txt")
			if author := s.repo.Git("log", "-1", "--format=%ae", pull.Head()); report.Commit != pull.Head() || !pull.Threads()[0].Resolved || author != "poing-ai[bot]@users.noreply.github.com" {
				t.Errorf("got %+v, by %s", report, author)
			}
			for _, route := range routes {
				if calls := s.github.Calls(route); len(calls) == 0 || calls[0].Status != status {
					t.Errorf("%s was not refused", route)
				}
			}
		})
	}
}

func TestAMergeBaseThatIsNotFoundIsOwnedUpTo(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	s.repo.Git("update-ref", "refs/heads/main", s.repo.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit-tree", "-m", "Start afresh", "main^{tree}"))
	s.handle(s.asked(webhook.FixPR, pull.Issue))
	s.expect(last(pull.Comments()).Body, "Pushed", "merge base was not found")
}

func TestAPushIsFoundWithoutGitHubsComparison(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	s.refuse(404, compare)
	run := s.run(webhook.FixPR, pull.Issue, &lostAfterPush{Memory: quietJournal()})
	if _, err := s.bot.Handle(t.Context(), run); err == nil {
		t.Fatal("the crash went unnoticed")
	}
	ours, theirs := pull.Head(), s.repo.Commit("work", maintainer, githubtest.File{Path: "b.txt", Content: "b\n"})
	if report, _ := s.handle(run); report.Commit != ours || pull.Head() != theirs {
		t.Errorf("got %+v", report)
	}
}
