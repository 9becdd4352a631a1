package jobs

import (
	"context"
	"errors"
	"time"

	"poing/fixer"
)

// sweepLoop notices what only the passing of time changes: leases that ran
// out, and runs that have become due. With nothing to do it only reads.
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
	now := time.Now()
	var due bool
	err := q.db.reader.QueryRowContext(ctx, `SELECT EXISTS (
		SELECT 1 FROM runs WHERE status IN ('admitting', 'running', 'paused') AND due <= $1)`, now.UnixMilli()).Scan(&due)
	for _, s := range stages {
		if err == nil && !due {
			due, err = s.needsTurn(ctx, q.db.reader, now)
		}
	}
	if err != nil || !due {
		return err
	}
	return q.takeOver(`due <= $1`, now.UnixMilli())
}

// takeOverOwn frees the runs of this folder's previous process without waiting
// for their leases: it is known to be dead.
func (q *Queue) takeOverOwn() error {
	if q.db.shared {
		return q.takeOver(`worker = $1`, storable(q.name))
	}
	return q.takeOver(`TRUE`)
}

// takeOver puts the leased runs that match a condition back in line, along
// with the paused runs that are due.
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
		}, `UPDATE runs SET status = CASE status WHEN 'running' THEN 'queued' ELSE 'received' END, fence = fence + 1, crashes = crashes + 1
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
		b.changed[admission], b.changed[execution] = true, true
		_, err = b.exec(`UPDATE runs SET status = 'queued', keeps_place = TRUE WHERE status = 'paused' AND due <= $1`, b.now.UnixMilli())
		return err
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
