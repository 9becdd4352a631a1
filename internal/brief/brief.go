// Package brief shortens texts and lists. Limits are in bytes.
//
// Redaction no longer knows a secret that has been cut in two, so text that is
// still to be redacted goes through [Start] or [Ends], and not [Cut].
package brief

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Cut returns the start of text, within limit and between two characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len(ellipsis))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Start is like Cut, but leaves no half of a word.
func Start(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return wholeHead(strings.TrimSuffix(Cut(text, limit), ellipsis)) + ellipsis
}

// Ends returns the start and the end of text, in about limit, and no half of a word.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := wholeHead(text[:limit/2]), wholeTail(text[len(text)-limit/2:])
	gap := " [" + ellipsis + "] "
	if strings.Contains(head, "\n") || strings.Contains(tail, "\n") { // so that two lines are not read as one
		gap = "\n[" + ellipsis + "]\n"
	}
	return strings.ToValidUTF8(strings.TrimRight(head, " \n")+gap+strings.TrimLeft(tail, " \n"), "")
}

// longestSecret is how far white space is looked for: a URL with a password
// holds punctuation. Text with none, such as JSON, is cut between words.
const longestSecret = 200

func wholeHead(text string) string {
	if at := strings.LastIndexAny(text, " \t\n"); at >= 0 && len(text)-at <= longestSecret {
		return text[:at+1]
	}
	return strings.TrimRightFunc(text, inWord)
}

func wholeTail(text string) string {
	if at := strings.IndexAny(text, " \t\n"); at >= 0 && at <= longestSecret {
		return text[at:]
	}
	return strings.TrimLeftFunc(text, inWord)
}

// inWord reports whether a character can be part of a key or a token.
func inWord(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-+/.:@%", r))
}

// Line returns the first line that is not blank, trimmed.
func Line(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// List names the first n items, and counts the rest.
func List(items []string, n int) string {
	if len(items) > n {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
	}
	return strings.Join(items, ", ")
}
