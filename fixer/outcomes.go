package fixer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/diag"
	"poing/runners"
)

// grounds is what speaks for each finding in one attempt.
type grounds struct {
	*attempt
	proof verify.Proof
	parts [][]int          // the spans of each finding's edits
	part  map[*finding]int // by index
}

// prove gathers the evidence for findings in an attempt that passed.
func (l *loop) prove(ctx context.Context, a *attempt, findings []*finding) (g grounds, err error) {
	g = grounds{attempt: a, part: map[*finding]int{}}
	for _, f := range findings {
		if f.step == nil && l.fixed(a, f) {
			g.part[f], g.parts = len(g.parts), append(g.parts, a.spansOf(f))
		}
	}
	if len(l.findings) == 0 { // a review's edits
		g.parts = [][]int{a.spansOf(nil)}
	}
	g.proof = verify.Proof{Spans: a.Spans, Parts: make([][]string, len(g.parts))}
	if len(g.parts) == 0 || ctx.Err() != nil {
		return g, nil //nolint:nilerr // a run that is out of time delivers what it has seen
	}
	proof, err := l.verifier.Prove(ctx, a.Report, g.parts)
	if err == nil {
		g.proof = proof
	}
	return g, err
}

// spansOf returns, by index, the spans that a finding's edits made. What no
// edit accounts for, such as a formatter's work, goes with all that edited its
// file. A nil finding stands for the edits that list none.
func (a *attempt) spansOf(f *finding) (own []int) {
	for i, s := range a.Spans {
		inFile := slices.DeleteFunc(slices.Clone(a.Edits), func(e patch.Edit) bool { return e.Path != s.Path && e.To != s.Path })
		makers := slices.DeleteFunc(slices.Clone(inFile), func(e patch.Edit) bool {
			return e.Op == patch.Replace && s.Hunk.Line > 0 && !task.Shows(e, strings.Join(s.Hunk.Removed, ""), strings.Join(s.Hunk.Added, ""))
		})
		if len(makers) == 0 {
			makers = inFile
		}
		if len(makers) == 0 || slices.ContainsFunc(makers, func(e patch.Edit) bool {
			return f == nil && len(e.Findings) == 0 || f != nil && slices.Contains(e.Findings, f.id)
		}) {
			own = append(own, i)
		}
	}
	return own
}

// spans returns a part's spans, and those of the edits that list no finding:
// these can weaken any finding's evidence, but prove none.
func (g grounds) spans(part int) (spans []evidence.Span) {
	for _, at := range slices.Concat(g.parts[part], g.spansOf(nil)) {
		spans = append(spans, g.proof.Spans[at])
	}
	return spans
}

// evidenceOf returns the weakest evidence of a part's spans, unless it is proven.
func (g grounds) evidenceOf(part int) evidence.Span {
	if tests := g.proof.Parts[part]; len(tests) > 0 {
		return evidence.Span{Evidence: evidence.Proven, Tests: tests}
	}
	return evidence.Weakest(g.spans(part))
}

// doubtClaims objects to a review App's suggestion that no test was seen to run.
func (l *loop) doubtClaims(ctx context.Context, a *attempt, ids []string) (objections []string, err error) {
	claims := slices.DeleteFunc(slices.Clone(l.findings), func(f *finding) bool { return !f.ByApp || !slices.Contains(ids, f.id) })
	if len(claims) == 0 {
		return nil, nil
	}
	g, err := l.prove(ctx, a, claims)
	for part := range g.parts {
		if seen := g.evidenceOf(part); seen.Evidence == evidence.Unexercised || seen.Evidence == evidence.Unknown {
			objections = append(objections, "It is a review App's, there is no model to judge it, and "+seen.Why+".")
		}
	}
	return objections, err
}

// unclaimed doubts the edits for findings that were declined, where nothing vouches for them.
func (r *record) unclaimed(g grounds) (caveats []string) {
	for _, f := range r.findings {
		if f.closed == "" || len(g.EditsFor(f.id)) == 0 {
			continue
		}
		for _, at := range g.spansOf(f) {
			if s := g.proof.Spans[at]; !s.Vouched() {
				caveats = append(caveats, fmt.Sprintf("%s was %s, but has an edit, and %s.", f.id, f.closed, s.Why))
				break
			}
		}
	}
	return caveats
}

