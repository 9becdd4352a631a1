package symbols

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// line is one line of a file.
type line struct {
	offset     int
	start, end int // of its code, without the space and comments around it
	indent     int
	depth      int  // brackets open at its start
	inString   bool // it starts inside a string
}

func (l line) blank() bool { return l.start == l.end }

// Mask returns src with spaces in place of comments and of the contents of
// strings, so that offsets stay the same. Of an unknown language it returns src.
func Mask(path string, src []byte) []byte {
	load := languages[Language(path)]
	if load == nil {
		return src
	}
	code, _ := load().mask(src)
	return code
}

// mask also returns where each string that spans lines starts and ends.
func (l *language) mask(src []byte) (code []byte, long [][2]int) {
	code = bytes.Clone(src)
	erase := func(from, to int) {
		for i := from; i < to; i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
	}
	for i := 0; ; {
		next := bytes.IndexAny(src[i:], "\"'`/#")
		if next < 0 {
			return code, long
		}
		i += next
		rest := src[i:]
		if n := l.commentLength(rest); n > 0 {
			erase(i, i+n)
			i += n
		} else if n := l.stringLength(code[:i], rest); n > 0 {
			erase(i+1, i+n-1)
			if bytes.IndexByte(rest[:n], '\n') >= 0 {
				long = append(long, [2]int{i, i + n})
			}
			i += n
		} else {
			i++
		}
	}
}

func (l *language) commentLength(text []byte) int {
	switch {
	case hasPrefix(text, l.comment):
		return lengthThrough(text, 0, "\n")
	case !l.indented && hasPrefix(text, "/*"):
		return lengthThrough(text, 2, "*/")
	}
	return 0
}

// stringLength measures the literal that text starts with, or returns 0.
func (l *language) stringLength(before, text []byte) int {
	if hasPrefix(text, `#"`) && bytes.HasSuffix(before, []byte("r")) {
		return lengthThrough(text, 2, `"#`)
	}
	for _, quote := range l.long {
		if !hasPrefix(text, quote) {
			continue
		}
		if quote == "`" && !l.regexps { // Go's raw strings have no escapes
			return lengthThrough(text, 1, quote)
		}
		return quotedLength(text, quote, true)
	}
	switch first := text[0]; {
	case strings.IndexByte(l.quotes, first) >= 0:
		return quotedLength(text, string(first), false)
	case first == '\'':
		// A character, unless it is one of Rust's lifetimes.
		_, size := utf8.DecodeRune(text[1:])
		if hasPrefix(text[1:], `\`) || hasPrefix(text[1+size:], "'") {
			return quotedLength(text, "'", false)
		}
	case first == '/' && l.regexps:
		before = bytes.TrimRight(before, " \t")
		if len(before) == 0 || strings.IndexByte("\n(,=:[!&|?~", before[len(before)-1]) >= 0 || bytes.HasSuffix(before, []byte("return")) {
			return quotedLength(text, "/", false)
		}
	}
	return 0
}

// maxShortString bounds the search for a closing quote on the same line, which
// would otherwise be repeated for each quote of a very long one.
const maxShortString = 1000

// quotedLength returns 0 for a quote that must close on its line and does not.
func quotedLength(text []byte, quote string, spansLines bool) int {
	for i := len(quote); i < len(text); i++ {
		switch {
		case !spansLines && (text[i] == '\n' || i > maxShortString):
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

// nesting is how each byte changes the number of open brackets.
var nesting = [256]int8{'(': 1, '[': 1, '{': 1, ')': -1, ']': -1, '}': -1}

// split cuts masked code into lines, and adds an empty one at the end.
func (l *language) split(code []byte, long [][2]int) []line {
	lines := make([]line, 0, bytes.Count(code, []byte("\n"))+2)
	offset, depth := 0, 0
	for text := range bytes.Lines(code) {
		for len(long) > 0 && long[0][1] <= offset {
			long = long[1:]
		}
		if hasPrefix(text, l.restart...) {
			depth = 0
		}
		right := bytes.TrimLeft(text, " \t\r\n\ufeff")
		start := offset + len(text) - len(right)
		right = bytes.TrimRight(right, " \t\r\n")
		indent := len(text) - len(bytes.TrimLeft(text, " \t"))
		lines = append(lines, line{offset, start, start + len(right), indent, depth, len(long) > 0 && long[0][0] < offset})
		for _, b := range right {
			depth += int(nesting[b])
		}
		depth = max(depth, 0)
		offset += len(text)
	}
	return append(lines, line{offset: offset, start: offset, end: offset})
}
