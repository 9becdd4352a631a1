package jobs

import (
	"context"
	"errors"

	"poing/app/bot"
)

// ErrWrongState refuses to cancel a run that has ended, or to retry one that has not.
var ErrWrongState = errors.New("the run is not in a state that allows this")

// Cancel stops a run, whichever process has it. by names who asked.
func (q *Queue) Cancel(_ context.Context, id, by string) error {
	var stopped []string
	err := q.write(func(b *batch) (err error) {
		stopped, err = b.stop(by, `id = $2`, storable(id))
		return err
	})
	if err != nil {
		return err
	}
	if len(stopped) == 0 {
		return ErrWrongState
	}
	q.interrupt(stopped, by)
	return nil
}

// stop marks the unfinished runs that match a condition, whose arguments count
// from $2, and returns their ids. One that never started ends here. One that
// did has a comment to finish, so it gets a last turn with its context ended.
func (b *batch) stop(by, condition string, args ...any) ([]string, error) {
	ids, err := collect(b.ctx, b.tx, column[string], `UPDATE runs SET stopped_by = $1
		WHERE status IN `+unfinished+` AND `+condition+` RETURNING id`, append([]any{storable(by)}, args...)...)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if _, err := b.exec(`UPDATE runs SET status = 'stopped', fence = fence + 1, finished_at = $2, message = 'Stopped by ' || stopped_by || ' before it started.'
			WHERE id = $1 AND started_at = 0`, id, b.now.UnixMilli()); err != nil {
			return nil, err
		}
		if _, err := b.exec(`UPDATE runs SET status = 'queued', due = 0 WHERE id = $1 AND status IN ('queued', 'paused')`, id); err != nil {
			return nil, err
		}
	}
	b.changed[execution] = true
	return ids, nil
}

// interrupt ends those of the runs that this process has. Others learn of it
// when they next renew their lease or save, so always before they push.
func (q *Queue) interrupt(ids []string, by string) {
	for _, id := range ids {
		q.opts.Log.Info("run asked to stop", "run", id, "by", by)
		if t, ok := q.turns.Load(id); ok {
			t.(*turn).cancel(&bot.StoppedError{By: by})
		}
	}
}
