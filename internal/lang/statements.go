package lang

import (
	"slices"
	"strings"
)

// File is source that has been cut into statements. No grammar is involved, so
// it can be made of code that does not compile.
type File struct {
	Statements []*Statement
	Comments   []Token // docstrings too
}

// Statement is a statement or a definition, with its decorators.
type Statement struct {
	Tokens []Token // all of it
	Own    []Token // without what stands in its blocks
	// Head is Own on one line, with a space only between words and "" for each
	// string: if(a==""){}
	Head   string
	Body   []*Statement
	Parent *Statement
}

// Source is like Head, with the strings as they are.
func (s *Statement) Source() string { return Join(s.Own) }

// Lines returns the first and last line of the statement.
func (s *Statement) Lines() (first, last int) {
	return s.Tokens[0].Line, s.Tokens[len(s.Tokens)-1].Last
}

// Walk visits statements in order, and the body of each for which visit returns true.
func Walk(statements []*Statement, visit func(*Statement) bool) {
	for _, s := range statements {
		if visit(s) {
			Walk(s.Body, visit)
		}
	}
}

// maxDepth bounds the nesting of blocks. What lies deeper is left in its statement.
const maxDepth = 200

// Read cuts source into statements.
func (l *Language) Read(src []byte) File {
	code, comments := l.Syntax.tokens(src)
	r := reader{Syntax: &l.Syntax, tokens: withoutTrailingCommas(code), comments: comments}
	statements := r.block(nil, -1, 0)
	slices.SortStableFunc(r.comments, func(a, b Token) int { return a.Start - b.Start })
	return File{statements, r.comments}
}

type reader struct {
	*Syntax
	tokens, comments []Token
	at               int
}

// block reads statements up to a closing brace, or while they are indented by more than margin.
func (r *reader) block(parent *Statement, margin, depth int) []*Statement {
	var statements []*Statement
	for r.at < len(r.tokens) {
		first := r.tokens[r.at]
		if r.Indented() && first.Indentation <= margin || !r.Indented() && parent != nil && first.Is("}") {
			break
		}
		s, start := &Statement{Parent: parent}, r.at
		r.readOwn(s, depth)
		if r.Indented() && depth < maxDepth {
			s.Body = r.block(s, first.Indentation, depth+1)
		}
		s.Tokens = r.tokens[start:r.at]
		if n := len(s.Own); r.Layout != Semicolons && s.Own[n-1].Is(";") && (len(s.Body) > 0 || !first.Is("if", "for", "while", "else")) {
			s.Own = s.Own[:n-1]
		}
		switch s.Head = join(s.Own, true); {
		case s.Head == "":
		case r.Docstrings && len(s.Body) == 0 && (s.Head == `""` || s.Head == `r""`):
			docstring := s.Own[len(s.Own)-1]
			docstring.Kind = Comment
			r.comments = append(r.comments, docstring)
		default:
			statements = append(statements, s)
		}
	}
	return statements
}

// readOwn reads at least one token, up to the statement's end or its indented body.
func (r *reader) readOwn(s *Statement, depth int) {
	open, decorated := 0, 0 // decorated counts the tokens of decorators
	for r.at < len(r.tokens) {
		t := r.tokens[r.at]
		s.Own, r.at = append(s.Own, t), r.at+1
		if t.Is("{") && !r.Indented() && depth < maxDepth {
			s.Body = append(s.Body, r.block(s, 0, depth+1)...)
			if r.at < len(r.tokens) {
				s.Own, r.at = append(s.Own, r.tokens[r.at]), r.at+1
			}
		} else if r.Layout != Commands {
			open = max(open+t.nesting(), 0)
		}
		if r.at == len(r.tokens) {
			return
		}
		last, next := s.Own[len(s.Own)-1], r.tokens[r.at]
		switch {
		case next.Is("}") && !r.Indented() && s.Parent != nil:
			return
		case open > 0:
		case next.Line > last.Last && next.Indentation == s.Own[0].Indentation && isDecorator(s.Own[decorated:]):
			decorated = len(s.Own)
		case r.ends(s, last, next):
			return
		}
	}
}

func isDecorator(tokens []Token) bool {
	if len(tokens) < 2 || !tokens[0].Is("@") {
		return false
	}
	rest := tokens[2:]
	for len(rest) > 1 && rest[0].Is(".") {
		rest = rest[2:]
	}
	return len(rest) == 0 || rest[0].Is("(") && rest[len(rest)-1].Is(")")
}

// ends reports whether a statement ends between two tokens that are outside brackets.
func (r *reader) ends(s *Statement, last, next Token) bool {
	first, newLine := s.Own[0], next.Line > last.Last
	switch {
	case r.Preprocessor && first.Is("#"):
		return newLine && !last.Is(`\`)
	case r.Preprocessor && newLine && next.Is("#"):
		return true
	case r.Indented():
		return newLine && !last.Is(`\`, ",", "&&", "||", ".", "+", "=") && !next.Is(".") ||
			newLine && r.Layout == Commands && !last.Is(`\`, "&&", "||")
	case last.Is(";"):
		return !r.Clauses || !first.Is("if", "for", "switch", "else") || newLine
	case last.Is("}") && (next.Kind == Word && !next.Is("from", "as", "of", "in") || next.Is("@", "#") || newLine && next.Is("[", "{")):
		return true
	case r.Layout == Semicolons:
		return last.Is("]") && len(s.Own) > 1 && s.Own[1].Is("!") && first.Is("#") // an attribute of the file
	}
	awaitsMore := last.Kind == Operator && last.nesting() == 0 && !last.Is("++", "--", ">", ">>", "!", "?", "*", ":")
	continues := next.Kind == Operator && !strings.Contains("([@#*&!++--<-", next.Text)
	return newLine && (last.Is("return") || !awaitsMore && !continues)
}
