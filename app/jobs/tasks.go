package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riverqueue/river"
)

// A Task is periodic work that one of the processes does for all. It is also
// done whenever one starts, and is retried if it fails.
type Task struct {
	Name  string
	Every time.Duration
	// Do gets the time at which its last successful pass began, if there was one.
	Do func(ctx context.Context, last time.Time) error
}

type taskArgs struct {
	Name string `json:"name"`
}

func (taskArgs) Kind() string { return "task" }

func (taskArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 3} }

func (q *Queue) tasks() []Task {
	prune := func(ctx context.Context, _ time.Time) error { return q.prune(ctx) }
	return append(slices.Clip(q.opts.Tasks), Task{Name: "trimming the history", Every: time.Hour, Do: prune})
}

func (q *Queue) doTask(ctx context.Context, job *river.Job[taskArgs]) error {
	tasks := q.tasks()
	i := slices.IndexFunc(tasks, func(t Task) bool { return t.Name == job.Args.Name })
	if i < 0 {
		return nil // it has been switched off
	}
	var last time.Time
	task, began := tasks[i], time.Now()
	err := q.db.reader.QueryRowContext(ctx, `SELECT coalesce(max(done_at), 0) FROM tasks WHERE name = $1`, task.Name).Scan(millis{&last})
	if err != nil || last.After(job.CreatedAt) { // a backlog of passes is one pass
		return err
	}
	if err := task.Do(ctx, last); err != nil {
		if ctx.Err() == nil {
			q.opts.Log.Warn("a periodic task failed", "task", task.Name, "error", err)
		}
		return fmt.Errorf("%s: %s", task.Name, q.opts.Redact(err.Error()))
	}
	return q.write(func(b *batch) error {
		_, err := b.exec(`INSERT INTO tasks (name, done_at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET done_at = $2`, task.Name, began.UnixMilli())
		return err
	})
}
