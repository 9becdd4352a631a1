package main

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"poing/app/githubtest"
)

// printer shows GitHub's page in a terminal.
type printer struct {
	out                         io.Writer
	bold, faint, added, removed lipgloss.Style
}

func newPrinter(out io.Writer) *printer {
	plain := lipgloss.NewRenderer(out).NewStyle()
	return &printer{out, plain.Bold(true), plain.Faint(true), plain.Foreground(lipgloss.Color("2")), plain.Foreground(lipgloss.Color("1"))}
}

func (p *printer) note(text string)    { fmt.Fprintf(p.out, "\n%s\n", p.faint.Render(text)) }
func (p *printer) heading(text string) { fmt.Fprintf(p.out, "\n%s\n", p.bold.Render(text)) }

func (p *printer) line(text string) {
	fmt.Fprintln(p.out, strings.TrimRight("  "+strings.ReplaceAll(text, "\t", "    "), " "))
}

func (p *printer) progress(body string) {
	headline, _, _ := strings.Cut(readable(body), "\n")
	p.line(p.faint.Render(headline))
}

func (p *printer) comment(c githubtest.Comment, did string) {
	p.heading(c.Author + " " + did)
	for line := range strings.SplitSeq(readable(c.Body), "\n") {
		p.line(line)
	}
}

func (p *printer) diff(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case strings.HasPrefix(line, "+++ b/"):
			p.line(p.faint.Render(strings.TrimPrefix(line, "+++ b/")))
		case strings.HasPrefix(line, "+"):
			p.line(p.added.Render(line))
		case strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--- "):
			p.line(p.removed.Render(line))
		case strings.HasPrefix(line, " "):
			p.line(line)
		}
	}
}

var (
	markup     = regexp.MustCompile(`(?s)<!--.*?-->|</?(details|summary|sub)>|\*\*`)
	links      = regexp.MustCompile(`\[([^\]]*)\]\(http[^)]*\)`)
	escapes    = regexp.MustCompile(`\\([[:punct:]])`)
	blankLines = regexp.MustCompile(`\n{3,}`)
)

// readable drops the markup that GitHub would not show.
func readable(body string) string {
	text := escapes.ReplaceAllString(links.ReplaceAllString(markup.ReplaceAllString(body, ""), "$1"), "$1")
	return strings.TrimSpace(blankLines.ReplaceAllString(html.UnescapeString(text), "\n\n"))
}
