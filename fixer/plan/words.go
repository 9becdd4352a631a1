package plan

import (
	"slices"
	"strings"
	"unicode"
)

// split cuts a name into its words, in lower case: parseHTTPBody is parse, http and body.
func split(name string) []string {
	var words []string
	letters, from := []rune(name), 0
	for i := 0; i <= len(letters); i++ {
		separator := i == len(letters) || letters[i] == '_' || letters[i] == '$'
		hump := !separator && i > from && unicode.IsUpper(letters[i]) &&
			(!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1]))
		if (separator || hump) && i > from {
			words, from = append(words, strings.ToLower(string(letters[from:i]))), i
		}
		if separator {
			from = i + 1
		}
	}
	return words
}

// maxWorded is how many bytes of a text are read for its words.
const maxWorded = 32 << 10

// wordsOf returns a text's names and the words in them, sorted and each once.
// A plural counts as its singular, and "test" says nothing.
func wordsOf(text []byte) []string {
	var words []string
	seen := map[string]bool{}
	for _, name := range names(text, 0, min(len(text), maxWorded)) {
		if !seen[name] {
			seen[name] = true
			for _, word := range append(split(name), bare(name)) {
				words = append(words, strings.TrimSuffix(word, "s"))
			}
		}
	}
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return word == "test" })
}
