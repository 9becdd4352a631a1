package rank

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"poing/internal/lazy"
)

// maxText is how much of a text is used; of a longer one, the start and the end.
const maxText = 48 << 10

// zone is a part of an issue.
type zone int

const (
	inTitle zone = iota
	inProse
	inCode
	inTrace
	zones
)

type termKind uint8

const (
	wordTerm termKind = iota
	nameTerm          // a name of several words
	pairTerm          // two words in a row
)

// term is something that the text says and that files are searched for.
type term struct {
	kind  termKind
	text  string
	count [zones]float64
	first int     // the number of words before its first use
	idf   float64 // how rare it is in the repository; 1 until Files has counted
	// asName counts its uses as a whole name, asCode those written as code.
	asName, asCode [zones]float64
}

// Query is a text, taken apart. Its first line is the title.
type Query struct {
	terms        []term
	table        table
	spelt        map[string]bool // names, in the letter case of the text
	members      map[uint64]bool // Type.member pairs
	phrases      map[uint64]phrase
	mentions     []mention
	words        int
	aboutWording bool // the title speaks of a typo or the like
}

// phrase is a run of phraseWords words from one line.
type phrase struct {
	zone    zone
	message bool // from a line that reports an error
}

const phraseWords = 4

//go:embed stopwords.txt
var stopwordList string

var stopwords = sync.OnceValue(func() map[uint64]bool {
	set := map[uint64]bool{}
	for word := range strings.FieldsSeq(stopwordList) {
		set[hashName(word)] = true
	}
	return set
})

var (
	hiddenText   = lazy.Regexp(`(?s)<!--.*?-->`)
	traceLine    = lazy.Regexp(`^\s*(?:File "?\S+?"?(?:, line |:)\d+|at .*:\d+|\S+\.\w+:\d+\b|\S+\.py in |-*>? *\d+ {2,}\S|-+> \d+ )`)
	versionLine  = lazy.Regexp(`^\W*[\w .()-]{1,30}?\W*(?:[:=| ]\s*v?\d+\.\d+\S*|: None)\W*$`)
	codeLine     = lazy.Regexp(`^(?:\t| {4}|>>>|\.\.\. |\$ |In \[|(?:from \S+ )?import \S|class \w+[(:]|def \w+\(|[\w.]+ = |[\w.]+\(.*\)$)`)
	wordingTitle = lazy.Regexp(`(?i)\b(?:typos?|misspel\w+|(?:broken|dead) links?)\b`)
	messageLine  = lazy.Regexp(`(?:Error|Exception|Warning|error|warning|panic\w*|ERROR|WARNING)\b.*:`)
)

// NewQuery takes a text apart.
func NewQuery(text string) *Query {
	if len(text) > maxText {
		text = text[:maxText*3/4] + "\n" + text[len(text)-maxText/4:]
	}
	q := &Query{
		table: table{terms: map[uint64]int32{}},
		spelt: map[string]bool{}, members: map[uint64]bool{}, phrases: map[uint64]phrase{},
	}
	fenced, afterFrame := false, false
	for i, line := range strings.Split(strings.TrimSpace(hiddenText().ReplaceAllString(text, "")), "\n") {
		line = strings.TrimRight(line, " \t\r")
		z, frame := inProse, traceLine().MatchString(line)
		switch {
		case strings.Count(line, "```") == 1 && (i > 0 || strings.HasPrefix(line, "```")):
			fenced = !fenced
		case i == 0:
			z, q.aboutWording = inTitle, wordingTitle().MatchString(line)
		case frame, afterFrame && codeLine().MatchString(line):
			z = inTrace
		case versionLine().MatchString(line):
			continue
		case fenced, codeLine().MatchString(line):
			z = inCode
		}
		afterFrame = frame
		q.addLine(line, z)
		q.addMentions(line, z)
	}
	q.addWordForms()
	if strings.Contains(text, "most recent call last") {
		slices.Reverse(q.mentions) // the innermost frame first, as other languages have it
	}
	return q
}

