package evidence

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/tree"
)

// Trap is a place for a statement that fails, before some changed code. A
// passing test that then fails has run that code.
type Trap struct {
	ID     int // what it reports when it fails
	Path   string
	Line   int
	offset int
}

// Set returns the changes that put traps in the tree that code leads to.
func Set(code []tree.Change, traps []Trap) (set []tree.Change) {
	traps = slices.SortedFunc(slices.Values(traps), func(a, b Trap) int { return b.offset - a.offset })
	for _, c := range code {
		c.Before = c.After
		for _, t := range traps {
			if t.Path != c.Path {
				continue
			}
			content := c.After.Content
			line := content[bytes.LastIndexByte(content[:t.offset], '\n')+1 : t.offset]
			statement := strings.ReplaceAll(lang.Detect(c.Path, c.Before.Content).Trap, lang.TrapText, fmt.Sprintf("%s-%d-", lang.TrapText, t.ID))
			c.After.Content = slices.Concat(content[:t.offset], []byte(statement+"\n"), line[:indentation(string(line))], content[t.offset:])
		}
		if !c.After.Equal(c.Before) {
			set = append(set, c)
		}
	}
	return set
}

// reported also matches a trap in a listing of the source, which has not failed.
var reported = lazy.Regexp(`("|echo )?` + lang.TrapText + `-(\d+)-`)

// Sprung returns the IDs of the traps that a failure reports.
func Sprung(output string) (ids []int) {
	for _, m := range reported().FindAllStringSubmatch(output, -1) {
		if id, err := strconv.Atoi(m[2]); err == nil && m[1] == "" {
			ids = append(ids, id)
		}
	}
	return ids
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
			traps = append(traps, Trap{Path: s.Path, Line: first.Line, offset: first.Start})
		}
	}
	return traps, whole && len(traps) > 0
}
