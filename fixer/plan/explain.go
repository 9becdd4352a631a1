package plan

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/symbols"
)

// maxExplained bounds an explanation's related refs.
const maxExplained = 40

// Explanation says what a ref names.
type Explanation struct {
	Ref     string          `json:"ref"`
	Found   bool            `json:"found"`
	Summary string          `json:"summary"`
	Symbol  *symbols.Symbol `json:"symbol,omitempty"` // of kind "file" for a ref with no name
	// RelatedRefs are a type's members, or the definitions that a function
	// uses. For a ref that is not found they are the nearest ones that exist.
	RelatedRefs []string `json:"relatedRefs"`
}

// Explain describes poing://PATH#Name. It also takes PATH#Name, a PATH, or a
// Name or Type.member alone, which is looked for in the whole tree.
func (p *Planner) Explain(ref string) Explanation { return p.ExplainIn("", ref) }

// ExplainIn is Explain with the search for a bare name kept to a file or folder.
func (p *Planner) ExplainIn(within, ref string) Explanation {
	full := ref
	if !strings.HasPrefix(ref, "poing://") {
		full = "poing://" + ref
	}
	name, wanted, _ := symbols.ParseRef(full)
	var pool []symbols.Symbol
	switch f := p.file(name); {
	case f != nil && wanted == "":
		return explainFile(f)
	case f != nil:
		pool = f.symbols()
	case wanted == "" && name != "" && full != ref:
		wanted = strings.ReplaceAll(name, "::", ".")
		pool = p.everywhere(within, lastPart(wanted))
	}

	var matches []symbols.Symbol
	for _, s := range pool {
		if s.FullName() == wanted {
			matches = append(matches, s)
		}
	}
	for _, s := range pool {
		if strings.HasSuffix(s.FullName(), "."+wanted) {
			matches = append(matches, s)
		}
	}
	if matches == nil {
		if wanted != "" {
			pool = slices.Concat(pool, p.everywhere(within, ""))
		}
		return notFound(ref, wanted, pool)
	}
	s := matches[0]
	e := Explanation{Ref: s.Ref(), Found: true, Symbol: &s,
		Summary: fmt.Sprintf("%s is a %s, defined at %s:%d.", s.FullName(), s.Kind, s.Path, s.Span.Start.Line)}
	var related []symbols.Symbol
	if home := p.file(s.Path); home != nil {
		related = p.memberSymbols(home, s)
		if s.Container != "" {
			related = append(related, p.nearby(home, lastPart(s.Container))...)
		}
		if !isType(s) {
			related = append(related, p.uses(region{home, s.Span.Start.Line, s.Span.End.Line, s.Span.Start.Line, s.Container})...)
		}
	}
	if len(matches) > 1 {
		e.Summary += fmt.Sprintf(" The name has %d definitions.", len(matches))
	}
	e.RelatedRefs = refsOf(append(matches[1:], related...), e.Ref)
	return e
}

// everywhere returns the definitions in the files under a path that hold a
// text, those outside the tests first.
func (p *Planner) everywhere(within, text string) []symbols.Symbol {
	paths := p.ownFiles(func(name string) bool { return Within(name, within) })
	found := slices.DeleteFunc(p.scan(paths, text), func(defined []symbols.Symbol) bool { return len(defined) == 0 })
	slices.SortFunc(found, func(a, b []symbols.Symbol) int { return testsLast(a[0].Path, b[0].Path) })
	return slices.Concat(found...)
}

// Within reports whether a path is the file, or in the folder, that root
// names. An empty root, or ".", holds every path.
func Within(path, root string) bool {
	return root == "" || root == "." || path == root || strings.HasPrefix(path, root+"/")
}

func notFound(ref, wanted string, pool []symbols.Symbol) Explanation {
	pool = slices.DeleteFunc(pool, func(s symbols.Symbol) bool { return !resembles(lastPart(wanted), s.Name) })
	slices.SortStableFunc(pool, func(a, b symbols.Symbol) int {
		return distance(lastPart(wanted), a.Name) - distance(lastPart(wanted), b.Name)
	})
	nearest := refsOf(pool, "")
	e := Explanation{Ref: ref, Summary: "Nothing in the repository has this ref. A ref is poing://PATH#Name.", RelatedRefs: nearest[:min(len(nearest), maxRelated)]}
	if len(e.RelatedRefs) > 0 {
		e.Summary = "Nothing in the repository has this ref. The nearest is " + e.RelatedRefs[0] + "."
	}
	return e
}

func explainFile(f *file) Explanation {
	top := slices.DeleteFunc(slices.Clone(f.symbols()), func(s symbols.Symbol) bool { return s.Container != "" })
	return Explanation{
		Ref: "poing://" + f.path, Found: true, RelatedRefs: refsOf(top, ""),
		Summary: fmt.Sprintf("%s is a file with %d definitions at its top level.", f.path, len(top)),
		Symbol:  &symbols.Symbol{Kind: "file", Name: f.path, Path: f.path, Span: diag.Span{Start: f.position(0), End: f.position(len(f.src))}},
	}
}

func refsOf(list []symbols.Symbol, except string) []string {
	refs := []string{}
	for _, s := range list {
		if len(refs) == maxExplained {
			break
		}
		if ref := s.Ref(); ref != except && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}
