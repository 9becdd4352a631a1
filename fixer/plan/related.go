package plan

import (
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/symbols"
)

// Whoever reads a step reads its related definitions too, so past the first few
// a long shot is only listed if it is as short as a constant.
const (
	minListed  = 3
	longShot   = 0.03 // of the likeliest one's chance
	shortLines = 3
)

// underTest returns the definitions that are likeliest to hold the bug of a
// failing test and of those folded into it, or else the files that it imports.
func (p *Planner) underTest(f *failure) []string {
	if f.suspects == nil {
		f.suspects = p.suspect(f)
	}
	for _, other := range f.folded {
		f.suspects.add(other.suspects)
	}
	var refs []string
	ranked := f.suspects.ranked()
	for i, d := range ranked {
		if i < minListed || d.lines() <= shortLines || f.suspects[d] >= longShot*f.suspects[ranked[0]] {
			refs = append(refs, d.Ref())
		}
	}
	if len(refs) == 0 {
		for _, other := range p.near(f.file) {
			if !lang.IsTest(other.path) {
				refs = append(refs, "poing://"+other.path)
			}
		}
	}
	return refs
}

// mentioned returns the definitions of the names on a failure's line and in its message.
func (p *Planner) mentioned(f *failure) []string {
	if f.Code == invalidName || f.Kind == diag.Lint && f.Code == lintError || f.Span.End.Offset == 0 {
		return nil
	}
	start, end := f.file.lines(f.Span.Start.Line, f.Span.Start.Line)
	start, end = max(start, f.Span.Start.Offset-200), min(end, f.Span.Start.Offset+200)
	said := []byte(f.owner + " " + f.want + " " + f.got)
	var refs []string
	for _, name := range names(said, 0, len(said)) {
		for _, s := range p.nearby(f.file, name) {
			refs = append(refs, s.Ref())
		}
	}
	code := f.file.code()
	for at, name := range names(code, start, end) {
		for _, s := range p.nearby(f.file, name) {
			if s.Callable() || s.Container == "" || isMember(code, at) {
				refs = append(refs, s.Ref())
			}
		}
	}
	return refs
}

// nearby returns a name's first two definitions in the files that f can see.
func (p *Planner) nearby(f *file, name string) []symbols.Symbol {
	var found []symbols.Symbol
	for _, other := range p.near(f) {
		for _, s := range other.named(name) {
			if s.Kind != symbols.Module && len(found) < 2 {
				found = append(found, s)
			}
		}
	}
	return found
}
