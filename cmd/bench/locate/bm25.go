package locate

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"poing/internal/lang"
)

// bag counts a text's words. The baseline shares no code with Poing's ranking.
type bag struct {
	counts map[string]int
	length int
}

// bagOf counts each identifier, and the words that it is made of.
func bagOf(text string) bag {
	b := bag{counts: map[string]int{}}
	add := func(word string) {
		if len(word) > 1 {
			b.counts[strings.ToLower(word)]++
			b.length++
		}
	}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start := 0
		for i := 1; i < len(name); i++ {
			if name[i] == '_' || unicode.IsUpper(rune(name[i])) && unicode.IsLower(rune(name[i-1])) {
				add(strings.Trim(name[start:i], "_"))
				start = i
			}
		}
		if start > 0 {
			add(strings.Trim(name[start:], "_"))
		}
		add(name)
	}
	return b
}

// bm25 ranks whole source files that are not tests.
func (r *repository) bm25(t *tree, text string) []string {
	const k, b = 1.2, 0.75
	var paths []string
	var bags []bag
	length := 0.0
	for _, path := range t.paths {
		if lang.Name(path) == "" || lang.IsTest(path) {
			continue
		}
		id := t.ids[path]
		if _, ok := r.bags[id]; !ok {
			content, _ := t.ReadFile(path) // a missing blob counts as empty
			r.bags[id] = bagOf(string(content))
		}
		paths, bags = append(paths, path), append(bags, r.bags[id])
		length += float64(r.bags[id].length)
	}
	total := float64(len(bags))
	scores, counts := map[string]float64{}, make([]float64, len(bags))
	for word, repeats := range bagOf(text).counts {
		holders := 0.0
		for i, bag := range bags {
			counts[i] = float64(bag.counts[word])
			holders += min(counts[i], 1)
		}
		weight := float64(repeats) * math.Log(1+(total-holders+0.5)/(holders+0.5))
		for i, n := range counts {
			if n > 0 {
				scores[paths[i]] += weight * n * (k + 1) / (n + k*(1-b+b*float64(bags[i].length)*total/length))
			}
		}
	}
	slices.SortStableFunc(paths, func(x, y string) int { return cmp.Compare(scores[y], scores[x]) })
	return paths
}
