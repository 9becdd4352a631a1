// Package plan turns what the checks reported into a repair plan: each failure
// with its exact place, the wrong value and the valid ones, in the order in
// which to repair them. It only reads the tree. It runs no command and nothing
// of the tree, which may be a stranger's.
package plan

import (
	"slices"

	"poing/internal/diag"
	"poing/internal/symbols"
	"poing/internal/tree"
)

// Tree is a repository's files.
type Tree = tree.Tree

// maxStudied is how many diagnostics of one call get candidates and related
// refs, which cost a look through the repository.
const maxStudied = 500

// Planner plans for one state of a tree and keeps what it has read, so make a
// new one after each edit. A file that cannot be read only makes its steps
// less precise. A Planner is not safe for concurrent use.
type Planner struct {
	// Suspicious may be set before the first call, to rank the places of a
	// failing test's bug. It scores lines, by path and number, from 0 to 1: the
	// more the failing tests alone run a line, the higher.
	Suspicious map[string]map[int]float64

	tree     Tree
	listing  *listing
	files    map[string]*file
	indexes  map[language]map[string][]symbols.Symbol
	used     map[region][]symbols.Symbol
	profiles map[symbols.Symbol]*profile
	covered  map[*profile]float64
	golang   *goLoader
}

// New returns a Planner for the tree as it is now. It reads nothing yet.
func New(tree Tree) *Planner {
	return &Planner{tree: tree, files: map[string]*file{}, indexes: map[language]map[string][]symbols.Symbol{},
		used: map[region][]symbols.Symbol{}, profiles: map[symbols.Symbol]*profile{}}
}

// failure is a diagnostic on its way to a step.
type failure struct {
	diag.Diagnostic
	reading
	file       *file // nil if it has no place in the tree
	pinned     bool  // Span is exactly the name that the message is about
	studied    bool
	suspects   suspects // for a failing test
	keys       []string
	parts      [][]string // of keys
	mechanical []diag.TextEdit
	folded     []*failure
}

// Describe completes each diagnostic's code, span, ref, actual, expected,
// repair and related refs. It keeps their order and their keys.
func (p *Planner) Describe(diagnostics []diag.Diagnostic) []diag.Diagnostic {
	described := make([]diag.Diagnostic, len(diagnostics))
	for i, d := range diagnostics {
		f := p.place(d)
		if i < maxStudied {
			p.study(f)
		}
		f.Repair = repair(f)
		described[i] = f.Diagnostic
	}
	return described
}

// place does the cheap part of describing: what the message says, and where.
func (p *Planner) place(d diag.Diagnostic) *failure {
	f := &failure{Diagnostic: d, reading: read(d), keys: []string{d.Key()}, mechanical: d.Fix}
	f.Code = f.code
	if f.Severity == "" {
		f.Severity = "error"
	}
	if f.Actual == "" && len(f.Expected) == 0 {
		f.Actual = f.name
		if f.want != "" {
			f.Actual, f.Expected = f.got, []string{f.want}
		}
	}
	// A test's key does not hold its path, so its place is free to move.
	if f.Test != "" && len(f.Frames) > 0 && (f.aboutName() || f.Span.Start.Line == 0) {
		if frame := f.Frames[0]; frame.Path != f.Path || frame.Line != f.Span.Start.Line {
			f.Path, f.Span = frame.Path, diag.Span{Start: diag.Position{Line: frame.Line}}
		}
	}
	if f.Path == "" {
		return f
	}
	f.Ref = "poing://" + f.Path
	if f.file = p.file(f.Path); f.file == nil {
		return f
	}
	if f.Code == unknownModule && f.owner == "" {
		f.owner, f.name = f.name, moduleName(f.name, f.file.language)
	}
	if span, ok := f.file.find(f.name, f.Span.Start, f.Code); ok {
		f.Span, f.pinned = span, true
	} else if f.Code == typeMismatch && f.Span.Start.Line > 0 && f.Span.End.Line == 0 {
		f.Span = f.file.value(f.Span.Start, f.value)
	} else {
		f.Span = f.file.complete(f.Span)
	}
	// javac words an unknown member of a class like an unknown name.
	if f.pinned && f.Code == unknownName && f.file.language == java && isMember(f.file.code(), f.Span.Start.Offset) {
		f.Code = unknownField
	}
	if symbol, ok := symbols.Enclosing(f.file.symbols(), f.Span.Start.Line); ok {
		f.Ref = symbol.Ref()
	}
	return f
}

// study does the costly part: the names valid at the place, the definitions
// that bear on it, and a fix if the name is a mere typo.
func (p *Planner) study(f *failure) {
	if f.studied || f.file == nil {
		return
	}
	f.studied = true
	if f.aboutName() {
		candidates := p.candidates(f)
		if p.needsImport(f, candidates) {
			return
		}
		p.offer(f, candidates)
	}
	related := slices.Clone(f.RelatedRefs)
	if f.needsSuspects() {
		related = append(related, p.underTest(f)...)
	} else if len(related) == 0 && f.Code != syntaxError && !f.unused() {
		related = p.mentioned(f)
	}
	related = slices.DeleteFunc(unique(related), func(ref string) bool { return ref == f.Ref })
	f.RelatedRefs = related[:min(len(related), maxRelated)]
}

// needsSuspects reports whether f is a failing test whose bug may be anywhere.
func (f *failure) needsSuspects() bool { return f.Kind == diag.Test && f.file != nil && !f.aboutName() }

// unique drops repeats and empty strings, keeping the order.
func unique(items []string) []string {
	seen := map[string]bool{"": true}
	var kept []string
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
