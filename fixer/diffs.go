package fixer

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"poing/fixer/retrieve"
)

// fileDiff is one file's part of a unified diff.
type fileDiff struct {
	path  string
	text  string // from the first hunk on
	isNew bool
}

// splitDiff splits a diff as git writes it. Files with no hunk are left out.
func splitDiff(diff string) []fileDiff {
	var files []fileDiff
	for part := range strings.SplitSeq("\n"+diff, "\ndiff --git ") {
		header, hunks, ok := strings.Cut(part, "\n@@ ")
		if !ok {
			continue
		}
		file := fileDiff{text: "@@ " + strings.TrimSuffix(hunks, "\n") + "\n", isNew: strings.Contains(header, "\n--- /dev/null")}
		for line := range strings.Lines(header) {
			if strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
				name := strings.TrimRight(line[4:], "\t\n")
				if unquoted, err := strconv.Unquote(name); err == nil {
					name = unquoted
				}
				if name != "/dev/null" {
					_, file.path, _ = strings.Cut(name, "/")
				}
			}
		}
		files = append(files, file)
	}
	return files
}

// places returns where the hunks stand in the new file.
func (f fileDiff) places() []retrieve.Place {
	var places []retrieve.Place
	for line := range strings.Lines(f.text) {
		if _, added, ok := strings.Cut(line, " +"); ok && strings.HasPrefix(line, "@@ ") {
			first, count := 0, 1
			_, _ = fmt.Sscanf(added, "%d,%d", &first, &count) // a count of 1 is left out
			places = append(places, retrieve.Place{Path: f.path, Line: first, EndLine: first + count - 1})
		}
	}
	return places
}

// lineRange returns the lines first..last of content, as far as it has them.
func lineRange(content []byte, first, last int) string {
	var out []byte
	n := 0
	for line := range bytes.Lines(content) {
		if n++; n >= first && n <= last {
			out = append(out, line...)
		}
	}
	return string(out)
}
