package retrieve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"poing/fixer/retrieve/rank"
	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/symbols"
)

const (
	smallFile     = 4_500  // bytes; such a file is shown whole
	likelyFile    = 12_000 // the same for a file that ranks far ahead of the others
	namedFile     = 16_000 // the same for a file that is itself the place
	maxDefinition = 150    // lines; of a longer one only a part is shown
	maxImports    = 40     // lines
	maxOutline    = 700    // bytes
	maxRanked     = 6      // files
)

// Place is some lines of a file, or with Line 0 the file.
type Place struct {
	Path          string
	Line, EndLine int
	// Guess marks a place that may be beside the point. It gets no imports and no outline.
	Guess bool
	// Passing marks a definition that a failure only leads to. It is shown without its long prose.
	Passing bool
}

// Query says what source is wanted.
type Query struct {
	Text     string // its first line is the title
	Places   []Place
	Rank     bool // also rank the repository for Text
	WithTest bool // an Overview also says where a test may go
	// Commands are those of the checks. A new test belongs in a file that they name.
	Commands []string
	Budget   int // tokens; a cap, not a goal
}

// start shows a query's places, and ranks if it asks for that.
func (r *Retriever) start(ctx context.Context, query Query) (s *selection, ranking rank.Ranking, err error) {
	s, ranking = newSelection(r.tree, query.Budget), rank.Ranking{Query: rank.NewQuery(query.Text)}
	if query.Rank {
		if ranking, err = r.Rank(ctx, query.Text); err != nil {
			return nil, ranking, err
		}
	}
	s.showPlaces(query.Places, ranking.Query)
	return s, ranking, nil
}

// Source is for a model that cannot ask for more. It returns the places first,
// then the code that ranks best. A place that cannot be shown is left out.
// Without Rank it reads only the files that it returns.
func (r *Retriever) Source(ctx context.Context, query Query) ([]Excerpt, error) {
	s, ranking, err := r.start(ctx, query)
	if err != nil {
		return nil, err
	}
	q, placed := ranking.Query, len(s.pages)

	// Every likely file gets its best passage before the first gets more.
	likely := likelyFiles(ranking.Files)
	for _, f := range likely {
		if p, err := s.open(f.Path); err == nil && !s.showWhole(p, min(f.wholeUpTo(), s.left/2)) {
			for _, line := range f.Lines[:min(len(f.Lines), 2)] {
				s.showDefinition(p, line, line, false)
			}
			s.showRelevant(p, q, 1)
		}
	}
	sources := slices.Clone(s.pages)
	for i, f := range likely {
		if p, err := s.open(f.Path); err == nil && !s.showWhole(p, f.wholeUpTo()) {
			s.showRelevant(p, q, 1+int(math.Round(16*f.chance)))
			if i == 0 || f.chance > 0.15 {
				s.showImports(p)
			}
		}
	}
	for i, p := range sources {
		if i < placed && onlyGuessed(query.Places, p.path) {
			continue
		}
		if i < placed+2 {
			s.addOutline(p, q, maxOutline)
		} else {
			s.addOutline(p, q, maxOutline/3)
		}
	}
	return s.excerpts(), nil
}

// showPlaces goes over the places several times, so that each is seen before
// any is seen at length.
func (s *selection) showPlaces(places []Place, q *rank.Query) {
	each := func(visit func(p *page, first, last int)) {
		for _, place := range places {
			if p, err := s.open(place.Path); err == nil {
				first := min(place.Line, len(p.lines))
				visit(p, first, min(max(first, place.EndLine), len(p.lines)))
			}
		}
	}
	share := s.left / max(len(places), 1)
	each(func(p *page, first, last int) {
		switch {
		case first <= 0:
			if !s.showWhole(p, min(namedFile, share)) {
				s.showRelevant(p, q, 1)
			}
		case !s.show(p, first-2, min(last, first+20)+2):
			s.showFrom(p, first, last)
		}
	})
	each(func(p *page, first, last int) {
		if first > 0 {
			s.showDefinition(p, first, last, !slices.ContainsFunc(places, func(place Place) bool { return place.Path == p.path && !place.Passing }))
		} else if !s.showWhole(p, namedFile) {
			s.showRelevant(p, q, 8)
		}
	})
	each(func(p *page, _, _ int) {
		if !s.showWhole(p, smallFile) && !onlyGuessed(places, p.path) {
			s.showImports(p)
		}
	})
	for _, p := range s.pages {
		s.showNamed(p, q)
	}
}

func onlyGuessed(places []Place, path string) bool {
	return !slices.ContainsFunc(places, func(p Place) bool { return p.Path == path && !p.Guess })
}

// showDefinition shows the lines first..last with the definitions around them. They may go without their long prose.
func (s *selection) showDefinition(p *page, first, last int, terse bool) {
	show := s.show
	if terse {
		show = s.showCode
	}
	from, to := first-10, last+10
	if sym, ok := p.definitionAt(first); ok {
		from = rank.Preamble(p.lines, sym.Span.Start.Line)
	}
	if sym, ok := p.definitionAt(last); ok {
		to = sym.Span.End.Line
	}
	if !show(p, from, to) && !s.show(p, max(from, first-10), min(to, last+10)) {
		s.showFrom(p, first, last)
	}
	s.showHeadings(p, first)
}

