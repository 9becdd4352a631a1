package lang

import (
	"bytes"
	"slices"
	"strings"
)

// Kind is a kind of token.
type Kind uint8

// The kinds of token.
const (
	Operator Kind = iota // also brackets and other punctuation
	Word
	Number
	String
	Comment
)

// Token is a word, a literal, an operator or a comment.
type Token struct {
	Kind        Kind
	Text        string // a string is in double quotes where the quotes make no difference
	Start, End  int
	Line, Last  int // its first and last line, from 1
	Indentation int // of its line
}

// Value returns a string without its quotes, and any other token's text.
func (t Token) Value() string {
	if t.Kind != String {
		return t.Text
	}
	return strings.Trim(t.Text, "\"'`")
}

// Is reports whether a token is one of some words or operators.
func (t Token) Is(texts ...string) bool { return t.Kind != String && slices.Contains(texts, t.Text) }

func (t Token) nesting() int {
	if t.Kind != Operator {
		return 0
	}
	return Nesting(t.Text[0])
}

// operators are those of several bytes, longest first.
var operators = strings.Fields(`=== !== <<= >>= **= ... == != <= >= && || ++ -- += -= *= /= %= &= |= ^= := :: -> => <- << >> ** ?? ?. .. //`)

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || 'a' <= b|0x20 && b|0x20 <= 'z' || isDigit(b)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// tokens cuts src into code and comments.
func (s *Syntax) tokens(src []byte) (code, comments []Token) {
	text, at, line := string(src), 0, 1
	if strings.HasPrefix(text, "\ufeff") {
		at = len("\ufeff")
	}
	indentation := indentationAt(text, at)
	take := func(kind Kind, end int) {
		t := Token{Kind: kind, Text: text[at:end], Start: at, End: end, Line: line, Indentation: indentation}
		line += strings.Count(t.Text, "\n")
		t.Last, at = line, end
		switch kind {
		case Comment:
			comments = append(comments, t)
			return
		case String:
			t.Text = s.plainString(t.Text)
		}
		code = append(code, t)
	}
	takeCode := func(end int) {
		for at < end {
			switch text[at] {
			case '\n':
				at, line, indentation = at+1, line+1, indentationAt(text, at+1)
			case ' ', '\t', '\r', '\f':
				at++
			default:
				n, kind := codeLength(src[at:end])
				take(kind, at+n)
			}
		}
	}
	for span := range s.spans(src) {
		takeCode(span.Start)
		take(span.Kind, span.End)
	}
	takeCode(len(src))
	return code, comments
}

func indentationAt(text string, at int) int {
	return len(text[at:]) - len(strings.TrimLeft(text[at:], " \t"))
}

// codeLength measures the word, number or operator that text starts with.
func codeLength(text []byte) (int, Kind) {
	if !isWordByte(text[0]) {
		if at := slices.IndexFunc(operators, func(op string) bool { return hasPrefix(text, op) }); at >= 0 {
			return len(operators[at]), Operator
		}
		return 1, Operator
	}
	n, number := 1, isDigit(text[0])
	for n < len(text) && (isWordByte(text[n]) || number && text[n] == '.' && n+1 < len(text) && isDigit(text[n+1])) {
		n++
	}
	if number {
		return n, Number
	}
	return n, Word
}

// plainString undoes what a formatter may do to a string.
func (s *Syntax) plainString(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	inside := strings.Trim(text, "'")
	if s.SameQuotes && len(text) == len(inside)+2 && text[0] == '\'' && !strings.ContainsAny(inside, `"`) {
		return `"` + inside + `"`
	}
	return text
}

// withoutTrailingCommas drops each comma before a closing bracket, but for one
// that makes a tuple of a single value.
func withoutTrailingCommas(tokens []Token) []Token {
	type bracket struct {
		tuple  bool
		commas int
	}
	var open []bracket
	kept := tokens[:0]
	var previous Token
	for _, t := range tokens {
		last := len(open) - 1
		switch {
		case t.nesting() > 0:
			applied := previous.Last == t.Line && (previous.nesting() < 0 || previous.Is("!") ||
				previous.Kind == Word && !previous.Is("return", "in", "yield", "assert", "and", "or", "not", "if", "elif", "else", "is", "for", "from", "while", "match", "case"))
			open = append(open, bracket{tuple: t.Is("(") && !applied || t.Is("[") && applied})
		case last < 0:
		case t.Is(","):
			open[last].commas++
		case t.nesting() < 0:
			if previous.Is(",") && (!open[last].tuple || open[last].commas > 1) {
				kept = kept[:len(kept)-1]
			}
			open = open[:last]
		}
		kept, previous = append(kept, t), t
	}
	return kept
}

// Join writes tokens on one line, with a space only between words.
func Join(tokens []Token) string { return join(tokens, false) }

func join(tokens []Token, masked bool) string {
	var text bytes.Buffer
	for i, t := range tokens {
		if i > 0 && isWordByte(t.Text[0]) && t.Kind != String && (tokens[i-1].Kind == Word || tokens[i-1].Kind == Number) {
			text.WriteByte(' ')
		}
		if masked && t.Kind == String {
			text.WriteString(`""`)
		} else {
			text.WriteString(t.Text)
		}
	}
	return text.String()
}
