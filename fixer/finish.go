package fixer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/diag"
	"poing/providers"
)

// maxOldFailures bounds the list in a report.
const maxOldFailures = 50

// finish turns the run, which ended with err, into its result. limited is ctx
// under the run's time limit.
func (l *loop) finish(ctx, limited context.Context, err error) (*Result, error) {
	cannotCheck := errors.As(err, new(*verify.CannotCheckError))
	switch {
	case err == nil || ctx.Err() != nil || errors.As(err, new(*providers.OutageError)):
	// What has passed the gate is delivered even if the run then had to stop.
	case l.best.Ran, errors.As(err, new(*task.LimitError)), cannotCheck && l.destination != ToWorkTree:
		l.reason, err = err.Error(), nil
	}
	g := grounds{attempt: l.best}
	if err == nil && l.best.Ran {
		var unproved error // costs some evidence, and never the change
		if g, unproved = l.prove(limited, l.best, l.findings); unproved != nil && limited.Err() == nil {
			l.addNotes("The tests could not be run without the change: " + unproved.Error())
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		nothing := &attempt{Report: &verify.Report{}}
		l.rewind(position{nothing, nothing})
		l.reason, g = err.Error(), grounds{attempt: nothing}
	}
	result := l.result(g)
	if cannotCheck { // which names the causes itself
		result.Caveats = []string{}
	}
	result.Attempts = int(l.report.Attempts.Load())
	result.redact(l.report.Redact)
	return result, err
}

func (l *loop) result(g grounds) *Result {
	a := l.best
	result := &Result{Reason: cmp.Or(l.reason, l.inconclusive()), Findings: []Outcome{}, Caveats: texts(a.Caveats), Changes: a.Report.Changes, HandOver: a.HandOver, NeedsPermission: a.NeedsLeave}
	open, failing, settled, awaits := result.Reason != "", false, true, l.req.CIFollows
	for _, f := range l.findings {
		o := l.outcome(f, g)
		o.AwaitsCI = o.AwaitsCI && l.req.CIFollows
		result.Findings = append(result.Findings, o)
		open, failing = open || o.Outcome == NotFixed, failing || f.step != nil
		settled, awaits = settled && (o.Settled || f.closed != ""), awaits && (o.Settled || o.AwaitsCI || f.closed != "")
		if unstable := a.unstable(f); unstable != "" {
			result.Caveats = append(result.Caveats, unstable)
		}
	}
	result.Caveats = append(result.Caveats, l.unclaimed(g)...)
	untested := g.untested(result.Findings)
	switch {
	case !a.Ran && (open || failing):
		result.Status = Failed
	case !a.Ran:
		result.Status = Clean
	case open:
		result.Status = Partial
	case untested != "" || a.NoTests && !slices.ContainsFunc(result.Findings, isProven):
		result.Status = Untested
	default:
		result.Status = Fixed
	}
	if a.Ran && untested != "" && a.HandOver == "" && !a.NoTests {
		result.Caveats = append(result.Caveats, "Untested: "+untested+".")
	}
	if result.Reason == "" && open || result.Status == Failed {
		result.Reason = cmp.Or(result.Reason, l.whyUnfinished())
	}
	result.Ready = a.Ran && !open && settled && len(result.Caveats) == 0
	result.AwaitsCI = a.Ran && !open && awaits && len(result.Caveats) > 0 && len(result.Caveats) == len(leftToCI(a.Caveats))
	result.Edits, result.Suggested, result.Notes = a.Edits, a.Suggested, slices.Concat(a.Notes, g.proof.Notes, l.notes)
	if l.req.Reproduce && a.Ran {
		if result.Reproduction = g.proof.Whole; len(g.proof.Whole)+len(g.proof.Notes) == 0 {
			result.Notes = append(result.Notes, "No test was seen to fail without the fix.")
		}
	}
	if result.Status == Failed && l.refused != nil {
		a = l.refused
	}
	result.Summary, result.Diff = a.Message(), patch.Diff(a.Report.Changes)
	if len(a.Runs) == 0 && l.baseline != nil {
		a = &attempt{Report: l.baseline}
	}
	result.Checks, result.OldFailures = checkReports(a.Runs), l.oldFailures(a)
	return result
}

func isProven(o Outcome) bool { return o.Evidence == evidence.Proven }

// untested says why nothing that ran speaks for the change, or "" if something does.
func (g grounds) untested(outcomes []Outcome) string {
	switch {
	case g.HandOver != "" && !slices.ContainsFunc(outcomes, isProven):
		return g.HandOver
	case slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Settled || isProven(o) }) || len(g.proof.Whole) > 0:
		return ""
	}
	code := slices.DeleteFunc(slices.Clone(g.proof.Spans), func(s evidence.Span) bool { return s.Test || s.Evidence == evidence.Inert })
	if len(code) == 0 || slices.ContainsFunc(code, evidence.Span.Vouched) {
		return ""
	}
	return evidence.Weakest(code).Why
}

