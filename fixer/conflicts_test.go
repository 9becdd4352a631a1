package fixer

import (
	"strings"
	"testing"

	"poing/internal/tree"
)

func TestAConflictShowsWhatItsLinesWere(t *testing.T) {
	file := func(text string) tree.File {
		return tree.File{Exists: text != "", Content: []byte(strings.ReplaceAll(text, " ", "\n"))}
	}
	for _, c := range []struct{ base, ours, theirs, want string }{
		{"a b c d e f g ", "A b c D e f G ", "a b c d! e f G ", "\nAt the merge base, lines 4-4 were:\nd"},
		{"a b c d ", "a B c d ", "a b C d ", "\nAt the merge base, lines 2-3 were:\nb\nc"},
		{"a b ", "a x b ", "a y b ", "\nBoth sides added lines before line 2 of the merge base."},
		{"a ", "", "b ", "\nThis branch deleted or moved it, and the other side did this:\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"},
		{"", "a ", "b ", ""},
	} {
		to := func(text string) []tree.Change {
			return []tree.Change{{Path: "f", Before: file(c.ours), After: file(text)}}
		}
		r := Request{Merge: &Merge{Branch: "main", Base: to(c.base), Theirs: to(c.theirs), Conflicts: []Conflict{{Path: "f"}}}}
		if _, got, _ := strings.Cut(r.withConflicts().Findings[0].Text, "\nmain: "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.base, got, c.want)
		}
	}
}
