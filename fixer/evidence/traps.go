package evidence

import (
	"bytes"
	"slices"
	"strings"

	"poing/internal/lang"
)

// Trap is a file in which a statement that fails stands before some changed code.
// A passing test that then fails has run that code.
type Trap struct {
	Line    int
	Content []byte
}

// Traps returns a trap for each block that a span changes, before the last
// changed statement in it. whole is false if some changed code can take none.
func Traps(s Span, content []byte) (traps []Trap, whole bool) {
	language := lang.Detect(s.Path, content)
	if language == nil || language.Trap == "" {
		return nil, false
	}
	if len(s.Hunk.Added) == 0 && len(s.Hunk.Removed) > 0 { // its neighbour in the same block speaks for removed code
		lines, depth := strings.Split(string(content), "\n"), indentation(s.Hunk.Removed[0])
		if indentation(lines[s.StartLine-1]) != depth {
			s.StartLine--
		}
		if s.EndLine = s.StartLine; s.StartLine == 0 || indentation(lines[s.StartLine-1]) != depth {
			return nil, false
		}
	}
	touches := func(t lang.Token) bool { return t.Line <= s.EndLine && s.StartLine <= t.Last }
	var blocks []*lang.Statement
	last := map[*lang.Statement]*lang.Statement{}
	lang.Walk(language.Read(content).Statements, func(st *lang.Statement) bool {
		switch {
		case !slices.ContainsFunc(st.Own, touches):
			return true
		case len(st.Body) > 0 && (slices.ContainsFunc(st.Body[0].Tokens, touches) || !st.Tokens[0].Is("if", "for", "while", "switch", "match", "case")):
			// What opens a function or a branch has run if its body has.
			st = st.Body[0]
		}
		if last[st.Parent] == nil {
			blocks = append(blocks, st.Parent)
		}
		if last[st.Parent] == nil || last[st.Parent].Tokens[0].Start < st.Tokens[0].Start {
			last[st.Parent] = st
		}
		return true
	})
	whole = true
	for _, block := range blocks {
		first := last[block].Tokens[0]
		isScope := len(last[block].Body) > 0 && last[last[block]] != nil // the trap in its body speaks for it
		switch {
		case isScope:
		case block == nil && language.Compiled:
			whole = false
		default:
			line := content[bytes.LastIndexByte(content[:first.Start], '\n')+1 : first.Start]
			margin := line[:indentation(string(line))]
			traps = append(traps, Trap{first.Line, slices.Concat(content[:first.Start], []byte(language.Trap+"\n"), margin, content[first.Start:])})
		}
	}
	return traps, whole && len(traps) > 0
}
