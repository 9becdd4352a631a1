package markdown

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
}

func TestVisible(t *testing.T) {
	for source, want := range map[string]string{
		"a<!-- hidden -->b":                             "ab",
		"a\r\n<!--\r\n\r\n```\r\nx\r\n```\r\n-->\r\nb":  "a\n\nb",
		"a\n\n<!-- never closed\n\nhidden":              "a",
		"<!-- `x` --> b":                                "b",
		"a <!-- `x --> ` b":                             "a  ` b",
		"![hidden](a.png)":                              "![](a.png)",
		`[a](http://x "hidden")`:                        "[a](http://x)",
		"a\n\n[//]: # (hidden)\n\nb":                    "a\n\n\n\nb",
		`<img alt="hidden" src=x> <p hidden title='y'>`: "<img> <p>",
		"a<?hidden?>b<![CDATA[hidden]]>c":               "abc",
		"a\u200bb\U000E0041c\u202ed&#8203;e":            "abcde",
		"\x1b[31mred\x1b[0m":                            "red",
		"```go hidden words\nx\n```":                    "```go\nx\n```",
		"a <x hidden words> b":                          "a <x> b",
		// What a reader does see stays.
		"`<!-- shown -->`":                      "`<!-- shown -->`",
		"```html\n<!-- shown -->\n<a b=c>\n```": "```html\n<!-- shown -->\n<a b=c>\n```",
		"a <!-- b":                              "a <!-- b",
		"List<String> and a < b, &#65;":         "List<String> and a < b, &#65;",
		"Log:\n[ERROR]: timeout":                "Log:\n[ERROR]: timeout",
	} {
		if got := Visible(source); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestSuggestions(t *testing.T) {
	for source, want := range map[string][]string{
		"Try:\r\n```suggestion\r\n\ta\r\n\r\n b\r\n```":    {"\ta\n\n b\n"},
		"```suggestion\n```":                               {""},
		"```suggestion\n\n```":                             {"\n"},
		"````suggestion\n```go\nx\n```\n````":              {"```go\nx\n```\n"},
		"```suggestion\na\n```\nor\n```suggestion\nb\n```": {"a\n", "b\n"},
		"> ```suggestion\n> a\n> ```\nNo.":                 nil,
		"<!--\n```suggestion\na\n```\n-->":                 nil,
		"````\n```suggestion\na\n```\n````":                nil,
	} {
		if got := Suggestions(source); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"Use `a<b>` in snake_case_names.": "Use `a<b>` in snake_case_names.",
		"- one\n- two":                    "- one\n- two",
		"@ann, fixes #12":                 "@·ann, fixes #·12",
		"/close":                          "/·close",
		"# Title\n---":                    "\\# Title\n\\---",
		"__init__ <b> *x*":                `\_\_init\_\_ &lt;b&gt; \*x\*`,
		"See:\n```go\n\t@x := 1":          "See:\n```\n\t@x := 1\n```",
	} {
		if got := strings.ReplaceAll(Text(text), joiner, "·"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestPlain(t *testing.T) {
	got := Plain("Fixes #1, GH-2 and a/b/issues/3 for @ann [skip ci]\nCo-authored-by: x\x1b[2J")
	if want := "Fixes #·1, GH-·2 and a/b/issues/·3 for @·ann [skip· ci]\nCo-authored-by·: x"; strings.ReplaceAll(got, joiner, "·") != want {
		t.Errorf("got %q", got)
	}
}

// hostile is text made of the pieces that Markdown and GitHub give a meaning.
var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"`", "``", "```", "~~~", "\n", "\n\n", "\r", " ", "    ", "\t", `\`, "@", "ann", "#", "12", "/fix", "<b>", "<!--", "-->", "![", "[", "](", ")",
	"|", "- ", "1. ", "> ", "*", "_", "&#64;", "\u200b", "=", "é", "\xff",
}), 0, 14), func(pieces []string) string { return strings.Join(pieces, "") })

// Whatever is written, a Markdown parser finds no live markup in it, and what
// comes after it is not swallowed.
func TestWrittenTextStaysText(t *testing.T) {
	reference := regexp.MustCompile(`@\w|#\d|(?m:^\s*/fix)`)
	rapid.Check(t, func(t *rapid.T) {
		text := hostile.Draw(t, "text")
		for _, written := range []string{Text(text), Line(text), Code(text), Block("", Normalize(text))} {
			page := written + "\n\nafter"
			root := goldmark.DefaultParser().Parse(source.NewReader([]byte(page)))
			walk(root, func(n ast.Node) {
				if slices.Contains([]ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindRawHTML, ast.KindHTMLBlock, ast.KindEmphasis}, n.Kind()) {
					t.Fatalf("%q holds a %s", written, n.Kind())
				}
			})
			if prose := masked(page, root); reference.MatchString(prose) || !strings.HasSuffix(prose, "after") {
				t.Fatalf("%q reads as %q", written, prose)
			}
		}
	})
}

func BenchmarkLargestComment(b *testing.B) {
	for name, unit := range map[string]string{"prose": "fix the `loop` <b>now</b>\n", "brackets": "![fix](", "quotes": ">", "ticks": "`fix``", "tags": "<a fix ", "comments": "a<!--", "lists": "- "} {
		source := strings.Repeat(unit, 65536/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				LineStarts(source)
				Visible(source)
			}
		})
	}
}
