package patch

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"

	"poing/internal/textfile"
)

// Diff returns changes as a patch that git apply takes.
func Diff(changes []Change) string {
	var out strings.Builder
	for _, c := range changes {
		from, to := quote("a/"+c.Path), quote("b/"+c.Path)
		fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
		if strings.Contains(c.Path, " ") { // git marks where such a name ends
			from, to = from+"\t", to+"\t"
		}
		switch {
		case !c.Before.Exists:
			fmt.Fprintf(&out, "new file mode %s\n", mode(c.After))
			from = "/dev/null"
		case !c.After.Exists:
			fmt.Fprintf(&out, "deleted file mode %s\n", mode(c.Before))
			to = "/dev/null"
		case c.Before.Executable != c.After.Executable:
			fmt.Fprintf(&out, "old mode %s\nnew mode %s\n", mode(c.Before), mode(c.After))
		}
		if (textfile.HasNUL(c.Before.Content) || textfile.HasNUL(c.After.Content)) && !bytes.Equal(c.Before.Content, c.After.Content) {
			writeBinary(&out, c)
		} else {
			out.WriteString(udiff.Unified(from, to, string(c.Before.Content), string(c.After.Content)))
		}
	}
	return out.String()
}

// Readable returns changes as a person or a model reads them: text decoded, of
// a notebook the cells, and of a binary file only its size. Their Diff does not apply.
func Readable(changes []Change) []Change {
	readable := slices.Clone(changes)
	for i, c := range changes {
		for _, file := range []*File{&readable[i].Before, &readable[i].After} {
			text, ok := textfile.Readable(c.Path, file.Content)
			if !ok {
				text = fmt.Appendf(nil, "(binary, %d bytes, %.4x)\n", len(file.Content), blobID(*file))
			}
			file.Content = text
		}
	}
	return readable
}

func mode(f File) string {
	if f.Executable {
		return "100755"
	}
	return "100644"
}

func quote(name string) string {
	if strings.ContainsAny(name, "\"\\\t\n") {
		return strconv.Quote(name)
	}
	return name
}

// Hunk is a run of changed lines.
type Hunk struct {
	Line    int      // where it starts in the old file, from 1
	NewLine int      // and in the new one
	Removed []string // with their line ends
	Added   []string
}

// Hunks compares two versions of a file line by line.
func Hunks(before, after []byte) []Hunk {
	a, b := lines(string(before)), lines(string(after))
	var hunks []Hunk
	for _, d := range lcs.DiffLines(a, b) {
		hunks = append(hunks, Hunk{Line: d.Start + 1, NewLine: d.ReplStart + 1, Removed: a[d.Start:d.End], Added: b[d.ReplStart:d.ReplEnd]})
	}
	return hunks
}

// MoveLine returns where a line of before stands in after.
func MoveLine(before, after []byte, line int) int {
	moved := line
	for _, h := range Hunks(before, after) {
		switch {
		case line >= h.Line+len(h.Removed):
			moved += len(h.Added) - len(h.Removed)
		case line >= h.Line:
			return h.NewLine + min(line-h.Line, max(len(h.Added)-1, 0))
		}
	}
	return moved
}

// Derive returns the substring edits that turn one version of a file into
// another. Unlike offsets, they can be tried again after the file has moved on.
// A file that is not plain text is replaced whole.
func Derive(path string, before, after []byte) []Edit {
	if _, notebook := textfile.OpenNotebook(path, before); notebook || textfile.HasNUL(before) || textfile.HasNUL(after) {
		return []Edit{{Op: Run, Path: path, Wrote: &Change{Path: path, Before: File{Exists: true, Content: before}, After: File{Exists: true, Content: after}}}}
	}
	body := strings.TrimPrefix(string(before), bom)
	target := strings.TrimPrefix(string(after), bom)
	hunks := Hunks([]byte(body), []byte(target))
	var edits []Edit
	for i := len(hunks) - 1; i >= 0; i-- { // from the end, so that line numbers hold
		h, all := hunks[i], lines(body)
		start, end := h.Line-1, h.Line-1+len(h.Removed)
		for more := 0; ; more += 1 + more/4 {
			from, to := max(0, start-more), min(len(all), end+more)
			text := strings.Join(all[from:to], "")
			if len(text) < len(body) && (text == "" || strings.Index(body, text) != strings.LastIndex(body, text)) {
				continue
			}
			with := strings.Join(all[from:start], "") + strings.Join(h.Added, "") + strings.Join(all[end:to], "")
			edits = append(edits, Edit{Op: Replace, Path: path, Find: text, Replace: with})
			body = strings.Join(all[:from], "") + with + strings.Join(all[to:], "")
			break
		}
	}
	return edits
}

// ReplaceLines returns content with its lines first..last replaced by text, in
// the file's own line ends. It reports false if there are no such lines.
func ReplaceLines(content []byte, first, last int, text string) ([]byte, bool) {
	decoded, _ := textfile.Decode(content)
	body, hasBOM := strings.CutPrefix(string(decoded), bom)
	all := lines(body)
	if first < 1 || last < first || last > len(all) {
		return nil, false
	}
	head := strings.Join(all[:first-1], "")
	if text != "" {
		text = strings.ReplaceAll(strings.TrimSuffix(toLF(text), "\n"), "\n", lineEndNear(body, len(head))) + lineEnd(all[last-1])
	}
	if hasBOM {
		head = bom + head
	}
	return textfile.Encode([]byte(head+text+strings.Join(all[last:], "")), content), true
}
