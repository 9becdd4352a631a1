package patch

import (
	"slices"
	"strings"
)

// indenter turns a model's indentation into the file's, going by the lines
// that both have.
type indenter struct {
	anchors []anchor
	first   anchor
	step    int    // the width of one level in the model's text
	level   string // one level in the file
}

// anchor pairs the model's indentation of a line with the file's.
type anchor struct{ model, file string }

func newIndenter(body string, before, after, held []string) indenter {
	var in indenter
	for _, i := range solid(before) {
		in.anchors = append(in.anchors, anchor{indentOf(before[i]), indentOf(held[i])})
	}
	in.first = in.anchors[0]
	// Models often start at the first word of a line and indent the rest truly.
	if rest := in.anchors[1:]; in.first.model == "" && len(rest) > 0 &&
		!slices.ContainsFunc(rest, func(a anchor) bool { return a.model != a.file }) {
		in.anchors = rest
	}

	var modelTabs, fileTabs bool
	in.step, modelTabs = smallestStep(slices.Concat(before, after))
	fileStep, fileTabs := smallestStep(lines(body))
	base := in.anchors[0]
	other := slices.IndexFunc(in.anchors, func(a anchor) bool { return len(a.model) != len(base.model) })
	switch {
	case fileTabs:
		in.level = "\t"
	case modelTabs:
		in.level = strings.Repeat(" ", fileStep)
	default:
		width := in.step
		if other >= 0 {
			a := in.anchors[other]
			if scaled := in.step * (len(a.file) - len(base.file)) / (len(a.model) - len(base.model)); scaled > 0 {
				width = scaled
			}
		}
		in.level = strings.Repeat(" ", width)
	}
	return in
}

// indent re-indents a new line; first says that it starts the replacement.
func (in indenter) indent(line string, first bool) string {
	if trim(line) == "" {
		return lineEnd(line)
	}
	own := indentOf(line)
	if first && own == in.first.model {
		return in.first.file + line[len(own):]
	}
	distance := func(a anchor) int { return max(len(own)-len(a.model), len(a.model)-len(own)) }
	nearest := slices.MinFunc(in.anchors, func(a, b anchor) int { return distance(a) - distance(b) })
	levels, spare := distance(nearest)/in.step, distance(nearest)%in.step
	if len(own) >= len(nearest.model) {
		return nearest.file + strings.Repeat(in.level, levels) + strings.Repeat(" ", spare) + line[len(own):]
	}
	return nearest.file[:max(0, len(nearest.file)-levels*len(in.level)-spare)] + line[len(own):]
}

// smallestStep returns the width of one level of indentation in lines, and
// whether they mostly use tabs.
func smallestStep(lines []string) (step int, tabs bool) {
	var tabbed, spaced, previous int
	for n, i := range solid(lines) {
		own := indentOf(lines[i])
		switch {
		case strings.HasPrefix(own, "\t"):
			tabbed++
		case len(own) > 1: // a single space aligns a block comment
			spaced++
		}
		if d := max(len(own)-previous, previous-len(own)); n > 0 && d > 1 && (step == 0 || d < step) {
			step = d
		}
		previous = len(own)
	}
	switch {
	case tabbed > spaced:
		return 1, true
	case step == 0:
		return 4, false
	}
	return step, false
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
