package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"poing/app/bot/task"
	"poing/app/githubtest"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/webhook"
)

// newSlowScene has a fixer that leaves a part of the suite to CI.
func newSlowScene(t *testing.T) *scene {
	s := newScene(t)
	fix := s.bot.Fix
	s.bot.Serves = func(context.Context, string) (bool, error) { return true, nil }
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		r, err := fix(ctx, w)
		r.Ready, r.AwaitsCI = false, true
		for i := range r.Findings {
			r.Findings[i].Settled, r.Findings[i].AwaitsCI = false, true
		}
		return r, err
	}
	return s
}

// push has a fix pushed, and returns the notice that follows it.
func (s *scene) push(run Run) webhook.Request {
	s.Helper()
	report, err := s.bot.Handle(s.Context(), run)
	if err != nil || len(report.Next) != 1 {
		s.Fatalf("got %+v, %v", report, err)
	}
	return report.Next[0]
}

// after returns the run that follows from a notice, which must be of some action or, for "", not be.
func (s *scene) after(notice webhook.Request, want webhook.Action) Run {
	s.Helper()
	d, err := s.bot.Decide(s.Context(), notice)
	run := Run{ID: fmt.Sprint(want, notice.Head[:7]), Journal: quietJournal()}
	if len(d.Next) > 0 {
		run.Request = d.Next[0]
	}
	if err != nil || len(d.Next) > 1 || run.Request.Action != want {
		s.Fatalf("want %q to follow; got %+v, %v", want, d.Next, err)
	}
	return run
}

func (s *scene) ci(sha, workflow, name, conclusion string) {
	s.repo.AddCheck(githubtest.Check{HeadSHA: sha, Workflow: workflow, Name: name, Conclusion: conclusion, Title: "test_total: 3 != 4"})
}

func (s *scene) lastCheck() githubtest.Check {
	checks := s.repo.Checks()
	return checks[len(checks)-1]
}

func TestOnlyCIThatRanTestsAndHasEndedSettles(t *testing.T) {
	s := newSlowScene(t)
	pull := s.openPull(3)
	notice := s.push(s.run(webhook.FixPR, pull.Issue, quietJournal()))
	s.after(notice, "")
	s.repo.SetStatus(githubtest.Status{SHA: notice.Head, Context: "license/cla", State: "success"})
	s.ci(notice.Head, "CI", "lint (ubuntu-latest)", "success")
	s.ci(notice.Head, "Docs", "build", "success")
	s.after(notice, "")
	s.ci(notice.Head, "Windows", "test", "skipped")
	s.ci(notice.Head, "Tests", "Linux", "success")
	s.after(notice, "")
	s.ci(notice.Head, "Windows", "test", "action_required")
	s.after(notice, "")
	s.ci(notice.Head, "Windows", "test", "success")
	pull.Reply(pull.Threads()[1].ID, maintainer, "Not quite.")
	pull.EditComment(pull.Threads()[2].Comments[0].ID, maintainer, "And handle nil too.")
	notice.At = last(pull.Threads()[2].Comments[0].Versions).At.Add(time.Minute)

	earlier := s.after(notice, webhook.Settle)
	s.repo.SetStatus(githubtest.Status{SHA: notice.Head, Context: "coverage", State: "success"})
	run := s.after(notice, webhook.Settle)
	if id := run.Request.Identity; id == earlier.Request.Identity || id != s.after(notice, webhook.Settle).Request.Identity {
		t.Errorf("%s does not stand for one state of CI", id)
	}
	journal := &crashing{Memory: quietJournal()}
	for err := context.Canceled; err != nil; {
		journal.life, journal.die = context.WithCancel(s.Context())
		journal.saved, run.Journal = false, journal
		if _, err = s.bot.Handle(journal.life, run); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	threads := pull.Threads()
	if !threads[0].Resolved || len(threads[0].Comments) != 3 || !strings.Contains(threads[0].Comments[2].Body, "(`Linux` and `test`)") || threads[1].Resolved || threads[2].Resolved {
		t.Errorf("the threads are %+v", threads)
	}
	if check := s.lastCheck(); check.Conclusion != "success" || len(s.repo.Checks()) != 8 || len(pull.Comments()) != 2 {
		t.Errorf("the checks are %+v, and the comments %+v", s.repo.Checks(), pull.Comments())
	}
	s.after(notice, "")
}

func TestCISettlesOnlyTheHead(t *testing.T) {
	s := newSlowScene(t)
	pull := s.openPull(1)
	notice := s.push(s.run(webhook.FixPR, pull.Issue, quietJournal()))
	s.ci(notice.Head, "CI", "test", "success")
	run := s.after(notice, webhook.Settle)
	// Anyone can copy the trailer, and any workflow can make a check of Poing's name.
	forged := s.repo.CommitAs("work", maintainer, "Later\n\nPoing-Run: r1", githubtest.File{Path: "b.txt", Content: "b\n"})
	s.repo.AddCheck(githubtest.Check{HeadSHA: forged, Name: "Poing", Conclusion: "neutral", ExternalID: "r1/awaits-ci"})
	s.ci(forged, "CI", "test", "success")
	if report, err := s.bot.Handle(t.Context(), run); err != nil || report.Status != task.Ignored || pull.Threads()[0].Resolved {
		t.Errorf("got %+v, %v", report, err)
	}
	s.after(notice, "")
	notice.Head = forged
	s.after(notice, "")
}

func TestRedCICarriesOnAndAFixThatWasTakenBackStaysOpen(t *testing.T) {
	for _, takesBack := range []bool{false, true} {
		t.Run(fmt.Sprint(takesBack), func(t *testing.T) {
			s := newSlowScene(t)
			pull := s.openPull(1)
			notice := s.push(s.run(webhook.FixPR, pull.Issue, quietJournal()))
			s.ci(notice.Head, "CI", "test", "failure")
			fix := s.bot.Fix
			s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
				r, err := fix(ctx, w)
				if f := w.Request.Findings; len(f) != 1 || !strings.Contains(f[0].Text, "3 != 4") {
					t.Errorf("the findings are %+v", f)
				}
				r.Changes[0].After = patch.File{Exists: true, Content: []byte(map[bool]string{false: "A\nb\nfixed\n", true: "a\nb\n"}[takesBack])}
				return r, err
			}
			notice = s.push(s.after(notice, webhook.FixPR))
			s.ci(notice.Head, "CI", "test", "success")
			if report, err := s.bot.Handle(t.Context(), s.after(notice, webhook.Settle)); err != nil || report.Status != StatusSettled {
				t.Fatalf("got %+v, %v", report, err)
			}
			if thread := pull.Threads()[0]; thread.Resolved == takesBack || len(thread.Comments) != 3 || (s.lastCheck().Conclusion == "success") == takesBack {
				t.Errorf("the thread is %+v, and the check %+v", thread, s.lastCheck())
			}
		})
	}
}

