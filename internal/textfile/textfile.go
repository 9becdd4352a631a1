// Package textfile reads and writes text in the encoding that its file has.
package textfile

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// encodingOf returns the UTF-16 that content's byte order mark names, or nil.
func encodingOf(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return nil
}

// Decode returns a file's text, or false if it is binary. UTF-16 becomes UTF-8;
// any other text is returned as it is.
func Decode(content []byte) ([]byte, bool) {
	text := content
	if e := encodingOf(content); e != nil {
		var err error
		if text, err = e.NewDecoder().Bytes(content); err != nil || !bytes.Equal(Encode(text, content), content) {
			return nil, false
		}
	}
	if HasNUL(text) {
		return nil, false
	}
	return text, true
}

// Encode returns text in the encoding of the file content like.
func Encode(text, like []byte) []byte {
	if e := encodingOf(like); e != nil {
		text, _ = e.NewEncoder().Bytes(text) // it replaces what is not valid, and so cannot fail
	}
	return text
}

// HasNUL is git's own test for a binary file, which UTF-16 meets too.
func HasNUL(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 }
