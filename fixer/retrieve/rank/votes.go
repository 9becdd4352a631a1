package rank

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// voteByTests credits files whose paths share rare words with those of the
// tests that match best.
func voteByTests(best, all []*File) {
	tests := slices.DeleteFunc(slices.Clone(all), func(f *File) bool { return f.role != test })
	slices.SortStableFunc(tests, func(a, b *File) int { return cmp.Compare(b.signals[earlyWords], a.signals[earlyWords]) })
	votes, holders := map[uint64]float64{}, map[uint64]int{}
	for i, f := range tests[:min(len(tests), 8)] {
		for _, word := range pathWords(f.Path) {
			votes[word] += 1 / float64(i+2)
		}
	}
	delete(votes, hashName("test"))
	for _, f := range all {
		if f.role == source {
			for _, word := range pathWords(f.Path) {
				holders[word]++
			}
		}
	}
	for _, f := range best {
		for _, word := range pathWords(f.Path) {
			f.signals[testVotes] += votes[word] * rarity(holders[word], len(all))
		}
	}
}

func pathWords(file string) (hashes []uint64) {
	file = strings.TrimSuffix(file, path.Ext(file))
	for w := (words{text: []byte(file)}); w.next(); {
		hashes = append(hashes, hashName(strings.TrimSuffix(file[w.start:w.end], "s")))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// voteByNeighbours credits a file with the match of the best others in its folder.
func voteByNeighbours(best, all []*File) {
	leaders := map[string][]*File{}
	for _, f := range all {
		if dir := path.Dir(f.Path); f.role == source && len(leaders[dir]) < 3 {
			leaders[dir] = append(leaders[dir], f)
		}
	}
	for _, f := range best {
		for _, other := range leaders[path.Dir(f.Path)] {
			if other != f {
				f.raise(neighbour, other.signals[earlyWords])
			}
		}
	}
}

// voteByUse credits the files that the likeliest ones use, and those that use them.
func voteByUse(studies []study) {
	studies = slices.DeleteFunc(slices.Clone(studies), func(s study) bool { return s.File == nil || s.role != source })
	files, offered := make([]*File, len(studies)), map[uint64]int{}
	for i, s := range studies {
		files[i] = s.File
		for name := range s.offers {
			offered[name]++
		}
	}
	chances := Chances(files)
	for i, user := range studies {
		for j, used := range studies {
			n := 0.0
			for name := range used.offers {
				if i != j && offered[name] == 1 && user.uses[name] {
					n++
				}
			}
			used.signals[usedByBest] += chances[i] * n / (n + 1)
			user.signals[usesBest] += chances[j] * n / (n + 1)
		}
	}
}
