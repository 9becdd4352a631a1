package retrieve

import (
	"bytes"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/lazy"
)

// section is a passage of a Markdown file.
type section struct {
	page        *page
	first, last int
	text        []byte // with its heading, also where that is further up
	aboutCode   bool   // its heading promises rules for any change
	isReference bool   // it has an example of use, or is mostly tables
	isProcess   bool   // it is about people and not code, by its own heading or one above it
	score       float64
}

var link = lazy.Regexp(`\[[^\]\n]*\]\([^)\n]*\)|https?://\S+`)

// pointsElsewhere reports whether a section is mostly links, as a table of
// contents is. It has the words of every topic, and says nothing of any.
func (s section) pointsElsewhere() bool {
	return 2*len(link().ReplaceAll(s.text, nil)) < len(s.text)
}

// sections cuts a document at its headings, and long sections between paragraphs.
func sections(p *page) (all []section) {
	var heading []byte
	process := 0 // the level of the heading that began a part about people
	first, size, listed, hasBody, fenced, hasExample := 0, 0, 0, false, false, false
	cut := func(at int) {
		if hasBody {
			text := append(slices.Clone(heading), bytes.Join(p.lines[first:at], nil)...)
			all = append(all, section{
				page: p, first: first + 1, last: at, text: text, aboutCode: aboutCode(string(heading)),
				isReference: 2*listed > size || hasExample || bytes.ContainsRune(heading, '`'),
				isProcess:   process > 0 || processHeading().Match(text),
			})
			first, size, listed, hasBody, hasExample = at, 0, 0, false, false
		}
	}
	for i, line := range p.lines {
		text := bytes.TrimSpace(line)
		switch {
		case bytes.HasPrefix(text, []byte("```")), bytes.HasPrefix(text, []byte("~~~")):
			fenced, hasBody, hasExample = !fenced, true, true
		case fenced:
		case line[0] == '#':
			cut(i)
			if level := bytes.IndexByte(line, ' '); process == 0 || level <= process {
				if process = 0; heading != nil && processHeading().Match(line) && !bytes.Contains(bytes.ToLower(line), []byte("code")) { // the title says nothing of its parts
					process = level
				}
			}
			if !aboutCode(string(heading)) || bytes.IndexByte(line, ' ') <= bytes.IndexByte(heading, ' ') {
				heading = line // else it is a part of the rules above it
			}
		case len(text) == 0 && size > maxSection/2, size > maxSection:
			cut(i)
			fallthrough
		default:
			hasBody = hasBody || len(text) > 0
		}
		if size += len(line); bytes.HasPrefix(text, []byte("|")) {
			listed += len(line)
		}
	}
	cut(len(p.lines))
	return all
}

func aboutCode(heading string) bool {
	heading = strings.ToLower(heading)
	return slices.ContainsFunc([]string{"style", "convention", "coding", "standards", "naming", "writing tests"}, func(word string) bool {
		return strings.Contains(heading, word)
	})
}

// processHeading matches the parts of a contributors' guide that are about people
// and not code. They share many words with any issue.
var processHeading = lazy.Regexp(`(?i)\A.*(?:contribut|community|conduct|pull request|\bPRs?\b|issue|bug report|reporting|review|licen[sc]e|releas|getting started|commit|triag|question|contents)`)

var greeting = lazy.Regexp(`(?i)code of conduct|thank you for|thanks for`)

// rankSections returns the sections of some documents, the most relevant first.
func rankSections(pages []*page, q *rank.Query) []section {
	var all []section
	var texts [][]byte
	for _, p := range pages {
		for _, section := range sections(p) {
			if stem(p.path) == "contributing" && !section.aboutCode && section.isProcess &&
				(len(p.content) > shortRules || greeting().Match(section.text)) {
				continue
			}
			all, texts = append(all, section), append(texts, append([]byte(stem(p.path)+"\n"), section.text...))
		}
	}
	scores := q.Score(texts)
	for i := range all {
		if all[i].score = scores[i]; all[i].aboutCode {
			scores[i] = 2*scores[i] + 1e-6
		}
	}
	ranked := make([]section, len(all))
	for n, i := range bestFirst(scores) {
		ranked[n] = all[i]
	}
	return ranked
}