// definitionAt returns the outermost function that holds a line, or else the
// innermost type, if it is short enough to be shown. Of a long function it
// returns the part around the line.
func (p *page) definitionAt(line int) (found symbols.Symbol, ok bool) {
	for _, sym := range p.syms {
		first, last := sym.Span.Start.Line, sym.Span.End.Line
		switch {
		case line < first || last < line:
		case sym.Callable():
			if last-first > maxDefinition {
				sym.Span.Start.Line, sym.Span.End.Line = max(first, line-maxDefinition/4), min(last, line+maxDefinition/4)
			}
			return sym, true
		case last-first <= maxDefinition/2 && (sym.Kind == symbols.Type || !ok && last > first):
			found, ok = sym, true
		}
	}
	return found, ok
}

// showHeadings shows the first line of each definition that holds a shown line.
func (s *selection) showHeadings(p *page, line int) {
	for _, sym := range p.syms {
		if first := sym.Span.Start.Line; first < line && line <= sym.Span.End.Line && p.shown[line-1] && sym.Kind != symbols.Module {
			s.show(p, first, first)
		}
	}
}

// showRelevant shows up to n passages that match the text, or else the file's head.
func (s *selection) showRelevant(p *page, q *rank.Query, n int) {
	passages := rank.Passages(p.content, p.syms)
	scores := q.ScorePassages(passages)
	order := bestFirst(scores)
	for _, i := range order[:min(len(order), n)] {
		if scores[i] == 0 || scores[i] < 0.2*scores[order[0]] {
			break
		}
		if s.show(p, passages[i].First, passages[i].Last) {
			s.showHeadings(p, passages[i].Last)
		} else if i == order[0] {
			s.showFrom(p, passages[i].First, passages[i].Last)
		}
	}
	if !p.isShown() {
		s.showFrom(p, 1, 10*n)
	}
}

// showNamed shows a few short definitions that the text names.
func (s *selection) showNamed(p *page, q *rank.Query) {
	left := 3
	for _, sym := range p.syms {
		first, last := sym.Span.Start.Line, sym.Span.End.Line
		if left > 0 && last-first < maxDefinition/3 && !p.shown[first-1] && q.Names(sym.Name) && s.show(p, first, last) {
			left--
		}
	}
}

// showImports shows a file's imports, which an edit may have to add to. If they
// do not fit, it shows the lines that alone hold a name of the shown code.
func (s *selection) showImports(p *page) {
	first, last := p.imports()
	if first == 0 || s.show(p, first, last) {
		return
	}
	used, lineOf := map[string]bool{}, map[string]int{}
	for i, line := range p.code() {
		for _, name := range identifier().FindAllString(string(line), -1) {
			if i >= last {
				used[name] = used[name] || p.shown[i]
			} else if at, seen := lineOf[name]; seen && at != i+1 {
				lineOf[name] = 0
			} else {
				lineOf[name] = i + 1
			}
		}
	}
	statement := first
	for line := first; line <= last; line++ {
		if p.startsStatement(line) {
			statement = line
		}
		if slices.ContainsFunc(identifier().FindAllString(string(p.code()[line-1]), -1), func(name string) bool { return used[name] && lineOf[name] == line }) &&
			s.show(p, statement, statement) {
			s.show(p, line, line)
		}
	}
}

var identifier = lazy.Regexp(`\w+`)

// imports returns the lines of a file's imports, or zeros.
func (p *page) imports() (first, last int) {
	for i, isImport := range lang.ImportLines(p.path, p.content) {
		n := i + 1
		if first > 0 && n-first >= maxImports || n > 300 {
			break
		}
		if isImport && (last == i && first > 0 || p.startsStatement(n)) { // those inside a function do not count
			first, last = cmp.Or(first, n), n
		}
	}
	return first, last
}

// startsStatement reports whether a word stands at a line's margin.
func (p *page) startsStatement(line int) bool { return atMargin().Match(p.code()[line-1]) }

var atMargin = lazy.Regexp(`^\x{feff}?[\w#@<.]`)

// candidate is a ranked file and how likely it is to be the one.
type candidate struct {
	*rank.File
	chance float64
}

// wholeUpTo is the size up to which the file is worth showing whole.
func (c candidate) wholeUpTo() int { return int(likelyFile * (0.1 + c.chance)) }

// likelyFiles picks the files that are worth their tokens.
func likelyFiles(files []*rank.File) (likely []candidate) {
	if related := slices.DeleteFunc(slices.Clone(files), func(f *rank.File) bool { return !f.Related }); len(related) > 0 || len(files) > maxRanked {
		files = related // else a text that matches nothing gets all of a tiny repository
	}
	chances := rank.Chances(files[:min(len(files), rank.Shortlist)])
	for i, f := range files[:min(len(files), maxRanked)] {
		if chance := chances[i]; i == 0 || chance >= 0.025 || i < 3 && chance >= 0.002 {
			likely = append(likely, candidate{f, chance})
		}
	}
	return likely
}
