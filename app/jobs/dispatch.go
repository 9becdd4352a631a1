package jobs

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// A stage is a pool of workers, and the rule for which run gets the next one.
type stage struct {
	workers         int // 0 for the operator's number
	waiting, active Status
	mayStart        string // holds for a waiting run r that need not wait for another
	next            string // selects the next run's seq, given the time
	serve           string // sends a repository to the back of the line
}

var (
	// A sender gets one worker for stops, so that a flood of them delays nobody else's.
	stopping = newStage(4, Received, Admitting, "last_admitted", "r.seq", `r.urgency = 0 AND r.sender NOT IN (
		SELECT sender FROM runs WHERE status = 'admitting' AND urgency = 0)`)
	admission = newStage(8, Received, Admitting, "last_admitted", "r.urgency, r.seq", `r.urgency > 0`)
	// A run waits for those of its subject that were written before it, and for
	// a stop that overtook it and is still being checked.
	execution = newStage(0, Queued, Running, "last_run", "r.seq", `NOT EXISTS (
		SELECT 1 FROM runs other WHERE other.subject = r.subject AND other.status IN `+unfinished+` AND (
			other.status = 'running'
			OR other.keeps_place AND (other.written_at, other.seq) < (r.written_at, r.seq)
			OR other.urgency = 0 AND other.seq < r.seq AND other.written_at >= r.written_at))`)
	stages = []*stage{stopping, admission, execution}
)

// newStage gives a free worker to the repository that has the fewest, and
// among those to the one served longest ago; within it, to the first run in
// order that may start. It costs one look into an index per repository.
func newStage(workers int, waiting, active Status, served, order, mayStart string) *stage {
	return &stage{
		workers: workers, waiting: waiting, active: active, mayStart: mayStart,
		next: fmt.Sprintf(`WITH heads AS MATERIALIZED (
				SELECT name, %[3]s AS served, (
					SELECT r.seq FROM runs r WHERE r.repository = p.name AND r.status = '%[1]s' AND r.job = 0 AND r.due <= $1 AND %[4]s
					ORDER BY %[5]s LIMIT 1) AS seq
				FROM repositories p)
			SELECT seq FROM heads WHERE seq IS NOT NULL
			ORDER BY (SELECT count(*) FROM runs WHERE repository = heads.name AND status = '%[2]s'), served, seq LIMIT 1`,
			waiting, active, served, mayStart, order),
		serve: fmt.Sprintf(`UPDATE repositories SET %[1]s = (SELECT max(%[1]s) + 1 FROM repositories) WHERE name = $1`, served),
	}
}

// stageOf returns the stage at which an unfinished run is.
func stageOf(status Status, urgency int) *stage {
	switch {
	case status != Received && status != Admitting:
		return execution
	case urgency == urgencyStop:
		return stopping
	}
	return admission
}

func (q *Queue) size(s *stage) int64 { return int64(cmp.Or(s.workers, q.opts.Workers)) }

// dispatch is the last write of every batch. At each stage that changed it
// starts the next run, so a request is claimed by the flush that stores it.
func (q *Queue) dispatch() write {
	var claimed []*lease
	return write{
		apply: func(b *batch) error {
			for s := range b.changed {
				if !q.workers[s].TryAcquire(1) {
					if err := q.db.announce(b); err != nil {
						return err
					}
					continue
				}
				l, err := q.claimNext(b, s)
				if l == nil {
					q.workers[s].Release(1)
				} else {
					claimed = append(claimed, l)
				}
				if err != nil {
					q.opts.Log.Error("no run can be claimed", "error", err)
					return err
				}
			}
			return nil
		},
		done: func(err error) {
			for _, l := range claimed {
				if err != nil {
					q.workers[l.stage].Release(1)
					continue
				}
				go func() {
					defer q.free(l.stage)
					q.look(l.stage) // there may be more
					l.work()
				}()
			}
		},
	}
}

// look has the dispatcher look for a run at some stages.
func (q *Queue) look(at ...*stage) {
	q.submit(write{done: func(error) {}, apply: func(b *batch) error {
		for _, s := range at {
			b.changed[s] = true
		}
		return nil
	}})
}

func (q *Queue) free(s *stage) {
	q.workers[s].Release(1)
	q.look(s)
}

// wake has the dispatcher look at each stage that has a free worker.
func (q *Queue) wake() {
	for s, workers := range q.workers {
		if workers.TryAcquire(1) {
			q.free(s)
		}
	}
}

// claimNext leases the stage's next run to this process. It returns nil if none is ready.
func (q *Queue) claimNext(b *batch, s *stage) (*lease, error) {
	seq, err := column[int64](b.row(s.next, b.now.UnixMilli()))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return q.claim(b, s, seq)
}

func (q *Queue) claim(b *batch, s *stage, seq int64) (*lease, error) {
	l := &lease{q: q, stage: s}
	err := b.row(`UPDATE runs SET status = $2, fence = fence + 1, due = $3, worker = $4 WHERE seq = $1
		RETURNING id, repository, fence, crashes, failures, stopped_by, message, created_at, started_at, `+commandColumns,
		seq, string(s.active), b.now.Add(q.opts.Lease).UnixMilli(), storable(q.name)).
		Scan(append([]any{&l.id, &l.repository, &l.fence, &l.crashes, &l.failures, &l.stoppedBy, &l.lastError,
			millis{&l.created}, millis{&l.started}}, l.columns()...)...)
	if err == nil {
		_, err = b.exec(s.serve, l.repository)
	}
	if err == nil && s == execution {
		err = l.start(b)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// start notes that the run has begun.
func (l *lease) start(b *batch) error {
	if l.first = l.started.IsZero(); l.first {
		l.started = b.now.Truncate(time.Millisecond)
	}
	return b.do(`UPDATE runs SET started_at = $2, message = '', keeps_place = TRUE WHERE seq = $1`, l.seq, l.started.UnixMilli())
}
