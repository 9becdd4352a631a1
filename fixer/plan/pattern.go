package plan

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// pattern is a regular expression that is only tried on a text holding one of
// its fixed words. Trying each wording on each of 10,000 messages takes seconds.
type pattern struct {
	*regexp.Regexp
	words []string // in lower case
}

func newPattern(expression string) pattern {
	compiled := regexp.MustCompile(expression)
	tree, _ := syntax.Parse(expression, syntax.Perl) // it has just compiled
	return pattern{compiled, fixedWords(tree)}
}

func lazyPattern(expression string) func() pattern {
	return sync.OnceValue(func() pattern { return newPattern(expression) })
}

// fixedWords returns texts of which every match holds at least one.
func fixedWords(re *syntax.Regexp) []string {
	words := []string{""}
	switch re.Op {
	case syntax.OpLiteral:
		words = []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCapture:
		words = fixedWords(re.Sub[0])
	case syntax.OpAlternate:
		words = nil
		for _, sub := range re.Sub {
			words = append(words, fixedWords(sub)...)
		}
	case syntax.OpConcat:
		shortest := func(words []string) int {
			return len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
		}
		for _, sub := range re.Sub {
			if other := fixedWords(sub); shortest(other) > shortest(words) {
				words = other
			}
		}
	}
	return words
}

// message is a text to try many patterns on.
type message struct{ text, lower string }

func newMessage(text string) message { return message{text, strings.ToLower(text)} }

// match returns the first match and its groups, or nil.
func (m message) match(p pattern) []string {
	if !slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(m.lower, word) }) {
		return nil
	}
	return p.FindStringSubmatch(m.text)
}
