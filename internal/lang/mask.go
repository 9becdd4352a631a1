package lang

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"
)

// Layout is how a language marks its statements and blocks.
type Layout int

// The layouts.
const (
	Semicolons  Layout = iota + 1 // braces, and line ends mean nothing
	Lines                         // braces, and a line's end may end a statement
	Indentation                   // blocks are indented, by rule or by firm habit
	Commands                      // as Indentation, and brackets need not pair
)

// Syntax is how to tell a language's code from its comments and strings.
type Syntax struct {
	Layout     Layout
	Comments   []string // start a comment that runs to the end of the line
	Nested     bool     // a /* comment */ may hold another
	Quotes     string   // open strings; any other ' can only start a character
	Long       []string // open and close strings that span lines
	SameQuotes bool     // 'text' and "text" are the same
	Docstrings bool     // a string that stands alone is a comment
	Regexps    bool     // has /literals/
	Heredoc    Pattern  // matches at <<, and captures the word that ends the text

	// Literal measures what the fields above cannot describe. It is tried first,
	// at the start of the file, at quotes, / and #, and at the bytes of LiteralStarts. It returns 0 to
	// pass, and the kind Operator for code that is to be stepped over.
	Literal       func(before, text []byte) (int, Kind)
	LiteralStarts string

	Interpolating Pattern // matches, in masked code, the strings that can hold code
	Placeholder   Pattern // matches that code, in braces

	Preprocessor bool     // a line that starts with # is a statement
	Spaced       bool     // a space between two tokens can change their meaning
	Clauses      bool     // the head of an if or a for has semicolons outside brackets
	Restart      []string // at the margin these are outside all brackets, even after one was left open
	Separators   string   // stand between members that share a line
}

// Indented reports whether blocks are read from indentation.
func (s *Syntax) Indented() bool { return s.Layout >= Indentation }

// Span is a comment or a string.
type Span struct {
	Kind       Kind
	Start, End int
}

// Mask returns src with spaces in place of comments and of the contents of
// strings, so that offsets stay the same. Of an unknown language it returns src.
func Mask(path string, src []byte) []byte {
	l := Of(path)
	if l == nil {
		return src
	}
	code, _ := l.Syntax.Mask(src)
	return code
}

// Mask is like the function of that name, and also returns the strings that span lines.
func (s *Syntax) Mask(src []byte) (code []byte, long []Span) {
	code = bytes.Clone(src)
	for span := range s.spans(src) {
		from, to := span.Start, span.End
		if span.Kind == String && src[from] != '\n' { // a heredoc has no quotes to keep
			from, to = from+1, to-1
		}
		for i := from; i < to; i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
		if span.Kind == String && bytes.IndexByte(src[span.Start:span.End], '\n') >= 0 {
			long = append(long, span)
		}
	}
	return code, long
}

// spans yields the comments and strings of src in order.
func (s *Syntax) spans(src []byte) iter.Seq[Span] {
	var starts [256]bool
	for _, b := range []byte("\"'`/#" + s.LiteralStarts) {
		starts[b] = true
	}
	if s.Heredoc != nil {
		starts['<'], starts['\n'] = true, true
	}
	return func(yield func(Span) bool) {
		var heredocs []string // opened on this line
		for i := 0; i < len(src); {
			if !starts[src[i]] && i > 0 {
				i++
				continue
			}
			n, kind := 0, String
			if rest := src[i:]; rest[0] == '\n' && len(heredocs) > 0 {
				n, heredocs = heredocLength(rest, heredocs[0]), heredocs[1:]
			} else if opener := s.heredocOpener(rest); opener != nil {
				n, kind, heredocs = len(opener[0]), Operator, append(heredocs, string(opener[1]))
			} else {
				n, kind = s.measure(src[:i], rest)
			}
			if n > 0 && kind != Operator && !yield(Span{kind, i, i + n}) {
				return
			}
			i += max(n, 1)
		}
	}
}

func (s *Syntax) measure(before, text []byte) (int, Kind) {
	if s.Literal != nil {
		if n, kind := s.Literal(before, text); n > 0 {
			return min(n, len(text)), kind
		}
	}
	switch {
	case hasPrefix(text, s.Comments...), len(before) == 0 && hasPrefix(text, "#!/"):
		line, _, _ := bytes.Cut(text, []byte("\n"))
		return len(line), Comment
	case !s.Indented() && hasPrefix(text, "/*"):
		return s.blockCommentLength(text), Comment
	}
	return s.stringLength(before, text), String
}

