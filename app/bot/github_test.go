package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/github"
	"poing/app/githubtest"
	"poing/config"
	"poing/fixer"
	"poing/providers"
	"poing/webhook"
)

// asPerson makes the bot work with a maintainer's token.
func (s *scene) asPerson() {
	client, err := github.NewClient(github.TokenConfig{Token: s.github.Token(maintainer), APIURL: s.github.APIURL}, "acme", "shop")
	if err != nil {
		s.Fatal(err)
	}
	s.bot.App, s.bot.Connect = nil, func(webhook.Request) *github.Client { return client }
}

func TestAnAppSignsUnaskedWithATokenThatIsSlowToSpread(t *testing.T) {
	s := newScene(t)
	s.github.DelayTokens(time.Second)
	pull := s.openPull(1)
	if report, _ := s.handle(s.asked(webhook.FixPR, pull.Issue)); !s.repo.Verified(report.Commit) || report.Commit != pull.Head() || len(s.github.Grants()) != 1 {
		t.Errorf("got %+v with %d tokens", report, len(s.github.Grants()))
	}
}

func TestOnlyTheNewestRunOfAWorkflowsCheckCounts(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(0)
	log := "##[group]Run pytest --cov\n##[endgroup]\n" + strings.Repeat(".\n", 300) + "E   assert THE-CAUSE\n" +
		strings.Repeat("src/errors.py     10      0   100%\n", 120) + "##[error]Process completed with exit code 1.\n"
	for _, check := range []githubtest.Check{
		{Workflow: "Windows", Conclusion: "failure", Log: log},
		{Workflow: "Linux", Conclusion: "failure", Summary: "SUPERSEDED"},
		{Workflow: "Linux", Conclusion: "success"},
	} {
		check.Name, check.HeadSHA = "test", pull.Head()
		s.repo.AddCheck(check)
	}
	s.refuse(500, compare)
	_, told := s.handle(s.asked(webhook.FixPR, pull.Issue))
	s.expect(told, "THE-CAUSE", "+b", "!SUPERSEDED")
	if n := len(s.github.Calls(compare)); n != 1 {
		t.Errorf("a comparison that is too large was asked for %d times", n)
	}
}

func TestAPersonsTokenRetriesATimeoutAndHidesNoReply(t *testing.T) {
	s := newScene(t)
	s.asPerson()
	pull := s.openPull(1)
	pull.StartReview(maintainer)
	s.repo.RefuseNextPush("Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.")
	report, _ := s.handle(s.asked(webhook.FixPR, pull.Issue))
	if report.Commit != pull.Head() || len(s.github.Calls(githubtest.GitPush)) != 2 || pull.Threads()[0].Resolved {
		t.Errorf("got %+v, and the thread is %+v", report, pull.Threads()[0])
	}
	s.expect(last(pull.Comments()).Body, "submit or discard your pending review")
}

func TestAChangeThatCouldNotBeTestedGoesToNoPersonsBranch(t *testing.T) {
	s := newScene(t)
	fix := s.bot.Fix
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		result, err := fix(ctx, w)
		result.Ready, result.HandOver = false, "make test timed out"
		return result, err
	}
	pull := s.openPull(1)
	if report, _ := s.handle(s.asked(webhook.FixPR, pull.Issue)); report.Status != StatusHandedOver || report.Commit != "" || len(pull.Threads()[0].Comments) != 1 {
		t.Errorf("got %+v", report)
	}
	s.expect(last(pull.Comments()).Body, "make test timed out", "+fixed")

	s.handle(s.asked(webhook.WorkIssue, s.repo.OpenIssue(maintainer, "Broken", "")))
	if !last(s.repo.Pulls()).Draft() {
		t.Error("its own pull request is no draft")
	}
}

// stopping is a journal that learns of a stop when a push is announced, as another process's does.
type stopping struct {
	Journal
	stop context.CancelCauseFunc
}

func (s stopping) Save(ctx context.Context, key string, value []byte) error {
	if strings.Contains(string(value), `"Pushes":[`) {
		s.stop(&StoppedError{By: "the operator"})
	}
	return s.Journal.Save(ctx, key, value)
}

func TestAStopIsObeyedUntilTheBranchMoves(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	before := pull.Head()
	ctx, stop := context.WithCancelCause(t.Context())
	if report, err := s.bot.Handle(ctx, s.run(webhook.FixPR, pull.Issue, stopping{quietJournal(), stop})); err != nil || report.Status != StatusStopped || pull.Head() != before {
		t.Errorf("got %+v, %v", report, err)
	}
	s.expectOneStatus(pull.Issue, "**Stopped** by the operator. Nothing was pushed.")

	ctx, stop = context.WithCancelCause(t.Context())
	s.github.Inject(githubtest.Fault{Route: githubtest.MoveRef, Do: func() { stop(&StoppedError{By: "ann"}) }})
	if report, err := s.bot.Handle(ctx, s.asked(webhook.FixPR, pull.Issue)); err != nil || report.Status != string(fixer.Fixed) || !pull.Threads()[0].Resolved {
		t.Errorf("too late, it gave %+v, %v", report, err)
	}
}