// inconclusive says why a run that found nothing to do cannot call the tree clean.
func (l *loop) inconclusive() string {
	if l.req.Failures != AllFailures || len(l.findings) > 0 || l.best.Ran {
		return ""
	}
	for _, run := range l.best.Runs {
		if run.Slow {
			return run.Before.Check.Name + " did not finish, so it is not known what is broken"
		}
	}
	return ""
}

// leftToCI returns the texts of the caveats that a green CI ends.
func leftToCI(caveats []gate.Caveat) []string {
	return texts(slices.DeleteFunc(slices.Clone(caveats), func(c gate.Caveat) bool { return !c.LeftToCI }))
}

func texts(caveats []gate.Caveat) []string {
	list := []string{}
	for _, caveat := range caveats {
		list = append(list, caveat.Text)
	}
	return list
}

func checkReports(runs []gate.Run) []CheckReport {
	checks := []CheckReport{}
	for _, run := range runs {
		check := CheckReport{Check: run.Before.Check, Before: verify.CountBefore(run), Selected: run.Selected}
		if run.Ran() {
			check.After = new(verify.Count(run.After))
		}
		checks = append(checks, check)
	}
	return checks
}

// oldFailures names what fails before and after, less the findings.
func (r *record) oldFailures(a *attempt) []string {
	failures := slices.Clone(a.Old)
	for _, run := range a.Runs {
		if !run.Ran() {
			failures = append(failures, run.Known...)
		}
	}
	reported := map[string]bool{}
	for _, f := range r.findings {
		if f.step != nil && f.closed == "" {
			for _, key := range f.step.Keys {
				reported[key] = true
			}
		}
	}
	failures = slices.DeleteFunc(failures, func(d diag.Diagnostic) bool { return reported[d.Key()] })
	names := slices.Compact(gate.Names(failures))
	return names[:min(len(names), maxOldFailures)]
}

// redact covers every text that quotes a tool, a model or a person. The diff
// stays whole, since it has to apply.
func (r *Result) redact(hide func(string) string) {
	r.Summary, r.Reason, r.HandOver = hide(r.Summary), hide(r.Reason), hide(r.HandOver)
	redactAll(hide, r.Checks, r.Caveats, r.Notes, r.OldFailures, r.Reproduction)
	for i, o := range r.Findings {
		r.Findings[i].Title, r.Findings[i].Note, r.Findings[i].Remark = hide(o.Title), hide(o.Note), hide(o.Remark)
		redactAll(hide, nil, o.Caveats, o.Tests)
	}
}

func redactAll(hide func(string) string, checks []CheckReport, lists ...[]string) {
	for _, list := range lists {
		for i := range list {
			list[i] = hide(list[i])
		}
	}
	for i, c := range checks {
		checks[i].Command, checks[i].Before.Cause = hide(c.Command), hide(c.Before.Cause)
		if c.After != nil {
			c.After.Cause = hide(c.After.Cause)
		}
	}
}
