package plan

import (
	"bytes"

	"poing/internal/lang"
)

// mask blanks comments and the insides of strings, except for the code that a
// string interpolates. Every offset stays where it was.
func mask(f *file) []byte {
	code, l := lang.Mask(f.path, f.src), lang.Of(f.path)
	if l == nil || l.Syntax.Interpolating == nil {
		return code
	}
	literals, holes := l.Syntax.Interpolating, l.Syntax.Placeholder
	for _, literal := range literals().FindAllIndex(code, -1) {
		text := f.src[literal[0]:literal[1]]
		for _, hole := range holes().FindAllIndex(text, -1) {
			inside := hole[0] + bytes.IndexByte(text[hole[0]:], '{')
			copy(code[literal[0]+inside:], text[inside:hole[1]])
		}
	}
	return code
}
