package plan

import (
	"bytes"
	"unicode/utf8"
)

// mask blanks comments and the insides of strings, except for the code that a
// string interpolates. Every offset and line end stays where it was.
func mask(src []byte, l language) []byte {
	code := bytes.Clone(src)
	blank := func(start, end int) {
		for i := start; i < end; i++ {
			if code[i] != '\n' {
				code[i] = ' '
			}
		}
	}
	// past returns the offset after the next mark, or the end of the file.
	past := func(from int, mark string) int {
		if i := bytes.Index(src[from:], []byte(mark)); i >= 0 {
			return from + i + len(mark)
		}
		return len(src)
	}
	for i := 0; i < len(src); {
		next := i + 1
		switch c := src[i]; {
		case c == '#' && l.indented(), c == '/' && !l.indented() && bytes.HasPrefix(src[i:], []byte("//")):
			next = past(i, "\n")
			blank(i, next)
		case c == '/' && !l.indented() && bytes.HasPrefix(src[i:], []byte("/*")):
			next = past(i+2, "*/")
			blank(i, next)
		case c == '"', c == '\'' && !isLifetime(src[i:], l), c == '`' && (l == golang || l == javascript):
			next = maskString(src, i, l, blank)
		}
		i = next
	}
	return code
}

// isLifetime tells Rust's 'a from 'a'.
func isLifetime(rest []byte, l language) bool {
	r, size := utf8.DecodeRune(rest[1:])
	return l == rust && r != '\\' && !bytes.HasPrefix(rest[1+size:], []byte("'"))
}

// maskString blanks the string that opens at an offset, and returns its end.
func maskString(src []byte, open int, l language, blank func(start, end int)) int {
	quote := src[open : open+1]
	if triple := bytes.Repeat(quote, 3); l != golang && l != javascript && bytes.HasPrefix(src[open:], triple) {
		quote = triple
	}
	prefix := src[max(open-2, 0):open]
	prefix = prefix[len(bytes.TrimRightFunc(prefix, func(r rune) bool { return inName(r) || r == '@' })):]
	template := quote[0] == '`'
	multiline := template || len(quote) == 3 || l == rust
	interpolates := l == python && bytes.ContainsAny(prefix, "fF") || l == csharp && bytes.ContainsAny(prefix, "$") || l == rust
	escapes := (l != golang || !template) && (l != csharp || !bytes.ContainsAny(prefix, "@"))

	for i := open + len(quote); i < len(src); {
		size := 1
		switch c := src[i]; {
		case bytes.HasPrefix(src[i:], quote):
			return i + len(quote)
		case c == '\n' && !multiline:
			return i
		case c == '\\' && escapes, c == '{' && interpolates && bytes.HasPrefix(src[i:], []byte("{{")):
			size = min(2, len(src)-i)
		case c == '{' && (interpolates || template && l == javascript && src[i-1] == '$'):
			if n := bytes.IndexAny(src[i:min(i+400, len(src))], "}\n"+string(quote[:1])); n > 0 && src[i+n] == '}' {
				i += n + 1
				continue
			}
		}
		blank(i, i+size)
		i += size
	}
	return len(src)
}
