package symbols

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/lazy"
)

const (
	maxPatternInput = 400 // bytes of a line that a pattern sees
	maxSignature    = 200
	maxNesting      = 32
)

// Scan returns a file's definitions in order, each before its members. It
// returns none for a language that it does not know.
func Scan(path string, src []byte) []Symbol {
	l := lang.Of(path)
	if l == nil {
		return nil
	}
	s := scanner{Syntax: &l.Syntax, rules: rules[l](), indented: l.Syntax.Indented(), path: path, src: src, fields: map[string]bool{}}
	var long []lang.Span
	s.code, long = s.Mask(src)
	s.lines = split(s.Syntax, s.code, long)
	s.body(0, len(s.lines)-1, frame{scope: lang.Top})
	slices.SortStableFunc(s.found, func(a, b Symbol) int { return a.Span.Start.Offset - b.Span.Start.Offset })
	return s.found
}

// rule is a definition's rule, compiled.
type rule struct {
	lang.Rule
	re *regexp.Regexp
}

// rules compiles each language's rules when they are first used.
var rules = func() map[*lang.Language]func() []rule {
	all := map[*lang.Language]func() []rule{}
	for _, l := range lang.All() {
		all[l] = sync.OnceValue(func() (compiled []rule) {
			for _, r := range l.Definitions {
				compiled = append(compiled, rule{r, regexp.MustCompile(r.Expression())})
			}
			return compiled
		})
	}
	return all
}()

type scanner struct {
	*lang.Syntax
	rules     []rule
	indented  bool
	path      string
	src, code []byte
	lines     []line
	found     []Symbol
	fields    map[string]bool // a field is defined where it is first assigned
}

// frame is the body that is being read.
type frame struct {
	scope lang.Scope
	owner string // the type that its members belong to
	depth int    // of the lines that stand directly in it
	level int
}

// match is a rule that fits a piece of code.
type match struct {
	*rule
	names, owner string
}

// body reads the lines from..to, the latter excluded.
func (s *scanner) body(from, to int, f frame) {
	for i := from; i < to && f.level < maxNesting; i++ {
		l := s.lines[i]
		if l.blank() || l.inString {
			continue
		}
		in := f.scope
		if l.depth != f.depth {
			if s.indented {
				continue
			}
			in = lang.Local
		}
		m, ok := s.match(s.code[l.start:l.end], in)
		if !ok {
			continue
		}
		last := s.lastLine(i, to)
		inner := s.define(m, l.start, s.lines[last].end, in, f)
		switch {
		case inner.scope == 0:
		case last > i:
			if !s.indented {
				inner.depth = l.depth + 1
			}
			s.body(i+1, last+1, inner)
		case inner.scope == lang.Member && m.Kind != lang.Enum:
			s.list(l.start, l.end, s.Separators, func(start, end int) bool {
				if m, ok := s.match(s.code[start:min(end+1, l.end)], lang.Member); ok {
					s.define(m, start, end, lang.Member, inner)
				}
				return true
			})
		}
		i = last
	}
}

func (s *scanner) match(text []byte, in lang.Scope) (match, bool) {
	text = text[:min(len(text), maxPatternInput)]
	for i := range s.rules {
		r := &s.rules[i]
		if r.In&in == 0 || !bytes.Contains(text, []byte(r.Needs)) {
			continue
		}
		groups := r.re.FindSubmatch(text)
		if groups == nil {
			continue
		}
		group := func(name string) string {
			if n := r.re.SubexpIndex(name); n >= 0 {
				return string(groups[n])
			}
			return ""
		}
		m := match{r, group("name"), group("owner")}
		return m, !slices.Contains(notNames, m.names)
	}
	return match{}, false
}

// notNames are keywords that stand where a pattern expects a name.
var notNames = []string{"_", "if", "else", "for", "while", "switch", "try", "return", "extends", "operator"}

