package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"poing/app/bot"
	"poing/fixer"
)

// A turn is its run's [bot.Journal].

// ErrTakenOver is what a worker gets once its run is another's.
var ErrTakenOver = errors.New("another worker has taken the run over")

const (
	maxMessage = 4 << 10
	maxText    = 1 << 20 // a prompt, a reply or a diff
)

// held makes a change only if the run is still this worker's, and renews the
// lease with it. If the run was taken over or asked to stop, its context has
// ended by the time that held returns.
func (t *turn) held(apply func(*batch) error) error {
	var stoppedBy string
	err := t.q.write(func(b *batch) error {
		err := b.row(`UPDATE runs SET due = $3 WHERE seq = $1 AND fence = $2 RETURNING stopped_by`,
			t.seq, t.fence, b.now.Add(t.q.opts.Lease).UnixMilli()).Scan(&stoppedBy)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrTakenOver
		} else if err != nil {
			return err
		}
		return apply(b)
	})
	if errors.Is(err, ErrTakenOver) {
		t.suspend(err)
	} else if err == nil && stoppedBy != "" {
		t.cancel(&bot.StoppedError{By: stoppedBy})
	}
	return err
}

// keepLease renews the lease until done is closed. A worker that cannot renew
// it for its whole length must assume that the run is another's.
func (t *turn) keepLease(done <-chan struct{}) {
	lease := t.q.opts.Lease
	expiry := time.AfterFunc(lease, func() { t.suspend(errors.New("the lease could not be renewed")) })
	defer expiry.Stop()
	// A renewal also brings word of a stop from another process. Where there is
	// none, renewing that often would only keep the disk busy.
	interval := t.q.limits.tick
	if !t.q.db.shared {
		interval = max(interval, lease/4)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case asked := <-ticker.C:
			err := t.held(func(*batch) error { return nil })
			if err == nil {
				expiry.Reset(lease - time.Since(asked))
			} else if errors.Is(err, ErrTakenOver) {
				return
			}
		}
	}
}

// Load returns what Save stored under key, in this turn or an earlier one.
func (t *turn) Load(ctx context.Context, key string) ([]byte, error) {
	// A stopped run still reads its journal, to finish its comment.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), batchTimeout)
	defer cancel()
	var value []byte
	err := t.q.db.reader.QueryRowContext(ctx, `SELECT value FROM memos WHERE run = $1 AND name = $2`, t.seq, storable(key)).Scan(&value)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("reading the run's journal: %w", err)
	}
	return value, nil
}

// Save stores a value durably. When it succeeds the worker has a whole lease
// in which to act, and no other worker has had the run since it was claimed.
func (t *turn) Save(_ context.Context, key string, value []byte) error {
	var advanced bool
	err := t.held(func(b *batch) error {
		known, err := b.exec(`UPDATE memos SET value = $3 WHERE run = $1 AND name = $2`, t.seq, storable(key), value)
		if err != nil || known > 0 {
			return err
		}
		if _, err := b.exec(`INSERT INTO memos (run, name, value) VALUES ($1, $2, $3)`, t.seq, storable(key), value); err != nil {
			return err
		}
		// A new key is a step further, so the run is not one that can never finish.
		if advanced = t.giveUp == ""; advanced {
			_, err = b.exec(`UPDATE runs SET crashes = 0, failures = 0 WHERE seq = $1`, t.seq)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("writing the run's journal: %w", err)
	}
	if advanced {
		t.advanced.Store(true)
	}
	return nil
}

// Record adds to the timeline without waiting for the disk. Tokens are charged
// here, so that they count even if the run never finishes.
func (t *turn) Record(event fixer.Event) {
	at := time.Now()
	event.Text = clip(t.q.opts.Redact(event.Text), maxMessage)
	for _, text := range []*string{&event.Prompt, &event.Reply, &event.Diff, &event.Detail} {
		*text = clip(t.q.opts.Redact(*text), maxText)
	}
	t.q.metrics.spent(event.Usage)
	t.log.Debug(event.Text, "phase", event.Phase, "attempt", event.Attempt, "done", event.Done)
	t.q.submit(write{
		apply: func(b *batch) error {
			if err := b.charge(t, event.Usage.Tokens()); err != nil {
				return err
			}
			return b.addEvent(t.seq, at, event, t.q.limits.timeline)
		},
		done: func(err error) {
			if err != nil {
				t.log.Warn("an event was left out of the timeline", "error", err)
			}
		},
	})
}

// addEvent keeps only an event's line once the timeline is past limit bytes,
// and nothing at twice that.
func (b *batch) addEvent(run int64, at time.Time, event fixer.Event, limit int) error {
	var size int
	if err := b.row(`SELECT timeline_bytes FROM runs WHERE seq = $1`, run).Scan(&size); err != nil || size >= 2*limit {
		return err
	}
	if size >= limit && event.Prompt+event.Reply+event.Diff+event.Detail != "" {
		event.Prompt, event.Reply, event.Diff, event.Detail = "", "", "", "Not kept: this run's timeline has reached its size limit."
	}
	encoded, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if _, err := b.exec(`INSERT INTO events (run, at, event) VALUES ($1, $2, $3)`, run, at.UnixMilli(), string(encoded)); err != nil {
		return err
	}
	_, err = b.exec(`UPDATE runs SET timeline_bytes = timeline_bytes + $2 WHERE seq = $1`, run, len(encoded))
	return err
}

// clip cuts text to about limit bytes, and says that it did.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[%d more bytes were not kept]", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}