func TestRedCIOnAStrangersPullRequestStartsNothing(t *testing.T) {
	s := newSlowScene(t)
	s.repo.Commit("theirs", githubtest.Stranger, githubtest.File{Path: "a.txt", Content: "b\n"})
	pull := s.repo.OpenPull(githubtest.PullOptions{Branch: "theirs", Author: githubtest.Stranger})
	notice := s.push(s.run(webhook.FixPR, pull.Issue, quietJournal()))
	s.ci(notice.Head, "CI", "test", "failure")
	s.after(notice, "")
}

func TestADraftIsMarkedReadyOnlyIfItWaitedForNothingElse(t *testing.T) {
	for _, doubt := range []string{"none", "a caveat", "taken back"} {
		t.Run(doubt, func(t *testing.T) {
			s := newSlowScene(t)
			fix, otherDoubt := s.bot.Fix, doubt != "none"
			s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
				r, err := fix(ctx, w)
				if r.AwaitsCI = doubt != "a caveat"; len(s.repo.Pulls()) > 0 {
					r.Changes[0].After.Content = []byte("A\n")
				}
				return r, err
			}
			notice := s.push(s.run(webhook.WorkIssue, s.repo.OpenIssue(maintainer, "Broken", ""), quietJournal()))
			pull := s.repo.Pulls()[0]
			wasDraft := pull.Draft()
			if doubt == "taken back" {
				s.ci(notice.Head, "CI", "test", "failure")
				notice = s.push(s.after(notice, webhook.FixPR))
				s.ci(notice.Head, "CI", "test", "success")
			}
			s.repo.SetStatus(githubtest.Status{SHA: notice.Head, Context: "continuous-integration/jenkins/pr-head", State: "success"})
			if _, err := s.bot.Handle(t.Context(), s.after(notice, webhook.Settle)); err != nil {
				t.Fatal(err)
			}
			green, says := s.lastCheck().Conclusion == "success", strings.Contains(pull.Text().Body, "ready for review")
			if !wasDraft || pull.Draft() != otherDoubt || green == otherDoubt || says == otherDoubt {
				t.Errorf("a draft: %v, then %v; the check is %+v; the description:\n%s", wasDraft, pull.Draft(), s.lastCheck(), pull.Text().Body)
			}
		})
	}
}

func TestCIThatCannotBeReadInFullSettlesNothing(t *testing.T) {
	for permission, route := range map[string]string{"Commit statuses": "/commits/{ref}/status", "Actions": "/actions/runs"} {
		t.Run(permission, func(t *testing.T) {
			s := newSlowScene(t)
			pull := s.openPull(1)
			notice := s.push(s.run(webhook.FixPR, pull.Issue, quietJournal()))
			s.ci(notice.Head, "CI", "test", "success")
			s.github.Inject(githubtest.Fault{Route: "GET" + inRepo + route, Status: 403, Times: 2}) // the notice's call, and the run's
			refused := s.after(notice, webhook.Settle)
			report, _ := s.handle(refused)
			if check := s.lastCheck(); pull.Threads()[0].Resolved || check.Conclusion != "neutral" || !strings.Contains(check.Title, permission) || !strings.Contains(report.Message, permission) {
				t.Fatalf("got %+v, and the check is %+v", report, check)
			}
			granted := s.after(notice, webhook.Settle)
			granted.ID += "-again"
			if s.handle(granted); granted.Request.Identity == refused.Request.Identity || !pull.Threads()[0].Resolved {
				t.Errorf("once it can be read, %s leaves %+v", granted.Request.Identity, pull.Threads()[0])
			}
		})
	}
}
