package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
)

const (
	// maxCandidates bounds the tests that are named on a command line.
	maxCandidates = 100
	// minAllowance is the time that further evidence may take beside a quick
	// suite. A slow one allows a fifth of its own.
	minAllowance = 20 * time.Second
)

// Proof is what further runs showed of a change that passed.
type Proof struct {
	Spans []evidence.Span // the report's, with what probes added
	// Whole names the tests and checks that fail without the change and pass
	// with it, and Parts does so for each part that was asked about.
	Whole []string
	Parts [][]string
	Notes []string
}

// prover gathers one Proof.
type prover struct {
	*Verifier
	*Report
	proof    Proof
	deadline time.Time // for all but the first run
	// needCompany holds, by key, the tests that fail in a narrowed run whatever the code.
	needCompany map[string]bool
	controls    map[string]control // by what they select
}

// control runs some orders with the change, once at most.
type control func() ([]runners.Result, error)

func (p *prover) control(ctx context.Context, orders []order) control {
	var selection string
	for _, o := range orders {
		selection += fmt.Sprintf("%q %q %q\n", o.check.Name, o.scope.Near, slices.Sorted(slices.Values(gate.IDs(o.scope.Tests))))
	}
	if p.controls[selection] == nil {
		p.controls[selection] = sync.OnceValues(func() ([]runners.Result, error) { return p.views.run(ctx, progress.Proving, p.Changes, orders) })
	}
	return p.controls[selection]
}

// Prove runs the tests concerned without a change that passed, and without each
// of its parts, which list spans by their index. Where that proves nothing and
// there is no coverage, it breaks the code to see whether a test notices.
func (v *Verifier) Prove(ctx context.Context, r *Report, parts [][]int) (Proof, error) {
	p := &prover{Verifier: v, Report: r, proof: Proof{Spans: slices.Clone(r.Spans), Parts: make([][]string, len(parts))}}
	p.needCompany, p.controls = map[string]bool{}, map[string]control{}
	code := slices.DeleteFunc(slices.Clone(r.Spans), isNoCode)
	if len(code) == 0 || v.opts.Merge != nil {
		return p.proof, nil
	}
	failing, err := p.whole(ctx)
	if err != nil {
		return p.proof, err
	}
	var suite time.Duration
	for _, run := range r.Runs {
		suite += run.After.Duration
	}
	p.deadline = time.Now().Add(max(minAllowance, suite/5))
	if len(p.proof.Whole) == 0 {
		if failing, err = p.unasked(ctx, code); err != nil {
			return p.proof, err
		}
	}
	with := p.control(ctx, failing)
	for i, part := range parts {
		var spans []evidence.Span
		for _, at := range part {
			spans = append(spans, r.Spans[at])
		}
		switch spans = slices.DeleteFunc(spans, isNoCode); {
		case len(spans) == len(code):
			p.proof.Parts[i] = p.proof.Whole
		case time.Now().Before(p.deadline) && slices.ContainsFunc(spans, func(s evidence.Span) bool { return s.Evidence != evidence.Unexercised }):
			if p.proof.Parts[i], _, err = p.without(ctx, tree.Compose(r.Changes, evidence.Undo(r.code, spans)), failing, with); err != nil {
				return p.proof, err
			}
		}
	}
	var unproven []*evidence.Span
	for i, part := range parts {
		for _, at := range part {
			if len(p.proof.Parts[i]) == 0 {
				unproven = append(unproven, &p.proof.Spans[at])
			}
		}
	}
	err = p.probe(ctx, unproven)
	return p.proof, err
}

func isNoCode(s evidence.Span) bool { return s.Test || s.Evidence == evidence.Inert }

