package convention

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"poing/internal/lazy"
)

// Change is what a subject is made from.
type Change struct {
	Summary string // one line
	// Title and Labels are the issue's, if there is one.
	Title  string
	Labels []string
	Paths  []string
	// Repair is set for a change that only makes failing checks pass, whatever its words.
	Repair bool
}

// Subject writes a commit's subject, or a title, with the repository's prefix.
func (s Style) Subject(c Change) string {
	words, scope := c.Summary, ""
	if m := typed().FindStringSubmatch(words); m != nil && s.Prefix != "" {
		words = m[2]
	} else if s.Prefix == ByType && prefixed().MatchString(words) {
		scope, words, _ = strings.Cut(words, ": ")
		scope = "(" + scope + ")"
	}
	if !s.Capital && s.Prefix != "" {
		words = lowerFirst(words)
	}
	switch {
	case s.Prefix == ByType:
		return c.kind() + scope + ": " + words
	case s.Prefix == ByArea && len(c.Paths) > 0 && !prefixed().MatchString(words):
		return area(c.Paths) + ": " + words
	}
	return words
}

// Words returns a subject less its type, such as "fix: ", and whether it had one.
func Words(subject string) (string, bool) {
	if !typed().MatchString(subject) && !chore().MatchString(subject) {
		return subject, false
	}
	_, words, _ := strings.Cut(subject, ": ")
	return words, true
}

var (
	bugWords     = lazy.Regexp(`(?i)^\W*(?:bug|fix|crash|regression)|\b(?:bug|regression)$`)
	featureWords = lazy.Regexp(`(?i)^\W*(?:feat(?:ure)?|enhancement|add|support|allow|implement|introduce)\b|\b(?:feature|enhancement)(?: request)?$`)
	tidyWords    = lazy.Regexp(`(?i)^(?:refactor|rename|extract|simplify|move|inline)\b`)
	document     = lazy.Regexp(`(?i)\.(?:md|mdx|rst|adoc)$`)
)

// kind is the type of a conventional commit. What people said counts before the model's words.
func (c Change) kind() string {
	if len(c.Paths) > 0 && !slices.ContainsFunc(c.Paths, func(p string) bool { return !document().MatchString(p) }) {
		return "docs"
	}
	if c.Repair && !typed().MatchString(c.Summary) {
		return "fix"
	}
	for _, words := range slices.Concat(c.Labels, []string{c.Title, c.Summary}) {
		switch m := typed().FindStringSubmatch(words); {
		case m != nil:
			return m[1]
		case bugWords().MatchString(words):
			return "fix"
		case featureWords().MatchString(words):
			return "feat"
		case tidyWords().MatchString(words):
			return "refactor"
		}
	}
	return "fix"
}

// area names the folder of the first changed file that is no document, or that file itself at the root.
func area(paths []string) string {
	first := paths[max(0, slices.IndexFunc(paths, func(p string) bool { return !document().MatchString(p) }))]
	if dir := path.Dir(first); dir != "." {
		return strings.TrimPrefix(dir, "src/")
	}
	return strings.TrimSuffix(first, path.Ext(first))
}

// lowerFirst leaves names such as HTTP and ParseURL alone.
func lowerFirst(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if rest, _, _ := strings.Cut(s[size:], " "); s == "" || strings.ContainsFunc(rest, unicode.IsUpper) {
		return s
	}
	return string(unicode.ToLower(first)) + s[size:]
}
