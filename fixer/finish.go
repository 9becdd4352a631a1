package fixer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/runners"
)

// maxOldFailures bounds the list in a report.
const maxOldFailures = 50

// finish turns the run, which ended with err, into its result.
func (r *run) finish(ctx context.Context, err error) (*Result, error) {
	// What has passed the gate is delivered even if the run then had to stop,
	// unless the tree itself can no longer be trusted.
	delivers := len(r.best.set.Changes()) > 0
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.As(err, new(*rewriteError)):
		r.reason, r.best, err = err.Error(), &verdict{}, nil
		return r.result(), nil
	case delivers, errors.As(err, new(*giveUp)), errors.Is(err, ErrCannotCheck) && r.req.Destination != ToWorkTree:
		r.reason, err = err.Error(), nil
	}
	if err = cmp.Or(ctx.Err(), err); err == nil {
		err = r.site.Workspace.Apply(r.best.set.Changes())
	}
	if err != nil {
		r.reason, r.best = err.Error(), &verdict{}
	}
	return r.result(), err
}

func (r *run) result() *Result {
	v := r.best
	result := &Result{
		Attempts: r.attempts, Model: r.model, Usage: r.usage, Reason: cmp.Or(r.reason, r.inconclusive()),
		Findings: []Outcome{}, Caveats: []string{}, Changes: v.set.Changes(),
	}
	open, failing := result.Reason != "", false
	for _, f := range r.findings {
		outcome := r.outcome(f)
		result.Findings = append(result.Findings, outcome)
		open = open || outcome.Outcome == NotFixed
		failing = failing || f.step != nil
		if fluke := r.fluke(f); fluke != "" {
			result.Caveats = append(result.Caveats, fluke)
		}
	}
	switch {
	case len(result.Changes) == 0 && (open || failing):
		result.Status = Failed
	case len(result.Changes) == 0:
		result.Status = Clean
	case open:
		result.Status = Partial
	case v.untested:
		result.Status = Untested
	default:
		result.Status = Fixed
	}
	if result.Reason == "" && (result.Status == Failed || result.Status == Partial) {
		result.Reason = r.whyUnfinished()
	}
	if len(result.Changes) > 0 {
		result.Edits, result.Reproduction = v.edits, r.reproduction
		result.Caveats, result.Notes = append(result.Caveats, v.Caveats...), v.Notes
	} else {
		if !strings.Contains(r.reason, ErrCannotCheck.Error()) { // which names the causes itself
			result.Caveats = append(result.Caveats, r.baselineCaveats()...)
		}
		if result.Status == Failed && r.refused != nil {
			v = r.refused
		}
	}
	result.Notes = slices.Concat(result.Notes, r.notes)
	result.Summary, result.Diff = v.message(), patch.Diff(v.set.Changes())
	result.Checks, result.OldFailures = r.checkReports(v)
	r.redactResult(result)
	return result
}

// inconclusive says why a run that found nothing to do cannot call the tree clean.
func (r *run) inconclusive() string {
	if r.req.Failures != AllFailures || len(r.findings) > 0 || len(r.best.set.Changes()) > 0 {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(r.base.slow)) {
		if r.base.slow[name] {
			return name + " did not finish, so it is not known what is broken"
		}
	}
	return ""
}

func (r *run) outcome(f *finding) Outcome {
	o := Outcome{ID: f.id, Key: f.Key, Origin: f.Origin, Title: f.title(), Path: f.Path, Line: f.Line}
	switch fixed := r.fixed(r.best, f); {
	case fixed && f.Origin == FromCI && !r.confirms(r.best, f):
		o.Outcome, o.Note = Unconfirmed, "This failure could not be reproduced here, so only CI can confirm the fix."
	case fixed && r.fluke(f) != "":
		o.Outcome, o.Note = Unconfirmed, r.fluke(f)
	case fixed:
		o.Outcome = WasFixed
	case f.declined != "":
		o.Outcome, o.Note = WasDeclined, f.declined
	default:
		o.Outcome, o.Note = NotFixed, cmp.Or(f.trouble, r.reason, r.whyUnfinished())
	}
	return o
}

func (r *run) whyUnfinished() string {
	switch {
	case r.Model == nil:
		return "it takes a model, and none is set up: set a provider's key or start Ollama, or choose one with --provider"
	case r.refused != nil && !r.refused.passed() && r.refused.why() != "":
		return "no attempt passed the gate. " + r.refused.why()
	case r.refused != nil && len(r.refused.steps) > 0:
		return "the checks still fail: " + describe(r.refused.steps[0].Diagnostic)
	}
	return "the model gave no edit that fixes what is left"
}

// baselineCaveats qualifies a result with no change: it is only as good as the
// checks that ran.
func (r *run) baselineCaveats() []string {
	if r.suite == nil {
		return nil
	}
	var caveats []string
	for _, check := range r.suite.Checks() {
		if result := r.base.results[check.Name]; result.Status == runners.NotRun || r.base.slow[check.Name] {
			caveats = append(caveats, check.Name+" gave no result: "+result.Cause)
		}
	}
	if len(r.suite.Checks()) == 0 {
		caveats = append(caveats, "No check was found; name one as test_command in poing.json.")
	}
	return caveats
}

func (r *run) checkReports(v *verdict) (checks []CheckReport, old []string) {
	checks = []CheckReport{}
	if r.suite == nil {
		return checks, nil
	}
	failures := slices.Clone(v.old)
	for _, check := range r.suite.Checks() {
		before, ran := r.base.results[check.Name]
		if !ran {
			continue
		}
		if narrowed, ok := v.before[check.Name]; ok && r.base.slow[check.Name] {
			before = narrowed
		}
		e := CheckReport{Check: check, Before: tally(before)}
		if after, ran := v.after[check.Name]; ran {
			e.After = new(tally(after))
		} else {
			failures = append(failures, r.base.failures(check.Name)...)
		}
		checks = append(checks, e)
	}
	reported := map[string]bool{} // as findings
	for _, f := range r.findings {
		if f.step != nil && f.declined == "" {
			for _, key := range f.step.Keys {
				reported[key] = true
			}
		}
	}
	for i, name := range describeAll(failures) {
		if !reported[failures[i].Key()] && len(old) < maxOldFailures {
			old = append(old, name)
		}
	}
	return checks, old
}

// redactResult covers every text that quotes a tool, a model or a person. The
// diff stays whole, since it has to apply.
func (r *run) redactResult(result *Result) {
	result.Summary, result.Reason = r.redact(result.Summary), r.redact(result.Reason)
	for _, list := range [][]string{result.Caveats, result.Notes, result.OldFailures, result.Reproduction} {
		for i := range list {
			list[i] = r.redact(list[i])
		}
	}
	for i, o := range result.Findings {
		result.Findings[i].Title, result.Findings[i].Note = r.redact(o.Title), r.redact(o.Note)
	}
	for i, e := range result.Checks {
		result.Checks[i].Command, result.Checks[i].Before.Cause = r.redact(e.Command), r.redact(e.Before.Cause)
		if e.After != nil {
			e.After.Cause = r.redact(e.After.Cause)
		}
	}
}
