package plan

import (
	"bytes"
	"regexp"

	"poing/internal/lazy"
	"poing/internal/symbols"
)

var (
	// interpolating matches, in masked code, the strings that can hold code.
	interpolating = map[language]func() *regexp.Regexp{
		python:     lazy.Regexp(`(?i)\b(?:r?f|fr)(?:"\s*"|'\s*')`),
		javascript: lazy.Regexp("`\\s*`"),
		csharp:     lazy.Regexp(`\$@?"\s*"`),
		rust:       lazy.Regexp(`"\s*"`),
	}
	braces      = lazy.Regexp(`\{\{|\{[^{}\n]+\}`)
	placeholder = lazy.Regexp(`\$\{[^{}\n]+\}`)
)

// mask blanks comments and the insides of strings, except for the code that a
// string interpolates. Every offset stays where it was.
func mask(f *file) []byte {
	code := symbols.Mask(f.path, f.src)
	literals, holes := interpolating[f.language], braces
	if literals == nil {
		return code
	}
	if f.language == javascript {
		holes = placeholder
	}
	code = bytes.Clone(code)
	for _, literal := range literals().FindAllIndex(code, -1) {
		text := f.src[literal[0]:literal[1]]
		for _, hole := range holes().FindAllIndex(text, -1) {
			inside := hole[0] + bytes.IndexByte(text[hole[0]:], '{')
			copy(code[literal[0]+inside:], text[inside:hole[1]])
		}
	}
	return code
}
