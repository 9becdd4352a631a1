package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/riverqueue/river"

	"poing/app/bot"
	"poing/providers"
	"poing/webhook"
)

// A lease is one worker's hold on a run, at one stage. Every write of that
// worker checks its fence.
type lease struct {
	q      *Queue
	stage  *stage
	log    *slog.Logger
	cancel context.CancelCauseFunc
	fence  int64

	// The run as it was claimed.
	command
	id, repository       string
	created, started     time.Time
	first                bool // it had not started before
	crashes, failures    int
	stoppedBy, lastError string

	job     *river.Job[retryArgs] // nil if the dispatcher started it
	toRiver error                 // has the job snoozed or retried

	giveUp   string      // why the run is not tried again, if it is not
	advanced atomic.Bool // it got further than under any earlier lease
}

// work does the stage's work on the run, and renews the lease meanwhile.
func (l *lease) work() {
	q := l.q
	l.log = q.opts.Log.With("run", l.id, "subject", l.request.Subject())
	l.giveUp = l.hopeless()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(q.working))
	l.cancel = cancel
	defer cancel(nil)
	defer context.AfterFunc(q.working, func() { l.suspend(context.Cause(q.working)) })()
	if l.stoppedBy != "" {
		l.cancel(&bot.StoppedError{By: l.stoppedBy})
	}
	q.leases.Store(l.id, l)
	defer q.leases.CompareAndDelete(l.id, l)

	var renewing sync.WaitGroup
	done := make(chan struct{})
	renewing.Go(func() { l.renew(done) })
	defer renewing.Wait()
	defer close(done)

	work := l.admit
	if l.stage == execution {
		work = l.run
	}
	switch err := work(ctx); {
	case errors.Is(err, ErrTakenOver):
		l.log.Warn("run is no longer this worker's")
	case err != nil:
		l.log.Error("the run's state cannot be stored; it will be taken up again", "error", err)
	}
}

// suspend ends the lease but not the run, so an agent that is being paid for goes on.
func (l *lease) suspend(why error) { l.cancel(fmt.Errorf("%w: %w", providers.ErrSuspended, why)) }

// admit checks the sender, and then queues the run or carries out the stop.
func (l *lease) admit(ctx context.Context) error {
	if cause := l.giveUp; cause != "" {
		// No comment: the sender may be a stranger.
		return l.finish(bot.Report{Status: string(Errored), Message: "The sender could not be checked. " + cause})
	}
	var decision bot.Decision
	err := l.guard(func() (err error) {
		decision, err = l.q.handler.Decide(ctx, l.request)
		return cmp.Or(err, l.acceptAll(ctx, decision.Next))
	})
	switch {
	case err != nil:
		return l.putBack(ctx, err)
	case !decision.Taken:
		return l.turnDown(decision.Reason)
	case l.request.Action == webhook.Stop:
		return l.stopEarlier()
	default:
		return l.enqueue()
	}
}

// run works the run, or says on GitHub why it will not be tried again.
func (l *lease) run(ctx context.Context) error {
	l.q.metrics.busy.Inc()
	defer l.q.metrics.busy.Dec()
	if l.first {
		l.q.metrics.wait.Observe(l.started.Sub(l.created).Seconds())
	}
	l.log.Info("run started", "resumed", !l.first)
	run := bot.Run{ID: l.id, Request: l.request, Journal: l, Budget: l.budgetLeft}

	var report bot.Report
	work := func() (err error) {
		report, err = l.q.handler.Handle(ctx, run)
		return cmp.Or(err, l.acceptAll(ctx, report.Next))
	}
	if cause := l.giveUp; cause != "" {
		report = bot.Report{Status: string(Errored), Message: cause}
		if l.crashes >= 2*l.q.limits.crashes || l.failures >= 2*l.q.limits.failures {
			return l.finish(report) // even the comment cannot be posted
		}
		work = func() error { return l.q.handler.GiveUp(context.WithoutCancel(ctx), run, cause) }
	}
	if err := l.guard(work); err != nil {
		return l.putBack(ctx, err)
	}
	return l.finish(report)
}

func (l *lease) acceptAll(ctx context.Context, requests []webhook.Request) error {
	for _, req := range requests {
		if err := l.q.Accept(ctx, req); err != nil {
			return err
		}
	}
	return nil
}

// hopeless says why the run is to be given up, if it is.
func (l *lease) hopeless() string {
	crashes := l.q.limits.crashes
	// An admission is seldom what kills a server, and it would be given up without a word.
	if l.stage != execution {
		crashes *= 4
	}
	switch {
	case l.crashes >= crashes:
		return fmt.Sprintf("The server crashed or was killed %d times at the same step of this run. Its log has the details.", crashes)
	case l.failures >= l.q.limits.failures:
		return l.lastError
	}
	return ""
}

var errPanic = errors.New("the worker crashed")

// guard turns a panic into errPanic, so that one run cannot end the others.
func (l *lease) guard(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			l.log.Error("run crashed", "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
			err = errPanic
		}
	}()
	return work()
}

// putBack decides when a run whose work ended with err is next tried.
func (l *lease) putBack(ctx context.Context, err error) error {
	limits := l.q.limits
	if l.advanced.Load() {
		l.crashes, l.failures = 0, 0
	}
	pause, paused := errors.AsType[*bot.PauseError](err)
	_, stopped := errors.AsType[*bot.StoppedError](context.Cause(ctx))
	switch {
	case paused:
		return l.pause(pause)
	case errors.Is(err, errPanic):
		l.crashes++
		l.q.metrics.crashes.Inc()
		return l.wait(delay{length: limits.afterCrash(l.crashes), why: "The worker crashed."})
	case ctx.Err() != nil && !stopped:
		l.log.Info("run interrupted", "cause", context.Cause(ctx))
		return l.wait(delay{why: "Interrupted; it will be resumed."})
	case errors.Is(err, syscall.ENOSPC) && l.failures < limits.failures:
		l.log.Error("the disk is full", "error", err)
		l.failures = limits.failures
		return l.wait(delay{why: "The server's disk is full. Its operator has to make room."})
	}
	l.failures++
	l.log.Warn("run will be tried again", "failures", l.failures, "error", err)
	why := l.lastError // still to be told
	if l.failures <= limits.failures {
		why = fmt.Sprintf("Try %d of %d failed: %v", l.failures, limits.failures, err)
	}
	return l.wait(delay{length: limits.afterFailure(l.failures), why: why, failed: true})
}
