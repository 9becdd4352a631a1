package jobs

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

const (
	maxBatch     = 256
	batchTimeout = 30 * time.Second
)

var errClosed = errors.New("the queue is closed")

// A write is a change to the database. Writes that wait together share one
// transaction, and so one flush to disk. On either database they run one at a
// time, so each may read and then act on what it read. If one fails the others
// are run again, so apply must do nothing but use its batch and set results.
type write struct {
	apply func(*batch) error
	done  func(error)
}

// batch is the transaction that writes run in.
type batch struct {
	ctx context.Context
	tx  *sql.Tx
	now time.Time
	// changed holds the stages at which a run may have become ready.
	changed map[*stage]bool
	// repositories holds those known to have a row.
	repositories map[string]bool
}

func (b *batch) changeAll() {
	for _, s := range stages {
		b.changed[s] = true
	}
}

// exec runs a statement and returns how many rows it changed.
func (b *batch) exec(query string, args ...any) (int64, error) {
	result, err := b.tx.ExecContext(b.ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (b *batch) do(query string, args ...any) error {
	_, err := b.exec(query, args...)
	return err
}

func (b *batch) row(query string, args ...any) *sql.Row {
	return b.tx.QueryRowContext(b.ctx, query, args...)
}

// write returns once apply's changes are on disk.
func (q *Queue) write(apply func(*batch) error) error {
	result := make(chan error, 1)
	q.submit(write{apply, func(err error) { result <- err }})
	select {
	case err := <-result:
		return err
	case <-q.closing:
		return errClosed
	}
}

// submit puts a write in line without waiting for it.
func (q *Queue) submit(w write) {
	select {
	case q.writes <- w:
	case <-q.closing:
	}
}

func (q *Queue) writeLoop() {
	for {
		select {
		case first := <-q.writes:
			writes := []write{first}
			for len(writes) < maxBatch && len(q.writes) > 0 {
				writes = append(writes, <-q.writes)
			}
			for writes = append(writes, q.dispatch()); len(writes) > 0; {
				writes = q.commit(writes)
			}
		case <-q.closing:
			return
		}
	}
}

// commit runs writes in one transaction. If one of them fails it alone is
// told, and the others are returned to be tried again.
func (q *Queue) commit(writes []write) (again []write) {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	tx, err := q.db.begin(ctx)
	if err == nil {
		b := &batch{ctx: ctx, tx: tx, now: time.Now(), changed: map[*stage]bool{}, repositories: map[string]bool{}}
		for i, w := range writes {
			if err := w.apply(b); err != nil {
				_ = tx.Rollback()
				q.health.note(err)
				w.done(err)
				return append(writes[:i], writes[i+1:]...)
			}
		}
		err = tx.Commit()
	}
	q.health.note(err)
	for _, w := range writes {
		w.done(err)
	}
	return nil
}
