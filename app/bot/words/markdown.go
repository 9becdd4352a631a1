package words

import (
	"poing/app/bot/text"

	"fmt"
	"strings"

	"poing/internal/brief"
	"poing/internal/markdown"
)

// The bounds that keep a report readable, and well inside GitHub's limit.
const (
	maxItems    = 12
	maxItemText = 400
	maxProse    = 4000
)

// fit writes as much of s as takes at most limit bytes once it is written.
func fit(write func(string) string, s string, limit int) string {
	for size := limit; ; size = size * 3 / 4 {
		if text := write(brief.Cut(s, size)); len(text) <= limit {
			return text
		}
	}
}

func prose(s string) string { return fit(markdown.Text, s, maxProse) }
func line(s string) string  { return fit(markdown.Line, s, maxItemText) }
func code(s string) string  { return fit(markdown.Code, s, maxItemText/2) }

// list writes at most maxItems items, and counts the rest.
func list[T any](items []T, item func(T) string) string {
	var lines []string
	for _, each := range items[:min(len(items), maxItems)] {
		lines = append(lines, "- "+item(each))
	}
	if len(items) > maxItems {
		lines = append(lines, fmt.Sprintf("- and %d more", len(items)-maxItems))
	}
	return strings.Join(lines, "\n")
}

// names writes a few names as code, and counts the rest.
func names(all []string, shown int) string {
	var quoted []string
	for _, name := range all[:min(len(all), shown)] {
		quoted = append(quoted, code(name))
	}
	if len(all) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(all)-shown)
	}
	if last := len(quoted) - 1; last > 0 {
		return strings.Join(quoted[:last], ", ") + " and " + quoted[last]
	}
	return strings.Join(quoted, "")
}

// link makes Markdown text a link, if there is an address that a link can
// hold. A commit status's is whatever its sender likes.
func link(text, address string) string {
	breaksOut := func(r rune) bool { return r <= ' ' || strings.ContainsRune("()<>\\`", r) }
	if !strings.HasPrefix(address, "http") || len(address) > maxItemText || strings.ContainsFunc(address, breaksOut) {
		return text
	}
	return "[" + text + "](" + address + ")"
}

// sentence gives a clause its full stop.
func sentence(s string) string {
	if s == "" || strings.ContainsAny(s[len(s)-1:], ".!?") || strings.Contains(s, "\n") {
		return s
	}
	return s + "."
}

// statement makes a sentence of one of the fixer's clauses.
func statement(s string) string { return prose(sentence(capital(s))) }

func capital(s string) string {
	// A first word that is a path or a name keeps its spelling.
	if word, _, _ := strings.Cut(s, " "); word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.HasPrefix(s, "go ") {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

func folded(title, body string) string {
	return text.Paragraphs("<details><summary>"+title+"</summary>", body, "</details>")
}