// whole proves the change as one, and returns the orders that fail without it.
func (p *prover) whole(ctx context.Context) (failing []order, err error) {
	var written []order
	var added []string
	var doubted []order // tests that the change has fixed, perhaps by its edits to tests and their data
	for _, run := range p.Runs {
		check := run.After.Check
		if !gate.Proves(run.After) || check.Kind == runners.Lint {
			continue
		}
		edited := slices.ContainsFunc(p.views.suite.Covering(tree.Paths(p.tests)), func(c runners.Check) bool { return c == check && c.Kind == runners.Tests })
		mended := gate.With(runners.Passed, run.After, gate.FailedTests(run.Before))
		fixed := slices.DeleteFunc(slices.Clone(mended), func(t runners.Test) bool {
			return p.Unstable[gate.Key(check.Name, t)] != "" || slices.Contains(tree.Paths(p.tests), t.File)
		})
		// The baseline has shown these already.
		switch repaired := run.Before.Status == runners.Failed && run.After.Status == runners.Passed; {
		case len(fixed) > 0 && edited:
			doubted = append(doubted, order{check, runners.Scope{Tests: fixed[:min(len(fixed), maxCandidates)]}})
		case len(fixed) > 0:
			p.proof.Whole, failing = evidence.Few(p.proof.Whole, gate.IDs(fixed)), append(failing, order{check, runners.Scope{Tests: fixed[:min(len(fixed), maxCandidates)]}})
		case repaired && !edited && (len(run.Before.Tests) == 0 || gate.FailsToBuild(run.Before)):
			p.proof.Whole, failing = evidence.Few(p.proof.Whole, []string{check.Name}), append(failing, order{check: check})
		}
		if !edited {
			continue
		}
		var tests []runners.Test
		if !gate.FailsToBuild(run.Before) {
			tests = gate.Added(run.Before, run.After)
		}
		scope := p.concerned(run, tests)
		if len(scope.Tests)+len(scope.Near) > 0 {
			scope.Tests = slices.Concat(scope.Tests, mended[:min(len(mended), maxCandidates)])
		}
		added, written = append(added, gate.IDs(tests)...), append(written, order{check, scope})
	}
	if len(written) == 0 {
		return failing, nil
	}
	with := p.control(ctx, written)
	if p.opts.Isolated && slices.ContainsFunc(written, func(o order) bool { return len(o.scope.Tests)+len(o.scope.Near) > 0 }) {
		var beside sync.WaitGroup
		beside.Go(func() { _, _ = with() }) // new tests are meant to fail, so it will be asked for
		defer beside.Wait()
	}
	names, results, err := p.without(ctx, p.tests, written, with)
	for _, o := range doubted {
		for _, result := range results {
			if result.Check == o.check {
				is := gate.Statuses(result)
				o.scope.Tests = slices.DeleteFunc(o.scope.Tests, func(t runners.Test) bool { return is[t.ID] == runners.Passed })
			}
		}
		if len(o.scope.Tests) > 0 {
			p.proof.Whole, failing = evidence.Few(p.proof.Whole, gate.IDs(o.scope.Tests)), append(failing, o)
		}
	}
	unbuilt := len(names) == 0 && slices.ContainsFunc(results, gate.FailsToBuild)
	// Tests that use a new name can still show that the rest of the change is needed.
	if rest := slices.DeleteFunc(slices.Clone(p.Spans), func(s evidence.Span) bool { return isNoCode(s) || s.Defines }); unbuilt && len(rest) > 0 &&
		slices.ContainsFunc(p.Spans, func(s evidence.Span) bool { return s.Defines }) {
		names, results, err = p.without(ctx, tree.Compose(p.Changes, evidence.Undo(p.code, rest)), written, with)
	}
	p.proof.Whole = evidence.Few(names, p.proof.Whole)
	var idle []string
	for i, result := range results {
		if tests := p.failsOnlyIn(result); len(tests) > 0 || len(names) > 0 && len(result.Tests) == 0 {
			failing = append(failing, order{written[i].check, runners.Scope{Tests: tests[:min(len(tests), maxCandidates)]}})
		}
		idle = append(idle, slices.DeleteFunc(gate.IDs(gate.With(runners.Passed, result, result.Tests)), func(id string) bool { return !slices.Contains(added, id) })...)
	}
	switch {
	case unbuilt && len(names) == 0:
		p.proof.Notes = append(p.proof.Notes, "The new tests do not build without the change, so they do not count as proof.")
	case len(idle) > 0 && !unbuilt:
		p.proof.Notes = append(p.proof.Notes, fmt.Sprintf("These new tests pass without the change too, so they prove nothing about it: %s.", brief.List(idle, 5)))
	}
	return failing, err
}

