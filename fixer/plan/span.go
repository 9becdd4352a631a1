package plan

import (
	"bytes"
	"unicode/utf8"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// complete fills in a span as far as the tool left it open. A line alone
// becomes its text, and a start alone the word or character there.
func (f *file) complete(s diag.Span) diag.Span {
	if s.Start.Line <= 0 {
		return f.span(0, 0)
	}
	start := f.offset(s.Start)
	_, end := f.lines(s.Start.Line, s.Start.Line)
	rest := f.src[start:end]
	switch {
	case s.Start.Column <= 0:
		start += len(rest) - len(bytes.TrimLeft(rest, " \t"))
		end = start + len(bytes.TrimSpace(rest))
	case s.End.Line > 0 && s.End.Column > 0 && f.offset(s.End) > start:
		end = f.offset(s.End)
	default:
		_, size := utf8.DecodeRune(rest)
		end = start + max(size, len(rest)-len(bytes.TrimLeftFunc(rest, inName)))
	}
	return f.span(start, end)
}

var (
	valueLead = lazy.Regexp(`^(?:return|[^=(]*[^=!<>(]=)\s+`)
	operand   = lazy.Regexp(`^(?:"[^"]*"|'[^']*'|[\w$]+)(?:\.[\w$]+|\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])*`)
)

// value returns the span of an expression of which a tool gave only the start,
// or only the line. text is the expression, if the message quotes it.
func (f *file) value(at diag.Position, text string) diag.Span {
	s := f.complete(diag.Span{Start: at})
	start := s.Start.Offset
	_, end := f.lines(s.Start.Line, s.Start.Line)
	rest := f.code()[start:min(end, start+400)]
	switch {
	case text != "" && bytes.HasPrefix(f.src[start:], []byte(text)):
		return f.span(start, start+len(text))
	case at.Column <= 0:
		rest = bytes.TrimRight(rest, " \t;")
		return f.span(start+len(valueLead().Find(rest)), start+len(rest))
	}
	return f.span(start, max(s.End.Offset, start+len(operand().Find(rest))))
}

// statementLines is how far below its reported line a name may stand: a
// runtime reports where the statement starts.
const statementLines = 8

// find locates the name that a failure is about, near where the tool pointed.
func (f *file) find(name string, near diag.Position, code string) (diag.Span, bool) {
	if name == "" || near.Line <= 0 || near.Line > len(f.starts) {
		return diag.Span{}, false
	}
	text := f.code()
	if code == unknownValue || code == unknownModule || code == unusedImport {
		text = f.src
	}
	from := f.offset(near)
	start, end := f.lines(near.Line, near.Line+statementLines)
	_, lineEnd := f.lines(near.Line, near.Line)
	// A minified file is one line, which thousands of failures may share.
	start, end = max(start, from-2000), min(end, from+2000)

	best, bestCost := -1, 0
	for at := start; ; at += len(name) {
		i := bytes.Index(text[at:end], []byte(name))
		if i < 0 {
			break
		}
		at += i
		before, _ := utf8.DecodeLastRune(text[:at])
		after, _ := utf8.DecodeRune(text[at+len(name):])
		if inName(before) || inName(after) {
			continue
		}
		cost := 0
		if at > lineEnd {
			cost += 8
		}
		if exact := near.Column > 0 && at == from; !exact {
			if member := isMember(text, at); member && code == unknownName || !member && code == unknownField {
				cost += 4
			}
			if at < from || isAssigned(text, at+len(name)) != (code == unknownArgument) {
				cost += 2
			}
			cost++
		}
		if best < 0 || cost < bestCost {
			best, bestCost = at, cost
		}
	}
	if best < 0 {
		return diag.Span{}, false
	}
	return f.span(best, best+len(name)), true
}
