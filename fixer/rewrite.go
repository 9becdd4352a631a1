package fixer

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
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
func (c *conversation) rewritable() (retrieve.Excerpt, bool) {
	tries := c.misses
	if len(c.excerpts) == 1 { // else the fault may be in another file
		tries += len(c.failures)
	}
	if !c.traits.Small || tries < triesToRewrite || len(c.excerpts) == 0 {
		return retrieve.Excerpt{}, false
	}
	file := c.excerpts[0]
	return file, file.First <= 1 && file.Last >= file.Total && providers.EstimateTokens(file.Text) <= min(maxRewriteTokens, c.size.answer)
}

// parse reads a reply, and turns a rewrite into substring edits. A rewrite is
// not JSON, since a small model ends a JSON string where the first line ends.
func (c *conversation) parse(text string) (reply.Reply, error) {
	file, rewrite := c.rewritable()
	if !rewrite {
		return reply.Parse(text)
	}
	code, ok := markdown.FirstBlock(reply.Visible(text))
	if !ok {
		return reply.Reply{}, errors.New("the reply holds no code block")
	}
	now, _ := c.current.set.File(file.Path)
	code, last := upToLastDefinition(file.Path, code, now.Content, file.Total)
	after, _ := patch.ReplaceLines(now.Content, 1, last, code)
	edits := slices.DeleteFunc(patch.Derive(file.Path, now.Content, after), isOmission)
	if len(edits) == 0 {
		return reply.Reply{}, errors.New("that code changes nothing")
	}
	return reply.Reply{Edits: edits}, nil
}

// upToLastDefinition cuts a rewrite after the last definition that the file has
// too, and returns the line where it ends there. What a model adds after that is
// an example of use, and what it leaves out was not meant to go.
func upToLastDefinition(path, code string, old []byte, lines int) (string, int) {
	had := symbols.Scan(path, old)
	for _, s := range slices.Backward(symbols.Scan(path, []byte(code))) {
		if s.Container != "" || !s.Callable() && s.Kind != symbols.Type {
			continue
		}
		if at := slices.IndexFunc(had, func(h symbols.Symbol) bool { return h.FullName() == s.Name }); at >= 0 {
			return lineRange([]byte(code), 1, s.Span.End.Line), had[at].Span.End.Line
		}
		break // a new helper, which has to stay
	}
	return code, lines
}

// isOmission reports whether an edit only leaves out comments, or a stretch of lines.
func isOmission(e patch.Edit) bool {
	for line := range strings.Lines(e.Replace) {
		if !strings.Contains(e.Find, line) {
			return false
		}
	}
	code := func(text string) []byte { return bytes.Join(bytes.Fields(symbols.Mask(e.Path, []byte(text))), nil) }
	gone := strings.Count(e.Find, "\n") - strings.Count(e.Replace, "\n")
	return gone > 2 || gone > 0 && bytes.Equal(code(e.Find), code(e.Replace))
}
