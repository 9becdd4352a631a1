package rank

import (
	"bytes"
	"math"
	"slices"
)

// Suspect is a ranked file that has been read.
type Suspect struct {
	*File
	Chance   float64   // that it is the one
	Passages []Passage // of its text
	Code     [][]byte  // its lines, without comments and strings
}

// Spot is a passage, and how likely it is that a fix changes it.
type Spot struct {
	Path string
	Passage
	Chance float64
	// Crashed says that it holds the innermost stack frame of a file that is likely to be the one.
	Crashed bool

	clues [clueCount]float64
	code  []byte
}

// clue is one piece of evidence that a passage is the one to change.
type clue int

const (
	fileChance  clue = iota // as a logarithm, like the next two
	codeLength              // in words
	rivals                  // the passages of its file
	matchInFile             // beside the best of those
	earlyMatch
	nameMatch  // of Type.member
	ownerMatch // of the type alone, which its other members share
	pointedAt  // by a stack frame or a link
	holdsQuote
	isHead
	usedByLikely
	clueCount
)

// clueWeights make a sum of clues the logarithm of a chance. They were fitted
// to the lines that 325 real fixes changed, in 18 repositories.
var clueWeights = [clueCount]float64{
	fileChance: 0.63, codeLength: 0.52, rivals: -0.49, matchInFile: 2.74, earlyMatch: 0.54, nameMatch: 0.84,
	ownerMatch: 0.14, pointedAt: 1.57, holdsQuote: 0.63, isHead: 0.91, usedByLikely: 1.05,
}

// likelyFile is the chance that a file needs for its innermost frame to be shown in any case.
const likelyFile = 0.25

// currentLines is Lines, with each frame moved into its function: the trace may be of another release, or of a build.
func (f Suspect) currentLines() []int {
	lines := slices.Clone(f.Lines)
	for i, line := range lines {
		var nearest *Passage
		distance := func(p *Passage) int { return max(p.First-line, line-p.Last, 0) }
		for j, p := range f.Passages {
			if p.Symbol.Name != "" && p.Symbol.Name == f.pointers[i].function && (nearest == nil || distance(&p) < distance(nearest)) {
				nearest = &f.Passages[j]
			}
		}
		if nearest != nil {
			lines[i] = min(max(line, nearest.First), nearest.Last)
		}
	}
	return lines
}

// Spots weighs the passages of the likeliest files against each other. Their chances add up to 1.
func (q *Query) Spots(files []Suspect) (spots []Spot) {
	c, early := q.counter(), q.weights((*term).earlyEmphasis)
	for _, f := range files {
		scores, lines := q.ScorePassages(f.Passages), f.currentLines()
		innermost := slices.IndexFunc(f.pointers, func(m mention) bool { return m.zone == inTrace })
		for i, p := range f.Passages {
			s := Spot{Path: f.Path, Passage: p, code: bytes.Join(f.Code[p.First-1:p.Last], nil)}
			s.clues = [clueCount]float64{
				fileChance:  math.Log(f.Chance + tiny),
				codeLength:  math.Log1p(float64(c.count(s.code).length)),
				rivals:      math.Log(float64(len(f.Passages))),
				matchInFile: scores[i],
				earlyMatch:  c.count(p.titled()).bm25(early, 150, 1.2, 0.5),
				nameMatch:   c.count([]byte(p.Symbol.FullName())).bm25(early, 3, 1.2, 0.5),
				ownerMatch:  c.count([]byte(p.Symbol.Container)).bm25(early, 2, 1.2, 0.5),
			}
			if n := slices.IndexFunc(lines, func(line int) bool { return p.First <= line && line <= p.Last }); n >= 0 {
				s.clues[pointedAt] = 1 / float64(n+1)
			}
			s.Crashed = innermost >= 0 && f.Chance >= likelyFile && p.First <= lines[innermost] && lines[innermost] <= p.Last
			if p.First == 1 {
				s.clues[isHead] = 1
			}
			spots = append(spots, s)
		}
		scaleToBest(spots[len(spots)-len(f.Passages):], matchInFile)
	}
	scaleToBest(spots, earlyMatch, nameMatch, ownerMatch)
	q.shareQuotes(spots)
	weighSpots(spots)
	voteByCalls(spots)
	weighSpots(spots)
	return spots
}

func scaleToBest(spots []Spot, clues ...clue) {
	for _, c := range clues {
		highest := tiny
		for i := range spots {
			highest = max(highest, spots[i].clues[c])
		}
		for i := range spots {
			spots[i].clues[c] /= highest
		}
	}
}

// shareQuotes shares each phrase of the text among the spots that hold it.
func (q *Query) shareQuotes(spots []Spot) {
	held, holders := make([][]uint64, len(spots)), map[uint64]float64{}
	for i := range spots {
		held[i] = q.phrasesIn(spots[i].Text)
		for _, phrase := range held[i] {
			holders[phrase]++
		}
	}
	for i := range spots {
		n := 0.0
		for _, phrase := range held[i] {
			n += 1 / holders[phrase]
		}
		spots[i].clues[holdsQuote] = n / (n + 2)
	}
}

// voteByCalls credits the definitions that likely spots use: a text names
// what its author called, and the fault is often one call further in.
func voteByCalls(spots []Spot) {
	definers := map[uint64][]*Spot{}
	for i := range spots {
		if name := spots[i].Symbol.Name; name != "" {
			definers[hashName(name)] = append(definers[hashName(name)], &spots[i])
		}
	}
	for _, user := range spots {
		voted := map[uint64]bool{hashName(user.Symbol.Name): true}
		for w := (words{text: user.code}); user.Chance >= 0.01 && w.next(); {
			if w.more || voted[w.name] {
				continue
			}
			voted[w.name] = true
			for _, used := range definers[w.name] {
				used.clues[usedByLikely] += user.Chance / float64(len(definers[w.name]))
			}
		}
	}
	for i := range spots {
		spots[i].clues[usedByLikely] = math.Sqrt(spots[i].clues[usedByLikely])
	}
}

func weighSpots(spots []Spot) {
	total := 0.0
	for i := range spots {
		score := 0.0
		for c, value := range spots[i].clues {
			score += clueWeights[c] * value
		}
		spots[i].Chance = math.Exp(score)
		total += spots[i].Chance
	}
	for i := range spots {
		spots[i].Chance /= total
	}
}
