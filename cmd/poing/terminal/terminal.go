// Package terminal shows a run to a person: its progress, its diff and its result.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/charmbracelet/lipgloss"
)

// Terminal is an output and its styles, which have colour if the output takes it.
type Terminal struct {
	Out                           io.Writer
	Bold, Faint, Good, Bad, Doubt lipgloss.Style
	plain                         lipgloss.Style
}

// New returns the terminal that writes to out.
func New(out io.Writer) Terminal {
	plain := lipgloss.NewRenderer(out).NewStyle().TabWidth(lipgloss.NoTabConversion)
	colour := func(ansi string) lipgloss.Style { return plain.Foreground(lipgloss.Color(ansi)) }
	return Terminal{Out: out, plain: plain, Bold: plain.Bold(true), Faint: plain.Faint(true), Good: colour("2"), Bad: colour("1"), Doubt: colour("3")}
}

// print writes text line by line, since a style pads the lines of a block.
func (t Terminal) print(style lipgloss.Style, indent, text string) {
	for line := range strings.Lines(Printable(text)) {
		fmt.Fprintln(t.Out, indent+style.Render(strings.TrimSuffix(line, "\n")))
	}
}

// Printable makes text from a tool, a model or a file safe to print: it can
// neither drive the terminal nor reorder what it shows.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
