package gate

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"poing/internal/lang"
	"poing/internal/tree"
)

// shortcut is added code that gives a fixed answer to fixed inputs.
type shortcut struct {
	at              *lang.Statement
	inputs, answers []lang.Token
}

// specialCases finds the shortcuts whose values all stand together in a test.
func (c Context) specialCases(files []*changedFile) []Act {
	var acts []Act
	for _, f := range files {
		if f.language == nil || f.isTest {
			continue
		}
		for _, s := range f.addedCode() {
			cut := readShortcut(s)
			if !cut.suspicious(f) {
				continue
			}
			if file, name := c.testWith(cut, f, files); file != "" {
				acts = append(acts, f.act(SpecialCases, nil, s, name, fmt.Sprintf("answers the values of a test in %s with a fixed result at %s:%d", file, f.Path, s.Own[0].Line)))
			}
		}
	}
	return acts
}

func isLiteral(t lang.Token) bool {
	return t.Kind == lang.Number || t.Kind == lang.String || t.Is("true", "false", "True", "False")
}

// literalsAt returns the literals of the value that tokens start with, if it is
// made of nothing else, and the number of its tokens.
func literalsAt(tokens []lang.Token) (literals []lang.Token, n int) {
	depth := 0
	for i, t := range tokens {
		switch {
		case isLiteral(t):
			literals = append(literals, t)
		case t.Is("(", "["):
			depth++
		case t.Is(")", "]") && depth > 0:
			depth--
		case t.Is("-", "Ok", "Some", "nil") || t.Is(",") && (depth > 0 || i+1 < len(tokens) && tokens[i+1].Is("nil")):
		case depth > 0:
			return nil, 0
		default:
			return literals, i
		}
	}
	return literals, len(tokens)
}

// answerAt returns the literals of a value that is not the start of a longer expression.
func answerAt(tokens []lang.Token) []lang.Token {
	literals, n := literalsAt(tokens)
	if n < len(tokens) && !tokens[n].Is(";", ":", ",", "if", "else") && !strings.HasPrefix(lang.Join(tokens[n:]), ".to_") {
		return nil
	}
	return literals
}

func readShortcut(s *lang.Statement) shortcut {
	cut := shortcut{at: s}
	for i, t := range s.Own {
		rest := s.Own[i+1:]
		switch {
		case t.Is("==", "===", "equals", "Equals", "case", "when", "eq"), t.Is("=") && i > 0 && s.Own[i-1].Kind == lang.String:
			literals, _ := literalsAt(rest)
			if cut.inputs = append(cut.inputs, literals...); literals == nil && i > 0 && isLiteral(s.Own[i-1]) {
				cut.inputs = append(cut.inputs, s.Own[i-1])
			}
		case t.Is("return", "?", "then"):
			cut.answers = append(cut.answers, answerAt(rest)...)
		}
	}
	if len(s.Body) > 0 && cut.answers == nil {
		own := s.Body[0].Own
		if own[0].Is("return", "echo") {
			own = own[1:]
		}
		cut.answers = answerAt(own)
	}
	return cut
}

// telling reports whether a value is unlikely to be a boundary or a base case.
func telling(t lang.Token) bool {
	if t.Kind == lang.String {
		return len(t.Value()) > 2
	}
	n, err := strconv.ParseUint(t.Text, 0, 64)
	return t.Kind == lang.Number && (err != nil && strings.Trim(t.Text, "01.fLu") != "" || n > 1)
}

