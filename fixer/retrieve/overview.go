package retrieve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/symbols"
)

const (
	maxMapped      = 24    // files
	maxSure        = 3_000 // bytes of code that only the ranking speaks for
	maxSureLines   = 45    // of one such definition
	maxMappedTests = 2     // files
)

// mappedDefinitions is how many definitions the map gives for each of the best files.
var mappedDefinitions = []int{6, 4, 3, 2, 1, 1}

// Overview is a first look at a repository, for a model that can ask for more.
type Overview struct {
	Source []Excerpt // the code that is surely needed
	Map    []Entry   // where the rest may be, the likeliest first
	Tests  []Entry   // where a new test may go
}

// Paths lists the files that are shown, and then the likeliest of the map.
func (o Overview) Paths() (paths []string) {
	for _, e := range o.Source {
		paths = append(paths, e.Path)
	}
	for _, e := range o.Map[:min(len(o.Map), 3)] {
		if !slices.Contains(paths, e.Path) {
			paths = append(paths, e.Path)
		}
	}
	return slices.Compact(paths)
}

// Entry is a file in a map.
type Entry struct {
	Path        string
	Definitions []Definition
}

// Definition is a name and its lines.
type Definition struct {
	Name        string
	First, Last int
}

// Overview shows the query's places. With Rank it adds the code that the text
// points at or names, and a map of the files that rank best.
func (r *Retriever) Overview(ctx context.Context, query Query) (Overview, error) {
	s, ranking, err := r.start(ctx, query)
	if err != nil {
		return Overview{}, err
	}
	for _, p := range s.pages {
		if !onlyGuessed(query.Places, p.path) {
			s.addOutline(p, ranking.Query, maxOutline/min(len(s.pages), 3))
		}
	}
	s.left = min(s.left, maxSure)
	likely := likelyFiles(ranking.Files)
	s.showSure(likely, ranking.Query)

	var o Overview
	if query.WithTest {
		tests, err := s.closestTests(ranking, query.Commands)
		if err != nil {
			return o, err
		}
		// A model that has the whole source can write its test at once.
		if len(tests) > 0 && !slices.Contains(s.pages[0].shown, false) {
			s.left += smallFile / 3
			s.showExample(tests[0], ranking.Query)
		}
		for _, p := range tests[:min(len(tests), maxMappedTests)] {
			if slices.Contains(p.shown, false) {
				o.Tests = append(o.Tests, Entry{Path: p.path})
			}
		}
	}
	for _, f := range ranking.Files {
		if len(o.Map) == maxMapped {
			break
		}
		if slices.ContainsFunc(o.Tests, func(e Entry) bool { return e.Path == f.Path }) {
			continue
		}
		if len(o.Map) >= len(mappedDefinitions) {
			o.Map = append(o.Map, Entry{Path: f.Path})
		} else if p, err := s.open(f.Path); err == nil && slices.Contains(p.shown, false) {
			o.Map = append(o.Map, p.entry(ranking.Query, mappedDefinitions[len(o.Map)]))
		}
	}
	o.Source = s.excerpts()
	return o, nil
}

// showSure shows the innermost stack frames, the likeliest files if they are
// small, and their definitions that the text names.
func (s *selection) showSure(likely []candidate, q *rank.Query) {
	for i, f := range likely {
		p, err := s.open(f.Path)
		if err != nil || i > 0 && f.chance < 0.25 || s.showWhole(p, f.wholeUpTo()/2) {
			continue
		}
		if len(f.Lines) > 0 { // the text may be of another version, so the line itself says little
			if sym, ok := p.definitionAt(f.Lines[0]); ok && q.Names(sym.Name) && s.showShort(p, sym) {
				continue
			}
		}
		passages := rank.Passages(p.content, p.syms)
		if order := bestFirst(q.ScorePassages(passages)); len(order) > 0 && f.chance > 0.5 {
			if sym := passages[order[0]].Symbol; sym.Callable() && q.Names(sym.Name) {
				s.showShort(p, sym)
			}
		}
	}
}

func (s *selection) showShort(p *page, sym symbols.Symbol) bool {
	first, last := sym.Span.Start.Line, sym.Span.End.Line
	return last-first < maxSureLines && s.show(p, rank.Preamble(p.lines, first), last)
}

// entry lists, in the order of their lines, up to n definitions that match q
// and are not shown.
func (p *page) entry(q *rank.Query, n int) Entry {
	e := Entry{Path: p.path}
	passages := rank.Passages(p.content, p.syms)
	scores := q.ScorePassages(passages)
	order := bestFirst(scores)
	for _, i := range order {
		if len(e.Definitions) == n || scores[i] == 0 || scores[i] < 0.2*scores[order[0]] {
			break
		}
		d := Definition{"lines", passages[i].First, passages[i].Last}
		if sym := passages[i].Symbol; sym.Name != "" {
			d = definitionOf(sym)
		} else if len(p.syms) > 0 && (d.First == 1 || d.Last-d.First < 3) { // the imports, or a gap between definitions
			continue
		}
		if !p.shown[passages[i].Last-1] && !slices.Contains(e.Definitions, d) {
			e.Definitions = append(e.Definitions, d)
		}
	}
	slices.SortFunc(e.Definitions, func(a, b Definition) int { return a.First - b.First })
	return e
}

// Outline lists the definitions, and names each type once: "Cart.add 3-9, .total 11-20".
func (e Entry) Outline() string {
	var list []string
	var last Definition
	for _, d := range e.Definitions {
		list, last = append(list, d.after(last)), d
	}
	return strings.Join(list, ", ")
}

// after describes d, without the type that it shares with the definition before it.
func (d Definition) after(last Definition) string {
	name := d.Name
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && strings.HasPrefix(last.Name+".", name[:dot+1]) {
		name = name[dot:]
	}
	return fmt.Sprintf("%s %d-%d", name, d.First, d.Last)
}

func definitionOf(sym symbols.Symbol) Definition {
	return Definition{sym.FullName(), sym.Span.Start.Line, sym.Span.End.Line}
}
