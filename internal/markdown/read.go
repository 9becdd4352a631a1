// Package markdown keeps text as text. It reads what people wrote the way
// GitHub shows it, and writes other people's words so that they mention
// nobody, close no issue and start no command.
package markdown

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"poing/internal/lazy"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// span is a range of bytes.
type span struct{ start, end int }

// Normalize gives every line an LF ending; GitHub's web forms send CRLF.
func Normalize(source string) string {
	return strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
}

// blockParser knows blocks, code and HTML. Links and emphasis decide nothing
// here, and goldmark takes seconds over a comment full of brackets.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewRawHTMLParser(), 400)),
	)
})

// maxMarkers bounds how deep quotes and lists nest, which also costs seconds.
const maxMarkers = 60

func parse(source string) ast.Node {
	raw, markers := []byte(source), 0
	for i, c := range raw {
		switch {
		case c == '\n':
			markers = 0
		case markers > maxMarkers || strings.IndexByte(" \t0123456789", c) >= 0:
		case strings.IndexByte(">-+*.)", c) < 0:
			markers = maxMarkers + 1
		default:
			if markers++; markers > maxMarkers {
				raw[i] = 'x'
			}
		}
	}
	return blockParser().Parse(text.NewReader(raw))
}

func walk(root ast.Node, visit func(ast.Node)) {
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			visit(n)
		}
		return ast.WalkContinue, nil
	})
}

// codeSpans returns, in order, the content of code blocks and inline code.
func codeSpans(root ast.Node) []span {
	var spans []span
	walk(root, func(n ast.Node) {
		switch n.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			if lines := n.Lines(); lines.Len() > 0 {
				spans = append(spans, span{lines.At(0).Start, lines.At(lines.Len() - 1).Stop})
			}
		case *ast.CodeSpan:
			first, _ := n.FirstChild().(*ast.Text)
			last, _ := n.LastChild().(*ast.Text)
			if first != nil && last != nil {
				spans = append(spans, span{first.Segment.Start, last.Segment.Stop})
			}
		}
	})
	return spans
}

// masked returns source with its code overwritten, so that patterns see prose
// alone at the same offsets.
func masked(source string, root ast.Node) string {
	out := []byte(source)
	for _, s := range codeSpans(root) {
		for i := s.start; i < s.end; i++ {
			if out[i] != '\n' {
				out[i] = 'x'
			}
		}
	}
	return string(out)
}

var quotingHTML = lazy.Regexp(`(?is)<!--.*?-->|<blockquote\b.*?</blockquote>|<pre\b.*?</pre>|<code\b.*?</code>`)

// LineStarts returns the offsets at which the writer's own lines start: those
// outside quotes, lists, code and HTML. The source must be normalized.
func LineStarts(source string) []int {
	root := parse(source)
	prose := []byte(masked(source, root))
	for _, match := range quotingHTML().FindAllIndex(prose, -1) {
		clear(prose[match[0]:match[1]])
	}
	var starts []int
	for block := root.FirstChild(); block != nil; block = block.NextSibling() {
		// A line above "---" is a heading; one that starts with "#" is not a line's start.
		if block.Kind() != ast.KindParagraph && block.Kind() != ast.KindHeading {
			continue
		}
		for i := range block.Lines().Len() {
			start := block.Lines().At(i).Start
			indent := source[strings.LastIndexByte(source[:start], '\n')+1 : start]
			if start < len(source) && prose[start] == source[start] && strings.TrimSpace(indent) == "" {
				starts = append(starts, start)
			}
		}
	}
	return starts
}

// Suggestions returns the content of each "suggestion" block outside quotes.
// Every line ends in LF; an empty one asks for the lines to be deleted.
func Suggestions(source string) []string {
	source = Normalize(source)
	raw := []byte(source)
	var found []string
	walk(parse(source), func(n ast.Node) {
		block, ok := n.(*ast.FencedCodeBlock)
		if !ok || string(block.Language(raw)) != "suggestion" {
			return
		}
		for parent := n.Parent(); parent != nil; parent = parent.Parent() {
			if parent.Kind() == ast.KindBlockquote {
				return
			}
		}
		found = append(found, string(block.Lines().Value(raw)))
	})
	return found
}