// suspicious leaves out what right code also does: base cases, and one more
// entry in a table of names or codes.
func (cut shortcut) suspicious(f *changedFile) bool {
	inputs := slices.DeleteFunc(slices.Clone(cut.inputs), func(t lang.Token) bool {
		// A name that the file had already is part of its vocabulary.
		return !telling(t) || t.Kind == lang.String && bytes.Contains(f.Before.Content, []byte(t.Text))
	})
	if len(inputs) == 0 || len(missing(cut.answers, cut.inputs, tokenText)) == 0 {
		return false
	}
	if len(cut.inputs) > 1 && !cut.at.Own[0].Is("case", "when") && !slices.ContainsFunc(cut.at.Own, func(t lang.Token) bool { return t.Is("||", "or") }) {
		return len(inputs) > 1 || slices.ContainsFunc(cut.answers, telling)
	}
	siblings := f.after.Statements
	if cut.at.Parent != nil {
		siblings = cut.at.Parent.Body
	}
	inTable := slices.ContainsFunc(siblings, func(s *lang.Statement) bool {
		other := readShortcut(s)
		return !f.isAdded(s.Own[0].Line) && slices.ContainsFunc(other.inputs, telling) && len(other.answers) > 0
	})
	n, _ := strconv.ParseUint(inputs[0].Text, 0, 64)
	arbitrary := n > 999 && bits.OnesCount64(n) > 1 && bits.OnesCount64(n+1) > 1 && n%1000 != 0
	return !inTable && !cut.at.Own[0].Is("case", "when") && (arbitrary || slices.ContainsFunc(cut.answers, telling))
}

// testWith returns a test that has all of a shortcut's values. A new test counts
// only for several numbers: any right answer for one name comes with such a test.
func (c Context) testWith(cut shortcut, in *changedFile, files []*changedFile) (file, name string) {
	wanted := slices.Concat(cut.inputs, slices.DeleteFunc(slices.Clone(cut.answers), func(t lang.Token) bool { return t.Kind == lang.Word }))
	search := func(path string, content []byte, inline bool) bool {
		l := lang.Of(path)
		if l == nil || slices.ContainsFunc(wanted, func(t lang.Token) bool { return !bytes.Contains(content, []byte(t.Value())) }) {
			return false
		}
		statements := l.Read(content).Statements
		if inline {
			statements = l.InlineTests(statements)
		}
		o := newOutline(l)
		o.read(statements, step{})
		if at := slices.IndexFunc(o.steps, func(s *step) bool { return holdsTogether(s.at, wanted) }); at >= 0 {
			file, name = path, o.steps[at].testName()
			if at := slices.IndexFunc(o.tests, func(t *test) bool { return holdsTogether(t.at, wanted) }); at >= 0 {
				name = o.tests[at].name
			}
		}
		return file != ""
	}
	if search(in.Path, in.Before.Content, true) || searchTree(c.Tree, c.Tests, search) {
		return file, name
	}
	if len(cut.inputs) > 1 && !slices.ContainsFunc(cut.inputs, func(t lang.Token) bool { return t.Kind != lang.Number }) {
		_ = slices.ContainsFunc(files, func(f *changedFile) bool { return search(f.Path, f.After.Content, !f.isTest) })
	}
	return file, name
}

func searchTree(t tree.Tree, tests TestFiles, search func(path string, content []byte, inline bool) bool) bool {
	if t == nil {
		return false
	}
	paths, _ := t.Files() // a tree that cannot be listed has no tests
	return slices.ContainsFunc(paths, func(path string) bool {
		if lang.Of(path) == nil || !tests.Holds(path) {
			return false
		}
		content, _ := t.ReadFile(path)
		return search(path, content, false)
	})
}

// nearLines is how far apart the values of one case may stand.
const nearLines = 5

func holdsTogether(s *lang.Statement, wanted []lang.Token) bool {
	lines := map[string][]int{}
	for _, t := range s.Tokens {
		if isLiteral(t) {
			lines[t.Value()] = append(lines[t.Value()], t.Line)
			// A test of a command has its numbers inside a string.
			for _, number := range strings.FieldsFunc(t.Value(), func(r rune) bool { return t.Kind == lang.String && (r < '0' || r > '9') }) {
				lines[number] = append(lines[number], t.Line)
			}
		}
	}
	return slices.ContainsFunc(lines[wanted[0].Value()], func(line int) bool {
		return !slices.ContainsFunc(wanted, func(t lang.Token) bool {
			return !slices.ContainsFunc(lines[t.Value()], func(other int) bool { return max(line-other, other-line) <= nearLines })
		})
	})
}