// outcome says what became of a finding in the best attempt.
func (r *record) outcome(f *finding, g grounds) Outcome {
	o := Outcome{ID: f.id, Key: f.Key, Origin: f.Origin, Title: f.title(), Path: f.Path, Line: f.Line, Caveats: []string{}}
	if !r.fixed(r.best, f) {
		o.Outcome, o.Note = cmp.Or(f.closed, NotFixed), cmp.Or(f.note, r.reason, r.whyUnfinished())
		return o
	}
	o.Outcome = WasFixed
	seen, paths := g.seenOf(f)
	o.Evidence, o.Tests = seen.Evidence, seen.Tests
	for _, caveat := range g.Caveats {
		if len(caveat.Paths) == 0 || paths == nil || slices.ContainsFunc(caveat.Paths, func(path string) bool { return slices.Contains(paths, path) }) {
			o.Caveats = append(o.Caveats, caveat.Text)
		}
	}
	inPlace := f.Origin != FromThread || f.Path == "" || slices.ContainsFunc(g.EditsFor(f.id), func(e patch.Edit) bool { return e.Path == f.Path })
	rest := leftToCI(g.Caveats)
	doubts := slices.DeleteFunc(slices.Clone(o.Caveats), func(text string) bool { return slices.Contains(rest, text) })
	switch unstable := g.unstable(f); {
	case unstable != "":
		o.Outcome, o.Note, o.Evidence, o.Tests, o.Caveats = Unconfirmed, unstable, evidence.Unknown, nil, append(o.Caveats, unstable)
	case f.Origin == FromCI && !confirms(r.best, f):
		o.Outcome, o.Note = Unconfirmed, "This failure could not be reproduced here, so only CI can confirm the fix."
		o.AwaitsCI = len(doubts) == 0 && len(o.Caveats) > 0
	case len(doubts) > 0:
		o.Note = doubts[0]
	case !inPlace && seen.Evidence != evidence.Proven:
		o.Note = fmt.Sprintf("The edit is not in %s, and no test shows that it answers this.", f.Path)
	case !seen.Vouched() && !f.ownSuggestion(g.Draft) && (len(paths) == 0 || slices.ContainsFunc(g.spans(g.part[f]), func(s evidence.Span) bool { return !g.Vouches(s) })):
		o.Note = sentence(seen.Why)
	case len(o.Caveats) > 0:
		o.Note, o.AwaitsCI = o.Caveats[0], true
	default:
		o.Settled, o.Note = true, f.answer()
		return o
	}
	o.Remark = f.answer()
	return o
}

// answer returns what the model said of a finding beside its edit.
func (f *finding) answer() string {
	if f.dropped || !f.shown {
		return ""
	}
	return f.note
}

// seenOf returns a fixed finding's evidence and the files of its edits. A
// failing check has no edits of its own, so its files are nil.
func (g grounds) seenOf(f *finding) (seen evidence.Span, paths []string) {
	switch {
	case f.step != nil:
		return g.proofOf(f.step.Keys), nil
	case f.Origin == FromCI && confirms(g.attempt, f):
		var keys []string
		for _, d := range seenHere(g.attempt, f) {
			keys = append(keys, d.Key())
		}
		return g.proofOf(keys), nil
	}
	spans := g.spans(g.part[f])
	for _, s := range spans {
		paths = append(paths, s.Path)
	}
	if f.Origin == FromConflict { // what a merge has to show is that both sides' tests pass
		if seen = evidence.Weakest(spans); !seen.Vouched() {
			seen.Evidence, seen.Reached = evidence.Unknown, g.HandOver == ""
		}
		return seen, nil
	}
	return g.evidenceOf(g.part[f]), paths
}

// proofOf names the tests, or else the checks, that no longer show some of the baseline's failures.
func (a *attempt) proofOf(keys []string) evidence.Span {
	var names []string
	for _, run := range a.Runs {
		is := gate.Statuses(run.After)
		for _, d := range run.Known {
			// What stood for a file that did not load has no result of its own afterwards.
			if slices.Contains(keys, d.Key()) && (d.Test == "" || is[d.Test] == runners.Passed || d.Kind == diag.Compile) {
				names = append(names, cmp.Or(d.Test, d.Check))
			}
		}
	}
	if len(names) == 0 {
		return evidence.Span{Evidence: evidence.Unknown, Why: "the test that failed no longer runs"}
	}
	return evidence.Span{Evidence: evidence.Proven, Tests: evidence.Few(names)}
}

// unstable says why a finding's passing proves nothing, or "" if it does.
func (a *attempt) unstable(f *finding) string {
	if f.step == nil || slices.ContainsFunc(f.step.Keys, func(key string) bool { return a.Unstable[key] == "" }) {
		return ""
	}
	return a.Unstable[f.step.Keys[0]] + " failed and then passed with no change, so it is not known to be fixed: it is flaky, or needs what an earlier run left."
}

func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + clause[1:] + "."
}
