package rank

// The classes of byte. Digits count as lower case, so that utf8 is one word.
const (
	separator = iota
	lower
	upper
	wide // part of a character outside ASCII
)

var classes = func() (table [256]uint8) {
	for b := range table {
		switch {
		case 'a' <= b && b <= 'z', '0' <= b && b <= '9':
			table[b] = lower
		case 'A' <= b && b <= 'Z':
			table[b] = upper
		case b >= 0x80:
			table[b] = wide
		}
	}
	return table
}()

const prime = 0x100000001b3

// words walks through text a word at a time, splitting names at underscores
// and capitals. It hashes as it goes, and allocates nothing.
type words struct {
	text       []byte
	start, end int    // of the word
	hash       uint64 // of the word, in lower case
	nameStart  int    // of the name that the word is part of
	name       uint64 // the hash of that name so far, without underscores
	more       bool   // the name goes on after this word
}

func (w *words) next() bool {
	text, i := w.text, w.end
	for i < len(text) && classes[text[i]] == separator {
		i++
	}
	if i == len(text) {
		return false
	}
	w.start = i
	if !w.more {
		w.nameStart, w.name = i, 0
	}
	first := classes[text[i]]
	if first == upper {
		for i < len(text) && classes[text[i]] == upper {
			i++
		}
		if i-w.start > 1 && i+1 < len(text) && isLetter(text[i]) && isLetter(text[i+1]) {
			i-- // the S of HTTPServer
		}
		first = lower
	}
	for i < len(text) && classes[text[i]] == first {
		i++
	}
	hash, name := uint64(0), w.name
	for _, b := range text[w.start:i] {
		hash, name = (hash+uint64(b|0x20))*prime, (name+uint64(b|0x20))*prime
	}
	w.end, w.hash, w.name = i, hash, name
	for i < len(text) && text[i] == '_' {
		i++
	}
	w.more = first != wide && i < len(text) && (classes[text[i]] == lower || classes[text[i]] == upper)
	return true
}

// endsCompound reports whether the word is the last of a name of several words.
func (w *words) endsCompound() bool { return !w.more && w.nameStart != w.start }

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' }

// hashName gives max_size, MaxSize and maxsize the same hash.
func hashName(name string) (hash uint64) {
	for _, b := range []byte(name) {
		if classes[b] != separator {
			hash = (hash + uint64(b|0x20)) * prime
		}
	}
	return hash
}

// join is the hash of two things in a row.
func join(a, b uint64) uint64 { return (a<<23|a>>41)*prime + b }

// table maps hashes to terms. Nearly every look-up is a miss, which one bit
// test answers.
type table struct {
	filter [1 << 10]uint64
	terms  map[uint64]int32
}

func slot(hash uint64) (index, bit uint64) {
	hash = hash * 0x9e3779b97f4a7c15 >> 48
	return hash >> 6, 1 << (hash & 63)
}

func (t *table) get(hash uint64) (int32, bool) {
	if index, bit := slot(hash); t.filter[index]&bit == 0 {
		return 0, false
	}
	term, ok := t.terms[hash]
	return term, ok
}

func (t *table) put(hash uint64, term int32) {
	index, bit := slot(hash)
	t.filter[index] |= bit
	t.terms[hash] = term
}
