package verify

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/tree"
	"poing/runners"
)

// background is a change's checks, which run while their caller does something else. It may be nil.
type background struct {
	suites, aside *lane
	// looked lets the checks beside the suites start. Until then the cores go to the tests that may soon refuse the change.
	looked func()

	mu       sync.Mutex
	failures map[runners.Check][]runners.Test // seen so far, and not yet taken
	failed   chan struct{}                    // has a value if there are any
	finished map[string]bool                  // the tests that have a result, by key
	current  runners.Check                    // the suite that runs
	heard    time.Time                        // when it began, or last gave a result
}

// lane is some checks that run in turn.
type lane struct {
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
	now, later := make(chan struct{}), make(chan struct{})
	close(now)
	b := &background{looked: sync.OnceFunc(func() { close(later) }), failures: map[runners.Check][]runners.Test{}, failed: make(chan struct{}, 1), finished: map[string]bool{}}
	var suites, aside []order
	for _, check := range checks {
		switch o := t.whole(check); {
		case t.base.knownSlow(check) || !t.crowded && t.base.results[check.Name].Status == runners.NotRun:
		case t.views.suite.StandsApart(check):
			aside = append(aside, o)
		default:
			if !t.Thorough {
				o.scope.OnStart = func() { b.note(check, runners.Test{}) }
				o.scope.OnTest = func(test runners.Test) { b.note(check, test) }
			}
			suites = append(suites, o)
		}
	}
	b.suites, b.aside = t.startLane(ctx, suites, now), t.startLane(ctx, aside, later)
	return b
}

func (t *trial) startLane(ctx context.Context, orders []order, start <-chan struct{}) *lane {
	l := &lane{orders: orders, done: make(chan struct{})}
	ctx, l.cancel = context.WithCancel(ctx)
	go func() {
		defer close(l.done)
		select {
		case <-start:
			l.results, l.err = t.views.run(ctx, progress.Verifying, t.report.Changes, orders)
		case <-ctx.Done():
		}
	}()
	return l
}

// stop ends the checks, and forgets them.
func (l *lane) stop() {
	l.cancel()
	<-l.done
	l.results, l.err = nil, nil
}

func (b *background) stop() {
	if b != nil {
		b.aside.cancel()
		b.suites.stop()
		b.aside.stop()
	}
}

// drop ends the lane that has a check.
func (b *background) drop(check runners.Check) {
	if b == nil {
		return
	}
	for _, l := range []*lane{b.suites, b.aside} {
		if slices.ContainsFunc(l.orders, func(o order) bool { return o.check == check }) {
			l.stop()
		}
	}
}

// note takes in a result of a suite, or with the zero Test its start.
func (b *background) note(check runners.Check, test runners.Test) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current, b.heard, b.finished[gate.Key(check.Name, test)] = check, time.Now(), true
	if test.Status != runners.Failed {
		return
	}
	b.failures[check] = append(b.failures[check], test)
	select {
	case b.failed <- struct{}{}:
	default:
	}
}

// running returns the suite that runs, if any has begun, and for how long it has given no result.
func (b *background) running() (runners.Check, time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current, time.Since(b.heard)
}

// hasResult reports whether a test of a running check has ended.
func (b *background) hasResult(check runners.Check, id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.finished[gate.Key(check.Name, runners.Test{ID: id})]
}

// takeFailures returns the tests that have failed since the last call.
func (b *background) takeFailures() map[runners.Check][]runners.Test {
	b.mu.Lock()
	defer b.mu.Unlock()
	failures := b.failures
	b.failures = map[runners.Check][]runners.Test{}
	return failures
}

// until returns a context that also ends when the suites do.
func (b *background) until(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if b != nil {
		go func() {
			select {
			case <-b.suites.done:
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
		<-b.suites.done
		<-b.aside.done
		if err := cmp.Or(b.suites.err, b.aside.err); err != nil {
			return nil, err
		}
		ran := slices.Concat(b.suites.results, b.aside.results)
		orders = slices.DeleteFunc(orders, func(o order) bool {
			at := slices.IndexFunc(ran, func(r runners.Result) bool { return r.Check == o.check })
			if at >= 0 {
				results = append(results, ran[at])
			}
			return at >= 0
		})
	}
	rest, err := views.run(ctx, progress.Verifying, changes, orders)
	return append(results, rest...), err
}
