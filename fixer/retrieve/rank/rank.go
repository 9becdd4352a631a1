// Package rank orders a repository's files by how likely each is to be the one
// that an issue is about. It needs no model and keeps no index: files are read
// once, in parallel, and only the issue's own terms are counted. The best few
// are then read again for their definitions.
package rank

import (
	"cmp"
	"context"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// shortlist is how many files are read a second time.
const shortlist = 60

// Tree is a repository's files. ReadFile is called from several goroutines,
// and a file that it refuses is left out.
type Tree interface {
	Files() ([]string, error)
	ReadFile(path string) ([]byte, error)
}

// File is a ranked file.
type File struct {
	Path    string
	Score   float64
	Related bool  // false for a source file that shares nothing with the text
	Lines   []int // that the text points at, the innermost stack frame first
	Signals Signals

	role    role
	read    bool
	counts  counts
	defines []string // the names of the text that it defines, the most telling first
}

// IsSource reports whether the file is the project's own code, and no test.
func (f *File) IsSource() bool { return f.role == source }

func (f *File) raise(s signal, value float64) { f.Signals[s] = max(f.Signals[s], value) }

// Ranking is every source file, and any other that is related to the text, best first.
type Ranking struct {
	*Query // knows by now which terms are rare in the repository
	Files  []*File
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
	for _, f := range files {
		f.Related = len(f.counts.tallies) > 0 || f.Signals[baseMatch]+f.Signals[folderMatch] > 0 || f.mentioned()
	}
	files = slices.DeleteFunc(files, func(f *File) bool { return !f.Related && f.role != source })
	order(files)
	q.vote(files)
	q.study(ctx, tree, files[:min(len(files), shortlist)])
	order(files)
	return Ranking{q, files}, ctx.Err()
}

func (f *File) mentioned() bool {
	return f.Signals[namedInProse]+f.Signals[namedInCode]+f.Signals[inFrame] > 0
}

// each reads files in parallel.
func (q *Query) each(ctx context.Context, tree Tree, files []*File, visit func(c *counter, i int, content []byte)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			c := q.counter()
			for i := int(next.Add(1)) - 1; i < len(files) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if content, err := tree.ReadFile(files[i].Path); err == nil {
					visit(c, i, content)
				}
			}
		})
	}
	workers.Wait()
}

// order scores files by their signals and sorts them.
func order(files []*File) {
	var highest Signals
	hasSource := slices.ContainsFunc(files, func(f *File) bool { return f.role == source })
	for _, f := range files {
		if f.role == source || !hasSource {
			for s, value := range f.Signals {
				highest[s] = max(highest[s], value)
			}
		}
	}
	for _, f := range files {
		f.Score = 0
		for s, value := range f.Signals {
			if weights[s].relative && value > 0 {
				value = min(value/highest[s], 1)
			}
			f.Score += weights[s].weight * value
		}
	}
	slices.SortFunc(files, func(a, b *File) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path)) })
}

func only(kind termKind, weigh func(*term) float64) func(*term) float64 {
	return func(t *term) float64 {
		if (t.kind == pairTerm) != (kind == pairTerm) || kind == nameTerm && t.kind != nameTerm {
			return 0
		}
		return weigh(t)
	}
}

func in(z zone) func(*term) float64 {
	return func(t *term) float64 { return math.Pow(t.count[z], 0.7) }
}

// measure sets the signals that need no more than the counts and the paths.
func (q *Query) measure(files []*File) {
	c := q.counter()
	holders, definers, inPaths := make([]int, len(q.terms)), make([]int, len(q.terms)), make([]int, len(q.terms))
	bases, folders := make([]counts, len(files)), make([]counts, len(files))
	sources, length := 0, 1
	for i, f := range files {
		dir, base := splitName(f.Path)
		bases[i], folders[i] = c.count([]byte(base)), c.count([]byte(dir))
		if f.role != source {
			continue
		}
		sources++
		length += f.counts.length
		for _, t := range f.counts.tallies {
			holders[t.term]++
			if t.defined {
				definers[t.term]++
			}
		}
		for _, t := range c.count([]byte(f.Path)).tallies {
			inPaths[t.term]++
		}
	}
	for id := range q.terms {
		q.terms[id].idf = rarity(holders[id], sources)
	}
	usual := float64(length) / float64(max(sources, 1))
	text, title := q.weights(only(wordTerm, (*term).emphasis)), q.weights(only(wordTerm, in(inTitle)))
	prose, code := q.weights(only(wordTerm, in(inProse))), q.weights(only(wordTerm, in(inCode)))
	linear := q.weights(only(wordTerm, func(t *term) float64 { return sum(t.count) + 3*t.count[inTitle] }))
	early := q.weights(only(wordTerm, func(t *term) float64 { return t.emphasis() / (1 + float64(t.first)/40) }))
	names := q.weights(func(t *term) float64 {
		return math.Pow(3*t.asCode[inTitle]+t.asCode[inProse]+0.3*t.asCode[inCode], 0.7)
	})
	pairs, pairsOfTitle := q.weights(only(pairTerm, (*term).emphasis)), q.weights(only(pairTerm, in(inTitle)))
	pathText, pathTitle := make([]float64, len(q.terms)), make([]float64, len(q.terms))
	for id := range q.terms {
		pathText[id] = rarity(inPaths[id], sources) * q.terms[id].emphasis()
		pathTitle[id] = rarity(inPaths[id], sources) * q.terms[id].count[inTitle]
	}
	for i, f := range files {
		s := &f.Signals
		s[textMatch] = f.counts.bm25(text, usual, 1.2, 0.75)
		s[textSoft] = f.counts.bm25(text, usual, 5, 0.75)
		s[textLinear] = f.counts.bm25(linear, usual, 2, 0.9)
		s[titleMatch] = f.counts.bm25(title, usual, 1.2, 0.75)
		s[titleSoft] = f.counts.bm25(title, usual, 5, 0.6)
		s[titleCover] = f.counts.bm25(title, usual, 0, 0)
		s[proseMatch] = f.counts.bm25(prose, usual, 2, 0.75)
		s[codeMatch] = f.counts.bm25(code, usual, 2, 0.75)
		s[earlyMatch] = f.counts.bm25(early, usual, 2, 0.75)
		s[nameMatch] = f.counts.bm25(names, usual, 2, 0.5)
		s[pairMatch] = f.counts.bm25(pairs, usual, 1.2, 0.5)
		s[titlePairs] = f.counts.bm25(pairsOfTitle, usual, 1.2, 0.5)
		s[baseMatch] = bases[i].bm25(pathText, 1.5, 1, 0.6)
		s[baseTitle] = bases[i].bm25(pathTitle, 1.5, 1, 0.6)
		s[folderMatch] = folders[i].bm25(pathText, 1, 0, 0)
		s[folderTitle] = folders[i].bm25(pathTitle, 1, 0, 0)
		for _, t := range bases[i].tallies {
			if q.terms[t.term].kind == wordTerm {
				s[baseCover] += 1 / float64(bases[i].length)
			}
		}
		_, base := splitName(f.Path)
		if id, ok := q.table.get(hashName(base)); ok {
			s[baseWhole] = math.Log1p(sum(q.terms[id].asName)) * rarity(inPaths[id], sources) / rarity(1, sources+1)
			s[baseWholeTitle] = min(q.terms[id].asName[inTitle], 1) * rarity(inPaths[id], sources) / rarity(1, sources+1)
		}
		for _, t := range f.counts.tallies {
			if t.defined {
				s[quickDefines] += q.terms[t.term].nameWeight() / float64(max(definers[t.term], 1))
			}
		}
		s[size] = math.Log1p(float64(f.counts.length))
		s[depth] = float64(strings.Count(f.Path, "/"))
		s[isAside], s[isTest], s[isOther] = oneIf(f.role == aside), oneIf(f.role == test), oneIf(f.role >= other)
		s[isIndexFile] = oneIf(isIndex(strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))))
	}
}

