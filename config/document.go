package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 256 << 10

// A document is the text of a settings file, kept to give messages their place.
type document struct {
	name     string
	text     []byte
	warnings []string
}

// readDocument parses JSON that may have comments and trailing commas.
func readDocument(name string, data []byte) (*document, hujson.Value, error) {
	if len(data) > maxFileSize {
		return nil, hujson.Value{}, fmt.Errorf("%s: the file is larger than the limit of %d KiB", name, maxFileSize>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, hujson.Value{}, fmt.Errorf("%s: decoding: %w", name, err)
	}
	// The parser wants a line break after a comment on the last line.
	d := &document{name: name, text: append(text, '\n')}
	root, err := hujson.Parse(d.text)
	if err != nil {
		return nil, root, d.syntaxError(err)
	}
	return d, root, nil
}

// syntaxError words the parser's complaint in terms of what the author did.
func (d *document) syntaxError(err error) error {
	// The parser gives its position only as text, with the column in bytes.
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	offset := 0
	for ; line > 1; line-- {
		offset += bytes.IndexByte(d.text[offset:], '\n') + 1
	}
	offset = min(offset+max(column-1, 0), len(d.text))
	found, _ := utf8.DecodeRune(d.text[offset:])
	cause := errors.Unwrap(err).Error()

	switch {
	case len(bytes.TrimSpace(d.text)) == 0:
		return d.errorAt(0, "the file is empty; write {} for the defaults, or delete it")
	case bytes.IndexByte(d.text, 0) >= 0:
		cause = "the file holds NUL bytes; save it as UTF-8"
	case found == ':' && strings.Contains(cause, "after top-level value"):
		cause = "the outer braces are missing; put { before the first key and } at the end"
	case strings.ContainsRune("“”„‘’«»", found):
		cause = fmt.Sprintf(`%c is a typographic quote; use the plain "`, found)
	case found == '\'':
		cause = `JSON has no single quotes; use "`
	case found == '#':
		cause = "a comment starts with //, not #"
	case found == '`':
		cause = "this looks like a Markdown code fence; remove it"
	case found == '\u00a0':
		cause = "this is a non-breaking space; use a plain one"
	case found == '"' && strings.Contains(cause, "invalid literal"):
		cause = `this string holds a line break, a tab or a lone backslash; close it with a plain ", and write \\ for a backslash`
	case strings.Contains(cause, "invalid literal"):
		cause = fmt.Sprintf("%q is not JSON; keys and text need double quotes, and true and false are in lower case", strings.TrimPrefix(cause, "invalid literal: "))
	case strings.Contains(cause, "expecting ','") && (found == '"' || found == '{'):
		cause = "a comma is missing before this"
	case strings.Contains(cause, "unexpected EOF"):
		offset = len(bytes.TrimRight(d.text[:offset], " \t\r\n"))
		cause = "the file ends too early; a closing quote, bracket or brace is missing"
	case strings.Contains(cause, "after top-level value"):
		cause = "more follows the closing brace; the file must be one object"
	}
	return d.errorAt(offset, "%s", cause)
}

func (d *document) errorAt(offset int, format string, args ...any) error {
	before := d.text[:offset]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%s:%d:%d: %s", d.name, line, column, fmt.Sprintf(format, args...))
}

// maxWarnings keeps a file full of unknown keys from flooding a report.
const maxWarnings = 20

func (d *document) warn(offset int, format string, args ...any) {
	if len(d.warnings) < maxWarnings {
		d.warnings = append(d.warnings, d.errorAt(offset, format, args...).Error())
	}
}

// A member is one key of an object.
type member struct {
	key    string
	offset int
	value  hujson.Value
}

// members lists an object's keys. One that is given twice is an error, since
// tools disagree on which counts.
func (d *document) members(v hujson.Value, what string) ([]member, error) {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, d.mismatch(v, what, "an object in { }")
	}
	var members []member
	seen := map[string]bool{}
	for _, m := range object.Members {
		key := m.Name.Value.(hujson.Literal).String()
		if seen[key] {
			return nil, d.errorAt(m.Name.StartOffset, "%q is given twice; keep one", key)
		}
		seen[key] = true
		members = append(members, member{key, m.Name.StartOffset, m.Value})
	}
	return members, nil
}

// mismatch reports a value of the wrong kind.
func (d *document) mismatch(v hujson.Value, what, want string) error {
	got := "a list"
	switch value := v.Value.(type) {
	case *hujson.Object:
		got = "an object"
	case hujson.Literal:
		got = fmt.Sprintf("%.60s", string(value))
	}
	return d.errorAt(v.StartOffset, "%s must be %s, not %s", what, want, got)
}
