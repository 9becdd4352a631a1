package reply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"poing/internal/lazy"
)

// An object is a stretch of a model's text that starts like a JSON object.
type object struct {
	source string // as the model wrote it, up to the fault if there is one
	json   []byte // strict JSON
	err    error  // io.ErrUnexpectedEOF if the text ended inside it
}

var (
	objectStart = lazy.Regexp(`^\{\s*("|//|/\*|$)`)
	reasonTag   = lazy.Regexp(`^(?i)(?:<(/?)(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[(/?)think\])`)
	// No JSON string can hold this, so it ends the reasoning even inside a draft that was left open.
	hardClose = lazy.Regexp(`(?i)</think(?:ing)?>\s*(?:\n|\{"\w)`)
)

// maxRescans keeps the work linear when a text has many drafts left open.
const maxRescans = 4

// Visible returns text without the model's reasoning: what stands between
// reasoning tags, before a lone closing one, or after one that is never closed.
// A tag inside a JSON string is content.
func Visible(text string) string {
	visible, _ := split(text)
	return visible
}

// split returns the text outside the reasoning, and the objects in that text.
func split(text string) (string, []object) {
	var (
		visible  []byte
		objects  []object
		thinking bool
		rescans  int
	)
	for i := 0; i < len(text); {
		rest, size := text[i:], 1
		switch text[i] {
		case '<', '[':
			tag := reasonTag().FindStringSubmatch(rest[:min(len(rest), 32)])
			if tag == nil || i > 0 && text[i-1] == '`' { // prose about the tag
				break
			}
			closing := tag[1]+tag[2] != ""
			if closing && !thinking {
				visible, objects = nil, nil
			}
			thinking = !closing
			i += len(tag[0])
			continue
		case '{':
			if !objectStart().MatchString(rest) {
				break
			}
			o := scanObject(rest)
			size = len(o.source)
			if o.err != nil && rescans < maxRescans {
				if end := hardClose().FindStringIndex(rest[:min(len(rest), size+1)]); end != nil {
					size = end[0]
					rescans++
				}
			}
			if !thinking {
				objects = append(objects, o)
			}
		}
		if !thinking {
			visible = append(visible, rest[:size]...)
		}
		i += size
	}
	return strings.TrimSpace(string(visible)), objects
}

// scanObject reads the object that text starts with. It forgives only what has
// one meaning: comments, trailing commas, and line breaks or tabs written
// straight into a string. It never closes what was left open.
func scanObject(text string) object {
	var out []byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
		case c == '"':
			out, i = appendString(out, text, i)
		case strings.HasPrefix(text[i:], "//"):
			i = skipPast(text, i, "\n")
		case strings.HasPrefix(text[i:], "/*"):
			i = skipPast(text, i+2, "*/")
		case c == '{' || c == '[':
			depth++
			out = append(out, c)
		case c == '}' || c == ']':
			out = append(bytes.TrimSuffix(out, []byte(",")), c)
			if depth--; depth == 0 {
				return object{source: text[:i+1], json: out, err: validate(out)}
			}
		case c == ',' || c == ':' || out[len(out)-1] != '"' && strings.IndexByte("0123456789+-.Etruefalsn", c) >= 0:
			out = append(out, c)
		default:
			return object{source: text[:i], err: fmt.Errorf("unexpected %q after %s", c, tail(text[:i]))}
		}
	}
	return object{source: text, err: io.ErrUnexpectedEOF}
}

// appendString copies the string that opens at text[i], and returns where it closes.
func appendString(out []byte, text string, i int) ([]byte, int) {
	out = append(out, '"')
	for i++; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return append(out, c), i
		case c == '\\' && i+1 < len(text):
			i++
			out = append(out, c, text[i])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return out, i
}

// skipPast returns the index of the last byte of the next end, or of the text.
func skipPast(text string, from int, end string) int {
	if n := strings.Index(text[from:], end); n >= 0 {
		return from + n + len(end) - 1
	}
	return len(text)
}

func validate(data []byte) error {
	err := json.Unmarshal(data, &struct{}{})
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w at the end of %s", err, tail(string(data[:syntax.Offset])))
	}
	return err
}

// tail quotes the end of text, so that the model can find the place.
func tail(text string) string {
	return "`" + strings.ToValidUTF8(text[max(0, len(text)-60):], "") + "`"
}