// nameWeight is how much it says that a file defines the term.
func (t *term) nameWeight() float64 {
	n := 0.0
	for z, weight := range [zones]float64{4, 1, 0.5, 0.2} {
		n += weight * (0.3*t.asName[z] + 0.7*t.asCode[z])
	}
	return math.Sqrt(n * t.idf)
}

// splitName returns a file's folder and its name without the extension. A file
// such as index.js goes by its folder's name.
func splitName(file string) (dir, name string) {
	dir, name = path.Split(strings.TrimSuffix(file, path.Ext(file)))
	if isIndex(name) && dir != "" {
		return path.Split(dir[:len(dir)-1])
	}
	return dir, name
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// vote lets well-matching tests and neighbours speak for a file.
func (q *Query) vote(files []*File) {
	var tests []*File
	byFolder := map[string][]*File{}
	for _, f := range files {
		if f.role == test {
			tests = append(tests, f)
		}
		if f.role == source && len(byFolder[path.Dir(f.Path)]) < 3 {
			byFolder[path.Dir(f.Path)] = append(byFolder[path.Dir(f.Path)], f)
		}
	}
	slices.SortStableFunc(tests, func(a, b *File) int { return cmp.Compare(b.Signals[textSoft], a.Signals[textSoft]) })
	wordsOf := func(p string) (set []uint64) {
		for w := (words{text: []byte(strings.TrimSuffix(p, path.Ext(p)))}); w.next(); {
			set = append(set, hashName(strings.TrimSuffix(string(w.text[w.start:w.end]), "s")))
		}
		slices.Sort(set)
		return slices.Compact(set)
	}
	holders, votes := map[uint64]int{}, map[uint64]float64{}
	for _, f := range files {
		if f.role == source {
			for _, w := range wordsOf(f.Path) {
				holders[w]++
			}
		}
	}
	tests = tests[:min(len(tests), 8)]
	for i, t := range tests {
		for _, w := range wordsOf(t.Path) {
			votes[w] += 1 / float64(i+2)
		}
	}
	delete(votes, hashName("test"))
	for _, f := range files[:min(len(files), shortlist)] {
		for _, w := range wordsOf(f.Path) {
			f.Signals[testVotes] += votes[w] * rarity(holders[w], len(files))
		}
		_, name := splitName(f.Path)
		for i, t := range tests {
			_, other := splitName(t.Path)
			other = strings.NewReplacer("tests", "", "test", "", "spec", "").Replace(strings.ToLower(other))
			if hashName(other) == hashName(name) {
				f.raise(testTwin, 1/float64(i+1))
			}
		}
		for _, n := range byFolder[path.Dir(f.Path)] {
			if n != f {
				f.raise(folderVotes, n.Signals[textSoft])
			}
		}
	}
}

// Why says in a few words why a file was chosen.
func (r Ranking) Why(f *File) string {
	var reasons []string
	switch s := &f.Signals; {
	case s[namedInProse]+s[namedInCode]+s[moduleInProse] >= 0.5:
		reasons = append(reasons, "named in the text")
	case s[inFrame] >= 0.5:
		reasons = append(reasons, "in the stack trace")
	}
	if len(f.defines) > 0 {
		reasons = append(reasons, "defines "+strings.Join(f.defines[:min(len(f.defines), 3)], ", "))
	}
	if f.Signals[quotedMessage] >= 1 {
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
	if len(reasons) == 0 {
		return "its path matches"
	}
	return "mentions " + strings.Join(reasons, ", ")
}
