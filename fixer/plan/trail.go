package plan

import (
	"slices"

	"poing/internal/diag"
	"poing/internal/symbols"
)

// These bound the functions that are read to find what a test exercises.
const (
	maxHelpers = 24
	maxCallees = 60
)

// trail is where a failing test leads.
type trail struct {
	home  *file  // the test's
	text  []byte // the test and what sets it up
	stops []stop // outside the tests, the nearest first
}

// stop is a definition that a failing test passes through or uses.
type stop struct {
	symbols.Symbol
	calls int // how far it is from the test or its stack; 1 is the nearest
	frame int // its place on the stack, the innermost being 1; 0 if it is not on it
}

// trail follows a failing test's frames, and from them its calls by name, also
// by way of the tests' own helpers.
func (p *Planner) trail(f *failure) trail {
	t := trail{home: f.file}
	var tests []region
	seen := map[string]bool{}
	for _, at := range p.places(f) {
		file := p.file(at.Path)
		if file == nil {
			continue
		}
		switch s, ok := symbols.Enclosing(file.symbols(), at.Line); {
		case !ok || p.isTest(s):
			t.home, tests = file, append(tests, file.testAround(at.Line)...)
		case !seen[s.Ref()]:
			seen[s.Ref()], t.stops = true, append(t.stops, stop{s, 1, len(t.stops) + 1})
		}
	}
	if len(tests)+len(t.stops) == 0 { // only the file is known
		tests = []region{{file: f.file, first: 1, last: 300, failing: 300}}
	}
	for _, r := range tests {
		start, end := r.file.lines(r.first, r.last)
		t.text = append(append(t.text, r.file.src[start:min(end, start+maxWorded)]...), '\n')
	}

	follow := func(r region, calls int) {
		for _, s := range p.uses(r) {
			if seen[s.Ref()] || p.file(s.Path) == nil {
				continue
			}
			seen[s.Ref()] = true
			if !p.isTest(s) {
				t.stops = append(t.stops, stop{Symbol: s, calls: calls})
			} else if !isType(s) {
				tests = append(tests, p.body(s))
			}
		}
	}
	for i, own := 0, len(tests); i < min(len(tests), maxHelpers); i++ {
		if i < own {
			follow(tests[i], 1)
		} else {
			follow(tests[i], 2)
		}
	}
	for i := 0; i < min(len(t.stops), maxCallees); i++ {
		if s := t.stops[i]; !isType(s.Symbol) {
			follow(p.body(s.Symbol), s.calls+1)
		}
	}
	return t
}

// places returns the lines that a failing test passed through, the innermost
// first. Go reports only the line that failed, which may be in a shared helper,
// so the test's own frame is added to f where it is missing.
func (p *Planner) places(f *failure) []diag.Frame {
	places := slices.Clone(f.Frames)
	if own := (diag.Frame{Path: f.Path, Line: f.Span.Start.Line}); f.Span.End.Offset > 0 &&
		!slices.ContainsFunc(places, func(at diag.Frame) bool { return at.Path == own.Path && at.Line == own.Line }) {
		places = slices.Insert(places, 0, own)
	}
	if test, ok := p.testNamed(f); ok && !slices.ContainsFunc(places, func(at diag.Frame) bool {
		return at.Path == test.Path && test.Span.Start.Line <= at.Line && at.Line <= test.Span.End.Line
	}) {
		own := diag.Frame{Path: test.Path, Line: test.Span.Start.Line, Function: test.Name}
		f.Frames, places = append(slices.Clone(f.Frames), own), append(places, own)
	}
	return places
}
