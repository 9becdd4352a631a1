package bot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/app/githubtest"
	"poing/config"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/workspace"
	"poing/webhook"
)

// scene is a bot in this process, whose fixer adds a line to a file.
type scene struct {
	*testing.T
	github *githubtest.Server
	repo   *githubtest.Repo
	bot    *Bot
	pace   int
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{T: t, github: githubtest.New(t)}
	s.repo = s.github.CreateRepo("acme/shop", githubtest.File{Path: "a.txt", Content: "a\n"})
	app, err := github.NewApp(github.AppConfig{ID: s.github.App().ID, PrivateKey: s.github.App().PrivateKey, APIURL: s.github.APIURL})
	if err != nil {
		t.Fatal(err)
	}
	s.bot = &Bot{
		Connect: func(r webhook.Request) *github.Client { return app.Client(r.Installation, r.Owner, r.Repo, s.pace) },
		Cache:   workspace.NewCache(t.TempDir()), Configure: func(*config.Fix) {}, Redact: strings.Clone, App: app, Log: slog.New(slog.DiscardHandler),
		Fix: func(_ context.Context, w Work) (*fixer.Result, error) {
			before, err := w.Checkout.Original("a.txt")
			after := patch.File{Exists: true, Content: append(bytes.Clone(before.Content), "fixed\n"...)}
			result := &fixer.Result{Status: fixer.Fixed, Ready: true, Changes: []patch.Change{{Path: "a.txt", Before: before, After: after}}}
			for _, f := range w.Request.Findings {
				result.Findings = append(result.Findings, fixer.Outcome{Key: f.Key, Origin: f.Origin, Outcome: fixer.WasFixed, Settled: true})
			}
			return result, err
		},
	}
	return s
}

func (s *scene) openPull(threads int) *githubtest.Pull {
	s.repo.Commit("work", githubtest.Maintainer, githubtest.File{Path: "a.txt", Content: "a\nb\n"})
	pull := s.repo.OpenPull(githubtest.PullOptions{Branch: "work"})
	for i := range threads {
		pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: "a.txt", Line: 2}, fmt.Sprint("Point ", i))
	}
	return pull
}

func (s *scene) run(action webhook.Action, on *githubtest.Issue, journal Journal) Run {
	return Run{ID: "r1", Journal: journal, Request: webhook.Request{
		Action: action, Trigger: webhook.ByComment, Installation: s.repo.Installation(), Owner: "acme", Repo: "shop", Number: on.Number,
		Title: "Broken", Sender: githubtest.Maintainer, CommentID: on.Comment(githubtest.Maintainer, "/fix"), At: time.Now().Add(time.Minute),
	}}
}

func (s *scene) expectOneStatus(on *githubtest.Issue, words string) {
	s.Helper()
	if c := on.Comments(); len(c) != 2 || !strings.Contains(c[1].Body, mark.Done) || !strings.Contains(c[1].Body, words) {
		s.Errorf("want one status comment that says %q; got %+v", words, c)
	}
}

func quietJournal() *checkpoint.Memory { return &checkpoint.Memory{Observe: func(fixer.Event) {}} }

// crashing is a journal whose process dies after each new checkpoint: at once,
// before the effect that it announces, or at the next one, after that effect.
type crashing struct {
	*checkpoint.Memory
	atOnce bool

	mu    sync.Mutex
	saved bool
	life  context.Context
	die   context.CancelFunc
}

func (c *crashing) Save(ctx context.Context, key string, value []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, _ := c.Load(ctx, key); bytes.Equal(old, value) || c.life.Err() != nil {
		return c.life.Err()
	}
	if !c.saved {
		c.saved = true
		_ = c.Memory.Save(ctx, key, value)
		if !c.atOnce {
			return nil
		}
	}
	c.die()
	return c.life.Err()
}

