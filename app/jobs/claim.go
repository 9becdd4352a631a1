package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
)

// A stage is a River queue, and the rule for which run its next turn takes.
type stage struct {
	queue           string
	waiting, active Status
	next            string // selects the next run's seq, given the time
	serve           string // sends a repository to the back of the line
}

var (
	admission = newStage("admit", Received, Admitting, "last_admitted", "TRUE")
	execution = newStage("run", Queued, Running, "last_run", `NOT EXISTS (
		SELECT 1 FROM runs other WHERE other.subject = r.subject AND other.status IN `+unfinished+`
		AND (other.status = 'running' OR (other.seq < r.seq AND other.keeps_place)))`)
	stages = []*stage{admission, execution}
)

// newStage gives a free worker to the repository that has the fewest, and
// among those to the one served longest ago; within it, to the oldest run for
// which mayStart holds. It costs one look into an index per repository.
func newStage(queue string, waiting, active Status, served, mayStart string) *stage {
	return &stage{
		queue: queue, waiting: waiting, active: active,
		next: fmt.Sprintf(`WITH heads AS MATERIALIZED (
				SELECT name, %[3]s AS served, (
					SELECT r.seq FROM runs r WHERE r.repository = p.name AND r.status = '%[1]s' AND r.due <= $1 AND %[4]s
					ORDER BY r.seq LIMIT 1) AS seq
				FROM repositories p)
			SELECT seq FROM heads WHERE seq IS NOT NULL
			ORDER BY (SELECT count(*) FROM runs WHERE repository = heads.name AND status = '%[2]s'), served, seq LIMIT 1`,
			waiting, active, served, mayStart),
		serve: fmt.Sprintf(`UPDATE repositories SET %[1]s = (SELECT max(%[1]s) + 1 FROM repositories) WHERE name = $1`, served),
	}
}

// needsTurn reports whether a run is ready at the stage while River has no job
// waiting there. One is enough: the worker that takes it offers the next.
func (s *stage) needsTurn(ctx context.Context, db querier, now time.Time) (bool, error) {
	var id int64
	err := db.QueryRowContext(ctx, `SELECT id FROM river_job WHERE state = 'available' AND queue = $1 LIMIT 1`, s.queue).Scan(&id)
	if !errors.Is(err, sql.ErrNoRows) {
		return false, err
	}
	err = db.QueryRowContext(ctx, s.next, now.UnixMilli()).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// offerTurn gives River a job for the stage if it needs one.
func (q *Queue) offerTurn(b *batch, s *stage) (bool, error) {
	needed, err := s.needsTurn(b.ctx, b.tx, b.now)
	if needed {
		_, err = q.river.InsertTx(b.ctx, b.tx, turnJob{}, &river.InsertOpts{Queue: s.queue})
	}
	return needed, err
}

// claim leases the stage's next run to this process. It returns nil if none is ready.
func (q *Queue) claim(s *stage) (*turn, error) {
	var t *turn
	err := q.write(func(b *batch) error {
		t = &turn{q: q, stage: s}
		now := b.now.UnixMilli()
		err := b.row(s.next, now).Scan(&t.seq)
		if errors.Is(err, sql.ErrNoRows) {
			t = nil
			return nil
		} else if err != nil {
			return err
		}
		err = b.row(`UPDATE runs SET status = $2, fence = fence + 1, due = $3, worker = $4 WHERE seq = $1
			RETURNING id, repository, fence, crashes, failures, stopped_by, message, created_at, started_at, request`,
			t.seq, string(s.active), now+q.opts.Lease.Milliseconds(), storable(q.name)).
			Scan(&t.id, &t.repository, &t.fence, &t.crashes, &t.failures, &t.stoppedBy, &t.lastError,
				millis{&t.created}, millis{&t.started}, jsonText{&t.request})
		if err != nil {
			return err
		}
		b.changed[s] = true
		if _, err := b.exec(s.serve, t.repository); err != nil || s != execution {
			return err
		}
		if t.first = t.started.IsZero(); t.first {
			t.started = b.now
		}
		if _, err := b.exec(`UPDATE runs SET started_at = $2, message = '' WHERE seq = $1`, t.seq, t.started.UnixMilli()); err != nil {
			return err
		}
		t.tokensLeft, err = b.tokensLeft(t.repository, q.opts.DailyTokens)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("claiming a run: %w", err)
	}
	return t, nil
}

// millis reads a time column; 0 is the zero time.
type millis struct{ to *time.Time }

func (m millis) Scan(value any) error {
	ms, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if ms != 0 {
		*m.to = time.UnixMilli(ms)
	}
	return nil
}

// jsonText reads a column that holds JSON.
type jsonText struct{ to any }

func (j jsonText) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.to)
}
