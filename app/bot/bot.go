package bot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"poing/app/github"
	"poing/config"
	"poing/fixer"
	"poing/internal/workspace"
	"poing/providers"
)

// Bot works requests. It is safe for concurrent use.
type Bot struct {
	// Connect returns the client for a request's repository.
	Connect func(Request) *github.Client
	// Serves reports whether the operator serves an owner's repositories.
	Serves func(ctx context.Context, owner string) (bool, error)
	Cache  *workspace.Cache
	// Fix runs the repair loop. An error says why it could not, and ends the
	// run; there is a result even then, for what was used.
	Fix func(context.Context, Work) (*fixer.Result, error)
	// Configure lays the operator's settings over a repository's.
	Configure func(*config.Fix)
	Redact    func(string) string
	Log       *slog.Logger
	// LookForStop is for a bot that gets no deliveries while it works: before
	// a push it reads the conversation for a writer's "/fix stop".
	LookForStop bool

	reactions sync.WaitGroup
	refusing  sync.Mutex
}

// Work is what [Bot.Fix] is given.
type Work struct {
	Request    fixer.Request
	Checkout   *workspace.Checkout
	Config     config.Fix
	Repository string
	Trusted    bool // false for a fork's code, and for a model's
	Journal    providers.Memo
	Observe    func(fixer.Event)
}

// The statuses of a [Report] that are not the fixer's.
const (
	StatusStopped = "stopped"
	StatusIgnored = "ignored"
	StatusError   = "error"
)

// job is one handling of a run.
type job struct {
	*Bot
	Run
	gh     *github.Client
	log    *slog.Logger
	status *statusComment
	repo   *workspace.Repo
	doing  activities

	// What is known so far, for the last words of a run that ends early.
	task    *task
	tested  *tested
	outcome *outcome
	// untouched holds, by thread, why GitHub would not let it be answered or resolved.
	untouched map[string]string
	crossings crossings
}

func (b *Bot) newJob(run Run) *job {
	j := &job{Bot: b, Run: run, gh: b.Connect(run.Request), log: b.Log.With("run", run.ID), untouched: map[string]string{}}
	j.status = &statusComment{job: j}
	return j
}

func (j *job) close() {
	j.status.close()
	if j.repo != nil {
		j.repo.Close()
	}
}

// Handle works an admitted request to its end. It can be repeated, after a
// crash at any point, and still makes one push, one pull request, one reply in
// each thread and one status comment.
//
// A [*PauseError] asks to be called again later, and any other error may pass.
// If ctx ends with a [*StoppedError] the run ends as stopped; if it ends in any
// other way the run is left to be resumed.
func (b *Bot) Handle(ctx context.Context, run Run) (Report, error) {
	j := b.newJob(run)
	defer j.close()
	lasting, cancel := outlastStop(ctx)
	defer cancel()
	j.status.ctx = lasting

	report, err := remember(lasting, j, "report", func() (Report, error) {
		if err := j.recall(lasting); err != nil {
			return Report{}, err
		}
		// Kept, so that a run whose last words have to wait is not worked again.
		end, err := remember(lasting, j, "ending", func() (ending, error) { return j.endingOf(lasting, j.work(ctx, lasting)) })
		if err != nil {
			return Report{}, err
		}
		return j.finish(lasting, end.Status, end.Cause)
	})
	if errors.Is(err, github.ErrUninstalled) {
		return j.report(StatusError, err.Error()), nil
	}
	return report, pauseAtLimit(err)
}

// work is the flow. What must not be left half done by a stop runs under lasting.
func (j *job) work(ctx, lasting context.Context) (err error) {
	defer func() {
		if stopped, ok := errors.AsType[*StoppedError](context.Cause(ctx)); ok && err != nil {
			err = stopped
		}
	}()
	if j.task, err = remember(ctx, j, "task", func() (*task, error) { return j.gather(ctx) }); err != nil {
		return err
	}
	if j.outcome, err = remember(lasting, j, "outcome", func() (*outcome, error) { return j.fixAndPush(ctx, lasting) }); err != nil {
		return err
	}
	if err := j.propose(lasting); err != nil {
		return err
	}
	if err := j.addCheckRun(lasting); err != nil {
		return err
	}
	return j.answerThreads(ctx, lasting)
}