func (s *scene) handleThroughCrashes(action webhook.Action, on *githubtest.Issue, atOnce bool) {
	s.Helper()
	journal := &crashing{Memory: quietJournal(), atOnce: atOnce}
	run := s.run(action, on, journal)
	for lives := 1; ; lives++ {
		journal.life, journal.die = context.WithCancel(s.Context())
		journal.saved = false
		report, err := s.bot.Handle(journal.life, run)
		if err == nil && report.Status == string(fixer.Fixed) && lives > 8 {
			return
		}
		if !errors.Is(err, context.Canceled) || lives == 100 {
			s.Fatalf("life %d ended with %+v, %v", lives, report, err)
		}
	}
}

func TestACrashAtEveryCheckpointRepeatsNothing(t *testing.T) {
	for _, atOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("pull request, at once ", atOnce), func(t *testing.T) {
			s := newScene(t)
			pull := s.openPull(2)
			s.handleThroughCrashes(webhook.FixPR, pull.Issue, atOnce)
			s.expectOneStatus(pull.Issue, "Pushed "+text.Short(pull.Head()))
			if pushes := s.github.Calls(githubtest.GitPush, githubtest.MoveRef); len(pushes) != 1 || len(s.repo.Checks()) != 1 {
				t.Errorf("%d pushes and %d check runs", len(pushes), len(s.repo.Checks()))
			}
			for _, thread := range pull.Threads() {
				if !thread.Resolved || len(thread.Comments) != 2 {
					t.Errorf("a thread is %+v", thread)
				}
			}
		})
		t.Run(fmt.Sprint("signed issue, at once ", atOnce), func(t *testing.T) {
			s := newScene(t)
			s.repo.RequireSignatures()
			issue := s.repo.OpenIssue(githubtest.Maintainer, "Broken", "")
			s.handleThroughCrashes(webhook.WorkIssue, issue, atOnce)
			s.expectOneStatus(issue, "Opened [#2]")
			if n := s.repo.Git("rev-list", "--count", "main..fix/issue-1-broken"); n != "1" || len(s.repo.Pulls()) != 1 {
				t.Errorf("%s commits and %d pull requests", n, len(s.repo.Pulls()))
			}
		})
	}
}

// lostAfterPush is a journal that fails once, between the push and its checkpoint.
type lostAfterPush struct {
	*checkpoint.Memory
	lost bool
}

func (l *lostAfterPush) Save(ctx context.Context, key string, value []byte) error {
	if key == "outcome" && !l.lost {
		l.lost = true
		return errors.New("crashed")
	}
	return l.Memory.Save(ctx, key, value)
}

func TestAPushIsFoundBeneathLaterCommitsFromAnotherMachine(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	run := s.run(webhook.FixPR, pull.Issue, &lostAfterPush{Memory: quietJournal()})
	if _, err := s.bot.Handle(t.Context(), run); err == nil {
		t.Fatal("the crash went unnoticed")
	}
	ours := pull.Head()
	theirs := s.repo.Commit("work", githubtest.Maintainer, githubtest.File{Path: "b.txt", Content: "b\n"})
	s.bot.Cache = workspace.NewCache(t.TempDir())

	// A stop comes too late.
	ctx, stop := context.WithCancelCause(t.Context())
	stop(&StoppedError{By: "ann"})
	if report, err := s.bot.Handle(ctx, run); err != nil || report.Commit != ours || report.Status != string(fixer.Fixed) || pull.Head() != theirs {
		t.Errorf("got %+v, %v", report, err)
	}
	s.expectOneStatus(pull.Issue, "Pushed "+text.Short(ours))
}

func TestManyRepliesPauseAfterThePushAndTheReport(t *testing.T) {
	s := newScene(t)
	s.pace = 6
	pull := s.openPull(manyThreads + 1)
	before := pull.Head()
	_, err := s.bot.Handle(t.Context(), s.run(webhook.FixPR, pull.Issue, quietJournal()))
	if pause, ok := errors.AsType[*PauseError](err); !ok || time.Until(pause.Until) > time.Minute {
		t.Fatalf("got %v", err)
	}
	replies := len(s.github.Calls("mutation addPullRequestReviewThreadReply"))
	if status := pull.Comments()[1].Body; pull.Head() == before || replies != 4 || !strings.Contains(status, "Pushed") || strings.Contains(status, mark.Done) {
		t.Errorf("after %d replies the status is %q", replies, status)
	}
}

