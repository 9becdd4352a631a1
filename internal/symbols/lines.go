package symbols

import (
	"bytes"
	"slices"

	"poing/internal/lang"
)

// line is one line of a file.
type line struct {
	offset     int
	start, end int // of its code, without the space and comments around it
	indent     int
	depth      int  // brackets open at its start
	inString   bool // it starts inside a string
}

func (l line) blank() bool { return l.start == l.end }

func hasPrefix(text []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) })
}

// split cuts masked code into lines, and adds an empty one at the end.
func split(syntax *lang.Syntax, code []byte, long []lang.Span) []line {
	lines := make([]line, 0, bytes.Count(code, []byte("\n"))+2)
	offset, depth := 0, 0
	for text := range bytes.Lines(code) {
		for len(long) > 0 && long[0].End <= offset {
			long = long[1:]
		}
		if hasPrefix(text, syntax.Restart...) {
			depth = 0
		}
		right := bytes.TrimLeft(text, " \t\r\n\ufeff")
		start := offset + len(text) - len(right)
		right = bytes.TrimRight(right, " \t\r\n")
		indent := len(text) - len(bytes.TrimLeft(text, " \t"))
		lines = append(lines, line{offset, start, start + len(right), indent, depth, len(long) > 0 && long[0].Start < offset})
		for _, b := range right {
			if syntax.Layout != lang.Commands || b == '{' || b == '}' {
				depth += lang.Nesting(b)
			}
		}
		depth = max(depth, 0)
		offset += len(text)
	}
	return append(lines, line{offset: offset, start: offset, end: offset})
}
