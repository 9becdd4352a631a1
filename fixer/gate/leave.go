package gate

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"poing/internal/brief"
	"poing/internal/lazy"
)

// Leave is a writer's permission to change the tests, or the settings, in one file.
type Leave struct {
	Path string
	// Quote is the writer's own words. It is empty for their suggestion, which
	// gives leave for its lines First..Last alone.
	Quote       string
	First, Last int
}

func (r Rules) leaveFor(act Act) (Leave, bool) {
	at := slices.IndexFunc(r.Leaves, func(l Leave) bool {
		first, last := cmp.Or(act.First, act.NewFirst), cmp.Or(act.Last, act.NewLast)
		return l.Path == act.Path && (l.Quote != "" || first == 0 || first <= l.Last+1 && l.First <= last && (act.First == 0 || first <= l.Last))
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
	return ", as asked (“" + brief.Start(strings.Join(strings.Fields(l.Quote), " "), 200) + "”)."
}

// blaming are the words of one who says that a test itself is at fault.
var blaming = strings.Fields(`update updated change changed adjust correct rewrite regenerate refresh rename replace expect expected expects
	expectation assert assertion wrong outdated stale obsolete snapshot snapshots`)

// blamesTest reports whether the writer plainly wants a failing test itself changed, and not only made to pass.
func (l Leave) blamesTest() bool {
	return l.Quote == "" || slices.ContainsFunc(words(l.Quote), func(word string) bool { return slices.Contains(blaming, word) })
}

// reporting are the words of one who points at a failure and wants it gone.
var reporting = strings.Fields(`a an the this that these those it its is are was were be been in on of at to for and or but so not no now still again please
	test tests spec specs suite check checks ci build file fix fixes fixed repair make get keep see look
	fail fails failed failing failure failures break breaks broke broken red green pass passes passing error errors crash crashes does doesn t`)

var forbids = lazy.Regexp(`\b(?:do not|don t|never|without)\b`)

// Asks reports whether quote stands in a writer's text and asks for something.
// To name a test, or to say that it fails, is no request to change it.
func Asks(text, quote string) bool {
	said := words(quote)
	before, _, found := strings.Cut(" "+strings.Join(words(text), " ")+" ", " "+strings.Join(said, " ")+" ")
	lead := strings.Fields(before)
	if opening := strings.Join(slices.Concat(lead[max(len(lead)-2, 0):], said[:min(len(said), 2)]), " "); !found || forbids().MatchString(opening) {
		return false
	}
	return slices.ContainsFunc(said, func(word string) bool {
		isName := strings.ContainsAny(word, "_./:") || strings.HasPrefix(word, "test")
		return !isName && !slices.Contains(reporting, word)
	})
}

// words splits a text, in lower case and without its markup. Paths and names stay whole.
func words(text string) []string {
	list := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_./:", r)
	})
	for i, word := range list {
		list[i] = strings.Trim(word, "_./:")
	}
	return slices.DeleteFunc(list, func(word string) bool { return word == "" })
}