// The values are in the form in which the first release stored them.
func TestTheFirstReleasesCheckpointsResume(t *testing.T) {
	for caveats, settled := range map[string]bool{`[]`: true, `["It alters a test."]`: false} {
		t.Run(caveats, func(t *testing.T) {
			s := newScene(t)
			s.bot.Fix = nil
			pull := s.openPull(1)
			run := s.asked(webhook.FixPR, pull.Issue)
			fill := strings.NewReplacer("$HEAD", pull.Head(), "$MAIN", s.repo.Head("main"), "$CLONE", s.repo.CloneURL(), "$THREAD", pull.Threads()[0].ID,
				"$COMMENT", fmt.Sprintf("PRRC_%x", pull.Threads()[0].Comments[0].ID), "$CAVEATS", caveats)
			for _, key := range []string{"task", "tested"} {
				stored, err := os.ReadFile(filepath.Join("testdata", "first-release", key+".json"))
				if err := errors.Join(err, run.Journal.Save(t.Context(), key, []byte(fill.Replace(string(stored))))); err != nil {
					t.Fatal(err)
				}
			}
			report, err := s.bot.Handle(t.Context(), run)
			if err != nil || report.Commit != pull.Head() || s.repo.ReadFile("work", "a.txt") != "a\nb\nfixed\n" {
				t.Fatalf("got %+v, %v", report, err)
			}
			if pull.Threads()[0].Resolved != settled || (s.repo.Checks()[0].Conclusion == "success") != settled {
				t.Errorf("the thread is %+v, and the check %+v", pull.Threads()[0], s.repo.Checks()[0])
			}
			s.expectOneStatus(pull.Issue, "edited after the request")
		})
	}
}

func TestAnOutagePausesARunForABoundedTime(t *testing.T) {
	s := newScene(t)
	s.bot.Fix = func(context.Context, Work) (*fixer.Result, error) {
		return &fixer.Result{Status: fixer.Failed}, fmt.Errorf("asking: %w", &providers.OutageError{Until: time.Now().Add(time.Minute), Err: errors.New("HTTP 503")})
	}
	pull := s.openPull(1)
	run := s.asked(webhook.FixPR, pull.Issue)
	if _, err := s.bot.Handle(t.Context(), run); !errors.As(err, new(*PauseError)) {
		t.Fatalf("got %v", err)
	}
	s.expect(last(pull.Comments()).Body, "Waiting for the model")

	if err := checkpoint.Save(t.Context(), run.Journal, "outage", time.Now().Add(-maxOutage)); err != nil {
		t.Fatal(err)
	}
	s.handle(run)
	s.expectOneStatus(pull.Issue, "still down after 2h")
}

func TestTheDaysDollarsCapARun(t *testing.T) {
	s := newScene(t)
	fix, allowed := s.bot.Fix, 0.0
	s.bot.Configure = func(settings *config.Fix) { CapCost(settings, 2) }
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		allowed = w.Config.MaxCost
		return fix(ctx, w)
	}
	for left, want := range map[float64]float64{0: 0, 0.5: 0.5, 9: 2} {
		run := s.asked(webhook.WorkIssue, s.repo.OpenIssue(maintainer, "Broken", ""))
		run.Budget, allowed = func() (Budget, error) { return Budget{Dollars: &left}, nil }, 0
		if report, _ := s.handle(run); allowed != want || (report.Status == StatusError) != (left == 0) {
			t.Errorf("with $%v left: %+v, and the fixer was allowed $%v", left, report, allowed)
		}
	}
}

func TestAMergeAndTheFixOnTopEachAddToTheDescription(t *testing.T) {
	s := newScene(t)
	s.handle(s.asked(webhook.WorkIssue, s.repo.OpenIssue(maintainer, "Broken", "")))
	pull := s.repo.Pulls()[0]
	s.repo.Commit("main", maintainer, githubtest.File{Path: "a.txt", Content: "a\ntheirs\n"})
	run := s.asked(webhook.FixPR, pull.Issue)
	run.ID, run.Request.Instructions = "r2", "One more thing."
	s.handle(run)
	merge := s.repo.Git("rev-parse", pull.Head()+"^")
	s.expect(pull.Text().Body, "Update: "+merge[:7], "Update: "+pull.Head()[:7])
}
