package small

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/markdown"
	"poing/internal/symbols"
	"poing/providers"
)

const (
	maxRewriteTokens = 1000
	// triesToRewrite is how many of a small model's answers must have come to nothing.
	triesToRewrite = 2
)

// rewritable returns the file that a small model is to write anew.
func (m *Model) rewritable() (retrieve.Excerpt, bool) {
	tries := m.replies.Misses
	if len(m.Excerpts) == 1 { // else the fault may be in another file
		tries += len(m.failures)
		// A failing test names no line, and such a model's guess at one is seldom right.
		if m.onlyTestsFail() {
			tries = triesToRewrite
		}
	}
	if tries < triesToRewrite || len(m.Excerpts) == 0 {
		return retrieve.Excerpt{}, false
	}
	file := m.Excerpts[0]
	return file, file.First <= 1 && file.Last >= file.Total && providers.EstimateTokens(file.Text) <= min(maxRewriteTokens, m.Sizes.Answer)
}

// parse reads a reply, and turns a rewrite into substring edits. A rewrite is
// not JSON, since a small model ends a JSON string where the first line ends.
func (m *Model) parse(text string) (reply.Reply, error) {
	file, rewrite := m.rewritable()
	if answer, err := reply.Parse(text); !rewrite || err == nil && len(answer.Edits) > 0 {
		return answer, err
	}
	code, ok := markdown.FirstBlock(reply.Visible(text))
	if !ok {
		return reply.Reply{}, errors.New("the reply holds no code block")
	}
	now, _ := m.start.Draft.Set.File(file.Path)
	edits, err := rewriteEdits(file.Path, now.Content, code, m.opening)
	return reply.Reply{Edits: edits}, err
}

// rewriteEdits returns what code changes in a file. What a model leaves out was
// not meant to go, and what it adds after the last function is an example of use,
// unless something calls it or the file had such an ending.
func rewriteEdits(path string, old []byte, code, asked string) ([]patch.Edit, error) {
	had, first, last := functions(path, old), 1, len(slices.Collect(bytes.Lines(old)))
	written := functions(path, []byte(code))
	kept := slices.DeleteFunc(slices.Clone(written), func(s symbols.Symbol) bool { return indexOf(had, s) < 0 })
	if len(kept) > 0 {
		head, tail, from := kept[0], kept[len(kept)-1], 1
		if at := indexOf(had, head); at > 0 { // the model began further down
			first, from = had[at].Span.Start.Line, head.Span.Start.Line
		}
		to, oldEnd := tail.Span.End.Line, had[indexOf(had, tail)].Span.End.Line
		for _, s := range written {
			if s.Span.Start.Line > to && slices.Contains(word().FindAllString(asked+"\n"+task.Lines([]byte(code), 1, to), -1), s.Name) {
				to = s.Span.End.Line
			}
		}
		if ending := firstWordAfter(path, old, oldEnd); ending != "" && ending == firstWordAfter(path, []byte(code), to) {
			to, oldEnd = strings.Count(code, "\n")+1, last
		}
		code, last = task.Lines([]byte(code), from, to), oldEnd
	}
	after, ok := patch.ReplaceLines(old, first, last, code)
	if !ok {
		return nil, errors.New("that code has the functions in another order")
	}
	edits := slices.DeleteFunc(patch.Derive(path, old, after), isOmission)
	if len(edits) == 0 {
		return nil, errors.New("that code changes nothing")
	}
	has := functions(path, after)
	for _, s := range had {
		heading := strings.TrimSpace(task.Lines(old, s.Span.Start.Line, s.Span.Start.Line))
		if indexOf(has, s) < 0 && slices.ContainsFunc(edits, func(e patch.Edit) bool { return strings.Contains(e.Find, heading) }) {
			return nil, fmt.Errorf("that code lacks %s", s.FullName())
		}
	}
	return edits, nil
}

var word = lazy.Regexp(`\w+`)

// firstWordAfter returns the first word of code below a line, or "".
func firstWordAfter(path string, content []byte, line int) string {
	lines := slices.Collect(bytes.Lines(lang.Mask(path, content)))
	return string(word().Find(bytes.Join(lines[min(line, len(lines)):], nil)))
}

// functions lists a file's functions and methods, but not those inside others.
func functions(path string, content []byte) (found []symbols.Symbol) {
	for _, s := range symbols.Scan(path, content) {
		if s.Callable() && (len(found) == 0 || found[len(found)-1].Span.End.Line < s.Span.Start.Line) {
			found = append(found, s)
		}
	}
	return found
}

func indexOf(list []symbols.Symbol, s symbols.Symbol) int {
	return slices.IndexFunc(list, func(other symbols.Symbol) bool { return other.FullName() == s.FullName() })
}

// isOmission reports whether an edit only leaves out comments, or a stretch of lines.
func isOmission(e patch.Edit) bool {
	for line := range strings.Lines(e.Replace) {
		if !strings.Contains(e.Find, line) {
			return false
		}
	}
	code := func(text string) []byte { return bytes.Join(bytes.Fields(lang.Mask(e.Path, []byte(text))), nil) }
	gone := strings.Count(e.Find, "\n") - strings.Count(e.Replace, "\n")
	return gone > 2 || gone > 0 && bytes.Equal(code(e.Find), code(e.Replace))
}
