package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

func (q *Queue) newRiver(ctx context.Context) (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, retryWorker{q: q})
	river.AddWorker(workers, river.WorkFunc(q.doTask))
	var periodic []*river.PeriodicJob
	for _, task := range q.tasks() {
		periodic = append(periodic, river.NewPeriodicJob(river.PeriodicInterval(task.Every),
			func() (river.JobArgs, *river.InsertOpts) { return taskArgs{task.Name}, nil }, nil))
	}
	// One more than all the stages have, so that a job is looked at even in a full house.
	retriers := 1
	for _, s := range stages {
		retriers += int(q.size(s))
	}
	client, err := river.NewClient(q.db.driver, &river.Config{
		Queues: map[string]river.QueueConfig{
			retryQueue:         {MaxWorkers: retriers, FetchPollInterval: q.limits.poll},
			river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: 2 * q.limits.poll},
		},
		Workers:       workers,
		PeriodicJobs:  periodic,
		FetchCooldown: river.FetchCooldownMin,
		// On SQLite River would listen by reading a table 20 times a second, and no job is that urgent.
		PollOnly:                    true,
		JobTimeout:                  time.Hour,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(warningsOnly{q.opts.Log.Handler()}),
	})
	if err != nil {
		return nil, err
	}
	// The jobs of the first format named no run, so nothing is lost with them.
	_, err = client.JobDeleteMany(ctx, river.NewJobDeleteManyParams().Kinds("turn", "prune").First(10_000))
	return client, err
}

// startRiver does not leave the first pass of the tasks to River's leader: after
// a crash it takes a while to elect one.
func (q *Queue) startRiver(ctx context.Context) error {
	for _, task := range q.tasks() {
		if _, err := q.river.Insert(ctx, taskArgs{task.Name}, nil); err != nil {
			return err
		}
	}
	return q.river.Start(ctx)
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
