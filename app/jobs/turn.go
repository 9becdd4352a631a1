package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"poing/app/bot"
	"poing/providers"
)

// A turn is one worker's hold on a run, at one stage.
type turn struct {
	q          *Queue
	stage      *stage
	log        *slog.Logger
	cancel     context.CancelCauseFunc
	seq, fence int64

	// The run as it was claimed.
	id, repository       string
	request              bot.Request
	created, started     time.Time
	first                bool // it had not started before
	crashes, failures    int
	stoppedBy, lastError string
	tokensLeft           int

	giveUp   string      // why the run is not tried again, if it is not
	advanced atomic.Bool // it got further than any earlier turn
}

// takeTurn claims the stage's next run, and keeps its lease while work has it.
func (q *Queue) takeTurn(job context.Context, s *stage, work func(*turn, context.Context) error) error {
	t, err := q.claim(s)
	if t == nil {
		return err
	}
	t.log = q.opts.Log.With("run", t.id, "subject", t.request.Subject())
	t.giveUp = t.hopeless()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(job))
	t.cancel = cancel
	defer cancel(nil)
	defer context.AfterFunc(job, func() { t.suspend(context.Cause(job)) })()
	if t.stoppedBy != "" {
		t.cancel(&bot.StoppedError{By: t.stoppedBy})
	}
	q.turns.Store(t.id, t)
	defer q.turns.CompareAndDelete(t.id, t)

	var renewing sync.WaitGroup
	done := make(chan struct{})
	renewing.Go(func() { t.keepLease(done) })
	defer renewing.Wait()
	defer close(done)

	switch err := work(t, ctx); {
	case errors.Is(err, ErrTakenOver):
		t.log.Warn("run is no longer this worker's")
	case err != nil:
		t.log.Error("the run's state cannot be stored; it will be taken up again", "error", err)
	}
	return nil
}

// suspend ends the turn but not the run, so an agent that is being paid for goes on.
func (t *turn) suspend(why error) { t.cancel(fmt.Errorf("%w: %w", providers.ErrSuspended, why)) }

// admit checks the sender, and then queues the run or carries out the stop.
func (t *turn) admit(ctx context.Context) error {
	if cause := t.giveUp; cause != "" {
		// No comment: the sender may be a stranger.
		return t.finish(bot.Report{Status: string(Errored), Message: "The sender could not be checked. " + cause})
	}
	var admitted bool
	err := t.guard(func() (err error) {
		admitted, err = t.q.handler.Admit(ctx, t.request)
		return err
	})
	switch {
	case err != nil:
		return t.putBack(ctx, err)
	case !admitted:
		return t.turnDown()
	case t.request.Action == bot.Stop:
		return t.stopEarlier()
	default:
		return t.enqueue()
	}
}

// run works the run, or says on GitHub why it will not be tried again.
func (t *turn) run(ctx context.Context) error {
	t.q.metrics.busy.Inc()
	defer t.q.metrics.busy.Dec()
	if t.first {
		t.q.metrics.wait.Observe(t.started.Sub(t.created).Seconds())
	}
	t.log.Info("run started", "resumed", !t.first)
	run := bot.Run{ID: t.id, Request: t.request, Journal: t, TokensLeft: t.tokensLeft}

	var report bot.Report
	work := func() (err error) {
		report, err = t.q.handler.Handle(ctx, run)
		return err
	}
	if cause := t.giveUp; cause != "" {
		report = bot.Report{Status: string(Errored), Message: cause}
		if t.crashes >= 2*t.q.limits.crashes || t.failures >= 2*t.q.limits.failures {
			return t.finish(report) // even the comment cannot be posted
		}
		work = func() error { return t.q.handler.GiveUp(context.WithoutCancel(ctx), run, cause) }
	}
	if err := t.guard(work); err != nil {
		return t.putBack(ctx, err)
	}
	return t.finish(report)
}

// hopeless says why the run is to be given up, if it is.
func (t *turn) hopeless() string {
	switch {
	case t.crashes >= t.q.limits.crashes:
		return fmt.Sprintf("The server crashed or was killed %d times at the same step of this run. Its log has the details.", t.q.limits.crashes)
	case t.failures >= t.q.limits.failures:
		return t.lastError
	}
	return ""
}

var errPanic = errors.New("the worker crashed")

// guard turns a panic into errPanic, so that one run cannot end the others.
func (t *turn) guard(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			t.log.Error("run crashed", "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
			err = errPanic
		}
	}()
	return work()
}

// putBack decides when a run that ended its turn with err is next tried.
func (t *turn) putBack(ctx context.Context, err error) error {
	limits, now := t.q.limits, time.Now()
	if t.advanced.Load() {
		t.crashes, t.failures = 0, 0
	}
	var pause *bot.PauseError
	var stopped *bot.StoppedError
	switch {
	case errors.As(err, &pause):
		return t.pause(pause)
	case errors.Is(err, errPanic):
		t.crashes++
		t.q.metrics.crashes.Inc()
		return t.wait(t.stage.waiting, now.Add(limits.afterCrash(t.crashes)), "The worker crashed.")
	case ctx.Err() != nil && !errors.As(context.Cause(ctx), &stopped):
		t.log.Info("run interrupted", "cause", context.Cause(ctx))
		return t.wait(t.stage.waiting, now, "Interrupted; it will be resumed.")
	case errors.Is(err, syscall.ENOSPC) && t.failures < limits.failures:
		t.log.Error("the disk is full", "error", err)
		t.failures = limits.failures
		return t.wait(t.stage.waiting, now, "The server's disk is full. Its operator has to make room.")
	}
	t.failures++
	t.log.Warn("run will be tried again", "failures", t.failures, "error", err)
	// Giving up has its own series of tries, which starts at once.
	delay := time.Duration(0)
	if n := t.failures % limits.failures; n > 0 {
		delay = min(limits.backoff<<(n-1), 10*time.Minute)
	}
	if t.failures > limits.failures {
		return t.wait(t.stage.waiting, now.Add(delay), t.lastError)
	}
	return t.wait(t.stage.waiting, now.Add(delay), fmt.Sprintf("Try %d of %d failed: %v", t.failures, limits.failures, err))
}
