package patch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"poing/internal/textfile"
)

// replace applies one substring edit, in the file's own form. seen is the file
// as the edit's author saw it, before the other edits of the same reply.
func replace(content, seen []byte, edit Edit) ([]byte, error) {
	text, ok := textfile.Decode(content)
	if !ok {
		return nil, errors.New("it is a binary file, which only a command can write")
	}
	seen, _ = textfile.Readable(edit.Path, seen)
	if notebook, ok := textfile.OpenNotebook(edit.Path, content); ok {
		cells, err := replaceText(notebook.Text(), seen, edit)
		if err == nil {
			return notebook.With(cells)
		}
		if !errors.Is(err, errNoMatch) || !Holds(text, edit.Find) { // else it edits the JSON around the cells
			return nil, err
		}
	}
	text, err := replaceText(text, seen, edit)
	return textfile.Encode(text, content), err
}

func replaceText(content, seen []byte, edit Edit) ([]byte, error) {
	body, hasBOM := strings.CutPrefix(string(content), bom)
	moved := func() int { return MoveLine(seen, content, edit.Line) }
	edit, err := reveal(body, edit, moved)
	if err != nil {
		return nil, err
	}
	text, with := strings.TrimPrefix(edit.Find, bom), strings.TrimPrefix(edit.Replace, bom)
	if text == "" && body != "" {
		return nil, errors.New(`"find" is empty; to insert, find the line next to the place and repeat it in "replace"`)
	}
	if err := checkReplacement(text, with); err != nil {
		return nil, err
	}
	if !utf8.ValidString(body) && strings.ContainsFunc(with, func(r rune) bool {
		return r >= utf8.RuneSelf && !strings.Contains(body, string(r))
	}) {
		return nil, errors.New("the file is not UTF-8, so the replacement may add only ASCII")
	}
	matches := find(body, text)
	if len(matches) == 0 {
		return nil, notFound(body, text)
	}
	m, err := choose(body, matches, edit.Line, moved)
	if err != nil {
		return nil, err
	}
	result := body[:m.start] + render(body, m, toLF(text), toLF(with)) + body[m.end:]
	if hasBOM {
		result = bom + result
	}
	return []byte(result), nil
}

// choose picks the one match, or the one that holds line. The author may have
// counted lines before or after the reply's earlier edits; if the two readings
// disagree, neither is trusted.
func choose(body string, matches []match, line int, moved func() int) (match, error) {
	if len(matches) == 1 {
		return matches[0], nil
	}
	wanted := []int{line}
	if line > 0 {
		wanted = append(wanted, moved())
	}
	var chosen []match
	var starts []string
	at, first := 0, 1
	for _, m := range matches {
		first += strings.Count(body[at:m.start], "\n")
		at = m.start
		last := first + strings.Count(strings.TrimSuffix(body[m.start:m.end], "\n"), "\n")
		if slices.ContainsFunc(wanted, func(n int) bool { return first <= n && n <= last }) {
			chosen = append(chosen, m)
		}
		starts = append(starts, strconv.Itoa(first))
	}
	if len(chosen) == 1 {
		return chosen[0], nil
	}
	if len(starts) > 12 {
		starts = append(starts[:12], "…")
	}
	return match{}, fmt.Errorf(`"find" matches %d places, at lines %s; add neighbouring lines to it, or give "line"`,
		len(matches), strings.Join(starts, ", "))
}

// render returns what takes a match's place. Lines that the edit leaves alone
// keep the file's bytes; new ones take its line end and indentation.
func render(body string, m match, text, with string) string {
	before, after := lines(text), lines(with)
	end := lineEndNear(body, m.start)
	indent := func(line string, _ bool) string { return line }
	if m.loose {
		indent = newIndenter(body, before, after, m.held).indent
	}
	var out strings.Builder
	write := func(piece string) {
		// Only the file's last line can lack an end, and it is no longer last.
		if m.loose && piece != "" && out.Len() > 0 && lineEnd(out.String()) == "" {
			out.WriteString(end)
		}
		out.WriteString(piece)
	}
	kept := 0
	for _, d := range lcs.DiffLines(before, after) {
		write(strings.Join(m.held[kept:d.Start], ""))
		for i := d.ReplStart; i < d.ReplEnd; i++ {
			write(strings.Replace(indent(after[i], i == 0), "\n", end, 1))
		}
		kept = d.End
	}
	write(strings.Join(m.held[kept:], ""))

	result := out.String()
	if m.loose && m.end == len(body) && lineEnd(body) == "" {
		result = strings.TrimSuffix(result, lineEnd(result))
	}
	return result
}

// lineEndNear returns the end of the line at offset, or else of the one before.
func lineEndNear(body string, offset int) string {
	if i := strings.IndexByte(body[offset:], '\n'); i >= 0 {
		return lineEnd(body[:offset+i+1])
	}
	if i := strings.LastIndexByte(body, '\n'); i >= 0 {
		return lineEnd(body[:i+1])
	}
	return "\n"
}
