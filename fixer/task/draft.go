package task

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"poing/fixer/patch"
	"poing/internal/textfile"
	"poing/internal/tree"
)

// Draft is a set of edits that may or may not pass. It is a value.
type Draft struct {
	Set   patch.Set
	Edits []patch.Edit
	// Suggested names the findings whose own suggestion is among Edits.
	Suggested []string
	// Summaries are the model's, one for each batch.
	Summaries []string
	automatic []string // what was done without it, in lower case
}

// Changes lists the files that differ from the untouched tree.
func (d Draft) Changes() []tree.Change { return d.Set.Changes() }

// Since returns what leads from an earlier draft to d.
func (d Draft) Since(earlier Draft) []tree.Change {
	return tree.Compose(tree.Reverse(earlier.Changes()), d.Changes())
}

// With returns d plus edits, all or none.
func (d Draft) With(edits []patch.Edit) (Draft, error) {
	set, err := d.Set.Apply(edits)
	if err != nil {
		return d, err
	}
	d.Set, d.Edits = set, slices.Concat(d.Edits, edits)
	return d, nil
}

// EditsFor returns the edits that list a finding and that no later edit has undone.
func (d Draft) EditsFor(finding string) []patch.Edit {
	return slices.DeleteFunc(slices.Clone(d.Edits), func(edit patch.Edit) bool {
		return !slices.Contains(edit.Findings, finding) || !d.holds(edit)
	})
}

func (d Draft) holds(edit patch.Edit) bool {
	change, err := d.Set.Change(edit.Path)
	return err == nil && differBy(edit, change.Before, change.After)
}

// HoldsSince reports whether something of an edit that was made after an earlier draft is still there.
func (d Draft) HoldsSince(earlier Draft, edit patch.Edit) bool {
	then, thenErr := earlier.Set.File(edit.Path)
	now, err := d.Set.File(edit.Path)
	return thenErr == nil && err == nil && differBy(edit, then, now)
}

func differBy(edit patch.Edit, then, now tree.File) bool {
	if then.Equal(now) {
		return false
	}
	before, _ := textfile.Readable(edit.Path, then.Content)
	after, _ := textfile.Readable(edit.Path, now.Content)
	return edit.Op != patch.Replace || edit.Executable != nil || Shows(edit, string(before), string(after))
}

// Shows reports whether two versions of a text differ by an edit: something that
// it took out is gone, or something that it wrote is there. A formatter may have
// changed its spaces and punctuation since.
func Shows(edit patch.Edit, before, after string) bool {
	for _, ignored := range []func(rune) bool{
		func(r rune) bool { return r == '\r' }, unicode.IsSpace, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) },
	} {
		bare := func(text string) string { return strings.Join(strings.FieldsFunc(text, ignored), "") }
		before, after, find, replace := bare(before), bare(after), bare(edit.Find), bare(edit.Replace)
		gain := func(text string) int { return strings.Count(after, text) - strings.Count(before, text) }
		if find != replace && (find != "" && gain(find) < 0 || replace != "" && gain(replace) > 0) {
			return true
		}
		for line := range strings.Lines(edit.Replace) {
			if line = bare(line); !strings.Contains(find, line) && gain(line) > 0 {
				return true
			}
		}
		for line := range strings.Lines(edit.Find) {
			if line = bare(line); !strings.Contains(replace, line) && gain(line) < 0 {
				return true
			}
		}
	}
	return false
}

// Lines returns the lines first..last of content, as far as it has them.
func Lines(content []byte, first, last int) string {
	var out []byte
	n := 0
	for line := range bytes.Lines(content) {
		if n++; n >= first && n <= last {
			out = append(out, line...)
		}
	}
	return string(out)
}
