package coverage

import (
	"strings"
	"unicode/utf16"

	"poing/internal/lang"
)

// Token is where a word or a literal starts, as a source map gives it: the line
// from 1 and the column in UTF-16 units from 0. The third number is its last line.
type Token [3]int

// ScriptTokens lists and places the tokens of a JavaScript or TypeScript file. Each
// is a probe, which has run if V8 counted the block that it was compiled into.
// Other punctuation is left out, since V8 gives the brace after a return no count.
func (p *Profile) ScriptTokens(path, source string) []Token {
	source, marked := strings.CutPrefix(source, "\ufeff")
	masked, code := lang.Mask(path, []byte(source)), lang.CodeLines(path, []byte(source))
	tokens, starts := []Token{}, []int(nil)
	lineStart := 0
	if marked {
		lineStart = -len("\ufeff")
	}
	line, column, inWord, blank := 1, 0, false, true
	var quote, last byte
	for i, r := range source {
		b := masked[i]
		word := b == '_' || b == '$' || b >= 0x80 || 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9'
		quotes := b == '"' || b == '\'' || b == '`'
		// An empty literal may be all that a branch holds, as in a || [].
		literal := strings.IndexByte("[{/", b) >= 0 && strings.IndexByte("|&?:", last) >= 0
		if word && !inWord || quotes && quote == 0 || literal {
			tokens, starts = append(tokens, Token{line, column, line}), append(starts, i-lineStart)
		}
		if quote != 0 && line <= len(code) && code[line-1] && (blank || b == quote) {
			tokens[len(tokens)-1][2] = line // a string goes on
		}
		if quotes && quote == 0 {
			quote = b
		} else if b == quote || r == '\n' && quote != '`' {
			quote = 0
		}
		if b > ' ' {
			last = b
		}
		inWord, blank, column = word, blank && b == ' ', column+utf16.RuneLen(r)
		if r == '\n' {
			line, column, blank, lineStart = line+1, 0, true, i+1
		}
	}
	if strings.HasPrefix(source, "#!") {
		for len(tokens) > 0 && tokens[0][0] == 1 {
			tokens, starts = tokens[1:], starts[1:]
		}
	}
	parts := make(map[int]Part, len(tokens))
	for i, t := range tokens {
		part := Part{t[0], starts[i], len(source)} // with the punctuation that follows it
		if i+1 < len(tokens) && tokens[i+1][0] == t[0] {
			part.To = starts[i+1]
		}
		parts[i] = part
	}
	p.Place(path, parts)
	return tokens
}
