package retrieve

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/lang"
	"poing/internal/symbols"
	"poing/providers"
)

// maxGap is the most lines that are shown only to join two excerpts.
const maxGap = 3

// page is a file, and the lines chosen from it.
type page struct {
	path    string
	content []byte
	lines   [][]byte
	syms    []symbols.Symbol
	masked  [][]byte // see code
	shown   []bool
	outline string
}

func newPage(path string, content []byte) *page {
	lines := slices.Collect(bytes.Lines(content))
	return &page{path: path, content: content, lines: lines, syms: symbols.Scan(path, content), shown: make([]bool, len(lines))}
}

// code returns the lines without their comments and the contents of strings.
func (p *page) code() [][]byte {
	if p.masked == nil {
		rest := lang.Mask(p.path, p.content)
		for _, line := range p.lines {
			p.masked, rest = append(p.masked, rest[:len(line)]), rest[len(line):]
		}
	}
	return p.masked
}

func (p *page) isShown() bool { return slices.Contains(p.shown, true) }

func (p *page) excerpt(first, last int) Excerpt {
	return Excerpt{Path: p.path, First: first, Last: last, Total: len(p.lines), Text: string(bytes.Join(p.lines[first-1:last], nil)), page: p}
}

// selection chooses lines until its budget is spent. What is asked for first
// is served first.
type selection struct {
	tree  textTree
	left  int // bytes
	pages []*page
}

func newSelection(tree textTree, budget int) *selection {
	return &selection{tree: tree, left: min(budget, 1<<24) * providers.BytesPerToken}
}

func (s *selection) open(path string) (*page, error) {
	if i := slices.IndexFunc(s.pages, func(p *page) bool { return p.path == path }); i >= 0 {
		return s.pages[i], nil
	}
	content, err := s.tree.shown(path)
	if err != nil {
		return nil, err
	}
	s.pages = append(s.pages, newPage(path, content))
	return s.pages[len(s.pages)-1], nil
}

// show adds the lines first..last, all or none, and reports which.
func (s *selection) show(p *page, first, last int) bool {
	from, to := max(first, 1)-1, min(last, len(p.lines))
	if from >= to {
		return false
	}
	// Each excerpt costs a heading too.
	cost := len(p.path) + 24
	for gap := 0; gap <= maxGap; gap++ {
		if i := from - gap - 1; i >= 0 && p.shown[i] {
			from, cost = i+1, 0
			break
		}
	}
	for gap := 0; gap <= maxGap; gap++ {
		if i := to + gap; i < len(p.lines) && p.shown[i] {
			to, cost = i, 0
			break
		}
	}
	if slices.Contains(p.shown[from:to], true) {
		cost = 0
	}
	for i := from; i < to; i++ {
		if !p.shown[i] {
			cost += len(p.lines[i])
		}
	}
	if cost > s.left {
		return false
	}
	s.left -= cost
	for i := from; i < to; i++ {
		p.shown[i] = true
	}
	return true
}

// within lets show spend at most limit bytes of what is left.
func (s *selection) within(limit int, show func()) {
	reserve := max(s.left-limit, 0)
	s.left -= reserve
	show()
	s.left += reserve
}

// showWhole shows a file that is no larger than limit.
func (s *selection) showWhole(p *page, limit int) bool {
	return len(p.content) <= limit && s.show(p, 1, len(p.lines))
}

// showFrom shows as many of the lines first..last as fit.
func (s *selection) showFrom(p *page, first, last int) {
	for line := first; line <= last && s.show(p, line, line); line++ {
	}
}

// addOutline lists, in at most limit bytes, the definitions that are not
// shown: those that match q first, then those nearest to what is shown.
func (s *selection) addOutline(p *page, q *rank.Query, limit int) {
	var hidden []symbols.Symbol
	var names [][]byte
	for _, sym := range p.syms {
		if !p.shown[sym.Span.Start.Line-1] && (sym.Callable() || sym.Kind == symbols.Type) {
			hidden, names = append(hidden, sym), append(names, []byte(sym.FullName()))
		}
	}
	if len(hidden) == 0 || !p.isShown() {
		return
	}
	distance := p.distances()
	worth := q.Score(names)
	for i, sym := range hidden {
		worth[i] = min(worth[i], 10)/10 + 100/float64(100+distance[sym.Span.Start.Line-1])
		if sym.Container == "" {
			worth[i] += 0.3
		}
	}
	entries, room := make([]string, len(hidden)), min(limit, s.left)
	for _, i := range bestFirst(worth) {
		entry := fmt.Sprintf("%s %d-%d\n", hidden[i].FullName(), hidden[i].Span.Start.Line, hidden[i].Span.End.Line)
		if room -= len(entry); room < 0 {
			break
		}
		entries[i] = entry
	}
	p.outline = strings.Join(entries, "")
	s.left -= len(p.outline)
}

// distances says how far each line is from one that is shown.
func (p *page) distances() []int {
	distance := make([]int, len(p.lines))
	d := len(p.lines)
	for i := range distance {
		if d++; p.shown[i] {
			d = 0
		}
		distance[i] = d
	}
	for i := len(distance) - 2; i >= 0; i-- {
		distance[i] = min(distance[i], distance[i+1]+1)
	}
	return distance
}

// bestFirst returns the indexes of scores, that of the highest first.
func bestFirst(scores []float64) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order
}

func (s *selection) excerpts() []Excerpt {
	var excerpts []Excerpt
	for _, p := range s.pages {
		for from := 0; from < len(p.lines); from++ {
			if !p.shown[from] {
				continue
			}
			to := from
			for to < len(p.lines) && p.shown[to] {
				to++
			}
			excerpts = append(excerpts, p.excerpt(from+1, to))
			from = to
		}
		if p.outline != "" && p.isShown() {
			excerpts[len(excerpts)-1].Outline = p.outline
		}
	}
	return excerpts
}
