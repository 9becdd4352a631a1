package jobs

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"poing/webhook"
)

// ErrFull refuses a request while too many are unfinished.
var ErrFull = errors.New("the queue is full")

// Which requests are admitted first.
const (
	urgencyStop = iota
	urgencyPerson
	urgencyAutomatic
)

// Accept returns once req is on disk. A request whose Identity is known is
// accepted and changes nothing.
func (q *Queue) Accept(_ context.Context, req webhook.Request) error {
	if req.Action == webhook.Merged {
		return q.noteMerge(req)
	}
	_, err := q.add(req, "")
	return err
}

// Retry queues a finished run's request again, and returns the new run's id.
// Its sender is checked afresh. While that run is unfinished, asking again
// gives the same one.
func (q *Queue) Retry(ctx context.Context, id string) (string, error) {
	run, err := q.Get(ctx, id)
	if err != nil {
		return "", err
	}
	if !run.CanRetry() {
		return "", ErrWrongState
	}
	return q.add(run.Request, id)
}

func (q *Queue) add(req webhook.Request, retryOf string) (string, error) {
	id, fresh, err := q.store(req, retryOf)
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

func (q *Queue) store(req webhook.Request, retryOf string) (id string, fresh bool, err error) {
	if req.Identity == "" {
		return "", false, errors.New("the request has no identity")
	}
	total, own := q.depth.of(storable(req.Repository()))
	if total >= q.limits.depth {
		return "", false, fmt.Errorf("%w: %d requests are waiting", ErrFull, total)
	}
	// A repository that has filled its share can still stop its runs.
	if own >= q.limits.repositoryDepth && req.Action != webhook.Stop {
		return "", false, fmt.Errorf("%w: %d requests of this repository are waiting", ErrFull, own)
	}
	for _, text := range []*string{&req.Title, &req.Body, &req.Preface, &req.Instructions} {
		*text = q.opts.Redact(*text)
	}
	encoded, err := json.Marshal(req)
	if err != nil {
		return "", false, err
	}
	err = q.write(func(b *batch) (err error) {
		if fresh = false; retryOf != "" {
			id, err = column[string](b.row(`SELECT id FROM runs WHERE retry_of <> '' AND retry_of = $1 AND finished_at = 0`, retryOf))
			if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		id, fresh, err = b.insert(req, string(encoded), retryOf)
		return err
	})
	if err != nil {
		return "", false, fmt.Errorf("storing the request: %w", err)
	}
	return id, fresh, nil
}

// insert adds a run, or returns the one that has the request's identity.
func (b *batch) insert(req webhook.Request, encoded, retryOf string) (id string, fresh bool, err error) {
	id = newID()
	identity, repository := storable(req.Identity), storable(req.Repository())
	if retryOf != "" {
		identity = id
	}
	k := keysOf(req, retryOf, b.now)
	// Until it is admitted, only a person's request holds up later ones.
	added, err := b.exec(`INSERT INTO runs (id, identity, repository, subject, status, keeps_place, created_at, request,
			retry_of, urgency, sender, written_at, number, title)
		VALUES ($1, $2, $3, $4, 'received', $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT (identity) DO NOTHING`,
		id, identity, repository, storable(req.Subject()), k.urgency == urgencyPerson, b.now.UnixMilli(), encoded,
		retryOf, k.urgency, k.sender, k.written, req.Number, k.title)
	if err != nil {
		return "", false, err
	}
	if added == 0 {
		id, err = column[string](b.row(`SELECT id FROM runs WHERE identity = $1`, identity))
		return id, false, err
	}
	b.changed[stageOf(Received, k.urgency)] = true
	if !b.repositories[repository] {
		b.repositories[repository] = true
		err = b.do(`INSERT INTO repositories (name) VALUES ($1) ON CONFLICT DO NOTHING`, repository)
	}
	return id, true, err
}

// keys are what a request is ordered and found by.
type keys struct {
	urgency       int
	sender, title string
	written       int64
}

func keysOf(req webhook.Request, retryOf string, arrived time.Time) keys {
	k := keys{urgency: urgencyPerson, sender: storable(req.Sender), title: searchable(req.Title), written: req.At.UnixMilli()}
	if req.Action == webhook.Stop {
		k.urgency = urgencyStop
	} else if req.Automatic() {
		k.urgency = urgencyAutomatic
	}
	if retryOf != "" || req.At.IsZero() {
		k.written = arrived.Truncate(time.Second).UnixMilli() // as exact as GitHub's times
	}
	return k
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
