// Package nearest orders test files by how likely each is to notice a change.
// It runs nothing: it follows names from the changed definitions to their
// callers, and looks for those names, and for like paths, among the tests.
package nearest

import (
	"cmp"
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"poing/internal/tree"
)

// Sources are the files of one suite.
type Sources struct {
	Tree        tree.Tree // with the change in it
	Tests, Code []string
}

// Ranking is a suite in the order of its nearness to a change.
type Ranking struct {
	Files []string // all of the test files, nearest first; those that changed lead
	names map[string]float64
}

// Rank orders a suite's test files.
func Rank(ctx context.Context, s Sources, changes []tree.Change) Ranking {
	reach := reachOf(ctx, s, changes)
	scores := byNames(ctx, s, reach.names)
	for i, score := range byPaths(s.Tests, reach) {
		scores[i] += score
	}
	rank := map[string]float64{}
	for i, test := range s.Tests {
		rank[test] = scores[i]
	}
	for _, c := range changes {
		rank[c.Path] = math.Inf(1)
	}
	files := slices.SortedStableFunc(slices.Values(s.Tests), func(a, b string) int { return cmp.Compare(rank[b], rank[a]) })
	return Ranking{Files: files, names: reach.names}
}

// halfway is how many uses of a name count for half of what any number would.
const halfway = 1.5

// byNames scores each test file, up to 1, by the names that it uses. A name that few use counts for more.
func byNames(ctx context.Context, s Sources, weights map[string]float64) []float64 {
	counts := make([]map[string]int, len(s.Tests))
	tree.ReadEach(ctx, s.Tree, s.Tests, func(i int, content []byte) {
		counts[i] = map[string]int{}
		eachUse(content, weights, func(name string, _ int) { counts[i][name]++ })
	})
	users := map[string]int{}
	for _, count := range counts {
		for name := range count {
			users[name]++
		}
	}
	scores := make([]float64, len(s.Tests))
	for i, count := range counts {
		for name, n := range count {
			scores[i] += weights[name] * rarity(users[name]) * float64(n) / (float64(n) + halfway)
		}
	}
	return scaled(scores)
}

// byPaths scores each test file, up to 1, by the words that its path shares with the files and names that the change reaches.
func byPaths(tests []string, r reach) []float64 {
	weights := map[string]float64{}
	for _, reached := range []map[string]float64{r.files, r.names} {
		for name, weight := range reached {
			for _, word := range pathWords(name) {
				weights[word] = max(weights[word], weight)
			}
		}
	}
	words, users := make([][]string, len(tests)), map[string]int{}
	for i, test := range tests {
		words[i] = pathWords(test)
		for _, word := range words[i] {
			users[word]++
		}
	}
	scores := make([]float64, len(tests))
	for i := range tests {
		for _, word := range words[i] {
			scores[i] += weights[word] * math.Log(float64(len(tests))/float64(users[word]))
		}
	}
	return scaled(scores)
}

// pathWords lists the words of a path once each, in the singular.
func pathWords(file string) []string {
	words := strings.FieldsFunc(strings.ToLower(strings.TrimSuffix(file, path.Ext(file))), func(r rune) bool { return strings.ContainsRune("/_-.", r) })
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, "s")
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// rarity is the worth of a name that some files share.
func rarity(users int) float64 { return 1 / math.Sqrt(float64(users)) }

func scaled(scores []float64) []float64 {
	var most float64
	for _, score := range scores {
		most = max(most, score)
	}
	for i := range scores {
		if most > 0 {
			scores[i] /= most
		}
	}
	return scores
}