func TestGivingUpHandsOverTheTestedChange(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	s.github.Inject(githubtest.Fault{Route: githubtest.MoveRef, Status: 502, Times: 100})
	run := s.run(webhook.FixPR, pull.Issue, quietJournal())
	_, err := s.bot.Handle(t.Context(), run)
	if err == nil {
		t.Fatal("a push that keeps failing ended the run")
	}
	if err := s.bot.GiveUp(t.Context(), run, err.Error()); err != nil {
		t.Fatal(err)
	}
	s.expectOneStatus(pull.Issue, "+fixed")
}

func TestTheDaysBudgetCapsARun(t *testing.T) {
	s := newScene(t)
	fix, allowed := s.bot.Fix, 0
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		allowed = w.Config.MaxTokens
		return fix(ctx, w)
	}
	for left, status := range map[int]string{0: StatusError, 500: string(fixer.Fixed)} {
		run := s.run(webhook.WorkIssue, s.repo.OpenIssue(githubtest.Maintainer, "Broken", ""), quietJournal())
		run.Budget, allowed = func() (Budget, error) { return Budget{Tokens: &left}, nil }, 0
		if report, err := s.bot.Handle(t.Context(), run); err != nil || report.Status != status || allowed != left {
			t.Errorf("with %d left: %+v, %v, and the fixer was allowed %d", left, report, err, allowed)
		}
	}
}

func TestOnlyPeoplesCodeFillsTheSharedCaches(t *testing.T) {
	s := newScene(t)
	fix, trusted := s.bot.Fix, []bool{}
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		trusted = append(trusted, w.Trusted)
		return fix(ctx, w)
	}
	pull := s.openPull(1)
	fork := s.repo.Fork("ann")
	fork.Commit("theirs", "ann", githubtest.File{Path: "b.txt", Content: "b\n"})
	for _, on := range []*githubtest.Pull{pull, pull, s.repo.OpenPull(githubtest.PullOptions{From: fork, Branch: "theirs", Author: "ann"})} {
		if _, err := s.bot.Handle(t.Context(), s.run(webhook.FixPR, on.Issue, quietJournal())); err != nil {
			t.Fatal(err)
		}
		s.repo.Commit("work", githubtest.Maintainer, githubtest.File{Path: "c.txt", Content: fmt.Sprint(trusted)})
	}
	if got := fmt.Sprint(trusted); got != "[true false false]" {
		t.Errorf("a writer's branch, the same above a commit of Poing's, and a fork are trusted: %s", got)
	}
}

func TestAFailedLookBeforeThePushIsNoResult(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(1)
	s.github.Inject(githubtest.Fault{Route: "GET /repos/{owner}/{repo}/pulls/{pull_number}", Skip: 1, Status: 403})
	if report, err := s.bot.Handle(t.Context(), s.run(webhook.FixPR, pull.Issue, quietJournal())); err != nil || report.Status != StatusError {
		t.Errorf("got %+v, %v", report, err)
	}
	s.expectOneStatus(pull.Issue, "**Could not finish.** Nothing was pushed.")
}

func TestAThreadThatMayNotBeResolvedDoesNotFailTheRun(t *testing.T) {
	s := newScene(t)
	pull := s.openPull(2)
	s.github.Inject(githubtest.Fault{Route: "mutation resolveReviewThread", Status: 403})
	if report, err := s.bot.Handle(t.Context(), s.run(webhook.FixPR, pull.Issue, quietJournal())); err != nil || report.Status != string(fixer.Fixed) || !pull.Threads()[1].Resolved {
		t.Errorf("got %+v, %v", report, err)
	}
	s.expectOneStatus(pull.Issue, "1 thread could not be answered or resolved")
}
