package runners

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Shell words, and the flags among them.

func printed(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // writing to memory cannot fail
	return text.String()
}

// canonical prints a word, without quotes that make no difference.
func canonical(word *syntax.Word) string {
	text := printed(word)
	if bare := unquote(text); bare != "" && quote(bare) == bare {
		return bare
	}
	return text
}

func unquote(word string) string {
	if n := len(word); n >= 2 && word[0] == word[n-1] && (word[0] == '"' || word[0] == '\'') {
		return word[1 : n-1]
	}
	return word
}

// quote makes text one shell word.
func quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func quoteAll(texts []string) []string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = quote(text)
	}
	return words
}

// without drops flags from args. A flag that ends in "=" takes a value, joined
// to it or as the next word; any other may have one joined to it.
func without(args []string, flags ...string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch {
		case slices.Contains(flags, name+"="):
			if !joined {
				i++
			}
		case !slices.Contains(flags, name):
			kept = append(kept, args[i])
		}
	}
	return kept
}

// hasFlag reports whether args has one of the flags.
func hasFlag(args []string, flags ...string) bool { return len(without(args, flags...)) < len(args) }

// onlyFlags reports whether args surely names no files.
func onlyFlags(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// withoutCount drops flags that a number may follow.
func withoutCount(args []string, flags ...string) []string {
	for i := len(args) - 1; i > 0; i-- {
		if slices.Contains(flags, args[i-1]) && strings.Trim(args[i], "0123456789") == "" {
			args = slices.Delete(args, i, i+1)
		}
	}
	return without(args, flags...)
}
