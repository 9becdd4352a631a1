package verify

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/fixer/nearest"
	"poing/fixer/progress"
	"poing/internal/tree"
	"poing/runners"
)

const (
	// A lane's first batch is small, so that a wrong change shows soon, and each next one is larger.
	firstBatch, batchGrowth = 2, 3
	maxBatch                = 300
)

// errEnough ends batches early, and is no error of theirs.
var errEnough = errors.New("no more batches are needed")

// batches hands out the test files of a slow suite, nearest first, for as long as there is time.
type batches struct {
	order    order
	budget   time.Duration
	deadline time.Time

	mu     sync.Mutex
	needed []string // run to their end, however long that takes
	rest   []string
}

// nearestTests orders a check's test files by how near they are to changes, which t holds.
func (v *views) nearestTests(ctx context.Context, t tree.Tree, check runners.Check, changes []tree.Change) (nearest.Ranking, error) {
	tests, code, err := v.suite.Sources(t, check)
	return nearest.Rank(ctx, nearest.Sources{Tree: t, Tests: tests, Code: code}, changes), err
}

// newBatches starts the clock. Two thirds of select_tests_after go to the
// tests, which leaves time for the last to end and for the proof.
func (v *views) newBatches(o order, ranked []string, needs func(file string) bool) *batches {
	budget := min(v.opts.Config.SelectTestsAfter, v.opts.Config.TestTimeout) * 2 / 3
	return &batches{
		order: o, budget: budget, deadline: time.Now().Add(budget),
		needed: slices.DeleteFunc(slices.Clone(ranked), func(file string) bool { return !needs(file) }),
		rest:   slices.DeleteFunc(slices.Clone(ranked), needs),
	}
}

// grace is how long a test may go on after the time is over.
func (b *batches) grace() time.Duration { return max(b.budget/4, minQuickLimit) }

// next returns the batch to follow one of last files that took so long, or false if there is none.
func (b *batches) next(last int, took time.Duration) (order, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	o, left := b.order, time.Until(b.deadline)
	if len(b.needed) > 0 {
		n := min(len(b.needed), maxBatch)
		o.scope.Files, b.needed = b.needed[:n], b.needed[n:]
		return o, true
	}
	n := firstBatch
	if last > 0 {
		n = min(last*batchGrowth, maxBatch, max(int(float64(last)*left.Seconds()/took.Seconds()), 1))
	} else {
		left = max(left, b.budget/2) // the nearest files get their turn even on a busy machine
	}
	if n = min(n, len(b.rest)); n == 0 || left < b.budget/20 {
		return o, false
	}
	o.scope.Files, b.rest = b.rest[:n], b.rest[n:]
	o.scope.StopAfter, o.scope.Timeout = left, left+b.grace()
	return o, true
}

// runBatches runs batches on a tree, side by side where it can, and hands each
// result to take. Calls of take may overlap, and it returns errEnough to stop.
func (v *views) runBatches(ctx context.Context, phase progress.Phase, changes []tree.Change, b *batches, take func(context.Context, order, runners.Result) error) error {
	lanes := 1
	if v.opts.Isolated {
		lanes = min(runtime.GOMAXPROCS(0), maxSuites-1)
	}
	group, ctx := errgroup.WithContext(ctx)
	for range lanes {
		group.Go(func() error {
			// It takes no room, since take runs tests too, and only between batches.
			session, err := v.open(ctx, changes)
			if err != nil {
				return err
			}
			defer session.Close()
			for o, more := b.next(0, 0); more; {
				result, err := v.runIn(ctx, session, phase, changes, o)
				if err == nil {
					err = take(ctx, o, result)
				}
				if err != nil {
					return err
				}
				o, more = b.next(len(o.scope.Files), max(result.Duration, time.Millisecond))
			}
			return nil
		})
	}
	if err := group.Wait(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}