func (s *Syntax) blockCommentLength(text []byte) int {
	if !s.Nested {
		return lengthThrough(text, 2, "*/")
	}
	for i, depth := 0, 0; i < len(text); i++ {
		if hasPrefix(text[i:], "/*") {
			i, depth = i+1, depth+1
		} else if hasPrefix(text[i:], "*/") {
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// stringLength measures the literal that text starts with, or returns 0.
func (s *Syntax) stringLength(before, text []byte) int {
	for _, quote := range s.Long {
		if hasPrefix(text, quote) {
			return quotedLength(text, quote, true)
		}
	}
	switch first := text[0]; {
	case strings.IndexByte(s.Quotes, first) >= 0:
		return quotedLength(text, string(first), false)
	case first == '\'':
		// A character, unless it is a lifetime or a label.
		_, size := utf8.DecodeRune(text[1:])
		if hasPrefix(text[1:], `\`) || hasPrefix(text[1+size:], "'") {
			return quotedLength(text, "'", false)
		}
	case first == '/' && s.Regexps:
		before = bytes.TrimRight(before, " \t")
		if len(before) == 0 || strings.IndexByte("\n(,=:[!&|?~", before[len(before)-1]) >= 0 || hasSuffix(before, "return", "=>") {
			return regexpLength(text)
		}
	}
	return 0
}

func (s *Syntax) heredocOpener(text []byte) [][]byte {
	if s.Heredoc == nil || !hasPrefix(text, "<<") {
		return nil
	}
	return s.Heredoc().FindSubmatch(text[:min(len(text), 100)])
}

// heredocLength measures from a line's end through the word that ends a
// heredoc. It returns 0 if there is none: the << was an operator.
func heredocLength(text []byte, word string) int {
	offset := 0
	for line := range bytes.Lines(text) {
		rest, ok := bytes.CutPrefix(bytes.TrimLeft(line, " \t"), []byte(word))
		if ok && (len(rest) == 0 || strings.IndexByte("\r\n;,)", rest[0]) >= 0) {
			return offset + len(line) - len(rest)
		}
		offset += len(line)
	}
	return 0
}

// maxRegexp bounds the search for a closing slash, which would otherwise be
// repeated for each slash of a very long line.
const maxRegexp = 4000

// regexpLength returns 0 for a slash that does not close on its line.
func regexpLength(text []byte) int {
	inClass := false
	for i := 1; i < min(len(text), maxRegexp) && text[i] != '\n'; i++ {
		switch text[i] {
		case '\\':
			i++
		case '[', ']':
			inClass = text[i] == '['
		case '/':
			if !inClass {
				return i + 1
			}
		}
	}
	return 0
}

// quotedLength returns 0 for a quote that must close on its line and does not.
func quotedLength(text []byte, quote string, spansLines bool) int {
	for i := len(quote); i < len(text); i++ {
		switch {
		case !spansLines && text[i] == '\n':
			return 0
		case text[i] == '\\':
			i++
		case text[i] == quote[0] && hasPrefix(text[i:], quote):
			return i + len(quote)
		}
	}
	if spansLines {
		return len(text)
	}
	return 0
}

// templateLength measures a string in which open starts code, which may hold
// strings of its own. It returns 0 if the string does not end.
func templateLength(text []byte, open string) int {
	depths := []int{0} // for each string that is open, the brackets open in its code
	for i := 1; i < len(text); i++ {
		depth := &depths[len(depths)-1]
		switch {
		case *depth == 0 && open == "{" && hasPrefix(text[i:], "{{"): // a brace that opens no code
			i++
		case *depth == 0 && hasPrefix(text[i:], open):
			i, *depth = i+len(open)-1, 1
		case text[i] == '\\':
			i++
		case *depth == 0 && text[i] == text[0]:
			if depths = depths[:len(depths)-1]; len(depths) == 0 {
				return i + 1
			}
		case *depth == 0:
		case text[i] == text[0] && (open != "{" || text[i-1] == '$'): // in C#, only such a string holds code
			depths = append(depths, 0)
		case text[i] == '\'' || text[i] == '"':
			i += max(quotedLength(text[i:], string(text[i]), false)-1, 0)
		default:
			*depth += Nesting(text[i])
		}
	}
	return 0
}

func lengthThrough(text []byte, from int, end string) int {
	if i := bytes.Index(text[from:], []byte(end)); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func hasPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}

func hasSuffix(text []byte, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if bytes.HasSuffix(text, []byte(suffix)) {
			return true
		}
	}
	return false
}

var nesting = [256]int8{'(': 1, '[': 1, '{': 1, ')': -1, ']': -1, '}': -1}

// Nesting is how a byte changes the number of open brackets.
func Nesting(b byte) int { return int(nesting[b]) }

// bracedPlaceholder is the Placeholder of languages that write {code} and escape a brace by doubling it.
var bracedPlaceholder = anyOf(`\{\{|\{[^{}\n]+\}`)
