package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/internal/tree"
	"poing/runners"
)

// probe finds out, with no coverage, whether tests run a span: it puts a trap
// before the changed code, and sees whether a test that passed now fails.
func (p *prover) probe(ctx context.Context, s *evidence.Span) error {
	s.Unmeasured = false
	file := p.code[slices.Index(tree.Paths(p.code), s.Path)].After
	traps, whole := evidence.Traps(*s, file.Content)
	var tests []string
	for _, trap := range traps {
		orders := p.probeOrders(s.Path)
		if len(orders) == 0 {
			return nil
		}
		set := []tree.Change{{Path: s.Path, Before: file, After: tree.File{Exists: true, Executable: file.Executable, Content: trap.Content}}}
		changes := tree.Compose(p.Changes, set)
		names, results, err := p.without(ctx, changes, orders)
		if err != nil || len(results) == 0 || slices.ContainsFunc(results, func(r runners.Result) bool { return gate.FailsToBuild(r) || r.Status == runners.TimedOut }) {
			return err
		}
		if len(names) == 0 {
			if !slices.ContainsFunc(results, func(r runners.Result) bool { return r.Narrowed || r.Status != p.afterOf(r.Check).Status }) {
				s.Evidence, s.Reached, s.Why = evidence.Unexercised, false, fmt.Sprintf("no passing test notices when %s:%d is broken", s.Path, trap.Line)
			}
			return nil
		}
		// An interpreter's syntax error fails the tests too.
		if broken, _, err := p.views.parse(ctx, changes, set); len(broken) > 0 || err != nil {
			return err
		}
		tests = evidence.Few(tests, names)
	}
	if whole {
		s.Evidence, s.Reached, s.Why, s.Tests = evidence.Exercised, false, "", tests
	}
	return nil
}

// probeOrders returns the suites that reach a file, or none if there is no time left for them.
func (p *prover) probeOrders(file string) (orders []order) {
	left := time.Until(p.deadline)
	for _, run := range p.Runs {
		if run.After.Check.Kind != runners.Tests || !gate.Proves(run.After) || !slices.Contains(run.Reaches, file) {
			continue
		}
		o := order{run.After.Check, runners.Scope{Timeout: left + run.After.Duration}}
		if run.After.Duration > left {
			o.scope = runners.Scope{Near: []string{file}, OrNothing: true, Timeout: left}
		}
		orders = append(orders, o)
	}
	if left <= 0 {
		return nil
	}
	return orders
}