// FirstBlock returns the text of the first fenced block, and whether there is one.
func FirstBlock(source string) (text string, found bool) {
	source = Normalize(source)
	walk(parse(source), func(n ast.Node) {
		if block, ok := n.(*ast.FencedCodeBlock); ok && !found {
			text, found = string(block.Lines().Value([]byte(source))), true
		}
	})
	return text, found
}

// hidden matches markup that a reader of the page does not see. Where a
// pattern has a group, only the group is hidden.
var hidden = sync.OnceValue(func() []*regexp.Regexp {
	const value = `(?:"[^"]*"|'[^']*'|[^\s"'<>]+)`
	patterns := []string{
		`(?s)<!--.*?-->`,
		`(?ms)^[ >]*<!--(?:.*?-->|.*)`, // a block comment that is never closed hides the rest
		`(?s)<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<![A-Za-z][^>]*>`,
		`!\[([^\]]*)\]`,                                                    // an image's alternative text
		`\]\([^\s)]*(\s+(?:"[^"]*"|'[^']*'|\([^)]*\)))\s*\)`,               // a link's title
		`<[A-Za-z][\w-]*((?:\s+[\w:.-]+(?:\s*=\s*` + value + `)?)+)\s*/?>`, // a tag's attributes
	}
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return compiled
})

var definitions = lazy.Regexp(`\A(?:[ >]*\[[^\]]+\]:\s*\S+(?:\s+(?:"[^"]*"|'[^']*'|\([^)]*\)))? *(?:\n|\z))+`)

// hiddenByBlocks finds the link definitions that start a paragraph, and what
// follows the language on a fence.
func hiddenByBlocks(prose string, root ast.Node) []span {
	var cuts []span
	walk(root, func(n ast.Node) {
		switch block := n.(type) {
		case *ast.Paragraph, *ast.TextBlock:
			if lines := block.Lines(); lines.Len() > 0 {
				start, end := lines.At(0).Start, lines.At(lines.Len()-1).Stop
				cuts = append(cuts, span{start, start + len(definitions().FindString(prose[start:end]))})
			}
		case *ast.FencedCodeBlock:
			if block.Info != nil {
				info := block.Info.Segment
				language, _, _ := strings.Cut(prose[info.Start:info.Stop], " ")
				cuts = append(cuts, span{info.Start + len(language), info.Stop})
			}
		}
	})
	return cuts
}

var entity = lazy.Regexp(`&#[xX]?[0-9a-fA-F]+;`)

// Visible returns source without what GitHub hides from its reader: HTML
// comments and attributes, alternative texts, link titles and definitions, and
// invisible characters. Code is left as it is, but for those characters.
func Visible(source string) string {
	source = Normalize(source)
	root := parse(source)
	prose := masked(source, root)
	cuts := hiddenByBlocks(prose, root)
	for _, pattern := range hidden() {
		for _, match := range pattern.FindAllStringSubmatchIndex(prose, -1) {
			cuts = append(cuts, span{match[len(match)-2], match[len(match)-1]})
		}
	}
	for _, match := range entity().FindAllStringIndex(prose, -1) {
		if Printable(html.UnescapeString(prose[match[0]:match[1]])) == "" {
			cuts = append(cuts, span{match[0], match[1]})
		}
	}
	slices.SortFunc(cuts, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, cut := range cuts {
		if cut.start > at {
			out.WriteString(source[at:cut.start])
		}
		at = max(at, cut.end)
	}
	out.WriteString(source[at:])
	return strings.TrimSpace(Printable(out.String()))
}

var escapeSequence = lazy.Regexp(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))`)

// Printable drops terminal escapes and the characters that take no room.
func Printable(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapeSequence().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case unicode.In(r, unicode.Cc, unicode.Cf), r >= 0xE0000 && r <= 0xE0FFF:
			return -1
		}
		return r
	}, s)
}
