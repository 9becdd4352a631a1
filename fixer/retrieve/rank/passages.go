package rank

import (
	"bytes"
	"slices"
	"strings"

	"poing/internal/symbols"
)

// Passage is a piece of a file: a function, or some lines between functions.
type Passage struct {
	First, Last int // lines
	Text        []byte
	Symbol      symbols.Symbol // the innermost definition that it is part of, if any
}

// maxPassage is the most lines in a passage; a longer function is several.
const maxPassage = 80

// Passages cuts a file into pieces, along its definitions. The comments and
// decorators above a definition go with it.
func Passages(content []byte, syms []symbols.Symbol) []Passage {
	lines := slices.Collect(bytes.Lines(content))
	owner := make([]int, len(lines)) // 1 + an index into syms
	for i, s := range syms {
		first := s.Span.Start.Line - 1
		if outer := owner[first]; outer > 0 && syms[outer-1].Callable() || !s.Callable() && s.Span.End.Line-first < 4 && s.Kind != symbols.Type {
			continue
		}
		for line := Preamble(lines, first+1) - 1; line < s.Span.End.Line; line++ {
			owner[line] = i + 1
		}
	}
	var passages []Passage
	for first, offset := 0, 0; first < len(lines); {
		last, end := first, offset
		for ; last < len(lines) && owner[last] == owner[first] && last-first < maxPassage; last++ {
			end += len(lines[last])
		}
		p := Passage{First: first + 1, Last: last, Text: content[offset:end]}
		if owner[first] > 0 {
			p.Symbol = syms[owner[first]-1]
		}
		if len(bytes.TrimSpace(p.Text)) > 0 {
			passages = append(passages, p)
		}
		first, offset = last, end
	}
	return passages
}

// Preamble returns the line where the comments and decorators above a line start.
func Preamble(lines [][]byte, line int) int {
	for stop := max(line-maxPassage/2, 1); line > stop; line-- {
		above := bytes.TrimSpace(lines[line-2])
		if len(above) == 0 || strings.IndexByte("/*#@[", above[0]) < 0 {
			break
		}
	}
	return line
}

// ScorePassages is Score for the passages of one file. It favours the
// definitions that the text names.
func (q *Query) ScorePassages(passages []Passage) []float64 {
	texts := make([][]byte, len(passages))
	for i, p := range passages {
		texts[i] = p.titled()
	}
	scores := q.Score(texts)
	for i, p := range passages {
		if q.Names(p.Symbol.Name) {
			scores[i] *= 1.5
		}
	}
	return scores
}

func (p Passage) titled() []byte { return append([]byte(p.Symbol.FullName()+"\n"), p.Text...) }
