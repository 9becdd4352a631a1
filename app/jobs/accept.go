package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"poing/app/bot"
)

// ErrFull refuses a request while too many are unfinished.
var ErrFull = errors.New("the queue is full")

// Accept returns once req is on disk. A request whose Identity is known is
// accepted and changes nothing.
func (q *Queue) Accept(_ context.Context, req bot.Request) error {
	_, err := q.add(req.Identity, req)
	return err
}

// Retry queues a finished run's request again, and returns the new run's id.
// Its sender is checked afresh. Asking twice gives the same new run.
func (q *Queue) Retry(ctx context.Context, id string) (string, error) {
	run, err := q.Get(ctx, id)
	if err != nil {
		return "", err
	}
	if !run.CanRetry() {
		return "", ErrWrongState
	}
	return q.add("retry of "+id, run.Request)
}

func (q *Queue) add(identity string, req bot.Request) (string, error) {
	id, fresh, err := q.store(identity, req)
	switch {
	case err != nil:
		q.metrics.requests.WithLabelValues("refused").Inc()
		return "", err
	case fresh:
		q.depth.add(req.Repository())
		q.metrics.requests.WithLabelValues("accepted").Inc()
		q.opts.Log.Info("request accepted", "run", id, "subject", req.Subject(), "action", req.Action, "sender", req.Sender)
	default:
		q.metrics.requests.WithLabelValues("duplicate").Inc()
	}
	return id, nil
}

func (q *Queue) store(identity string, req bot.Request) (id string, fresh bool, err error) {
	if identity == "" {
		return "", false, errors.New("the request has no identity")
	}
	identity, repository := storable(identity), storable(req.Repository())
	total, own := q.depth.of(repository)
	if total >= q.limits.depth {
		return "", false, fmt.Errorf("%w: %d requests are waiting", ErrFull, total)
	}
	// A repository that has filled its share can still stop its runs.
	if own >= q.limits.repositoryDepth && req.Action != bot.Stop {
		return "", false, fmt.Errorf("%w: %d requests of this repository are waiting", ErrFull, own)
	}
	for _, text := range []*string{&req.Title, &req.Body, &req.Preface, &req.Instructions} {
		*text = q.opts.Redact(*text)
	}
	encoded, err := json.Marshal(req)
	if err != nil {
		return "", false, err
	}
	err = q.write(func(b *batch) error {
		id = newID()
		added, err := b.exec(`INSERT INTO runs (id, identity, repository, subject, status, keeps_place, created_at, request)
			VALUES ($1, $2, $3, $4, 'received', $5, $6, $7) ON CONFLICT (identity) DO NOTHING`,
			id, identity, repository, storable(req.Subject()), req.Action != bot.Stop, b.now.UnixMilli(), string(encoded))
		if err != nil {
			return err
		}
		if fresh = added == 1; !fresh {
			return b.row(`SELECT id FROM runs WHERE identity = $1`, identity).Scan(&id)
		}
		b.changed[admission] = true
		if !b.repositories[repository] {
			b.repositories[repository] = true
			_, err = b.exec(`INSERT INTO repositories (name) VALUES ($1) ON CONFLICT DO NOTHING`, repository)
		}
		return err
	})
	if err != nil {
		return "", false, fmt.Errorf("storing the request: %w", err)
	}
	return id, fresh, nil
}

// newID is random because commits and comments carry it, and they outlive any
// one database.
func newID() string { return strings.ToLower(rand.Text()[:12]) }

// depth counts unfinished requests. Each sweep sets it from the database, so
// a refusal costs no query, and a limit can be passed by a moment's arrivals.
type depth struct {
	mu           sync.Mutex
	total        int
	byRepository map[string]int
}

func (d *depth) of(repository string) (total, own int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.total, d.byRepository[repository]
}

func (d *depth) add(repository string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total++
	d.byRepository[repository]++
}

func (d *depth) set(total int, byRepository map[string]int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total, d.byRepository = total, byRepository
}
