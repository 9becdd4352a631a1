package jobs

import (
	"context"
	"errors"
	"fmt"

	"poing/app/bot"
	"poing/webhook"
)

// ErrWrongState refuses to cancel a run that has ended, or to retry one that has not.
var ErrWrongState = errors.New("the run is not in a state that allows this")

// A command is a request with its place among the others.
type command struct {
	seq, written int64
	retryOf      string
	request      webhook.Request
}

const commandColumns = `seq, written_at, retry_of, request`

func (c *command) columns() []any { return []any{&c.seq, &c.written, &c.retryOf, jsonText{&c.request}} }

// before reports whether c was written before a stop. GitHub's times are whole
// seconds, and its ids grow only within one kind of comment.
func (c command) before(stop command) bool {
	switch {
	case c.retryOf != "": // asked for here, by another clock
	case c.written != stop.written:
		return c.written < stop.written
	case c.request.Trigger == stop.request.Trigger && c.request.CommentID != stop.request.CommentID:
		return c.request.CommentID < stop.request.CommentID
	}
	return c.seq < stop.seq
}

// commands returns those on the same subject as c that match a condition.
func (b *batch) commands(c command, condition string) ([]command, error) {
	return collect(b.ctx, b.tx, func(row scanner) (c command, err error) {
		err = row.Scan(c.columns()...)
		return c, err
	}, `SELECT `+commandColumns+` FROM runs WHERE subject = $1 AND `+condition, storable(c.request.Subject()))
}

// stopEarlier stops what was asked of the subject before this request was written.
func (l *lease) stopEarlier() error {
	var stopped []string
	err := l.release(func(b *batch) error {
		stopped = nil
		// Those that are not admitted yet find this stop if they ever are.
		others, err := b.commands(l.command, `status IN ('queued', 'running', 'paused')`)
		if err != nil {
			return err
		}
		for _, other := range others {
			if !other.before(l.command) {
				continue
			}
			id, err := b.stop(other.seq, l.request.Sender)
			if err != nil {
				return err
			}
			stopped = append(stopped, id)
		}
		message := fmt.Sprintf("Runs stopped: %d.", len(stopped))
		if len(stopped) == 0 {
			message = "No run was under way. One that was asked for earlier will not start."
		}
		return l.end(b, bot.Report{Status: string(Applied), Message: message})
	})
	if err == nil {
		l.q.interrupt(l.request.Sender, stopped...)
	}
	return err
}

// obeyLaterStops stops a run that is admitted after a stop that was meant for it.
func (b *batch) obeyLaterStops(c command) error {
	stops, err := b.commands(c, `status = 'applied'`)
	for _, stop := range stops {
		if c.before(stop) {
			_, err = b.stop(c.seq, stop.request.Sender)
			break
		}
	}
	return err
}

// Cancel stops a run, whichever process has it. by names who asked.
func (q *Queue) Cancel(_ context.Context, id, by string) error {
	var refused bool
	err := q.write(func(b *batch) error {
		found, err := collect(b.ctx, b.tx, column[int64], `SELECT seq FROM runs WHERE id = $1 AND finished_at = 0`, storable(id))
		if refused = len(found) == 0; err == nil && !refused {
			_, err = b.stop(found[0], by)
		}
		return err
	})
	if err != nil {
		return err
	}
	if refused {
		return ErrWrongState
	}
	q.interrupt(by, id)
	return nil
}

// stop marks an unfinished run, and returns its id. One that never started ends
// here. One that did has a comment to finish, so it is worked once more with
// its context ended.
func (b *batch) stop(seq int64, by string) (id string, err error) {
	var repository string
	var started int64
	err = b.row(`UPDATE runs SET stopped_by = $2 WHERE seq = $1 RETURNING id, repository, started_at`, seq, storable(by)).Scan(&id, &repository, &started)
	if err != nil {
		return "", err
	}
	if started > 0 {
		return id, b.requeue(`seq = $1`, seq)
	}
	b.changeAll()
	err = b.do(`UPDATE runs SET status = 'stopped', fence = fence + 1, job = 0, finished_at = $2,
		message = 'Stopped by ' || stopped_by || ' before it started.' WHERE seq = $1`, seq, b.now.UnixMilli())
	if err != nil {
		return "", err
	}
	return id, b.count(repository, b.now, total{measure: results, label: string(Stopped)})
}

// interrupt ends those of the runs that this process has. Others learn of it
// when they next renew their lease or save, so always before they push.
func (q *Queue) interrupt(by string, ids ...string) {
	for _, id := range ids {
		q.opts.Log.Info("run asked to stop", "run", id, "by", by)
		if l, ok := q.leases.Load(id); ok {
			l.(*lease).cancel(&bot.StoppedError{By: by})
		}
	}
}
