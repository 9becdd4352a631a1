package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lang"
)

const (
	// MaxSteps bounds a plan. The last step of a full one stands for all the rest.
	MaxSteps = 200
	// MaxStepSize is what a step's compact JSON stays under, in bytes.
	MaxStepSize = 1200

	maxAlso = 5
)

// Step is one thing to repair. Its fields are cut so that its JSON stays under
// MaxStepSize; Keys, not its own Key, tell which diagnostics it stands for.
type Step struct {
	diag.Diagnostic
	// Folded counts the further diagnostics that the step stands for.
	Folded int `json:"folded,omitempty"`
	// Also names some of those, by their test or else their place.
	Also []string `json:"also,omitempty"`

	// Keys holds the Key of each diagnostic given to Steps that this step stands for.
	Keys []string `json:"-"`
	// Parts divides Keys into groups that may each have a cause of its own.
	Parts [][]string `json:"-"`
	// Mechanical is a fix that needs no model. No two edits of one plan
	// overlap, and their offsets are those of the tree that was planned for.
	Mechanical []diag.TextEdit `json:"-"`
	// Output is the diagnostic's Detail before it was cut.
	Output string `json:"-"`
}

// Steps orders diagnostics for repair: compile errors, then lint, then tests; a
// file before those that import it; then by line and column. One that repeats
// or only follows from an earlier one is folded into it.
func (p *Planner) Steps(diagnostics []diag.Diagnostic) []Step {
	failures := make([]*failure, len(diagnostics))
	for i, d := range diagnostics {
		failures[i] = p.place(d)
	}
	p.order(failures)
	failures = p.fold(failures)
	if len(failures) > MaxSteps {
		failures = append(failures[:MaxSteps-1], remainder(failures[MaxSteps-1:]))
	}

	steps := make([]Step, len(failures))
	taken := claims{}
	for i, f := range failures {
		p.study(f)
		f.Repair = repair(f)
		steps[i] = newStep(f, taken)
	}
	return steps
}

func (p *Planner) order(failures []*failure) {
	var paths []string
	for _, f := range failures {
		paths = append(paths, f.Path)
	}
	rank := p.importOrder(unique(paths))
	rank[""] = len(rank)
	slices.SortStableFunc(failures, func(a, b *failure) int {
		return cmp.Or(
			a.stage()-b.stage(),
			rank[a.Path]-rank[b.Path],
			a.Span.Start.Line-b.Span.Start.Line,
			a.Span.Start.Column-b.Span.Start.Column)
	})
}

// stage says how early a failure is repaired.
func (f *failure) stage() int {
	switch {
	case f.Code == checkFailed:
		return 4
	case f.Kind == diag.Compile || f.Code == syntaxError:
		return 0
	case f.Kind == diag.Lint:
		return 1
	case f.aboutName(): // what a compiler would have found
		return 2
	}
	return 3
}

// remainder stands for the failures that a full plan has no room for.
func remainder(rest []*failure) *failure {
	first := rest[0]
	f := &failure{Diagnostic: diag.Diagnostic{
		Code: moreFailures, Severity: "error", Kind: first.Kind, Path: first.Path, Ref: first.Ref, Span: first.Span,
		Message: fmt.Sprintf("%d more steps, starting with: %s", len(rest), brief.Line(first.Message)),
		Repair:  "Repair the earlier steps, then plan again.",
	}, keys: first.keys, parts: first.parts, folded: first.folded}
	for _, other := range rest[1:] {
		f.absorb(other)
	}
	return f
}

func newStep(f *failure, taken claims) Step {
	s := Step{Diagnostic: f.Diagnostic, Folded: len(f.folded), Keys: f.keys, Parts: f.parts, Output: f.Detail}
	if taken.claim(f.mechanical) {
		s.Mechanical = slices.Clone(f.mechanical)
	}
	for _, other := range f.folded {
		// The fix of a mere consequence, such as an import that a misspelt
		// name left unused, would do harm.
		if f.Rule != "" && other.Rule == f.Rule && other.Check == f.Check && taken.claim(other.Fix) {
			s.Mechanical = append(s.Mechanical, other.Fix...)
		}
		name := other.Test
		if name == "" && other.Path != "" && other.line() != f.line() {
			name = other.line()
		}
		if name != "" && len(s.Also) < maxAlso && !slices.Contains(s.Also, name) {
			s.Also = append(s.Also, name)
		}
	}
	s.fit()
	return s
}

func (f *failure) line() string { return fmt.Sprintf("%s:%d", f.Path, f.Span.Start.Line) }

// claims holds, by path and in order, the edits that a plan has given out.
type claims map[string][]diag.TextEdit

// claim takes all of one fix's edits, or none if one overlaps an earlier fix.
func (c claims) claim(edits []diag.TextEdit) bool {
	search := func(e diag.TextEdit) (int, bool) {
		return slices.BinarySearchFunc(c[e.Path], e.Start, func(had diag.TextEdit, start int) int { return had.Start - start })
	}
	for _, e := range edits {
		had := c[e.Path]
		if i, same := search(e); same || i > 0 && had[i-1].End > e.Start || i < len(had) && had[i].Start < e.End {
			return false
		}
	}
	for _, e := range edits {
		i, _ := search(e)
		c[e.Path] = slices.Insert(c[e.Path], i, e)
	}
	return true
}

// fit cuts a step down to size, giving up first what helps least.
func (s *Step) fit() {
	// Frames beyond the test's own are of its decorators and its runner.
	if own := slices.IndexFunc(s.Frames, func(f diag.Frame) bool {
		return f.Function != "" && strings.HasSuffix(testFamily(s.Test), f.Function) && lang.IsTest(f.Path)
	}); own >= 0 {
		s.Frames = s.Frames[:own+1]
	}
	texts := func(n int) {
		s.Message, s.Actual, s.Repair, s.Test = brief.Start(s.Message, 2*n), brief.Start(s.Actual, n), brief.Start(s.Repair, 2*n), brief.Start(s.Test, n)
		s.Expected = slices.Clone(s.Expected)
		for i := range s.Expected {
			s.Expected[i] = brief.Start(s.Expected[i], n)
		}
	}
	lists := func(n int) {
		if last := len(s.Frames) - 1; last >= n && n > 1 { // the outermost frame is the test's own
			s.Frames = append(s.Frames[:n-1:n-1], s.Frames[last])
		}
		s.Frames, s.RelatedRefs = s.Frames[:min(len(s.Frames), n)], s.RelatedRefs[:min(len(s.RelatedRefs), n)]
		s.Expected = s.Expected[:min(len(s.Expected), 2*n)]
	}
	for _, cut := range []func(){
		func() { s.Detail = brief.Start(s.Detail, 400); texts(300); lists(maxRelated) },
		func() { s.Detail, s.Also = brief.Start(s.Detail, 150), s.Also[:min(len(s.Also), 2)] },
		func() { s.Detail = "" },
		func() { s.Fix = nil },
		func() { s.Also = nil; texts(120) },
		func() { lists(4) },
		func() { texts(60); lists(2) },
		func() { texts(20); lists(1) },
		func() {
			lists(0)
			s.Ref, s.Rule, s.Check, s.Code = "", brief.Start(s.Rule, 20), brief.Start(s.Check, 20), brief.Start(s.Code, 30)
		},
		func() { texts(4); s.Path, s.Severity = brief.Start(s.Path, 80), brief.Start(s.Severity, 8) },
	} {
		cut()
		if data, err := json.Marshal(s); err == nil && len(data) < MaxStepSize {
			return
		}
	}
}
