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

// probe is a trap in a span, and what came of it.
type probe struct {
	evidence.Trap
	span      *evidence.Span
	tests     []string // those that it made fail
	unnoticed bool
}

// probe finds out, with no coverage, whether tests run some spans: it puts traps
// before the changed code, and sees whether tests that passed now fail.
func (p *prover) probe(ctx context.Context, spans []*evidence.Span) error {
	var probes []*probe
	whole := map[*evidence.Span]bool{}
	for _, s := range spans {
		if !s.Unmeasured {
			continue
		}
		var traps []evidence.Trap
		s.Unmeasured = false
		traps, whole[s] = evidence.Traps(*s, p.code[slices.Index(tree.Paths(p.code), s.Path)].After.Content)
		for _, trap := range traps {
			trap.ID = len(probes)
			probes = append(probes, &probe{Trap: trap, span: s})
		}
	}
	// A trap in a file that no suite reaches would go unnoticed for no fault of its lines.
	err := p.spring(ctx, slices.DeleteFunc(slices.Clone(probes), func(b *probe) bool { return len(p.probeOrders([]string{b.Path})) == 0 }))
	tests := map[*evidence.Span][]string{}
	for _, b := range probes {
		s := b.span
		whole[s], tests[s] = whole[s] && len(b.tests) > 0, evidence.Few(tests[s], b.tests)
		if b.unnoticed && s.Evidence != evidence.Unexercised {
			s.Evidence, s.Reached, s.Why = evidence.Unexercised, false, fmt.Sprintf("no passing test notices when %s:%d is broken", s.Path, b.Line)
		}
	}
	for s, ran := range whole {
		if ran {
			s.Evidence, s.Reached, s.Why, s.Tests = evidence.Exercised, false, "", tests[s]
		}
	}
	return err
}

// spring sets all of the traps for one run. Each names itself as it fails a
// test, so only those that another one may have stood before need a further run.
func (p *prover) spring(ctx context.Context, probes []*probe) error {
	var traps []evidence.Trap
	for _, b := range probes {
		traps = append(traps, b.Trap)
	}
	set := evidence.Set(p.code, traps)
	orders := p.probeOrders(tree.Paths(set))
	if len(orders) == 0 {
		return nil
	}
	changes := tree.Compose(p.Changes, set)
	names, results, err := p.without(ctx, changes, orders, nil) // a trap names itself
	if err != nil || len(results) == 0 {
		return err
	}
	broken := slices.ContainsFunc(results, func(r runners.Result) bool { return gate.FailsToBuild(r) || r.Status == runners.TimedOut })
	switch sprung := p.sprung(results); {
	case !broken && len(names) == 0:
		partly := slices.ContainsFunc(orders, func(o order) bool { return o.scope.OrNothing }) // which may have been nothing
		for _, b := range probes {
			b.unnoticed = !partly && !slices.ContainsFunc(results, func(r runners.Result) bool { return r.Status != p.afterOf(r.Check).Status })
		}
	case slices.ContainsFunc(probes, func(b *probe) bool { return len(sprung[b.ID]) > 0 }):
		for _, b := range probes {
			b.tests = sprung[b.ID]
		}
		return p.spring(ctx, slices.DeleteFunc(slices.Clone(probes), func(b *probe) bool { return len(b.tests) > 0 }))
	case len(probes) > 1: // the failure does not say whose it is
		for _, b := range probes {
			if err := p.spring(ctx, []*probe{b}); err != nil {
				return err
			}
		}
	case !broken:
		// An interpreter's syntax error fails the tests too.
		if unparsed, _, err := p.views.parse(ctx, changes, set); len(unparsed) > 0 || err != nil {
			return err
		}
		probes[0].tests = names
	}
	return nil
}

// sprung names, by the ID of each trap that they report, the tests and checks that fail only in results.
func (p *prover) sprung(results []runners.Result) map[int][]string {
	sprung := map[int][]string{}
	credit := func(name, output string) {
		for _, id := range evidence.Sprung(output) {
			sprung[id] = evidence.Few(sprung[id], []string{name})
		}
	}
	for _, result := range results {
		failed := gate.IDs(p.failsOnlyIn(result))
		for _, d := range result.Diagnostics {
			if slices.Contains(failed, d.Test) {
				credit(d.Test, d.Message+"\n"+d.Detail)
			}
		}
		if p.failsAsOne(result) {
			credit(result.Check.Name, result.Output)
		}
	}
	return sprung
}

// probeOrders returns the suites that reach some files, or none if there is no time left for them.
func (p *prover) probeOrders(files []string) (orders []order) {
	left := time.Until(p.deadline)
	for _, run := range p.Runs {
		near := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !slices.Contains(run.Reaches, file) })
		if run.After.Check.Kind != runners.Tests || !gate.Proves(run.After) || len(near) == 0 || left <= 0 {
			continue
		}
		o := order{run.After.Check, runners.Scope{Timeout: left + run.After.Duration}}
		if run.Slow || run.After.Duration > left {
			o.scope = runners.Scope{Near: near, OrNothing: true, Timeout: left}
		}
		orders = append(orders, o)
	}
	return orders
}
