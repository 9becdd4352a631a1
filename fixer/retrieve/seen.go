package retrieve

import (
	"bytes"
	"slices"

	"poing/fixer/patch"
)

// minSkipped is the fewest lines that are worth leaving out of an excerpt.
const minSkipped = 6

// Seen remembers the lines that a model has been shown, and follows them as
// their files are edited. The zero Seen has none.
type Seen struct{ files map[string]*page }

// Fresh returns the parts of excerpts that are new, and remembers them. It
// also reports whether it left anything out.
func (s *Seen) Fresh(excerpts []Excerpt) (fresh []Excerpt, skipped bool) {
	for _, e := range excerpts {
		if e.page == nil || e.Total == 0 {
			fresh = append(fresh, e)
			continue
		}
		seen, before := s.follow(e.page), len(fresh)
		start := e.First
		for line := e.First; line <= e.Last; line++ {
			end := line
			for end <= e.Last && seen[end-1] {
				end++
			}
			if end-line >= min(minSkipped, e.Last-e.First+1) {
				if line > start {
					fresh = append(fresh, e.page.excerpt(start, line-1))
				}
				start, skipped = end, true
			}
			line = end
		}
		if start <= e.Last {
			fresh = append(fresh, e.page.excerpt(start, e.Last))
		}
		if len(fresh) > before {
			fresh[len(fresh)-1].Outline = e.Outline
		}
		for line := e.First; line <= e.Last; line++ {
			seen[line-1] = true
		}
	}
	return fresh, skipped
}

// follow returns which lines of p's version of its file have been seen.
func (s *Seen) follow(p *page) []bool {
	old := s.files[p.path]
	if old != nil && bytes.Equal(old.content, p.content) {
		return old.shown
	}
	now := &page{content: p.content, shown: make([]bool, len(p.lines))}
	if old != nil {
		now.shown = slices.Clone(old.shown)
		for _, h := range slices.Backward(patch.Hunks(old.content, p.content)) {
			now.shown = slices.Replace(now.shown, h.Line-1, h.Line-1+len(h.Removed), make([]bool, len(h.Added))...)
		}
	}
	if s.files == nil {
		s.files = map[string]*page{}
	}
	s.files[p.path] = now
	return now.shown
}
