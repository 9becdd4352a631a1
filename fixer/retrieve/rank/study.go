package rank

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/symbols"
)

// study is what a second reading finds in a file.
type study struct {
	*File                            // nil if it could not be read again
	defined map[int32]symbols.Symbol // by term
	phrases []uint64                 // of the query
	// The names that its code uses, and those that it defines for other files.
	uses, offers map[uint64]bool
}

// study sets the signals that need the files' definitions and their wording.
func (q *Query) study(ctx context.Context, tree Tree, files []*File) []study {
	text, early, title := q.weights((*term).emphasis), q.weights((*term).earlyEmphasis), q.weights(in(inTitle))
	studies := make([]study, len(files))
	q.each(ctx, tree, files, func(c *counter, i int, content []byte) {
		s := study{File: files[i], defined: map[int32]symbols.Symbol{}, phrases: q.phrasesIn(content)}
		syms := symbols.Scan(s.Path, content)
		s.readPassages(c, Passages(content, syms), text)
		s.readWindows(c, content, text, early)
		s.readDefinitions(c, syms, text, title)
		s.readCode(lang.Mask(s.Path, content), syms)
		studies[i] = s
	})
	q.weighDefinitions(studies)
	q.weighPhrases(studies)
	return studies
}

func (s *study) readPassages(c *counter, passages []Passage, weights []float64) {
	scores := make([]float64, len(passages))
	for i, p := range passages {
		scores[i] = c.count(p.titled()).bm25(weights, 150, 1.2, 0.5)
		if c.Names(p.Symbol.Name) {
			s.raise(namedBody, scores[i])
		}
	}
	slices.Sort(scores)
	slices.Reverse(scores)
	for n, score := range scores[:min(len(scores), 5)] {
		s.signals[topPassages] += score / float64(n+1)
	}
}

// readWindows finds where the terms stand closest together.
func (s *study) readWindows(c *counter, content []byte, weights, wideWeights []float64) {
	var blocks []counts
	for block := range slices.Chunk(content, 500) {
		blocks = append(blocks, c.count(block))
	}
	for i := range blocks {
		s.raise(bestWindow, c.sum(blocks[i:min(i+2, len(blocks))]).bm25(weights, 1, 1, 0))
		s.raise(bestWideWindow, c.sum(blocks[i:min(i+5, len(blocks))]).bm25(wideWeights, 1, 1, 0))
	}
}

func (s *study) readDefinitions(c *counter, syms []symbols.Symbol, text, title []float64) {
	var names []byte
	for _, sym := range syms {
		if isMajor(sym) {
			names = append(append(names, sym.Name...), " x\n"...) // so that two names make no pair
		}
		id, ok := c.table.get(hashName(sym.Name))
		if !ok || sum(c.terms[id].asName) == 0 || sym.Kind == symbols.Module {
			continue
		}
		if old, ok := s.defined[id]; !ok || c.closeness(sym) > c.closeness(old) {
			s.defined[id] = sym
		}
		owner := sym.Container[strings.LastIndexByte(sym.Container, '.')+1:]
		if c.members[join(hashName(owner), hashName(sym.Name))] {
			s.defined[id] = sym
			s.raise(namedMember, 1)
		}
	}
	counts := c.count(names)
	s.signals[definedWords], s.signals[definedTitleWords] = counts.bm25(text, 150, 1.2, 0.5), counts.bm25(title, 150, 1.2, 0.5)
}

// readCode is given the file without its comments and strings.
func (s *study) readCode(code []byte, syms []symbols.Symbol) {
	s.uses, s.offers = map[uint64]bool{}, map[uint64]bool{}
	length := 0
	for w := (words{text: code}); w.next(); length++ {
		if !w.more {
			s.uses[w.name] = true
		}
	}
	s.signals[codeShare] = math.Log(float64(length+1) / float64(s.counts.length+1))
	for _, sym := range syms {
		distinctive := len(sym.Name) >= 5 && (sym.Name != strings.ToLower(sym.Name) || strings.Contains(sym.Name, "_"))
		if sym.Container == "" && distinctive {
			s.offers[hashName(sym.Name)] = true
		}
	}
}

// weighDefinitions shares each name among the files that define it.
func (q *Query) weighDefinitions(studies []study) {
	definers := map[int32]float64{}
	for _, s := range studies {
		for id, sym := range s.defined {
			if s.likely() {
				definers[id] += q.closeness(sym)
			}
		}
	}
	for _, s := range studies {
		worth := map[string]float64{}
		for _, id := range slices.Sorted(maps.Keys(s.defined)) {
			sym, t := s.defined[id], &q.terms[id]
			share := q.closeness(sym) / max(definers[id], 1)
			if sym.Kind == symbols.Type {
				s.signals[namedTypes] += share * math.Sqrt(t.idf) * (1.5*math.Sqrt(t.naming(inTitle)) + math.Sqrt(t.naming(inProse)))
			}
			if q.Names(sym.Name) && (isMajor(sym) || share >= 0.2) {
				worth[sym.FullName()] = share * t.nameWeight()
				s.defines = append(s.defines, sym.FullName())
			}
		}
		if len(worth) > 0 {
			slices.SortStableFunc(s.defines, func(a, b string) int { return cmp.Compare(worth[b], worth[a]) })
		}
	}
}

// closeness is how surely the text means a definition whose name it has.
func (q *Query) closeness(s symbols.Symbol) float64 {
	closeness := 1.0
	if !q.spelt[trimName(s.Name)] {
		closeness = 0.4
	}
	if !isMajor(s) {
		closeness *= 0.4
	}
	return closeness
}

func isMajor(s symbols.Symbol) bool { return s.Callable() || s.Kind == symbols.Type }

func trimName(name string) string { return strings.Trim(name, "_$") }

// phrasesIn lists the query's phrases that content holds.
func (q *Query) phrasesIn(content []byte) (found []uint64) {
	var recent recentWords
	for w := (words{text: content}); w.next(); {
		hash, _ := recent.push(w.hash)
		if _, ok := q.phrases[hash]; ok {
			found = append(found, hash)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// weighPhrases shares each phrase among the files that hold it.
func (q *Query) weighPhrases(studies []study) {
	holders := map[uint64]float64{}
	for _, s := range studies {
		for _, hash := range s.phrases {
			if s.likely() {
				holders[hash]++
			}
		}
	}
	for _, s := range studies {
		for _, hash := range s.phrases {
			switch p, share := q.phrases[hash], 1/max(holders[hash], 1); {
			case p.message && p.zone != inTrace:
				s.signals[quotedMessage] += share
			case p.zone <= inProse:
				s.signals[quoted] += share
			default:
				s.signals[quoted] += share / 2
			}
		}
	}
}
