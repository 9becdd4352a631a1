package fixer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/markdown"
	"poing/internal/symbols"
	"poing/runners"
)

// finding is a Finding being worked.
type finding struct {
	Finding
	id   string
	step *plan.Step // for a failure seen here

	asked   bool // it has had its turn with the model
	shown   bool // it was in a prompt
	dropped bool // its turn ended with it unfixed
	// closed is WasDeclined or WasAnswered where words have settled it.
	closed Verdict
	note   string // those words, or why it is not fixed
}

func (f *finding) title() string { return brief.Start(brief.Line(cmp.Or(f.Title, f.Text)), 140) }

// attempt is a draft and what the checks made of it.
type attempt struct {
	task.Draft
	*verify.Report
}

// record is the findings of a run, and the drafts that were tried for them.
// best and current are assigned in this file only.
type record struct {
	findings    []*finding
	destination Destination
	offers      bool
	checks      []runners.Check

	baseline *verify.Report // nil until it has ended
	best     *attempt       // the most that has passed the gate; at first, no change
	current  *attempt       // what the next edits build on
	refused  *attempt       // the last draft that was not kept

	reason string // why work was left undone
	notes  []string
}

// newRecord numbers the findings: people's first, by path and then line.
func newRecord(req Request, source patch.Source) *record {
	untouched := &attempt{task.Draft{Set: patch.NewSet(source)}, &verify.Report{}}
	r := &record{destination: req.Destination, offers: req.OffersTestEdits, best: untouched, current: untouched}
	rank := map[bool]int{true: 0, false: 1}
	for _, f := range slices.SortedStableFunc(slices.Values(req.Findings), func(a, b Finding) int {
		return cmp.Or(rank[a.FromPerson()]-rank[b.FromPerson()], cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	}) {
		r.number(&finding{Finding: f})
	}
	return r
}

func (r *record) number(f *finding) {
	f.id = fmt.Sprintf("F%d", len(r.findings)+1)
	r.findings = append(r.findings, f)
}

func (r *record) hasBaseline() bool { return r.baseline != nil }

// adopt makes findings of the baseline's failures.
func (r *record) adopt(baseline *verify.Report) {
	r.baseline = baseline
	if !r.best.Ran {
		r.best.Report = baseline
	}
	for _, step := range baseline.Steps {
		r.number(&finding{Finding: Finding{Origin: FromCheck, Title: gate.Describe(step.Diagnostic), Path: step.Path, Line: step.Span.Start.Line}, step: &step})
	}
}

// add takes in an attempt. One that ran is what further edits build on.
func (r *record) add(a *attempt) {
	if a.Ran {
		r.current = a
	}
	if r.promote(a, false); r.best != a {
		r.refused = a
	}
}

// promote makes a the best attempt if it passed the gate, fixes more than the
// best so far and loses nothing of it. orEqual is for the attempt that settles
// a batch, which may only correct an earlier one, or be a review's and answer no finding.
func (r *record) promote(a *attempt, orEqual bool) {
	if a.Passed() && !r.losesGround(a) && (orEqual || r.gainsGround(a)) {
		r.best = a
	}
}

// position is where the record stands.
type position struct{ best, current *attempt }

func (r *record) mark() position { return position{r.best, r.current} }

func (r *record) rewind(to position) { r.best, r.current = to.best, to.current }

func (r *record) fateOf(a *attempt) task.Fate {
	switch a {
	case r.best:
		return task.Kept
	case r.current:
		return task.InPlace
	}
	return task.TakenBack
}

// fixed reports whether f is fixed in a, were a to pass the gate.
func (r *record) fixed(a *attempt, f *finding) bool {
	switch {
	case f.step != nil:
		return a.Fixes(f.step.Keys)
	case f.Origin == FromConflict: // no check runs while a marker is left
		return a.Ran
	case f.Origin == FromCI && confirms(a, f):
		return true
	}
	edits := a.EditsFor(f.id)
	if f.closed != "" || len(edits) == 0 {
		return false
	}
	// A model's edit is no answer while its file fails a check that has to pass.
	return !f.shown || !slices.ContainsFunc(r.findings, func(other *finding) bool {
		return other.step != nil && r.open(a, other) &&
			slices.ContainsFunc(edits, func(e patch.Edit) bool { return slices.Contains(stepFiles(*other.step), e.Path) })
	})
}

// open reports whether f still needs work in a.
func (r *record) open(a *attempt, f *finding) bool { return f.closed == "" && !r.fixed(a, f) }

// waiting returns the findings that need work and have not had their turn with the model.
func (r *record) waiting() []*finding {
	return slices.DeleteFunc(slices.Clone(r.findings), func(f *finding) bool {
		return f.asked || !r.open(r.best, f) && !r.open(r.current, f) && r.current.Passed()
	})
}

// confirms reports whether a failure that CI reported was seen here too, and is gone in a.
func confirms(a *attempt, f *finding) bool {
	seen, left := seenHere(a, f), gate.Count(a.Old) // Failing leaves out what the merge base has too
	return len(seen) > 0 && !slices.ContainsFunc(seen, func(d diag.Diagnostic) bool { return a.Failing[d.Key()] > 0 || left[d.Key()] > 0 })
}

// seenHere returns the baseline's failures that a finding from CI names.
func seenHere(a *attempt, f *finding) (seen []diag.Diagnostic) {
	for _, run := range a.Runs {
		for _, d := range run.Known {
			test := d.Test[strings.LastIndexAny(d.Test, ":> ")+1:]
			if run.Ran() && (d.Path != "" && (d.Path == f.Path || gate.Mentions(f.Text, d.Path)) || len(test) > 6 && gate.Mentions(f.Text, test)) {
				seen = append(seen, d)
			}
		}
	}
	return seen
}

// stepFiles lists the files that a failure points at.
func stepFiles(step plan.Step) []string {
	files := []string{step.Path}
	for _, frame := range step.Frames {
		files = append(files, frame.Path)
	}
	for _, ref := range step.RelatedRefs {
		if path, _, ok := symbols.ParseRef(ref); ok {
			files = append(files, path)
		}
	}
	return files
}

// gainsGround reports whether a fixes a finding, or a part of one, that the best attempt does not.
func (r *record) gainsGround(a *attempt) bool {
	return r.fixesMore(a, r.best) || slices.ContainsFunc(r.findings, func(f *finding) bool { return r.fixed(a, f) && !r.fixed(r.best, f) })
}

// losesGround reports whether a brings back a failure that the best attempt has fixed.
func (r *record) losesGround(a *attempt) bool { return r.fixesMore(r.best, a) }

func (r *record) fixesMore(a, other *attempt) bool {
	return slices.ContainsFunc(r.findings, func(f *finding) bool {
		return f.step != nil && slices.ContainsFunc(f.step.Parts, func(keys []string) bool { return a.Fixes(keys) && !other.Fixes(keys) })
	})
}

// givenUp returns the keys of the baseline's failures that are no longer worked on.
func (r *record) givenUp() map[string]bool {
	keys := map[string]bool{}
	for _, f := range r.findings {
		if f.step != nil && (f.dropped || f.closed != "") {
			for _, key := range f.step.Keys {
				keys[key] = true
			}
		}
	}
	return keys
}

// carryOver takes an earlier run's words for the findings, once its edits have passed again.
func (r *record) carryOver(earlier *Result) {
	for _, o := range earlier.Findings {
		for _, f := range r.findings {
			if !r.best.Ran || f.step == nil && f.id != o.ID || f.step != nil && f.title() != o.Title {
				continue
			}
			switch f.asked = true; o.Outcome {
			case WasDeclined, WasAnswered:
				f.closed, f.note = o.Outcome, o.Note
			case NotFixed:
				f.dropped, f.note = true, o.Note
			}
		}
	}
}

// rules says what a draft may do to the checks.
func (r *record) rules(d task.Draft) gate.Rules {
	rules := gate.Rules{PushedToPR: r.destination == ToPersonsPR, Offers: r.offers}
	for _, f := range r.findings {
		rules.ForPerson = rules.ForPerson || f.FromPerson() && f.closed == ""
		if f.ownSuggestion(d) {
			rules.Leaves = append(rules.Leaves, gate.Leave{Path: f.Path, First: cmp.Or(f.StartLine, f.Line), Last: f.Line, Alone: r.onlySuggestions(d, f.Path)})
		}
		for _, edit := range d.Edits {
			if edit.Asked != "" && gate.Asks(f.WriterText, edit.Asked) {
				rules.Leaves = append(rules.Leaves, gate.Leave{Path: edit.Path, Quote: edit.Asked, InThread: f.Origin == FromThread && f.Path == edit.Path})
			}
		}
	}
	return rules
}

// onlySuggestions reports whether all of d's edits to a file are writers' own suggestions.
func (r *record) onlySuggestions(d task.Draft, path string) bool {
	edits := slices.DeleteFunc(slices.Clone(d.Edits), func(e patch.Edit) bool { return e.Path != path })
	own := slices.DeleteFunc(slices.Clone(r.findings), func(f *finding) bool { return f.Path != path || !f.ownSuggestion(d) })
	return len(edits) <= len(own)
}

// ownSuggestion reports whether d holds f's suggestion, and a writer made it.
func (f *finding) ownSuggestion(d task.Draft) bool {
	plain := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	return slices.Contains(d.Suggested, f.id) && f.Suggestion != nil && !f.ByApp &&
		slices.ContainsFunc(markdown.Suggestions(f.WriterText), func(text string) bool { return plain(text) == plain(*f.Suggestion) })
}

func (r *record) addNotes(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	}
}
