package retrieve

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/brief"
)

const (
	readAhead = 100 // lines after the one that a model asks for
	maxListed = 10  // paths in an answer
)

// Read returns a file from its start, as far as the budget in tokens goes. Given
// a later line of a file that is not small, it returns the definition there and
// a little more. Its errors are worded for a model.
func (r *Retriever) Read(file string, line, budget int) (Excerpt, error) {
	s := newSelection(r.tree, budget)
	file = path.Clean(file)
	p, err := s.open(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Excerpt{}, r.missing(file)
	case err != nil:
		return Excerpt{}, err
	case len(p.lines) == 0:
		return Excerpt{Path: file}, nil
	}
	line = min(max(line, 1), len(p.lines))
	if whole := line == 1 || len(p.content) <= smallFile; !whole || !s.showWhole(p, s.left) {
		reserve := min(s.left/6, 3*maxOutline)
		s.left -= reserve
		first, last := max(line-5, 1), line+readAhead
		if sym, ok := p.definitionAt(line); ok {
			first, last = rank.Preamble(p.lines, sym.Span.Start.Line), max(last, sym.Span.End.Line)
		}
		if whole {
			last = len(p.lines)
		}
		if len(bytes.Join(p.lines[first-1:line], nil)) > s.left/2 {
			first = line
		}
		s.showFrom(p, first, last)
		s.left += reserve
		s.addOutline(p, rank.NewQuery(""), s.left)
	}
	excerpts := s.excerpts()
	if len(excerpts) == 0 {
		return Excerpt{}, fmt.Errorf("line %d of %s is too long to show", line, file)
	}
	return excerpts[0], nil
}

// Without returns e less the lines at either end that are already in shown,
// and whether anything is left. Reads of neighbouring lines mostly overlap.
func (e Excerpt) Without(shown []Excerpt) (Excerpt, bool) {
	holds := func(line int) bool {
		return slices.ContainsFunc(shown, func(s Excerpt) bool { return s.Path == e.Path && s.First <= line && line <= s.Last })
	}
	lines := slices.Collect(strings.Lines(e.Text))
	for len(lines) > 0 && holds(e.First) {
		lines, e.First, e.Outline = lines[1:], e.First+1, ""
	}
	for len(lines) > 0 && holds(e.Last) {
		lines, e.Last, e.Outline = lines[:len(lines)-1], e.Last-1, ""
	}
	e.Text = strings.Join(lines, "")
	return e, len(lines) > 0 || e.Total == 0
}

// missingError is fs.ErrNotExist, with a hint.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// missing lists a folder's entries, or files of the same name.
func (r *Retriever) missing(file string) error {
	paths, err := r.tree.Files()
	if err != nil {
		return fmt.Errorf("listing files: %w", err)
	}
	var entries, namesakes []string
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(p, file+"/"); ok || file == "." {
			entries = append(entries, strings.SplitAfter(rest, "/")[0])
		} else if stem(p) == stem(file) {
			namesakes = append(namesakes, p)
		}
	}
	switch {
	case len(entries) > 0:
		return missingError(fmt.Sprintf("%s is a folder, which holds %s", file, brief.List(slices.Compact(entries), 6*maxListed)))
	case len(namesakes) > 0:
		return missingError(fmt.Sprintf("there is no file %s, but there is %s", file, brief.List(namesakes, maxListed)))
	}
	return missingError(fmt.Sprintf("there is no file %s in the repository", file))
}
