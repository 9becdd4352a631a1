package gate

import (
	"slices"
	"strings"
	"unicode"

	"poing/internal/brief"
)

// Leave is a writer's permission to change the tests, or the settings, in one file.
type Leave struct {
	Path string
	// Quote is the writer's own words. It is empty for their suggestion.
	Quote string
}

// leaveFor completes "as asked …", or is "" if there is no leave for a file.
func (r Rules) leaveFor(path string) string {
	at := slices.IndexFunc(r.Leaves, func(l Leave) bool { return l.Path == path })
	switch {
	case at < 0:
		return ""
	case r.Leaves[at].Quote == "":
		return "in a suggestion"
	}
	return "(“" + brief.Start(strings.Join(strings.Fields(r.Leaves[at].Quote), " "), 200) + "”)"
}

// reporting are the words of one who points at a failure and wants it gone.
var reporting = strings.Fields(`a an the this that these those it its is are was were be been in on of at to for and or but so not no now still again please
	test tests spec specs suite check checks ci build file fix fixes fixed repair make get keep see look
	fail fails failed failing failure failures break breaks broke broken red green pass passes passing error errors crash crashes does doesn t`)

// Asks reports whether quote stands in a writer's text and asks for something.
// To name a test, or to say that it fails, is no request to change it.
func Asks(text, quote string) bool {
	said := words(quote)
	if !strings.Contains(" "+strings.Join(words(text), " ")+" ", " "+strings.Join(said, " ")+" ") {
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