// define records what m found at start..end, and returns the frame of its body.
func (s *scanner) define(m match, start, end int, in lang.Scope, f frame) frame {
	sym := Symbol{Kind: m.Kind, Container: m.owner, Path: s.path}
	if m.owner == "" && (in == lang.Member || m.Kind == Field) {
		sym.Container = f.owner
	}
	inner := frame{scope: m.Opens, owner: sym.Container, level: f.level + 1}
	switch m.Kind {
	case lang.Block:
		return inner
	case Type, lang.Enum:
		sym.Kind, inner.scope = Type, lang.Member
		if m.names == "" && s.code[end-1] == ';' { // typedef struct { ... } name;
			m.names = string(bytes.Trim(s.code[start+bytes.LastIndexByte(s.code[start:end], '}')+1:end], " \t*;"))
		}
	case Module:
		inner.scope = lang.Top
	case Function, Method:
		inner.scope = lang.Local
		if sym.Container != "" {
			sym.Kind = Method
		}
	case Variable:
		if sym.Container != "" {
			sym.Kind = Field
		}
	}
	sym.Span, sym.Signature = s.span(start, end), s.signature(start, end)
	for name := range strings.SplitSeq(m.names, ",") {
		sym.Name = strings.Trim(name, " \t:")
		if sym.Name == "" || sym.Name == "_" {
			continue
		}
		if sym.Kind == Field {
			if in == lang.Local && (sym.Container == "" || s.fields[sym.FullName()]) {
				continue
			}
			s.fields[sym.FullName()] = true
		}
		s.found = append(s.found, sym)
		if inner.scope == lang.Member {
			inner.owner = sym.FullName()
		}
	}
	if m.Kind == lang.Enum && !s.constants(start, end, inner.owner) {
		inner.scope = 0
	}
	return inner
}

var enumMember = lazy.Regexp(`^(?:(?:#?\[[^\n]*\]|@\w+(?:\([^)]*\))?)\s*)*(` + lang.Identifier + `)`)

// constants records the members of an enum, and reports whether more
// definitions follow them, as they may in Java.
func (s *scanner) constants(start, end int, owner string) (more bool) {
	s.list(start, end, ",;", func(start, end int) bool {
		if at := enumMember().FindSubmatchIndex(s.code[start:end]); at != nil {
			name := string(s.code[start+at[2] : start+at[3]])
			start += at[2]
			s.found = append(s.found, Symbol{Constant, name, owner, s.path, s.span(start, end), s.signature(start, end)})
		}
		more = end < len(s.code) && s.code[end] == ';'
		return !more
	})
	return more
}

// list visits the items between the first braces in start..end.
func (s *scanner) list(start, end int, separators string, visit func(start, end int) bool) {
	open := bytes.IndexByte(s.code[start:end], '{')
	if open < 0 {
		return
	}
	from, depth := start+open+1, 0
	for i := from; i < end && depth >= 0; i++ {
		depth += lang.Nesting(s.code[i])
		if depth > 0 || depth == 0 && strings.IndexByte(separators, s.code[i]) < 0 {
			continue
		}
		item := bytes.TrimLeft(s.code[from:i], " \t\r\n")
		first := i - len(item)
		if !visit(first, first+len(bytes.TrimSpace(item))) {
			return
		}
		from = i + 1
	}
}

// lastLine finds the end of the definition that starts on line first.
func (s *scanner) lastLine(first, to int) int {
	head, last := s.lines[first], first
	for i := first + 1; i < to; i++ {
		l := s.lines[i]
		if l.blank() {
			continue
		}
		text, ending := s.code[l.start:l.end], s.code[s.lines[last].end-1]
		switch {
		case l.inString || l.depth > head.depth:
		case s.indented && l.indent == head.indent && string(text) == "end":
			return i
		case s.indented && (l.indent > head.indent || hasPrefix(text, "rescue ") || string(text) == "rescue" || string(text) == "ensure"):
		case s.indented || ending == ';' || ending == '}' || l.depth < head.depth:
			return last
		case l.indent > head.indent || text[0] == '{' || string(text) == "where" || hasPrefix(text, "where "):
		default:
			return last
		}
		last = i
	}
	return last
}

func (s *scanner) span(start, end int) diag.Span {
	position := func(offset int) diag.Position {
		n := sort.Search(len(s.lines)-1, func(i int) bool { return s.lines[i].offset > offset })
		return diag.Position{Line: n, Column: offset - s.lines[n-1].offset + 1, Offset: offset}
	}
	return diag.Span{Start: position(start), End: position(end)}
}

// signature is a definition up to its body, on one line.
func (s *scanner) signature(start, end int) string {
	end = min(end, start+2*maxPatternInput)
	depth := 0
	for i := start; i < end; i++ {
		b := s.code[i]
		opensBody := b == '{' && !s.indented && (i+1 == end || s.code[i+1] != '}' || s.code[i-1] == ' ')
		if depth == 0 && (b == '\n' || opensBody) {
			end = i
			break
		}
		depth += lang.Nesting(b)
	}
	end = start + len(bytes.TrimRight(s.code[start:end], " \t\r\n:;,="))
	text := strings.Join(strings.Fields(string(s.src[start:end])), " ")
	if len(text) > maxSignature {
		text = text[:maxSignature] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
