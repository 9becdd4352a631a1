package task

import (
	"strings"
	"unicode"

	"poing/internal/brief"
	"poing/internal/lazy"
)

var (
	decoration = lazy.Regexp(`!\[[^\]]*\](?:\([^)]*\))?|</?(?:sub|sup|b|strong|img|a|picture|source|h\d)\b[^>]*>|\*\*|^#+ `)
	// A review App's line of labels: "_Potential issue_ | _Major_", "High Severity".
	badges = lazy.Regexp(`(?i)^(?:_[^_]+_\s*\|?\s*)+$|^[^\pL]*(?:critical|high|medium|low|major|minor)(?: severity| priority)?[^\pL]*$`)
	// What people and Apps put before the point: "nit:", "suggestion (non-blocking):", "[P1]".
	preamble = lazy.Regexp(`(?i)^[^\pL\x60]*(?:(?:nit(?:pick)?|minor|optional|suggestion|issue|question|todo|style|logic|syntax|bug)(?:\s*\([^)]*\))?\s*(?:[:\])–—]|-\s|$)|nit(?:pick)?[,.]\s|P\d\b\]?)\s*`)
)

// title returns the first line of a comment that a person would call its point.
func title(comment string) string {
	fence, folded := "", 0
	for line := range strings.Lines(comment) {
		line = strings.TrimSpace(line)
		opens := strings.Count(line, "<details")
		hidden := folded+opens > 0
		folded = max(0, folded+opens-strings.Count(line, "</details"))
		switch {
		case fence != "":
			if strings.HasPrefix(line, fence) {
				fence = ""
			}
		case strings.HasPrefix(line, "```"):
			fence = line[:len(line)-len(strings.TrimLeft(line, "`"))]
		case !hidden && !strings.HasPrefix(line, ">"):
			line = strings.TrimSpace(decoration().ReplaceAllString(line, ""))
			if point := preamble().ReplaceAllString(line, ""); !badges().MatchString(line) && strings.ContainsFunc(point, unicode.IsLetter) {
				return strings.TrimSuffix(brief.Cut(point, 200), "…") // so that it is still part of the text
			}
		}
	}
	return ""
}
