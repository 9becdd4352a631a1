package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"poing/fixer"
	"poing/webhook"
)

// health remembers what the database last did.
type health struct {
	damaged func(error) bool
	damage  atomic.Pointer[error] // does not heal, so it is kept
	failed  atomic.Bool           // something has failed since the last good probe

	probing singleflight.Group // guards the rest
	probed  time.Time
	result  error
}

func (h *health) note(err error) {
	if err == nil || errors.Is(err, ErrTakenOver) {
		return
	}
	h.failed.Store(true)
	if h.damaged(err) {
		h.damage.Store(&err)
	}
}

// Check returns why a request could not be stored and worked now, or nil. It
// finds out by storing one, at most once a second.
func (q *Queue) Check(ctx context.Context) error {
	select {
	case result := <-q.health.probing.DoChan("", func() (any, error) { return nil, q.check() }):
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("waiting for the database: %w", ctx.Err())
	}
}

func (q *Queue) check() error {
	h := &q.health
	if time.Since(h.probed) < time.Second && (h.result != nil || !h.failed.Load()) {
		return h.result
	}
	// On a full disk a small write can fit where a delivery did not.
	size := 8
	if h.failed.Swap(false) {
		size = 512 << 10
	}
	err := q.probe(size)
	if err != nil && h.result == nil {
		q.opts.Log.Error("the health check failed", "error", err)
	}
	h.result, h.probed = err, time.Now()
	return err
}

// probe writes to each table that a run needs, and takes it back. Only its
// padding is committed, since only a commit shows that the disk has room.
func (q *Queue) probe(size int) error {
	padding := make([]byte, size)
	_, _ = rand.Read(padding) // it never fails
	err := q.write(func(b *batch) error {
		if err := b.do(`SAVEPOINT probe`); err != nil {
			return err
		}
		if err := q.storeSample(&batch{ctx: b.ctx, tx: b.tx, now: b.now, changed: map[*stage]bool{}, repositories: map[string]bool{}}); err != nil {
			return err
		}
		return cmp.Or(b.do(`ROLLBACK TO SAVEPOINT probe`), b.do(`DELETE FROM probes`),
			b.do(`INSERT INTO probes (padding) VALUES ($1)`, hex.EncodeToString(padding)))
	})
	if damage := q.health.damage.Load(); damage != nil {
		return fmt.Errorf("the database is corrupt; restore a backup: %w", *damage)
	} else if err != nil {
		return fmt.Errorf("storing a request: %w", err)
	}
	return nil
}

func (q *Queue) storeSample(b *batch) error {
	id, _, err := b.insert(webhook.Request{Identity: newID()}, "{}", "")
	if err != nil {
		return err
	}
	l := &lease{q: q, repository: "/"}
	if err := b.row(`SELECT seq FROM runs WHERE id = $1`, id).Scan(&l.seq); err != nil {
		return err
	}
	_, err = l.retryJob(b, false)
	return cmp.Or(err, l.charge(b, 1, 0), b.addEvent(l.seq, b.now, fixer.Event{}, q.limits.timeline),
		b.do(`INSERT INTO memos (run, name) VALUES ($1, '')`, l.seq))
}
