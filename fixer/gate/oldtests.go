package gate

import (
	"bytes"
	"path"
	"slices"

	"poing/internal/lang"
	"poing/internal/tree"
)

// WithOldTests returns changes without what they do to the tests, so that the
// tests as they were can judge the new code. A new test file stays only if a
// changed build file names it.
func WithOldTests(changes []tree.Change, tests TestFiles) []tree.Change {
	var kept []tree.Change
	for _, c := range changes {
		if tests.Holds(c.Path) {
			if !c.Before.Exists && listedInBuild(c.Path, changes, tests) {
				kept = append(kept, c)
			}
			continue
		}
		if c.After.Exists {
			c.After.Content = withInlineTests(c.Path, c.After.Content, c.Before.Content)
		}
		if !c.After.Equal(c.Before) {
			kept = append(kept, c)
		}
	}
	return kept
}

// OnlyTests returns only what changes do to the tests.
func OnlyTests(changes []tree.Change, tests TestFiles) []tree.Change {
	var kept []tree.Change
	for _, c := range changes {
		switch {
		case tests.Holds(c.Path):
		case c.Before.Exists && c.After.Exists:
			c.After = tree.File{Exists: true, Executable: c.Before.Executable, Content: withInlineTests(c.Path, c.Before.Content, c.After.Content)}
		default:
			continue
		}
		if !c.After.Equal(c.Before) {
			kept = append(kept, c)
		}
	}
	return kept
}

func listedInBuild(file string, changes []tree.Change, tests TestFiles) bool {
	name := path.Base(file)
	return slices.ContainsFunc(changes, func(c tree.Change) bool {
		return lang.Of(c.Path) == nil && !lang.IsDocument(c.Path) && !tests.Holds(c.Path) &&
			Mentions(string(c.After.Content), name) && !Mentions(string(c.Before.Content), name)
	})
}

// withInlineTests returns code with the inline tests of other in place of its own.
func withInlineTests(file string, code, other []byte) []byte {
	l := lang.Of(file)
	if l == nil || l.Tests.Inline == nil {
		return code
	}
	place := func(s *lang.Statement) string {
		var heads string
		for parent := s.Parent; parent != nil; parent = parent.Parent {
			heads += parent.Head
		}
		return heads + "\n" + label(s)
	}
	bounds := func(s *lang.Statement) (start, end int) { return s.Tokens[0].Start, s.Tokens[len(s.Tokens)-1].End }
	wanted := l.InlineTests(l.Read(other).Statements)
	var out bytes.Buffer
	copied := 0
	for _, s := range l.InlineTests(l.Read(code).Statements) {
		start, end := bounds(s)
		out.Write(code[copied:start])
		copied = end
		if at := slices.IndexFunc(wanted, func(w *lang.Statement) bool { return place(w) == place(s) }); at >= 0 {
			start, end = bounds(wanted[at])
			out.Write(other[start:end])
			wanted = slices.Delete(wanted, at, at+1)
		} else if documented := bytes.TrimRight(out.Bytes(), " \t\r\n"); bytes.Contains(documented[bytes.LastIndexByte(documented, '\n')+1:], []byte("///")) {
			out.Write(code[start:end]) // its doc comment cannot stand alone
		}
	}
	out.Write(code[copied:])
	for _, s := range wanted {
		if start, end := bounds(s); s.Parent == nil {
			out.WriteString("\n" + string(other[start:end]) + "\n")
		}
	}
	if bytes.Equal(bytes.TrimSpace(out.Bytes()), bytes.TrimSpace(other)) {
		return other
	}
	return out.Bytes()
}
