package rank

import (
	"math"
	"path"
	"slices"
	"strings"
)

// census is how many source files hold each term.
type census struct {
	files                      int
	usualLength                float64
	holders, definers, inPaths []int
}

func (q *Query) takeCensus(files []*File) census {
	counted := slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return f.role != source })
	if len(counted) == 0 {
		counted = files
	}
	n := census{len(counted), 1, make([]int, len(q.terms)), make([]int, len(q.terms)), make([]int, len(q.terms))}
	c := q.counter()
	for _, f := range counted {
		n.usualLength += float64(f.counts.length) / float64(n.files)
		for _, t := range f.counts.tallies {
			n.holders[t.term]++
			if t.defined {
				n.definers[t.term]++
			}
		}
		for _, t := range c.count([]byte(f.Path)).tallies {
			n.inPaths[t.term]++
		}
	}
	return n
}

// measure sets the signals that need no more than the counts and the paths.
func (q *Query) measure(files []*File) {
	n := q.takeCensus(files)
	pathText := make([]float64, len(q.terms))
	for id := range q.terms {
		t := &q.terms[id]
		t.idf = rarity(n.holders[id], n.files)
		pathText[id] = rarity(n.inPaths[id], n.files) * t.emphasis()
	}
	early, pairs := q.weights(only(false, (*term).earlyEmphasis)), q.weights(only(true, (*term).emphasis))
	title, prose := q.weights(only(false, in(inTitle))), q.weights(only(false, in(inProse)))
	c := q.counter()
	for _, f := range files {
		s := &f.signals
		s[earlyWords] = f.counts.bm25(early, n.usualLength, 2, 0.75)
		s[proseWords] = f.counts.bm25(prose, n.usualLength, 2, 0.75)
		s[titleWords] = f.counts.bm25(title, n.usualLength, 5, 0.6)
		s[titleCover] = f.counts.bm25(title, n.usualLength, 0, 0)
		s[wordPairs] = f.counts.bm25(pairs, n.usualLength, 1.2, 0.5)
		s[size] = math.Log1p(float64(f.counts.length))
		for _, t := range f.counts.tallies {
			if t.defined {
				s[guessedDefinitions] += q.terms[t.term].nameWeight() / float64(max(n.definers[t.term], 1))
			}
		}

		dir, name := splitName(f.Path)
		s[nameWords] = c.count([]byte(name)).bm25(pathText, 1.5, 1, 0.6)
		s[folderWords] = c.count([]byte(dir)).bm25(pathText, 1, 0, 0)
		if id, ok := q.table.get(hashName(name)); ok && q.terms[id].asName[inTitle] > 0 {
			s[nameInTitle] = min(rarity(n.inPaths[id], n.files)/rarity(1, n.files+1), 1)
		}
		s[depth] = float64(strings.Count(f.Path, "/"))
		s[unlikelyRole] = q.unlikelihood(f)
		f.Related = len(f.counts.tallies) > 0 || s[nameWords]+s[folderWords] > 0 || f.mentioned()
	}
}

// only weighs either the pairs of words or the other terms.
func only(pairs bool, weigh func(*term) float64) func(*term) float64 {
	return func(t *term) float64 {
		if (t.kind == pairTerm) != pairs {
			return 0
		}
		return weigh(t)
	}
}

func in(z zone) func(*term) float64 {
	return func(t *term) float64 { return math.Pow(t.count[z], 0.7) }
}

// splitName returns a file's folder and its name without the extension. A file
// such as index.js goes by its folder's name.
func splitName(file string) (dir, name string) {
	dir, name = path.Split(strings.TrimSuffix(file, path.Ext(file)))
	if dir != "" && (name == "__init__" || name == "index" || name == "mod" || name == "lib") {
		return path.Split(dir[:len(dir)-1])
	}
	return dir, name
}
