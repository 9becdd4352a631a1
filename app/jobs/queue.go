// Package jobs is the App's durable queue and its history of runs.
//
// A request is a row of the runs table from before its delivery is answered
// until long after its result. It passes two stages, each a River queue with
// workers of its own, so that a full house never delays an answer or a stop:
//
//	received ─▶ admitting ─▶ queued ─▶ running ─▶ a final status
//	                           ▲          │
//	                           └─ paused ◀┘
//
// River wakes, limits and drains the workers of every process. It can neither
// order jobs by a key nor notice a dead worker soon, so a River job names no
// run: it is one turn at a stage, and claims whichever run is next (claim.go).
// The claim is a lease with a fence, which every write of that worker checks
// (turn.go).
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"

	"poing/app/bot"
)

// Handler does the work that requests ask for; [bot.Bot] is the real one.
type Handler interface {
	Admit(ctx context.Context, req bot.Request) (bool, error)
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
	History     time.Duration // how long finished runs are kept
	Lease       time.Duration // how long a silent worker keeps its run
	Drain       time.Duration // how long runs may go on after Work's context ends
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
	poll                   time.Duration // between River's looks for a job that it was not told of
	keepPlace              time.Duration // how long a paused run holds up later ones
	history                int           // finished runs
	timeline, timelines    int           // bytes of one run's events, and of all
}

var defaultLimits = limits{
	depth: 50_000, repositoryDepth: 10_000,
	crashes: 5, failures: 12, backoff: time.Second,
	tick: 500 * time.Millisecond, poll: time.Second, keepPlace: 2 * time.Minute,
	history: 200_000, timeline: 8 << 20, timelines: 1 << 30,
}

const (
	admitWorkers = 8
	// longestTurn is far past any run's own time limit. River needs one to
	// clear away the jobs of dead processes.
	longestTurn = 24 * time.Hour
)

// Queue stores requests and hands them to a Handler.
type Queue struct {
	opts    Options
	limits  limits
	name    string // of this process, as a worker
	db      *database
	river   *river.Client[*sql.Tx]
	metrics *metrics
	handler Handler
	depth   depth
	turns   sync.Map // the *turn that this process has, by run id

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
		metrics: newMetrics(opts.Metrics),
		writes:  make(chan write, maxBatch), closing: make(chan struct{}),
	}
	if q.river, err = q.newRiver(); err != nil {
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

// turnJob is one turn at the stage whose queue it is in.
type turnJob struct{}

func (turnJob) Kind() string { return "turn" }

// pruneJob trims the history; River runs it on one process at a time.
type pruneJob struct{}

func (pruneJob) Kind() string { return "prune" }

func (q *Queue) newRiver() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[turnJob]) error {
		if job.Queue == admission.queue {
			return q.takeTurn(ctx, admission, (*turn).admit)
		}
		return q.takeTurn(ctx, execution, (*turn).run)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneJob]) error {
		return q.prune(ctx)
	}))
	hourly := river.NewPeriodicJob(river.PeriodicInterval(time.Hour),
		func() (river.JobArgs, *river.InsertOpts) { return pruneJob{}, nil },
		&river.PeriodicJobOpts{RunOnStart: true})
	return river.NewClient(q.db.driver, &river.Config{
		Queues: map[string]river.QueueConfig{
			admission.queue:    {MaxWorkers: admitWorkers},
			execution.queue:    {MaxWorkers: q.opts.Workers},
			river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: time.Minute},
		},
		Workers:                     workers,
		PeriodicJobs:                []*river.PeriodicJob{hourly},
		FetchCooldown:               river.FetchCooldownMin,
		FetchPollInterval:           q.limits.poll,
		MaxAttempts:                 1, // the run counts its own tries
		JobTimeout:                  longestTurn,
		SoftStopTimeout:             max(q.opts.Drain, time.Millisecond), // River reads 0 as for ever
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(warningsOnly{q.opts.Log.Handler()}),
	})
}

// warningsOnly keeps River's running commentary out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// Handle leaves out the queries that River reports as failed when it is stopped.
func (h warningsOnly) Handle(ctx context.Context, record slog.Record) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // nothing to log
	}
	return h.Handler.Handle(ctx, record)
}

// Work hands requests to handler until ctx ends. It then starts no more, lets
// those under way go on for Options.Drain, and puts the rest back in the queue.
func (q *Queue) Work(ctx context.Context, handler Handler) error {
	q.handler = handler
	if err := q.river.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // asked to stop while starting
		}
		return fmt.Errorf("starting the workers: %w", err)
	}
	<-q.river.Stopped()
	return nil
}

// Ping reports whether the database answers.
func (q *Queue) Ping(ctx context.Context) error { return q.db.reader.PingContext(ctx) }

// Close closes the database. Work must have returned.
func (q *Queue) Close() {
	close(q.closing)
	q.loops.Wait()
	q.db.close()
}
