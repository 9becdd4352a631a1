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
	minMapped, maxMapped = 10, 14 // files
	mappedChance         = 0.004  // that a file needs to be mapped beyond the least
	maxMappedSpots       = 12     // definitions in the map
	maxMappedTests       = 2      // files
)

// Overview is a first look at a repository, for a model that can ask for more.
type Overview struct {
	Source []Excerpt // the places, the code that a fix is likeliest to change, and a test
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

// Overview shows the query's places. With Rank it adds the code that a fix is
// likeliest to change, and a map of the files that rank best.
func (r *Retriever) Overview(ctx context.Context, query Query) (Overview, error) {
	s, ranking, err := r.start(ctx, query)
	if err != nil {
		return Overview{}, err
	}
	placed := slices.Clone(s.pages)
	spots := s.spots(ranking)
	s.showLikely(spots)
	for _, p := range placed { // only now is it known what is not shown
		if !onlyGuessed(query.Places, p.path) {
			s.addOutline(p, ranking.Query, maxOutline/min(len(placed), 3))
		}
	}

	var o Overview
	if query.WithTest {
		names := likelyNames(spots)
		tests, err := s.closestTests(ranking, names, query.Commands)
		if err != nil {
			return o, err
		}
		// With no code there will be a round of look-ups, and an example would be paid for twice.
		if len(tests) > 0 && slices.ContainsFunc(s.pages, (*page).isShown) {
			s.showExample(tests[0], ranking.Query, names)
		}
		for _, p := range tests[:min(len(tests), maxMappedTests)] {
			if !p.isShown() {
				o.Tests = append(o.Tests, Entry{Path: p.path})
			}
		}
	}
	o.Map = slices.DeleteFunc(s.mapOf(ranking.Files, spots), func(e Entry) bool {
		return slices.ContainsFunc(o.Tests, func(test Entry) bool { return e.Path == test.Path })
	})
	o.Source = s.excerpts()
	return o, nil
}

// mapOf lists the best files, with the likeliest definitions that are not shown.
func (s *selection) mapOf(files []*rank.File, spots []spot) (entries []Entry) {
	hidden, left := map[string][]Definition{}, maxMappedSpots
	for _, spot := range spots {
		d := definitionOf(spot.Symbol)
		if left > 0 && d.Name != "" && !spot.page.shown[spot.Last-1] && !slices.Contains(hidden[spot.Path], d) {
			hidden[spot.Path], left = append(hidden[spot.Path], d), left-1
		}
	}
	chances := rank.Chances(files[:min(len(files), rank.Shortlist)])
	for i, f := range files[:min(len(files), maxMapped)] {
		if i >= minMapped && chances[i] < mappedChance {
			break
		}
		slices.SortFunc(hidden[f.Path], func(a, b Definition) int { return a.First - b.First })
		if hidden[f.Path] != nil || !slices.ContainsFunc(s.pages, func(p *page) bool { return p.path == f.Path && p.isShown() }) {
			entries = append(entries, Entry{f.Path, hidden[f.Path]})
		}
	}
	return entries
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
