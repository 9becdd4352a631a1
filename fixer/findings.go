package fixer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/symbols"
)

// finding is a Finding being worked.
type finding struct {
	Finding
	id       string
	step     *plan.Step // for a failure seen here
	asked    bool       // it has had its turn with the model
	shown    bool       // it was in a prompt
	dropped  bool       // its turn ended with it unfixed
	declined string     // the model's reason
	trouble  string     // why it is not fixed
}

func (f *finding) fromPerson() bool { return f.Origin != FromCheck && f.Origin != FromCI }

func (f *finding) title() string {
	return brief.Start(brief.Line(cmp.Or(f.Title, f.Text)), 140)
}

// numberFindings puts people's findings first, by path and then line.
func numberFindings(given []Finding) []*finding {
	findings := make([]*finding, len(given))
	for i, f := range given {
		findings[i] = &finding{Finding: f}
	}
	rank := func(f *finding) int {
		if f.fromPerson() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b *finding) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	for i, f := range findings {
		f.id = fmt.Sprintf("F%d", i+1)
	}
	return findings
}

// addSteps makes findings of the baseline's failures.
func (r *run) addSteps(steps []plan.Step) {
	for _, step := range steps {
		r.findings = append(r.findings, &finding{
			Finding: Finding{Origin: FromCheck, Title: describe(step.Diagnostic), Path: step.Path, Line: step.Span.Start.Line},
			id:      fmt.Sprintf("F%d", len(r.findings)+1),
			step:    &step,
		})
	}
}

// describe names a failure in one line.
func describe(d diag.Diagnostic) string {
	message := brief.Line(d.Message)
	if d.Test != "" && !strings.Contains(message, d.Test) {
		message = d.Test + ": " + message
	}
	return brief.Start(message, 200)
}

// fixed reports whether f is fixed in v, were v to pass the gate.
func (r *run) fixed(v *verdict, f *finding) bool {
	if f.step != nil {
		return r.mended(v, f.step.Keys)
	}
	if f.Origin == FromCI && r.confirms(v, f) {
		return true
	}
	paths := v.answers(f)
	if f.declined != "" || len(paths) == 0 {
		return false
	}
	// A model's edit is no answer while its file fails a check that has to pass.
	return !f.shown || !slices.ContainsFunc(r.findings, func(other *finding) bool {
		return other.step != nil && r.open(v, other) &&
			slices.ContainsFunc(stepFiles(*other.step), func(path string) bool { return slices.Contains(paths, path) })
	})
}

// mended reports whether some failures, by their keys, are all gone in v.
func (r *run) mended(v *verdict, keys []string) bool {
	return v.after != nil && !slices.ContainsFunc(keys, func(key string) bool { return v.failing[key] > r.base.inherited[key] })
}

// open reports whether f still needs work in v.
func (r *run) open(v *verdict, f *finding) bool {
	return f.declined == "" && !r.fixed(v, f)
}

// confirms reports whether a failure that CI reported was seen here too, and
// is gone in v.
func (r *run) confirms(v *verdict, f *finding) bool {
	var seen, left bool
	for name := range v.after {
		for _, d := range gate.Failures(r.base.results[name]) {
			test := d.Test[strings.LastIndexAny(d.Test, ":> ")+1:]
			if d.Path != "" && (d.Path == f.Path || gate.Mentions(f.Text, d.Path)) || len(test) > 6 && gate.Mentions(f.Text, test) {
				seen, left = true, left || v.failing[d.Key()] > 0
			}
		}
	}
	return seen && !left
}

// answers returns the files in which an edit for f is still in force.
func (d draft) answers(f *finding) []string {
	var paths []string
	var changes []patch.Change
	for _, edit := range d.edits {
		if !slices.Contains(edit.Findings, f.id) {
			continue
		}
		if changes == nil {
			changes = d.set.Changes()
		}
		at := slices.IndexFunc(changes, func(c patch.Change) bool { return c.Path == edit.Path })
		if at >= 0 && inForce(edit, changes[at]) {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

// inForce reports whether a file still shows an edit: a line that it took out is
// gone, or one that it wrote is there. Later edits may have undone it, and a
// formatter may have changed its spaces and punctuation.
func inForce(edit patch.Edit, change patch.Change) bool {
	if edit.Op != patch.Replace {
		return true
	}
	for _, ignored := range []func(rune) bool{func(r rune) bool { return r == '\r' }, unicode.IsSpace, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }} {
		bare := func(text string) string { return strings.Join(strings.FieldsFunc(text, ignored), "") }
		before, after := bare(string(change.Before.Content)), bare(string(change.After.Content))
		find, replace := bare(edit.Find), bare(edit.Replace)
		gain := func(text string) int { return strings.Count(after, text) - strings.Count(before, text) }
		if find != replace && (find != "" && gain(find) < 0 || replace != "" && gain(replace) > 0) {
			return true
		}
		for line := range strings.Lines(edit.Replace) {
			if line = bare(line); !strings.Contains(find, line) && gain(line) > 0 {
				return true
			}
		}
	}
	return false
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

// promote makes v the best state if it passed the gate, fixes more than the
// best so far and loses nothing of it. orEqual is for a review's edits, which
// answer no finding.
func (r *run) promote(v *verdict, orEqual bool) {
	if !v.passed() || r.losesGround(v) {
		return
	}
	if orEqual || r.gainsGround(v) {
		r.best = v
	}
}

// gainsGround reports whether v fixes a finding, or a part of one, that the best state does not.
func (r *run) gainsGround(v *verdict) bool {
	return r.mendsMore(v, r.best) || slices.ContainsFunc(r.findings, func(f *finding) bool { return r.fixed(v, f) && !r.fixed(r.best, f) })
}

// losesGround reports whether v brings back a failure that the best state has mended.
func (r *run) losesGround(v *verdict) bool { return r.mendsMore(r.best, v) }

// mendsMore reports whether v mends a failure that other does not.
func (r *run) mendsMore(v, other *verdict) bool {
	return slices.ContainsFunc(r.findings, func(f *finding) bool {
		return f.step != nil && slices.ContainsFunc(f.step.Parts, func(keys []string) bool { return r.mended(v, keys) && !r.mended(other, keys) })
	})
}
