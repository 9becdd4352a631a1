package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// RedeliveryWindow is how long GitHub may send a delivery again. A younger run
// is never deleted, since its row is what makes the second one harmless.
const RedeliveryWindow = 7 * 24 * time.Hour

// pruneStep is how many runs one write clears, so that none holds up the rest.
const pruneStep = 100

// prune deletes finished runs that are too old or too many, and then the
// oldest timelines if together they are too large.
func (q *Queue) prune(ctx context.Context) error {
	surplus, err := q.boundary(ctx, `SELECT seq FROM runs ORDER BY seq DESC LIMIT 1 OFFSET $1`, q.limits.history)
	if err != nil {
		return err
	}
	now := time.Now()
	err = q.clear(ctx, []string{`DELETE FROM runs WHERE seq = $1`},
		`SELECT seq FROM runs WHERE finished_at > 0 AND finished_at < $1 AND (finished_at < $2 OR seq <= $3)`,
		now.Add(-RedeliveryWindow).UnixMilli(), now.Add(-q.opts.History).UnixMilli(), surplus)
	if err != nil {
		return err
	}
	surplus, err = q.boundary(ctx, `SELECT seq FROM (SELECT seq, sum(timeline_bytes) OVER (ORDER BY seq DESC) AS total FROM runs) sizes
		WHERE total > $1 ORDER BY seq DESC LIMIT 1`, q.limits.timelines)
	if err != nil {
		return err
	}
	err = q.clear(ctx, []string{`DELETE FROM events WHERE run = $1`, `UPDATE runs SET timeline_bytes = 0 WHERE seq = $1`},
		`SELECT seq FROM runs WHERE seq <= $1 AND finished_at > 0 AND timeline_bytes > 0`, surplus)
	if err != nil {
		return err
	}
	return q.write(func(b *batch) error {
		clear(b.repositories)
		return cmp.Or(
			b.do(`DELETE FROM repositories WHERE NOT EXISTS (SELECT 1 FROM runs WHERE repository = name)`),
			b.do(`DELETE FROM totals WHERE day < $1`, day(now)-MaxPeriod),
			b.do(`DELETE FROM pulls WHERE pushed_at < $1 AND merged_at < $2`, now.AddDate(-1, 0, 0).UnixMilli(), now.Add(-RedeliveryWindow).UnixMilli()),
			b.do(`DELETE FROM logouts WHERE expires_at < $1`, now.UnixMilli()),
		)
	})
}

// boundary returns the seq that a query selects, or 0.
func (q *Queue) boundary(ctx context.Context, query string, limit int) (int64, error) {
	seq, err := column[int64](q.db.reader.QueryRowContext(ctx, query, limit))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, fmt.Errorf("measuring the history: %w", err)
	}
	return seq, nil
}

// clear runs statements for each run that a query selects.
func (q *Queue) clear(ctx context.Context, statements []string, query string, args ...any) error {
	runs, err := collect(ctx, q.db.reader, column[int64], query, args...)
	for err == nil && len(runs) > 0 && ctx.Err() == nil {
		step := runs[:min(pruneStep, len(runs))]
		runs = runs[len(step):]
		err = q.write(func(b *batch) error {
			for _, seq := range step {
				for _, statement := range statements {
					if _, err := b.exec(statement, seq); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return err
}
