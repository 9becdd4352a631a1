package jobs

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"poing/fixer"
)

// sweepLoop notices what only the passing of time changes: leases that ran
// out, and runs that have become due. With nothing to do it writes nothing.
func (q *Queue) sweepLoop() {
	ticker := time.NewTicker(q.limits.tick)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-q.closing:
			return
		case <-ticker.C:
		}
		err := q.sweep()
		if err != nil && !failing && !errors.Is(err, errClosed) {
			q.opts.Log.Error("the database is failing; runs wait until it is back", "error", err)
		} else if err == nil && failing {
			q.opts.Log.Info("the database is back")
		}
		q.health.note(err)
		failing = err != nil
	}
}

func (q *Queue) sweep() error {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	if err := q.countWaiting(ctx); err != nil {
		return err
	}
	if total, _ := q.depth.of(""); total == 0 {
		return nil
	}
	const expired = `status IN ('admitting', 'running') AND due <= $1`
	// A waiting run that is a whole lease late lost its job when a process died.
	// One that was paused in the first format never had one.
	const lost = `(job <> 0 AND due <= $2 OR job = 0 AND status = 'paused' AND due <= $1)`
	now := time.Now()
	times := []any{now.UnixMilli(), now.Add(-q.opts.Lease).UnixMilli()}
	due, err := column[bool](q.db.reader.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM runs WHERE status IN `+unfinished+` AND (`+expired+` OR `+lost+`))`, times...))
	if err != nil || !due {
		q.wake()
		return err
	}
	return errors.Join(q.takeOver(expired, times[0]), q.write(func(b *batch) error { return b.requeue(lost, times...) }))
}

// takeOverOwn frees the runs of this folder's previous process without waiting
// for their leases: it is known to be dead.
func (q *Queue) takeOverOwn() error {
	if q.db.shared {
		return q.takeOver(`worker = $1`, storable(q.name))
	}
	return q.takeOver(`TRUE`)
}

// takeOver puts the leased runs that match a condition back in line.
func (q *Queue) takeOver(condition string, args ...any) error {
	type lost struct {
		seq        int64
		id, worker string
		crashes    int
	}
	var runs []lost
	err := q.write(func(b *batch) (err error) {
		runs, err = collect(b.ctx, b.tx, func(row scanner) (run lost, err error) {
			err = row.Scan(&run.seq, &run.id, &run.worker, &run.crashes)
			return run, err
		}, `UPDATE runs SET status = CASE status WHEN 'running' THEN 'queued' ELSE 'received' END, job = 0, fence = fence + 1, crashes = crashes + 1
			WHERE status IN ('admitting', 'running') AND `+condition+` RETURNING seq, id, worker, crashes`, args...)
		if err != nil {
			return err
		}
		for _, run := range runs {
			if _, err := b.exec(`UPDATE runs SET due = $2 WHERE seq = $1`, run.seq, b.now.Add(q.limits.afterCrash(run.crashes)).UnixMilli()); err != nil {
				return err
			}
			event := fixer.Event{Phase: Queueing, Text: "The worker went silent, so the run went back in the queue", Detail: run.worker}
			if err := b.addEvent(run.seq, b.now, event, q.limits.timeline); err != nil {
				return err
			}
		}
		b.changeAll()
		return nil
	})
	if err != nil {
		return err
	}
	for _, run := range runs {
		q.metrics.crashes.Inc()
		q.opts.Log.Warn("run taken over from a silent worker", "run", run.id, "worker", run.worker, "crashes", run.crashes)
	}
	return nil
}

// countWaiting refreshes the queue's depth and its gauges.
func (q *Queue) countWaiting(ctx context.Context) error {
	counts, err := q.counts(ctx)
	if err != nil {
		return err
	}
	total, byRepository, byStatus := 0, map[string]int{}, map[Status]int{}
	for _, c := range counts {
		total += c.runs
		byRepository[c.repository] += c.runs
		byStatus[c.status] += c.runs
	}
	q.depth.set(total, byRepository)
	for _, status := range Unfinished {
		q.metrics.depth.WithLabelValues(string(status)).Set(float64(byStatus[status]))
	}
	return nil
}

// afterCrash is how long a run waits after its nth crash. The first time it
// goes on at once. Later it waits a random while, which parts it from the runs
// that crashed beside it, so that only the one at fault is given up.
func (l limits) afterCrash(n int) time.Duration {
	if n <= 1 || n >= l.crashes {
		return 0
	}
	return rand.N(l.backoff << n)
}
