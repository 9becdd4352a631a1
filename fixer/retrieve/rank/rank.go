// Package rank orders a repository's files by how likely each is to be the one
// that an issue is about. It needs no model and keeps no index: files are read
// once, in parallel, and only the issue's own terms are counted. The best few
// are then read again for their definitions.
package rank

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"poing/internal/tree"
)

// Shortlist is how many files are read a second time.
const Shortlist = 80

// Tree is a repository's files.
type Tree = tree.Tree

// File is a ranked file.
type File struct {
	Path    string
	Score   float64
	Related bool  // false for a source file that shares nothing with the text
	Lines   []int // that the text points at, the innermost stack frame first

	pointers []mention // one for each of Lines
	role     role
	wanted   float64 // from 0 to 1: how plainly the text asks for it, whatever its role
	read     bool
	counts   counts
	signals  [signalCount]float64
	defines  []string // the names of the text that it defines, the most telling first
}

// IsSource reports whether the file is the project's own code, and no test.
func (f *File) IsSource() bool { return f.role == source }

func (f *File) likely() bool    { return f.role == source || f.wanted == 1 }
func (f *File) mentioned() bool { return f.signals[named]+f.signals[inFrame] > 0 }

func (f *File) raise(s signal, value float64) { f.signals[s] = max(f.signals[s], value) }

// Ranking is every source file, and any other that is related to the text, best first.
type Ranking struct {
	*Query  // knows by now which terms are rare in the repository
	Files   []*File
	highest scale
}

// Files ranks a tree's files for a text, whose first line is its title.
func Files(ctx context.Context, tree Tree, text string) (Ranking, error) {
	paths, err := tree.Files()
	if err != nil {
		return Ranking{}, err
	}
	q := NewQuery(withoutTemplate(tree, paths, text))
	files := make([]*File, len(paths))
	for i, p := range paths {
		files[i] = &File{Path: p, role: roleOf(p)}
	}
	q.markMentions(files)
	files = slices.DeleteFunc(files, func(f *File) bool { return f.role == data && !f.mentioned() })
	q.each(ctx, tree, files, func(c *counter, i int, content []byte) {
		f := files[i]
		f.read, f.counts = true, c.count(content)
		if f.role == source && isGenerated(content) {
			f.role = aside
		}
	})
	files = slices.DeleteFunc(files, func(f *File) bool { return !f.read })
	q.measure(files)
	files = slices.DeleteFunc(files, func(f *File) bool { return !f.Related && f.role != source })
	if len(files) == 0 {
		return Ranking{Query: q}, ctx.Err()
	}
	order(files, roughWeight)

	best, rest := files[:min(len(files), Shortlist)], files[min(len(files), Shortlist):]
	cut := best[len(best)-1].Score
	voteByTests(best, files)
	voteByNeighbours(best, files)
	studies := q.study(ctx, tree, best)
	order(best, finalWeight)
	voteByUse(studies)
	highest := order(best, finalWeight)
	for _, f := range rest {
		f.Score += best[len(best)-1].Score - cut
	}
	return Ranking{q, files, highest}, ctx.Err()
}

// each reads files in parallel.
func (q *Query) each(ctx context.Context, t Tree, files []*File, visit func(c *counter, i int, content []byte)) {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	counters := sync.Pool{New: func() any { return q.counter() }}
	tree.ReadEach(ctx, t, paths, func(i int, content []byte) {
		c := counters.Get().(*counter)
		defer counters.Put(c)
		visit(c, i, content)
	})
}

// Chances says how likely each of some ranked files is to be the one.
func Chances(files []*File) []float64 {
	chances, highest, total := make([]float64, len(files)), math.Inf(-1), 0.0
	for _, f := range files {
		highest = max(highest, f.Score)
	}
	for i, f := range files {
		chances[i] = math.Exp(f.Score - highest)
		total += chances[i]
	}
	for i := range chances {
		chances[i] /= total
	}
	return chances
}

// Why says in a few words why a file was chosen.
func (r Ranking) Why(f *File) string {
	var reasons []string
	switch {
	case f.signals[named] > 0.3:
		reasons = append(reasons, "named in the text")
	case f.signals[inFrame] >= 0.5:
		reasons = append(reasons, "in the stack trace")
	}
	if len(f.defines) > 0 {
		reasons = append(reasons, "defines "+strings.Join(f.defines[:min(len(f.defines), 3)], ", "))
	}
	if f.signals[quotedMessage] >= 1 {
		reasons = append(reasons, "holds the quoted message")
	}
	if len(reasons) > 0 {
		return strings.Join(reasons, "; ")
	}
	tallies := slices.DeleteFunc(slices.Clone(f.counts.tallies), func(t tally) bool { return r.terms[t.term].kind == pairTerm })
	worth := func(t tally) float64 {
		return r.terms[t.term].idf * r.terms[t.term].emphasis() * math.Log1p(float64(t.count))
	}
	slices.SortStableFunc(tallies, func(a, b tally) int { return cmp.Compare(worth(b), worth(a)) })
	for _, t := range tallies[:min(len(tallies), 3)] {
		reasons = append(reasons, r.terms[t.term].text)
	}
	switch {
	case len(reasons) > 0:
		return "mentions " + strings.Join(reasons, ", ")
	case f.signals[nameWords]+f.signals[folderWords] > 0 || f.mentioned():
		return "its path matches"
	}
	return "close in meaning"
}
