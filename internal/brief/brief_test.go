package brief

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutsKeepCharactersAndSecretsWhole(t *testing.T) {
	const secret = "s://QZ.9:XK_7+V@W"
	text := "naïve 日本語 key=" + secret + "\nand " + secret + " 終わり"
	for limit := 3; limit <= len(text)+1; limit++ {
		if got := Cut(text, limit); len(got) > limit || !utf8.ValidString(got) || (got == text) != (limit >= len(text)) {
			t.Errorf("Cut to %d: %q", limit, got)
		}
		for _, got := range []string{Start(text, limit), Ends(text, limit)} {
			if rest := strings.ReplaceAll(got, secret, ""); strings.ContainsAny(rest, "sQZXKVW") || !utf8.ValidString(got) || len(got) > limit+7 {
				t.Errorf("within %d: %q", limit, got)
			}
		}
	}
}

func TestShortForms(t *testing.T) {
	for _, c := range [][2]string{
		{Start("one two three", 12), "one two …"},
		{Ends("one two three four five", 12), "one […] five"},
		{Ends("a\nb two three four\nz", 8), "a\nb\n[…]\nz"},
		{Line("\n  first \r\nsecond"), "first"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{List([]string{"a", "b"}, 2), "a, b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
