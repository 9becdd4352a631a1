// Package jobs is the App's durable queue and its history of runs.
//
// A request is a row of the runs table from before its delivery is answered
// until long after its result. Admission and execution have workers of their
// own, so that a full house never delays an answer or a stop:
//
//	received ─▶ admitting ─▶ queued ─▶ running ─▶ a final status
//	                           ▲          │
//	                           └─ paused ◀┘
//
// River does whatever happens later: it retries a run that failed, snoozes one
// that is paused (retry.go), and starts the periodic tasks (tasks.go). It cannot
// order jobs by a key or notice a dead worker soon, so this package chooses
// which run starts next (dispatch.go). A worker holds its run under a lease
// (lease.go), which another takes over if it runs out (sweep.go).
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"poing/app/bot"
	"poing/webhook"
)

// Handler does the work that requests ask for; [bot.Bot] is the real one.
type Handler interface {
	Decide(ctx context.Context, req webhook.Request) (bot.Decision, error)
	Handle(ctx context.Context, run bot.Run) (bot.Report, error)
	GiveUp(ctx context.Context, run bot.Run, cause string) error
}

// Options are a queue's settings.
type Options struct {
	// Dir is a folder that no other running process uses. It holds the SQLite
	// database unless DatabaseURL names a PostgreSQL one.
	Dir         string
	DatabaseURL string
	Workers     int
	DailyTokens int           // per repository; 0 is no limit
	DailyCost   float64       // dollars for all repositories; 0 is no limit
	History     time.Duration // how long finished runs are kept
	Lease       time.Duration // how long a silent worker keeps its run
	Drain       time.Duration // how long runs may go on after Work's context ends
	Tasks       []Task
	Redact      func(string) string
	Log         *slog.Logger
	Metrics     prometheus.Registerer
}

// limits are fixed for users; tests shrink them.
type limits struct {
	depth, repositoryDepth int           // unfinished requests
	crashes, failures      int           // at one step, before a run is given up
	backoff                time.Duration // after a first failure; it doubles
	tick                   time.Duration // between sweeps, and between renewals of a lease
	poll                   time.Duration // between River's looks for a job that has become due
	keepPlace              time.Duration // how long a paused run holds up later ones
	history                int           // finished runs
	timeline, timelines    int           // bytes of one run's events, and of all
}

var defaultLimits = limits{
	depth: 50_000, repositoryDepth: 10_000,
	crashes: 5, failures: 12, backoff: time.Second,
	tick: 500 * time.Millisecond, poll: 500 * time.Millisecond, keepPlace: 2 * time.Minute,
	history: 200_000, timeline: 8 << 20, timelines: 1 << 30,
}

// Queue stores requests and hands them to a Handler.
type Queue struct {
	opts     Options
	limits   limits
	name     string // of this process, as a worker
	db       *database
	river    *river.Client[*sql.Tx]
	metrics  *metrics
	health   health
	depth    depth
	unpriced sync.Once // warns of a budget that cannot be kept
	leases   sync.Map  // the *lease that this process has, by run id

	// workers holds each stage's free workers. Outside Work there are none.
	workers map[*stage]*semaphore.Weighted
	handler Handler
	working context.Context // ends when the drain does

	writes  chan write
	closing chan struct{}
	loops   sync.WaitGroup
}

// Open opens the database and brings its schema up to date. Requests can be
// accepted at once; they are worked after a call to Work.
func Open(ctx context.Context, opts Options) (*Queue, error) { return open(ctx, opts, defaultLimits) }

func open(ctx context.Context, opts Options, limits limits) (*Queue, error) {
	db, err := openDatabase(ctx, opts)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	q := &Queue{
		opts: opts, limits: limits, name: host + ":" + opts.Dir, db: db,
		metrics: newMetrics(opts.Metrics), workers: map[*stage]*semaphore.Weighted{},
		writes: make(chan write, maxBatch), closing: make(chan struct{}),
	}
	q.health.damaged = db.damaged
	for _, s := range stages {
		q.workers[s] = semaphore.NewWeighted(q.size(s))
	}
	q.holdWorkers()
	if q.river, err = q.newRiver(ctx); err != nil {
		db.close()
		return nil, fmt.Errorf("setting up the queue: %w", err)
	}
	q.metrics.workers.Set(float64(opts.Workers))
	q.loops.Go(q.writeLoop)
	if err := cmp.Or(q.takeOverOwn(), q.countWaiting(ctx)); err != nil {
		q.Close()
		return nil, fmt.Errorf("reading the queue: %w", err)
	}
	q.loops.Go(q.sweepLoop)
	return q, nil
}

var errDrained = errors.New("the server is stopping")

// Work hands requests to handler until ctx ends. It then starts no more, lets
// those under way go on for Options.Drain, and puts the rest back in the queue.
func (q *Queue) Work(ctx context.Context, handler Handler) error {
	working, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	q.handler, q.working = handler, working
	if err := q.startRiver(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // asked to stop while starting
		}
		return fmt.Errorf("starting the workers: %w", err)
	}
	for _, s := range stages {
		q.workers[s].Release(q.size(s))
	}
	q.wake()
	q.db.listen(ctx, q.wake)

	drain := time.AfterFunc(q.opts.Drain, func() { interrupt(errDrained) })
	defer drain.Stop()
	q.holdWorkers()
	<-q.river.Stopped()
	return nil
}

// holdWorkers lets no more runs start, and waits for those under way.
func (q *Queue) holdWorkers() {
	var holding sync.WaitGroup
	for s, workers := range q.workers {
		holding.Go(func() { _ = workers.Acquire(context.Background(), q.size(s)) }) // fails only with its context
	}
	holding.Wait()
}

// Close closes the database. Work must have returned.
func (q *Queue) Close() {
	close(q.closing)
	q.loops.Wait()
	q.db.close()
}
