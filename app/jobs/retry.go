package jobs

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/riverqueue/river"
)

const retryQueue = "retry"

// retryArgs is the River job of a run that has failed or paused. The row names
// its job, so one that a stop or a takeover has outdated does nothing.
type retryArgs struct {
	Run      int64 `json:"run"`
	Failures int   `json:"failures"` // before the job's first attempt
}

func (retryArgs) Kind() string { return "retry" }

type retryWorker struct {
	river.WorkerDefaults[retryArgs]
	q *Queue
}

// Timeout is far past any run's own limit. River needs one to clear away the
// jobs of dead processes.
func (retryWorker) Timeout(*river.Job[retryArgs]) time.Duration { return 24 * time.Hour }

func (w retryWorker) NextRetry(job *river.Job[retryArgs]) time.Time {
	return time.Now().Add(w.q.limits.afterFailure(job.Args.Failures + job.Attempt))
}

func (w retryWorker) Work(_ context.Context, job *river.Job[retryArgs]) error {
	l, due, err := w.q.resume(job)
	switch {
	case err != nil:
		return err
	case !due.IsZero():
		return snoozeUntil(due)
	case l == nil:
		return nil
	}
	defer w.q.free(l.stage)
	l.work()
	return l.toRiver
}

func snoozeUntil(due time.Time) error { return river.JobSnooze(max(time.Until(due), 0)) }

// resume leases a job's run to this process, or says when it is due. A run that
// has to wait for a worker or for another run goes back to the dispatcher.
func (q *Queue) resume(job *river.Job[retryArgs]) (l *lease, due time.Time, err error) {
	var taken *stage
	err = q.write(func(b *batch) error {
		l, due = nil, time.Time{}
		var status Status
		var urgency int
		err := b.row(`SELECT status, urgency, due FROM runs WHERE seq = $1 AND job = $2 AND status IN `+waiting, job.Args.Run, job.ID).
			Scan(&status, &urgency, millis{&due})
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil || due.After(b.now) {
			return err
		}
		due = time.Time{}
		s := stageOf(status, urgency)
		mayStart, err := column[bool](b.row(`SELECT `+s.mayStart+` FROM runs r WHERE seq = $1`, job.Args.Run))
		if err != nil {
			return err
		}
		if mayStart && taken == nil && q.workers[s].TryAcquire(1) {
			taken = s
		}
		if !mayStart || taken == nil {
			return b.requeue(`seq = $1`, job.Args.Run)
		}
		if l, err = q.claim(b, s, job.Args.Run); err == nil {
			l.job = job
		}
		return err
	})
	if err != nil {
		l = nil
	}
	if l == nil && taken != nil {
		q.free(taken)
	}
	return l, due, err
}

// requeue takes the waiting runs that match a condition from River, and puts
// them in line.
func (b *batch) requeue(condition string, args ...any) error {
	b.changeAll()
	_, err := b.exec(`UPDATE runs SET job = 0, due = 0, keeps_place = (keeps_place OR status = 'paused'),
		status = CASE status WHEN 'paused' THEN 'queued' ELSE status END WHERE status IN `+waiting+` AND `+condition, args...)
	return err
}

// retryJob returns the id of the job that is to try the run again. A run keeps
// its job for as long as that job's attempts count the run's failures.
func (l *lease) retryJob(b *batch, failed bool) (int64, error) {
	if job := l.job; job != nil {
		counted := job.Args.Failures + job.Attempt
		if !failed {
			counted-- // a snooze is no attempt
		}
		if counted == l.failures && (!failed || job.Attempt < job.MaxAttempts) {
			return job.ID, nil
		}
	}
	// It is not scheduled but snoozes at once: River keeps short snoozes more exactly.
	limit := l.q.limits.failures
	inserted, err := l.q.river.InsertTx(b.ctx, b.tx, retryArgs{Run: l.seq, Failures: l.failures},
		&river.InsertOpts{Queue: retryQueue, MaxAttempts: limit - l.failures%limit})
	if err != nil {
		return 0, err
	}
	return inserted.Job.ID, nil
}

// afterFailure is how long a run waits after its nth failure. Giving up has a
// series of tries of its own, which starts at once.
func (l limits) afterFailure(n int) time.Duration {
	if n %= l.failures; n == 0 {
		return 0
	}
	return min(l.backoff<<min(n-1, 20), 10*time.Minute)
}