// recall loads what an earlier handling of the run got to.
func (j *job) recall(ctx context.Context) error {
	return errors.Join(
		j.load(ctx, "task", &j.task), j.load(ctx, "tested", &j.tested),
		j.load(ctx, "outcome", &j.outcome), j.load(ctx, "untouched", &j.untouched),
	)
}

// ending is how a run ended. The zero one went all the way; any other is also
// the error that ended it, in words for the person who asked.
type ending struct{ Status, Cause string }

func (e ending) Error() string { return e.Cause }

func ignored(format string, args ...any) error {
	return ending{StatusIgnored, fmt.Sprintf(format, args...)}
}

func cannot(format string, args ...any) error {
	return ending{StatusError, fmt.Sprintf(format, args...)}
}

// endingOf says how the flow's error ends the run, or returns it if it may pass.
func (j *job) endingOf(ctx context.Context, err error) (ending, error) {
	end, ended := errors.AsType[ending](err)
	_, stopped := errors.AsType[*StoppedError](err)
	switch {
	case err == nil:
		return ending{}, nil
	case stopped:
		return ending{StatusStopped, err.Error()}, nil
	case ctx.Err() != nil || errors.Is(err, github.ErrUninstalled):
	case ended:
		return ending{end.Status, j.Redact(end.Cause)}, nil
	case github.Refused(err) || errors.Is(err, workspace.ErrUnsupported) || errors.Is(err, workspace.ErrNoRef):
		return ending{StatusError, j.Redact(err.Error())}, nil
	}
	return ending{}, err
}

// finish writes the status comment for the last time. The status and the cause
// are empty for a run that went all the way.
func (j *job) finish(ctx context.Context, status, cause string) (Report, error) {
	if j.Request.Trigger == ByTerminal && j.task == nil { // a mistyped number is nobody else's business
		return j.report(status, cause), nil
	}
	text, attachments := j.lastWords(status, cause)
	err := j.attach(ctx, attachments)
	if err == nil {
		err = j.status.finish(text)
	}
	report := j.report(status, cause)
	if github.Refused(err) {
		j.log.Warn("the result could not be posted", "error", err)
		report.Message += " (the result could not be posted: " + err.Error() + ")"
		return report, nil
	}
	return report, err
}

func (j *job) report(status, cause string) Report {
	report := Report{Status: status, Message: cause}
	if j.task != nil {
		report.URL = j.task.URL
	}
	if j.tested != nil {
		report.Result = j.tested.Result
	}
	if o := j.outcome; o != nil {
		report.Commit = o.Commit
		if o.Pull != nil {
			report.URL = o.Pull.URL
		}
		if status == "" {
			report.Status, report.Message = string(report.Result.Status), j.headline(plainStyle)
		}
	}
	return report
}

// GiveUp ends a run that cannot be finished, and tells the person who asked.
func (b *Bot) GiveUp(ctx context.Context, run Run, cause string) error {
	j := b.newJob(run)
	j.status.ctx = ctx
	var report *Report
	if err := errors.Join(j.load(ctx, "report", &report), j.recall(ctx)); err != nil || report != nil {
		return err
	}
	if _, err := j.finish(ctx, StatusError, b.Redact(cause)); !errors.Is(err, github.ErrUninstalled) {
		return pauseAtLimit(err)
	}
	return nil
}

func pauseAtLimit(err error) error {
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		return &PauseError{Until: limit.Until, Reason: "GitHub's rate limit"}
	}
	return err
}

// outlastStop returns a context that ends with ctx, unless a person's stop ended that.
func outlastStop(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		if _, stopped := errors.AsType[*StoppedError](context.Cause(ctx)); !stopped {
			cancel()
		}
	})
	return lasting, func() { unhook(); cancel() }
}

// step puts one of the bot's own steps on the timeline; call the result when it ends.
func (j *job) step(text string) (done func()) {
	start := time.Now()
	j.Journal.Record(fixer.Event{Phase: fixer.Delivering, Text: text})
	return func() {
		j.Journal.Record(fixer.Event{Phase: fixer.Delivering, Text: text, Done: true, Elapsed: time.Since(start)})
	}
}
