package verify

import (
	"context"
	"slices"

	"poing/fixer/progress"
	"poing/internal/tree"
	"poing/runners"
)

// background is some checks that run while their caller does something else. It may be nil.
type background struct {
	orders  []order
	cancel  context.CancelFunc
	done    chan struct{}
	results []runners.Result
	err     error
}

// startAhead runs the checks on the change beside the baseline, and beside the few tests that may soon refuse it.
func (t *trial) startAhead(ctx context.Context, checks []runners.Check) *background {
	if !t.opts.Isolated {
		return nil
	}
	t.crowded = !t.base.ended()
	var orders []order
	for _, check := range checks {
		if !t.base.knownSlow(check) && (t.crowded || t.base.results[check.Name].Status != runners.NotRun) {
			orders = append(orders, t.whole(check))
		}
	}
	b := &background{orders: orders, done: make(chan struct{})}
	ctx, b.cancel = context.WithCancel(ctx)
	go func() {
		defer close(b.done)
		b.results, b.err = t.views.run(ctx, progress.Verifying, t.report.Changes, orders)
	}()
	return b
}

func (b *background) runs(check runners.Check) bool {
	return b != nil && slices.ContainsFunc(b.orders, func(o order) bool { return o.check == check })
}

// stop ends the checks, and forgets them.
func (b *background) stop() {
	if b != nil {
		b.cancel()
		<-b.done
		b.results, b.err = nil, nil
	}
}

// until returns a context that also ends when the checks do.
func (b *background) until(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if b != nil {
		go func() {
			select {
			case <-b.done:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}

// orRun returns the results of orders, and runs those that b has not.
func (b *background) orRun(ctx context.Context, views *views, changes []tree.Change, orders []order) ([]runners.Result, error) {
	var results []runners.Result
	if b != nil && len(orders) > 0 {
		if <-b.done; b.err != nil {
			return nil, b.err
		}
		orders = slices.DeleteFunc(orders, func(o order) bool {
			at := slices.IndexFunc(b.results, func(r runners.Result) bool { return r.Check == o.check })
			if at >= 0 {
				results = append(results, b.results[at])
			}
			return at >= 0
		})
	}
	rest, err := views.run(ctx, progress.Verifying, changes, orders)
	return append(results, rest...), err
}
