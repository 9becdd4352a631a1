package retrieve

import (
	"context"
	"slices"
	"strings"
)

// Read is Lines with no end.
func (r *Retriever) Read(file string, line, budget int) (Excerpt, error) {
	found, err := r.Lines(file, line, 0, budget)
	if err != nil || len(found.Source) == 0 {
		return Excerpt{Path: file}, err
	}
	return found.Source[0], nil
}

// Search is Find in the whole tree.
func (r *Retriever) Search(ctx context.Context, query string, budget int) (string, error) {
	found, err := r.Find(ctx, query, "", budget)
	return found.Text, err
}

// Guidelines is [Retriever.Guidelines].
func Guidelines(tree Tree, engine string, paths []string, text string, budget int) ([]Excerpt, error) {
	return New(tree, Options{}).Guidelines(engine, paths, text, budget)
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
