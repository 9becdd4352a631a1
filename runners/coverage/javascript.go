package coverage

import (
	"strings"
	"unicode/utf16"

	"poing/internal/lang"
)

// Token is where a word or a literal starts, as a source map gives it: the line
// from 1 and the column in UTF-16 units from 0. The third number is its last line.
type Token [3]int

// ScriptTokens lists the tokens of a JavaScript or TypeScript file. Each is a
// probe, which has run if V8 counted the block that it was compiled into.
// Other punctuation is left out, since V8 gives the brace after a return no count.
func ScriptTokens(path, source string) []Token {
	source = strings.TrimPrefix(source, "\ufeff")
	masked, code := lang.Mask(path, []byte(source)), lang.CodeLines(path, []byte(source))
	tokens := []Token{}
	line, column, inWord, blank := 1, 0, false, true
	var quote, last byte
	for i, r := range source {
		b := masked[i]
		word := b == '_' || b == '$' || b >= 0x80 || 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9'
		quotes := b == '"' || b == '\'' || b == '`'
		// An empty literal may be all that a branch holds, as in a || [].
		literal := strings.IndexByte("[{/", b) >= 0 && strings.IndexByte("|&?:", last) >= 0
		if word && !inWord || quotes && quote == 0 || literal {
			tokens = append(tokens, Token{line, column, line})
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
			line, column, blank = line+1, 0, true
		}
	}
	if strings.HasPrefix(source, "#!") {
		for len(tokens) > 0 && tokens[0][0] == 1 {
			tokens = tokens[1:]
		}
	}
	return tokens
}
