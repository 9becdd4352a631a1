package textfile

import (
	"fmt"
	"strings"

	"poing/internal/lazy"
)

// Readable returns a file as a model reads and edits it: decoded, and of a
// notebook only the cells. It reports false if the file is binary.
func Readable(path string, content []byte) ([]byte, bool) {
	if notebook, ok := OpenNotebook(path, content); ok {
		return notebook.Text(), true
	}
	return Decode(content)
}

// A line that is longer than maxLine keeps keptEnd bytes at each end.
const maxLine, keptEnd = 1000, 200

// Omission matches what [Shorten] puts in place of the middle of a line.
var Omission = lazy.Regexp(`\[poing:\d+ characters left out\]`)

// Shorten leaves out the middle of each very long line. Redact text first: a
// secret that has been cut in two is no longer known.
func Shorten(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if len(line) <= maxLine {
			out.WriteString(line)
			continue
		}
		head, tail := strings.ToValidUTF8(line[:keptEnd], ""), strings.ToValidUTF8(line[len(line)-keptEnd:], "")
		fmt.Fprintf(&out, "%s[poing:%d characters left out]%s", head, len(line)-len(head)-len(tail), tail)
	}
	return out.String()
}
