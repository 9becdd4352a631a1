package rank

import "math"

// tally is how often a term occurs in a text.
type tally struct {
	term    int32
	count   uint16
	defined bool // it follows a word such as "def" or "class"
}

// counts is what is kept of a text: only the query's terms.
type counts struct {
	tallies []tally
	length  int // in words
}

// counter counts a query's terms. Each goroutine needs its own.
type counter struct {
	*Query
	index   []int32 // for each term, 1 + its place in tallies
	tallies []tally
}

func (q *Query) counter() *counter { return &counter{Query: q, index: make([]int32, len(q.terms))} }

func (c *counter) count(text []byte) counts {
	var previous uint64
	length := 0
	for w := (words{text: text}); w.next(); length++ {
		if id, ok := c.table.get(w.hash); ok {
			c.add(id, &w, !w.more && w.start == w.nameStart)
			if id, ok := c.table.get(join(previous, w.hash)); ok {
				c.add(id, &w, false)
			}
		}
		if w.endsCompound() {
			if id, ok := c.table.get(w.name); ok {
				c.add(id, &w, true)
			}
		}
		previous = w.hash
	}
	return c.take(length)
}

// sum adds up the counts of several texts.
func (c *counter) sum(parts []counts) counts {
	length := 0
	for _, part := range parts {
		length += part.length
		for _, t := range part.tallies {
			c.tally(t.term).count += t.count
		}
	}
	return c.take(length)
}

// take returns what was counted, and starts afresh.
func (c *counter) take(length int) counts {
	result := counts{append([]tally(nil), c.tallies...), length}
	for _, t := range c.tallies {
		c.index[t.term] = 0
	}
	c.tallies = c.tallies[:0]
	return result
}

func (c *counter) tally(id int32) *tally {
	if c.index[id] == 0 {
		c.tallies = append(c.tallies, tally{term: id})
		c.index[id] = int32(len(c.tallies))
	}
	return &c.tallies[c.index[id]-1]
}

func (c *counter) add(id int32, w *words, wholeName bool) {
	t := c.tally(id)
	t.count = min(t.count, math.MaxUint16-1) + 1
	if wholeName && !t.defined {
		t.defined = endsInKeyword(w.text[:w.nameStart])
	}
}

// endsInKeyword is a guess at definitions that is cheap enough for every file.
func endsInKeyword(text []byte) bool {
	end := len(text) - 1
	if end < 0 || text[end] != ' ' {
		return false
	}
	start := end
	for start > 0 && isLetter(text[start-1]) {
		start--
	}
	switch string(text[start:end]) {
	case "def", "class", "func", "fn", "fun", "function", "struct", "enum", "trait", "interface":
		return true
	}
	return false
}

// rarity is BM25's weight for a term that n of total texts hold.
func rarity(n, total int) float64 {
	return math.Log(1 + (float64(max(total-n, 0))+0.5)/(float64(n)+0.5))
}

// bm25 scores a text, given each term's weight and the usual length of texts.
// Repeats count for more with a higher k, and length for more with a higher b.
func (c counts) bm25(weights []float64, usual, k, b float64) (score float64) {
	norm := k * (1 - b + b*float64(c.length)/usual)
	for _, t := range c.tallies {
		n := float64(t.count)
		score += weights[t.term] * n * (k + 1) / (n + norm)
	}
	return score
}

// weights gives each term its rarity times what weigh says.
func (q *Query) weights(weigh func(*term) float64) []float64 {
	weights := make([]float64, len(q.terms))
	for i := range q.terms {
		weights[i] = q.terms[i].idf * weigh(&q.terms[i])
	}
	return weights
}

// emphasis is how much the text as a whole makes of a term.
func (t *term) emphasis() float64 {
	n := math.Pow(4*t.count[inTitle]+t.count[inProse]+0.6*t.count[inCode]+0.2*t.count[inTrace], 0.7)
	if t.kind == pairTerm {
		return n / 3
	}
	return n
}

// earlyEmphasis favours what a text says first.
func (t *term) earlyEmphasis() float64 { return t.emphasis() / (1 + float64(t.first)/40) }

// naming is how often, and how plainly, a zone uses the term as a name.
func (t *term) naming(z zone) float64 { return 0.3*t.asName[z] + 0.7*t.asCode[z] }

// nameWeight is how much it says that a file defines the term.
func (t *term) nameWeight() float64 {
	return math.Sqrt(t.idf * (4*t.naming(inTitle) + t.naming(inProse) + 0.5*t.naming(inCode) + 0.2*t.naming(inTrace)))
}

// Score says how well each passage matches the query. A term counts for less
// the more of the passages hold it.
func (q *Query) Score(passages [][]byte) []float64 {
	c := q.counter()
	all, holders, length := make([]counts, len(passages)), make([]int, len(q.terms)), 1
	for i, passage := range passages {
		all[i] = c.count(passage)
		length += all[i].length
		for _, t := range all[i].tallies {
			holders[t.term]++
		}
	}
	weights := q.weights((*term).emphasis)
	for id := range weights {
		weights[id] *= rarity(holders[id], len(passages))
	}
	scores := make([]float64, len(passages))
	for i := range all {
		scores[i] = all[i].bm25(weights, float64(length)/float64(len(passages)), 1.2, 0.5)
	}
	return scores
}

// Shared counts the different terms of the query that a passage holds.
func (q *Query) Shared(passage []byte) int { return len(q.counter().count(passage).tallies) }

// Names reports whether the text uses a name the way that code is written, or
// has it in its title.
func (q *Query) Names(name string) bool {
	id, ok := q.table.get(hashName(name))
	return ok && q.spelt[trimName(name)] && (sum(q.terms[id].asCode) > 0 || q.terms[id].asName[inTitle] > 0)
}

func sum(counts [zones]float64) float64 {
	return counts[inTitle] + counts[inProse] + counts[inCode] + counts[inTrace]
}
