package plan

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/symbols"
)

// What speaks for a definition as the place of a failing test's bug. The weights
// add up to the logarithm of its odds; they were fitted to bugs planted in real
// projects.
const (
	forFunction = 2.0
	forLength   = 0.6 // times the logarithm of its lines
	forReached  = 3.5 // divided by the root of the number of calls that lead to it
	forFrame    = 3.3 // divided by its place on the stack
	// These are times the share of words that the two have in common.
	forNameInTitle   = 1.2
	forFileInFile    = 2.3 // its file's name in that of the test's
	forMessageInBody = 1.7
	forTestInBody    = 1.3
	forBodyInTest    = 1.6
)

// forSuspicious is times the score of a definition's most suspicious line. It
// is not fitted, but set so that coverage outweighs a call from the test.
const forSuspicious = 6.0

const (
	// maxSuspects is how many are kept for one test.
	maxSuspects = 20
	// minOdds is how likely, beside the likeliest, a definition that no call
	// leads to must be.
	minOdds = 0.1
	// maxInSight bounds the files whose definitions are weighed for a test.
	maxInSight = 60
)

// suspects holds the chance that each definition has the bug.
type suspects map[*profile]float64

// ranked returns the definitions, the likeliest first.
func (s suspects) ranked() []*profile {
	return slices.SortedFunc(maps.Keys(s), func(a, b *profile) int {
		return cmp.Or(cmp.Compare(s[b], s[a]), strings.Compare(a.Path, b.Path), a.Span.Start.Offset-b.Span.Start.Offset, strings.Compare(a.Name, b.Name))
	})
}

func (s suspects) add(other suspects) {
	for d, chance := range other {
		s[d] += chance
	}
}

// suspect weighs the definitions outside the tests that a failing test leads
// to. Calls through a framework or a callback leave no trail, so those that it
// could import are weighed as well, by their words.
func (p *Planner) suspect(f *failure) suspects {
	t := p.trail(f)
	sight := p.sightOf(t.home)
	_, name, _ := strings.Cut(f.Test, "::")
	title, file := wordsOf([]byte(cmp.Or(name, f.Test))), wordsOf([]byte(path.Base(t.home.path)))
	message, test := sight.known(wordsOf([]byte(f.Message+" "+f.Actual))), sight.known(wordsOf(t.text))
	covered := p.suspiciousDefinitions()
	weigh := func(d *profile) float64 {
		score := forNameInTitle*sight.share(d.name, title) + forFileInFile*sight.share(d.file, file) +
			forMessageInBody*sight.share(message, d.body) + forTestInBody*sight.share(test, d.body) + forBodyInTest*sight.share(d.body, test)
		score += forSuspicious * covered[d]
		if d.Callable() {
			score += forFunction
		}
		if !isType(d.Symbol) {
			score += forLength * math.Log(float64(d.lines()))
		}
		return score
	}

	odds, best := suspects{}, 0.0
	for _, s := range t.stops {
		score := weigh(p.profile(s.Symbol)) + forReached/math.Sqrt(float64(s.calls))
		if s.frame > 0 {
			score += forFrame / float64(s.frame)
		}
		odds[p.profile(s.Symbol)], best = math.Exp(score), max(best, math.Exp(score))
	}
	for _, d := range slices.AppendSeq(slices.Clip(sight.functions), maps.Keys(covered)) {
		if o := math.Exp(weigh(d)); o >= minOdds*best && o > odds[d] {
			odds[d] = o
		}
	}

	kept, total := odds.ranked(), 0.0
	kept = kept[:min(len(kept), maxSuspects)]
	for _, d := range kept {
		total += odds[d]
	}
	chances := suspects{}
	for _, d := range kept {
		chances[d] = odds[d] / total
	}
	return chances
}

// suspiciousDefinitions returns the best score of each definition outside the
// tests that has a suspicious line.
func (p *Planner) suspiciousDefinitions() map[*profile]float64 {
	if p.covered != nil {
		return p.covered
	}
	p.covered = map[*profile]float64{}
	for name, lines := range p.Suspicious {
		f := p.file(name)
		if f == nil {
			continue
		}
		for line, score := range lines {
			if s, ok := symbols.Enclosing(f.symbols(), line); ok && score > 0 && !p.isTest(s) {
				p.covered[p.profile(s)] = max(p.covered[p.profile(s)], min(score, 1))
			}
		}
	}
	return p.covered
}

// profile is a definition with the words of its name, its file's name and its text.
type profile struct {
	symbols.Symbol
	name, file, body []string
}

func (d *profile) lines() int { return d.Span.End.Line - d.Span.Start.Line + 1 }

func (p *Planner) profile(s symbols.Symbol) *profile {
	if p.profiles[s] == nil {
		f := p.file(s.Path)
		// The index read the file apart, and the user may have saved it since.
		text := f.src[min(s.Span.Start.Offset, len(f.src)):min(s.Span.End.Offset, len(f.src))]
		if isType(s) { // its members speak for themselves
			text = []byte(s.Signature)
		}
		p.profiles[s] = &profile{s, wordsOf([]byte(s.Name)), wordsOf([]byte(path.Base(modulePath(s.Path)))), wordsOf(text)}
	}
	return p.profiles[s]
}

// sight is the functions outside the tests that a file imports, directly or not.
type sight struct {
	functions []*profile
	rarity    map[string]float64 // of each word among them
}

func (p *Planner) sightOf(home *file) *sight {
	if home.sight != nil {
		return home.sight
	}
	s := &sight{rarity: map[string]float64{}}
	for files, i := []*file{home}, 0; i < len(files); i++ {
		for _, other := range p.near(files[i]) {
			if len(files) < maxInSight && !lang.IsTest(other.path) && !slices.Contains(files, other) {
				files = append(files, other)
			}
		}
		for _, d := range files[i].symbols() {
			if d.Callable() && !p.isTest(d) {
				s.functions = append(s.functions, p.profile(d))
			}
		}
	}
	for _, d := range s.functions {
		for _, word := range d.body {
			s.rarity[word]++
		}
	}
	for word, holders := range s.rarity {
		s.rarity[word] = math.Log(float64(len(s.functions)+1) / (holders + 0.5))
	}
	home.sight = s
	return s
}

// known drops the words that no function has.
func (s *sight) known(words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return s.rarity[word] == 0 })
}

// share says how much of some words is among other, sorted ones. Rare words count for more.
func (s *sight) share(words, among []string) float64 {
	var common, all float64
	for _, word := range words {
		weight := cmp.Or(s.rarity[word], 1)
		all += weight
		if _, found := slices.BinarySearch(among, word); found {
			common += weight
		}
	}
	return common / cmp.Or(all, 1)
}