func (q *Query) addLine(line string, z zone) {
	var recent recentWords
	var previous, previousName uint64
	var previousText string
	message, ticks, seen := messageLine().MatchString(line), 0, 0
	for w := (words{text: []byte(line)}); w.next(); {
		q.words++
		word := line[w.start:w.end]
		if hash, ok := recent.push(w.hash); ok {
			if _, known := q.phrases[hash]; !known {
				q.phrases[hash] = phrase{z, message}
			}
		}
		ticks += strings.Count(line[seen:w.start], "`")
		seen = w.start
		name := line[w.nameStart:w.end]
		dotted := w.nameStart > 0 && strings.IndexByte(".:#", line[w.nameStart-1]) >= 0
		code := w.endsCompound() || ticks%2 == 1 || dotted || strings.HasPrefix(line[w.end:], "(") ||
			w.end+1 < len(line) && line[w.end] == '.' && classes[line[w.end+1]] != separator
		stop := len(word) < 2 || word[0] <= '9' && len(word) != 3 || stopwords()[w.hash] && (w.more || w.endsCompound() || !code)
		if !stop {
			q.add(w.hash, wordTerm, word).count[z]++
		}
		if previous != 0 && !stop {
			q.add(join(previous, w.hash), pairTerm, previousText+" "+word).count[z]++
		}
		previous, previousText = w.hash, word
		if stop {
			previous = 0
		}
		if w.more {
			continue
		}
		if w.endsCompound() {
			q.add(w.name, nameTerm, name).count[z]++
		}
		if w.endsCompound() || !stop {
			t := q.add(w.name, nameTerm, name)
			t.asName[z]++
			if code {
				t.asCode[z]++
			}
			q.spelt[name] = true
		}
		if dotted {
			q.members[join(previousName, w.name)] = true
		}
		previousName = w.name
	}
}

func (q *Query) add(hash uint64, kind termKind, text string) *term {
	id, ok := q.table.get(hash)
	if !ok && kind == wordTerm {
		// An earlier form of the same word stands for this one too.
		for _, form := range wordForms(text) {
			if id, ok = q.table.get(hashName(form)); ok {
				break
			}
		}
	}
	if !ok {
		id = int32(len(q.terms))
		q.terms = append(q.terms, term{kind: kind, text: text, first: q.words, idf: 1})
	}
	q.table.put(hash, id)
	return &q.terms[id]
}

// addWordForms lets "caching" find "cache", with no stemming of the files.
func (q *Query) addWordForms() {
	for id, t := range q.terms {
		if t.kind == pairTerm {
			continue
		}
		for _, form := range wordForms(t.text) {
			if _, taken := q.table.get(hashName(form)); !taken {
				q.table.put(hashName(form), int32(id))
			}
		}
	}
}

// wordForms lists a word's likely inflections. Most are no words, and so match nothing.
func wordForms(word string) []string {
	stem := strings.ToLower(word)
	if len(stem) < 3 {
		return nil
	}
	for _, ending := range []string{"ies", "ing", "ed", "es", "s", "e", "y"} {
		if cut, ok := strings.CutSuffix(stem, ending); ok && len(cut) >= 3 && !strings.HasSuffix(stem, "ss") {
			stem = cut
			break
		}
	}
	if len(stem) < 4 {
		word = strings.TrimSuffix(strings.ToLower(word), "s")
		return []string{word, word + "s"}
	}
	return []string{stem, stem + "s", stem + "e", stem + "es", stem + "ed", stem + "ing", stem + "y", stem + "ies"}
}

// recentWords hashes the last phraseWords words.
type recentWords struct {
	hashes [phraseWords]uint64
	n      int
}

func (r *recentWords) push(word uint64) (hash uint64, full bool) {
	copy(r.hashes[:], r.hashes[1:])
	r.hashes[phraseWords-1] = word
	r.n++
	for _, h := range r.hashes {
		hash = join(hash, h)
	}
	return hash, r.n >= phraseWords
}
