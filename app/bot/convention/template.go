package convention

import (
	"slices"
	"strings"

	"poing/app/bot/text"
	"poing/internal/lazy"
	"poing/internal/markdown"
)

// Description is what Poing has to say in a pull request.
type Description struct{ Change, Evidence, Issue string }

var (
	heading     = lazy.Regexp(`^(?:#{1,6} +(.+)|\*\*([^*]+)\*\*:?)\s*$`)
	hint        = lazy.Regexp(`(?s)<!--.*?(?:-->|$)`)
	tickedBox   = lazy.Regexp(`(?m)^(\s*(?:[-*+]|\d+\.) +)\[[xX]\]`)
	issueBlank  = lazy.Regexp(`(?im)^[-* ]*(?:fixes|closes|resolves):? +#.*$`)
	aboutChange = lazy.Regexp(`(?i)descri|summary|what|changes|overview|purpose|motivation`)
	aboutKind   = lazy.Regexp(`(?i)\b(?:types?|kind|breaking|user-facing)\b`)
	aboutTests  = lazy.Regexp(`(?i)\btest|verif|validat`)
	aboutIssue  = lazy.Regexp(`(?i)\bissues?\b|related|ticket`)
)

// Describe puts each part under its heading in the template. It ticks no box:
// those are promises that a person makes.
func (s Style) Describe(d Description) string {
	template := hint().ReplaceAllString(markdown.Normalize(s.Template), "")
	template = tickedBox().ReplaceAllString(issueBlank().ReplaceAllString(template, ""), "$1[ ]")
	var sections []string
	for line := range strings.Lines(template) {
		if heading().MatchString(line) || sections == nil {
			sections = append(sections, "")
		}
		sections[len(sections)-1] += line
	}
	filled := map[int]bool{}
	// place returns the part if the template has no place for it.
	place := func(part string, about func(string) bool) string {
		for i, section := range sections {
			title, rest, _ := strings.Cut(section, "\n")
			if part != "" && !filled[i] && heading().MatchString(title) && about(title) {
				sections[i], filled[i] = text.Paragraphs(title, part, strings.TrimSpace(rest)), true
				return ""
			}
		}
		return part
	}
	evidence, issue := place(d.Evidence, aboutTests().MatchString), place(d.Issue, aboutIssue().MatchString)
	rest := place(text.Paragraphs(d.Change, evidence, issue), func(title string) bool {
		return aboutChange().MatchString(title) && !aboutKind().MatchString(title)
	})
	for i := range sections {
		sections[i] = strings.TrimSpace(sections[i])
	}
	return text.Paragraphs(slices.Insert(sections, 0, rest)...)
}
