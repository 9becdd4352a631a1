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

// A lease is its run's [bot.Journal].

// ErrTakenOver is what a worker gets once its run is another's.
var ErrTakenOver = errors.New("another worker has taken the run over")

const (
	maxMessage = 4 << 10
	maxText    = 1 << 20 // a prompt, a reply or a diff
)

// held makes a change only if the run is still this worker's, and renews the
// lease with it. If the run was taken over or asked to stop, its context has
// ended by the time that held returns.
func (l *lease) held(apply func(*batch) error) error {
	var stoppedBy string
	err := l.q.write(func(b *batch) error {
		err := b.row(`UPDATE runs SET due = $3 WHERE seq = $1 AND fence = $2 RETURNING stopped_by`,
			l.seq, l.fence, b.now.Add(l.q.opts.Lease).UnixMilli()).Scan(&stoppedBy)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrTakenOver
		} else if err != nil {
			return err
		}
		return apply(b)
	})
	if errors.Is(err, ErrTakenOver) {
		l.suspend(err)
	} else if err == nil && stoppedBy != "" {
		l.cancel(&bot.StoppedError{By: stoppedBy})
	}
	return err
}

// renew extends the lease until done is closed. A worker that cannot renew
// it for its whole length must assume that the run is another's.
func (l *lease) renew(done <-chan struct{}) {
	length := l.q.opts.Lease
	expiry := time.AfterFunc(length, func() { l.suspend(errors.New("the lease could not be renewed")) })
	defer expiry.Stop()
	// A renewal also brings word of a stop from another process. Where there is
	// none, renewing that often would only keep the disk busy.
	interval := l.q.limits.tick
	if !l.q.db.shared {
		interval = max(interval, length/4)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case asked := <-ticker.C:
			err := l.held(func(*batch) error { return nil })
			if err == nil {
				expiry.Reset(length - time.Since(asked))
			} else if errors.Is(err, ErrTakenOver) {
				return
			}
		}
	}
}

// Load returns what Save stored under key, under this lease or an earlier one.
func (l *lease) Load(ctx context.Context, key string) ([]byte, error) {
	// A stopped run still reads its journal, to finish its comment.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), batchTimeout)
	defer cancel()
	var value []byte
	err := l.q.db.reader.QueryRowContext(ctx, `SELECT value FROM memos WHERE run = $1 AND name = $2`, l.seq, storable(key)).Scan(&value)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("reading the run's journal: %w", err)
	}
	return value, nil
}

// Save stores a value durably. When it succeeds the worker has a whole lease
// in which to act, and no other worker has had the run since it was claimed.
func (l *lease) Save(_ context.Context, key string, value []byte) error {
	var advanced bool
	err := l.held(func(b *batch) error {
		known, err := b.exec(`UPDATE memos SET value = $3 WHERE run = $1 AND name = $2`, l.seq, storable(key), value)
		if err != nil || known > 0 {
			return err
		}
		if _, err := b.exec(`INSERT INTO memos (run, name, value) VALUES ($1, $2, $3)`, l.seq, storable(key), value); err != nil {
			return err
		}
		// A new key is a step further, so the run is not one that can never finish.
		if advanced = l.giveUp == ""; advanced {
			_, err = b.exec(`UPDATE runs SET crashes = 0, failures = 0 WHERE seq = $1`, l.seq)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("writing the run's journal: %w", err)
	}
	if advanced {
		l.advanced.Store(true)
	}
	return nil
}

// Record adds to the timeline without waiting for the disk. Tokens and money
// are charged here, so that they count even if the run never finishes.
func (l *lease) Record(event fixer.Event) {
	at := time.Now()
	event.Text = clip(l.q.opts.Redact(event.Text), maxMessage)
	for _, text := range []*string{&event.Prompt, &event.Reply, &event.Diff, &event.Detail} {
		*text = clip(l.q.opts.Redact(*text), maxText)
	}
	l.q.metrics.spent(event.Usage)
	if l.q.opts.DailyCost > 0 && event.Usage.Tokens() > 0 && event.Usage.CostUSD == 0 {
		l.q.unpriced.Do(func() { l.log.Warn("the model's price is not known, so --daily-cost does not count it: give --price") })
	}
	l.log.Debug(event.Text, "phase", event.Phase, "attempt", event.Attempt, "done", event.Done)
	l.q.submit(write{
		apply: func(b *batch) error {
			if err := l.charge(b, event.Usage.Tokens(), micros(event.Usage.CostUSD)); err != nil {
				return err
			}
			return b.addEvent(l.seq, at, event, l.q.limits.timeline)
		},
		done: func(err error) {
			if err != nil {
				l.log.Warn("an event was left out of the timeline", "error", err)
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
