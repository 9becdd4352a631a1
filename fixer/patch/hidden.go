package patch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"poing/internal/redact"
	"poing/internal/textfile"
)

// marker matches what a model is shown in place of a secret, or of the middle
// of a long line.
var marker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(redact.Marker) + "|" + textfile.Omission().String())
})

// reveal returns an edit with the file's own text in place of its markers, so
// that the lines which hold them can be edited like any other.
func reveal(body string, edit Edit, moved func() int) (Edit, error) {
	text := toLF(edit.Find)
	if !marker().MatchString(text) || strings.Contains(toLF(body), text) {
		return edit, nil
	}
	pattern, err := regexp.Compile(patternFor(text))
	if err != nil {
		return edit, notFound(body, text)
	}
	found := pattern.FindAllStringSubmatchIndex(body, -1)
	if found == nil {
		return edit, notFound(body, text)
	}
	matches := make([]match, len(found))
	for i, at := range found {
		matches[i] = match{start: at[0], end: at[1]}
	}
	m, err := choose(body, matches, edit.Line, moved)
	if err != nil {
		return edit, err
	}
	at := found[slices.IndexFunc(found, func(at []int) bool { return at[0] == m.start })]

	// A line that stays keeps its own values, wherever it moves to. The others' go in order.
	shown, real := lines(text), lines(text)
	values := make([][]string, len(shown))
	for i := range shown {
		real[i] = marker().ReplaceAllStringFunc(shown[i], func(string) string {
			at = at[2:]
			values[i] = append(values[i], body[at[0]:at[1]])
			return body[at[0]:at[1]]
		})
	}
	with := lines(toLF(edit.Replace))
	for j, line := range with {
		for i := range shown {
			if values[i] != nil && trim(shown[i]) == trim(line) {
				with[j], values[i] = indentOf(line)+trim(real[i])+lineEnd(line), nil
				break
			}
		}
	}
	edit.Find, edit.Replace = strings.Join(real, ""), strings.Join(with, "")
	rest := slices.Concat(values...)
	if n := len(marker().FindAllString(edit.Replace, -1)); n > 0 && n != len(rest) {
		return edit, fmt.Errorf("it is not clear what each %s of the replacement stands for; change one such line in an edit", marker().FindString(edit.Replace))
	}
	edit.Replace = marker().ReplaceAllStringFunc(edit.Replace, func(string) (value string) {
		value, rest = rest[0], rest[1:]
		return value
	})
	return edit, nil
}

var lineBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[ \t]*\n[ \t]*`) })

// patternFor matches text with anything on one line in place of each marker.
func patternFor(text string) string {
	parts := marker().Split(strings.TrimSpace(text), -1)
	var pattern strings.Builder
	for i, part := range parts {
		switch {
		case i == 0:
		case i == 1 && parts[0] == "" || i == len(parts)-1 && part == "": // nothing bounds it but its own kind
			pattern.WriteString("([^\\s\"'`]+)")
		case strings.HasPrefix(part, "\n"):
			pattern.WriteString(`([^\r\n]+)`)
		default:
			pattern.WriteString(`([^\r\n]+?)`)
		}
		pattern.WriteString(lineBreak().ReplaceAllLiteralString(regexp.QuoteMeta(part), `[ \t]*\r?\n[ \t]*`))
	}
	return pattern.String()
}
