package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
}

// Prove runs the tests concerned without a change that passed, and without each
// of its parts, which list spans by their index. Where that proves nothing and
// there is no coverage, it breaks the code to see whether a test notices.
func (v *Verifier) Prove(ctx context.Context, r *Report, parts [][]int) (Proof, error) {
	p := &prover{Verifier: v, Report: r, proof: Proof{Spans: slices.Clone(r.Spans), Parts: make([][]string, len(parts))}}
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
	for i, part := range parts {
		var spans []evidence.Span
		for _, at := range part {
			spans = append(spans, r.Spans[at])
		}
		switch spans = slices.DeleteFunc(spans, isNoCode); {
		case len(spans) == len(code):
			p.proof.Parts[i] = p.proof.Whole
		case time.Now().Before(p.deadline) && slices.ContainsFunc(spans, func(s evidence.Span) bool { return s.Evidence != evidence.Unexercised }):
			if p.proof.Parts[i], _, err = p.without(ctx, tree.Compose(r.Changes, evidence.Undo(r.code, spans)), failing); err != nil {
				return p.proof, err
			}
		}
	}
	for i, part := range parts {
		for _, at := range part {
			if s := &p.proof.Spans[at]; s.Unmeasured && len(p.proof.Parts[i]) == 0 {
				if err := p.probe(ctx, s); err != nil {
					return p.proof, err
				}
			}
		}
	}
	return p.proof, nil
}

func isNoCode(s evidence.Span) bool { return s.Test || s.Evidence == evidence.Inert }

// whole proves the change as one, and returns the orders that fail without it.
func (p *prover) whole(ctx context.Context) (failing []order, err error) {
	var written []order
	var added []string
	for _, run := range p.Runs {
		check := run.After.Check
		if !gate.Proves(run.After) || check.Kind == runners.Lint {
			continue
		}
		edited := slices.ContainsFunc(p.views.suite.Covering(tree.Paths(p.tests)), func(c runners.Check) bool { return c == check && c.Kind == runners.Tests })
		fixed := slices.DeleteFunc(gate.With(runners.Passed, run.After, gate.FailedTests(run.Before)), func(t runners.Test) bool {
			return p.Unstable[gate.Key(check.Name, t)] != "" || slices.Contains(tree.Paths(p.tests), t.File)
		})
		// The baseline has shown these already.
		switch repaired := run.Before.Status == runners.Failed && run.After.Status == runners.Passed; {
		case len(fixed) > 0:
			p.proof.Whole, failing = evidence.Few(p.proof.Whole, gate.IDs(fixed)), append(failing, order{check, runners.Scope{Tests: fixed[:min(len(fixed), maxCandidates)]}})
		case repaired && !edited && (len(run.Before.Tests) == 0 || gate.FailsToBuild(run.Before)):
			p.proof.Whole, failing = evidence.Few(p.proof.Whole, []string{check.Name}), append(failing, order{check: check})
		}
		if !edited {
			continue
		}
		o := order{check, runners.Scope{Near: tree.Paths(p.tests)}}
		if tests := gate.Added(run.Before, run.After); len(tests) > 0 && !gate.FailsToBuild(run.Before) {
			if added = append(added, gate.IDs(tests)...); len(tests) <= maxCandidates && run.OldTests.Status == "" {
				o.scope = runners.Scope{Tests: tests}
			}
		}
		written = append(written, o)
	}
	if len(written) == 0 {
		return failing, nil
	}
	names, results, err := p.without(ctx, p.tests, written)
	p.proof.Whole = evidence.Few(names, p.proof.Whole)
	var idle []string
	for i, result := range results {
		if tests := p.failsOnlyIn(result); len(tests) > 0 || len(names) > 0 && len(result.Tests) == 0 {
			failing = append(failing, order{written[i].check, runners.Scope{Tests: tests[:min(len(tests), maxCandidates)]}})
		}
		idle = append(idle, slices.DeleteFunc(gate.IDs(gate.With(runners.Passed, result, result.Tests)), func(id string) bool { return !slices.Contains(added, id) })...)
	}
	switch {
	case len(idle) > 0:
		p.proof.Notes = append(p.proof.Notes, fmt.Sprintf("These new tests pass without the change too, so they prove nothing about it: %s.", brief.List(idle, 5)))
	case len(names) == 0 && slices.ContainsFunc(results, gate.FailsToBuild):
		p.proof.Notes = append(p.proof.Notes, "The new tests do not build without the change, so they do not count as proof.")
	}
	return failing, err
}

// without carries out orders on a tree that lacks some of the change, and names what fails only there.
func (p *prover) without(ctx context.Context, changes []tree.Change, orders []order) (names []string, results []runners.Result, err error) {
	results, err = p.views.run(ctx, progress.Proving, changes, orders)
	if errors.As(err, new(refusal)) { // half a change may not install
		return nil, nil, nil
	}
	for _, result := range results {
		after := p.afterOf(result.Check)
		names = evidence.Few(names, gate.IDs(p.failsOnlyIn(result)))
		if len(after.Tests) == 0 && after.Status == runners.Passed && result.Status == runners.Failed && (result.Check.Kind == runners.Build || !gate.FailsToBuild(result)) {
			names = evidence.Few(names, []string{result.Check.Name})
		}
	}
	return names, results, err
}

func (p *prover) afterOf(check runners.Check) runners.Result {
	return p.Runs[slices.IndexFunc(p.Runs, func(run gate.Run) bool { return run.After.Check == check })].After
}

// failsOnlyIn returns the tests that pass with the change, and that ran and failed in result.
func (p *prover) failsOnlyIn(result runners.Result) []runners.Test {
	return slices.DeleteFunc(gate.With(runners.Passed, p.afterOf(result.Check), gate.FailedTests(result)), func(t runners.Test) bool {
		unbuilt := slices.ContainsFunc(result.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == t.ID && d.Kind == diag.Compile })
		return unbuilt || p.Unstable[gate.Key(result.Check.Name, t)] != ""
	})
}
