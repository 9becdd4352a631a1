package worker

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"poing/app/bot"
	"poing/internal/prune"
)

const (
	day = 24 * time.Hour
	// reserve is the free disk without which no run starts, so that the queue
	// can still store requests and results.
	reserve = 256 << 20
)

// Handle looks for room on the disk, and then works the run.
func (w *Worker) Handle(ctx context.Context, run bot.Run) (bot.Report, error) {
	if dir := w.opts.DataDir; ctx.Err() == nil && diskIsFull(dir) {
		w.Log.Warn("the disk is nearly full, so the caches are emptied", "run", run.ID)
		if err := w.trim(ctx, 0); diskIsFull(dir) {
			return bot.Report{}, errors.Join(fmt.Errorf("starting a run in %s: %w", dir, syscall.ENOSPC), err)
		}
	}
	return w.Bot.Handle(ctx, run)
}

func diskIsFull(dir string) bool {
	var disk syscall.Statfs_t
	// Some network file systems report no size at all.
	return syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < reserve
}

// Trim brings the caches within their size.
func (w *Worker) Trim(ctx context.Context) error { return w.trim(ctx, w.opts.CacheSize) }

// trim gives a tenth of size to embeddings and baselines, and half of the rest
// each to repositories and dependencies.
func (w *Worker) trim(ctx context.Context, size int64) error {
	tenth := size / 10
	half := (size - tenth) / 2
	return errors.Join(
		w.Cache.Prune(ctx, half),
		w.opts.Sandbox.Prune(ctx, half, 7*day),
		prune.Policy{MaxBytes: tenth, MaxAge: 30 * day}.Apply(ctx, w.opts.DataDir, "vectors/*/*/*", "baselines/*"),
	)
}