// unasked runs, without the change, old tests that run its lines and that the
// baseline left out. One of them may have been failing for want of it.
func (p *prover) unasked(ctx context.Context, code []evidence.Span) ([]order, error) {
	var orders []order
	for _, run := range p.Runs {
		if run.Asked == nil {
			continue
		}
		old := gate.With("", *run.Asked, gate.With(runners.Passed, run.Before, gate.With(runners.Passed, run.After, run.After.Tests)))
		old = slices.DeleteFunc(old, func(t runners.Test) bool {
			return !slices.ContainsFunc(code, func(s evidence.Span) bool { return slices.Contains(s.Tests, t.ID) || slices.Contains(s.Tests, t.File) })
		})
		if len(old) > 0 {
			orders = append(orders, order{run.After.Check, runners.Scope{Tests: old[:min(len(old), maxCandidates)], OrNothing: true, Timeout: time.Until(p.deadline)}})
		}
	}
	names, results, err := p.without(ctx, p.tests, orders, p.control(ctx, orders))
	if len(names) == 0 || slices.ContainsFunc(results, func(r runners.Result) bool { return r.Status == runners.TimedOut }) {
		return nil, err
	}
	p.proof.Whole = names
	return orders, nil
}

// concerned picks the tests of a run that the change wrote, or whose helpers or data it wrote.
func (p *prover) concerned(run gate.Run, added []runners.Test) runners.Scope {
	edited := tree.Paths(p.tests)
	// An old test that gains an assertion is concerned, though no old test had to run again for it.
	rewritten := run.OldTests.Status != "" || slices.ContainsFunc(p.tests, gate.WritesOldTests)
	switch {
	case len(added) > 0 && len(added) <= maxCandidates && !rewritten:
		return runners.Scope{Tests: added}
	case holdTests(edited, run.After):
		return runners.Scope{Near: edited, OrNothing: run.Slow}
	case run.Slow:
		return runners.Scope{Near: edited, Tests: added[:min(len(added), maxCandidates)], OrNothing: true}
	}
	return runners.Scope{}
}

// without carries out orders on a tree that lacks some of the change, and names what fails only there.
// In a narrowed run a test may fail for want of the others, so it has to pass in with, the same orders' control.
func (p *prover) without(ctx context.Context, changes []tree.Change, orders []order, with control) (names []string, results []runners.Result, err error) {
	results, err = p.views.run(ctx, progress.Proving, changes, orders)
	if errors.As(err, new(refusal)) { // half a change may not install
		return nil, nil, nil
	}
	for i, result := range results {
		if failed := p.failsOnlyIn(result); len(failed) > 0 && result.Narrowed && with != nil {
			controls, err := with()
			if err != nil {
				return nil, nil, err
			}
			statuses := gate.Statuses(controls[i])
			for _, test := range failed {
				p.needCompany[gate.Key(result.Check.Name, test)] = statuses[test.ID] != runners.Passed
			}
		}
		if names = evidence.Few(names, gate.IDs(p.failsOnlyIn(result))); p.failsAsOne(result) {
			names = evidence.Few(names, []string{result.Check.Name})
		}
	}
	return names, results, err
}

// failsAsOne reports whether a check that names no tests passes with the change, and fails in result.
func (p *prover) failsAsOne(result runners.Result) bool {
	after := p.afterOf(result.Check)
	return len(after.Tests) == 0 && after.Status == runners.Passed && result.Status == runners.Failed && (result.Check.Kind == runners.Build || !gate.FailsToBuild(result))
}

func (p *prover) afterOf(check runners.Check) runners.Result {
	return p.Runs[slices.IndexFunc(p.Runs, func(run gate.Run) bool { return run.After.Check == check })].After
}

// failsOnlyIn returns the tests that pass with the change, and that ran and failed in result.
func (p *prover) failsOnlyIn(result runners.Result) []runners.Test {
	return slices.DeleteFunc(gate.With(runners.Passed, p.afterOf(result.Check), gate.FailedTests(result)), func(t runners.Test) bool {
		unbuilt := slices.ContainsFunc(result.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == t.ID && d.Kind == diag.Compile })
		key := gate.Key(result.Check.Name, t)
		return unbuilt || p.Unstable[key] != "" || p.needCompany[key]
	})
}
