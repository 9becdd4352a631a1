// Package text holds the small pieces from which prompts and comments are put together.
package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Paragraphs joins the parts that are not empty.
func Paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), "\n\n")
}

// Count writes a number, in groups of three digits, and its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Location writes a path and, if there is one, a line.
func Location(path string, line int) string {
	if path != "" && line > 0 {
		return path + ":" + strconv.Itoa(line)
	}
	return path
}

// Short abbreviates a commit's id.
func Short(sha string) string { return sha[:min(len(sha), 7)] }
