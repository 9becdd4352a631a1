// Package retrieve chooses what a model is shown: the source that a finding is
// about, and the guidelines that apply to it. It never returns a file that
// holds secrets, nor one that is binary or very large.
package retrieve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"poing/fixer/retrieve/rank"
	"poing/internal/redact"
	"poing/internal/textfile"
	"poing/internal/tree"
	"poing/providers"
)

// The largest text that is ranked, and that is shown or searched, in bytes.
const maxRankedSize, maxFileSize = 2 << 20, 16 << 20

// Tree is a repository's files.
type Tree = tree.Tree

// Options adds vector retrieval. Without an Embedder, ranking is lexical.
type Options struct {
	Embedder  providers.Embedder
	VectorDir string              // where vectors are cached; "" keeps none
	Redact    func(string) string // if set, is applied to each text before it is cut
	// Withhold says why a file may not be shown. If it is nil, only the name counts.
	Withhold func(path string, content []byte) error
	Notify   func(string) // if set, is told why ranking stayed lexical
}

// Retriever finds source in a tree. It keeps no file contents, so it sees
// edits to the tree.
type Retriever struct {
	tree textTree
	opts Options
}

// New returns a Retriever, and reads nothing yet.
func New(tree Tree, opts Options) *Retriever {
	if opts.Redact == nil {
		opts.Redact = func(text string) string { return text }
	}
	return &Retriever{textTree{Tree: tree, opts: opts}, opts}
}

// Match is a ranked file.
type Match struct {
	Path  string  `json:"path"`
	Score float64 `json:"score"` // compares only with others of the same ranking
	Why   string  `json:"why"`
}

// Excerpt is some lines of a file. The excerpts of one file come together, in
// the order of their lines.
type Excerpt struct {
	Path               string
	First, Last, Total int    // lines
	Text               string // with no line numbers; secrets and the middles of very long lines are left out
	Outline            string // of what is not shown, on a file's last excerpt
	page               *page
}

// Locate returns up to n files for a text whose first line is its title, best first.
func (r *Retriever) Locate(ctx context.Context, text string, n int) ([]Match, error) {
	ranking, err := r.Rank(ctx, text)
	if err != nil {
		return nil, err
	}
	matches := []Match{}
	for _, f := range ranking.Files {
		if f.Related && len(matches) < n {
			matches = append(matches, Match{f.Path, math.Round(f.Score*100) / 100, ranking.Why(f)})
		}
	}
	return matches, nil
}

// Rank is Locate with every file and its evidence.
func (r *Retriever) Rank(ctx context.Context, text string) (rank.Ranking, error) {
	ranking, err := rank.Files(ctx, r.tree, text)
	if err != nil {
		return rank.Ranking{}, fmt.Errorf("ranking files: %w", err)
	}
	if r.opts.Embedder != nil {
		err := r.addVectors(ctx, ranking, text)
		if err != nil && !errors.Is(err, providers.ErrNoEmbeddings) && ctx.Err() == nil && r.opts.Notify != nil {
			r.opts.Notify(err.Error())
		}
	}
	return ranking, ctx.Err()
}

// textTree reads files as text, and refuses those that a model must not be shown.
type textTree struct {
	Tree
	opts    Options
	isWhole bool // else it reads for ranking: no large files, and long lines shortened
}

func (t textTree) whole() textTree {
	t.isWhole = true
	return t
}

func (t textTree) ReadFile(path string) ([]byte, error) {
	if t.opts.Withhold == nil && redact.SecretFile(path) {
		return nil, fmt.Errorf("%s may hold secrets, so it is never shown", path)
	}
	content, err := t.Tree.ReadFile(path)
	if err == nil && t.opts.Withhold != nil {
		err = t.opts.Withhold(path, content)
	}
	if err != nil {
		return nil, err
	}
	text, ok := textfile.Readable(path, content)
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is a binary file", path)
	case len(text) > maxFileSize || len(text) > maxRankedSize && !t.isWhole:
		return nil, fmt.Errorf("%s is over %d MB, too large to show", path, maxFileSize>>20)
	case !t.isWhole && len(text) > 500*(1+bytes.Count(text, []byte("\n"))): // minified
		return []byte(textfile.Shorten(string(text))), nil
	}
	return text, nil
}

// shown returns a file as a model sees it.
func (t textTree) shown(path string) ([]byte, error) {
	text, err := t.whole().ReadFile(path)
	return []byte(textfile.Shorten(t.opts.Redact(string(text)))), err
}
