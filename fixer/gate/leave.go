package gate

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"poing/internal/brief"
	"poing/internal/lazy"
)

// Leave is a writer's permission to change the tests, or the settings, in one file.
//
// Poing can see that a writer said the words, but not in every language what
// they mean. So a quote always spares an act the refusal, and spares it the
// caveat only where the runs back it or its words are known to ask for it.
type Leave struct {
	Path string
	// Quote is the writer's own words. It is empty for their suggestion, which
	// gives leave for its lines First..Last alone.
	Quote       string
	First, Last int
	Alone       bool // nothing but writers' suggestions edits the file
	InThread    bool // the words are from a thread on this very file
}

func (r Rules) leaveFor(act Act) (Leave, bool) {
	at := slices.IndexFunc(r.Leaves, func(l Leave) bool {
		first, last := cmp.Or(act.First, act.NewFirst), cmp.Or(act.Last, act.NewLast)
		return l.Path == act.Path && (l.Quote != "" || first == 0 && l.Alone || first > 0 && first <= l.Last+1 && l.First <= last && (act.First == 0 || first <= l.Last))
	})
	if at < 0 {
		return Leave{}, false
	}
	return r.Leaves[at], true
}

// String ends a sentence about an act.
func (l Leave) String() string {
	if l.Quote == "" {
		return ", as asked in a suggestion."
	}
	return ", as asked (" + l.quoted() + ")."
}

// doubt ends a sentence about an act that the leave does not settle.
func (l Leave) doubt() string { return "; check that " + l.quoted() + " asks for this." }

func (l Leave) quoted() string {
	return "“" + brief.Start(strings.Join(strings.Fields(l.Quote), " "), 200) + "”"
}

var (
	// blaming are the words of one who says that a test itself is at fault.
	blaming = strings.Fields(`update updated change adjust rewrite regenerate refresh rename replace expectation outdated stale obsolete`)
	// naming are the words that make a noun of the next, as in "this change".
	naming = strings.Fields(`this that the your my our a an last latest recent`)
	// editing are the words of one who asks for some other edit.
	editing = strings.Fields(`add use remove delete drop skip disable move split merge combine convert simplify refactor extract inline
		expect ignore suppress silence assert assertion redundant duplicate unnecessary`)
)

// settles reports whether the leave is beyond doubt for an act.
func (l Leave) settles(act Act, runs []Run) bool {
	says := func(list []string) bool {
		said := words(l.Quote)
		for i, word := range said {
			if slices.Contains(list, word) && (i == 0 || !slices.Contains(naming, said[i-1])) {
				return true
			}
		}
		return false
	}
	switch {
	case l.Quote == "" || says(blaming):
		return true
	case hidesFailure(runs):
		return false
	case says(editing):
		return true
	case act.Kind != Alters && !isReplaced(act, runs):
		return false
	}
	// The test lives on. It was spoken of in its own place, or else it follows
	// code that changed, and the words are not merely about the test.
	follows := slices.ContainsFunc(runs, func(run Run) bool { return len(run.brokenOldTests()) > 0 })
	return l.InThread || follows && !Mentions(l.Quote, act.Test) && !Mentions(l.Quote, path.Base(act.Path))
}

// reporting are the words of one who points at a failure and wants it gone.
var reporting = strings.Fields(`a an the this that these those it its is are was were be been in on of at to for and or but so not no now still again please
	test tests snapshot snapshots spec specs suite check checks ci build file fix fixes fixed repair make get keep see look
	fail fails failed failing failure failures break breaks broke broken red green pass passes passing error errors crash crashes does doesn t`)

var (
	forbids = lazy.Regexp(`\b(?:(?:do|should|must|may) not|(?:don|shouldn|mustn) t|dont|never|without)\b`)
	// clauseEnd ends the reach of a prohibition.
	clauseEnd = lazy.Regexp(`(?i)[.!?:]\s|[;\n]|\b(?:but|instead|so)\b`)
)

// Asks reports whether quote stands in a writer's text and may ask for something.
// To name a test, or to say that it fails, is no request to change it.
func Asks(text, quote string) bool {
	said := words(quote)
	all, allowed := " "+strings.Join(words(text), " ")+" ", " "+strings.Join(words(withoutProhibitions(text)), " ")+" "
	opening := " " + strings.Join(said[:min(len(said), 2)], " ") + " "
	if !strings.Contains(all, " "+strings.Join(said, " ")+" ") || !strings.Contains(allowed, opening) {
		return false
	}
	return slices.ContainsFunc(said, func(word string) bool {
		isName := strings.ContainsAny(word, "_./:") || strings.HasPrefix(word, "test")
		return !isName && !slices.Contains(reporting, word)
	})
}

// withoutProhibitions leaves out what stands between a word such as "never" and the end of its clause.
func withoutProhibitions(text string) string {
	var kept strings.Builder
	done := 0
	for _, end := range append(clauseEnd().FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		clause := strings.Join(words(text[done:end[0]]), " ")
		if at := forbids().FindStringIndex(clause); at != nil {
			clause = clause[:at[0]]
		}
		kept.WriteString(clause + " " + text[end[0]:end[1]] + " ")
		done = end[1]
	}
	return kept.String()
}

// unspaced are the scripts that put no space between words, or none between a name and its particle.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan}

// words splits a text, in lower case and without its markup. Paths and names
// stay whole, and each letter of an unspaced script stands alone.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case unicode.IsOneOf(unspaced, r):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("_./:", r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	list := strings.Fields(spaced.String())
	for i, word := range list {
		list[i] = strings.Trim(word, "_./:")
	}
	return slices.DeleteFunc(list, func(word string) bool { return word == "" })
}
