package plan

import (
	"bytes"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/symbols"
)

// maxVisited bounds the functions that are read to find what a test exercises.
const maxVisited = 24

// mentioned returns the definitions of the names on a failure's line and in its message.
func (p *Planner) mentioned(f *failure) []string {
	if f.Kind == diag.Lint && f.Code == lintError || f.Span.End.Offset == 0 {
		return nil
	}
	start, end := f.file.lines(f.Span.Start.Line, f.Span.Start.Line)
	start, end = max(start, f.Span.Start.Offset-200), min(end, f.Span.Start.Offset+200)
	said := []byte(f.owner + " " + f.want + " " + f.got)
	var refs []string
	for _, name := range names(said, 0, len(said)) {
		for _, s := range p.nearby(f.file, name) {
			refs = append(refs, s.Ref())
		}
	}
	code := f.file.code()
	for at, name := range names(code, start, end) {
		for _, s := range p.nearby(f.file, name) {
			if s.Callable() || s.Container == "" || isMember(code, at) {
				refs = append(refs, s.Ref())
			}
		}
	}
	return refs
}

// nearby returns a name's first two definitions in the files that f can see.
func (p *Planner) nearby(f *file, name string) []symbols.Symbol {
	var found []symbols.Symbol
	for _, other := range p.near(f) {
		for _, s := range other.named(name) {
			if s.Kind != symbols.Module && len(found) < 2 {
				found = append(found, s)
			}
		}
	}
	return found
}

// region is a piece of a file whose calls are followed.
type region struct {
	file        *file
	first, last int    // lines
	failing     int    // the line that is read first, then those above it
	class       string // the class that the code belongs to
}

// underTest returns the definitions outside the tests that a failing test
// uses: first those that it calls, starting from the failing line and going
// through the tests' own helpers, and then what those call in turn.
func (p *Planner) underTest(f *failure) []string {
	var tests, sources []region
	places := append([]diag.Frame{{Path: f.Path, Line: f.Span.Start.Line}}, f.Frames...)
	var refs []string
	for _, at := range places {
		file := p.file(at.Path)
		if file == nil {
			continue
		}
		if at.Line == 0 || f.Span.End.Offset == 0 && at.Path == f.Path {
			tests = append(tests, file.testNamed(f.Test))
		} else if s, ok := symbols.Enclosing(file.symbols(), at.Line); ok && !p.isTest(s) {
			refs = append(refs, s.Ref())
			sources = append(sources, region{file, s.Span.Start.Line, at.Line, at.Line, s.Container})
		} else {
			tests = append(tests, file.testAround(at.Line)...)
		}
	}

	seen := map[string]bool{}
	for visited := 0; len(tests)+len(sources) > 0 && visited < maxVisited && len(unique(refs)) <= maxRelated; visited++ {
		var r region
		if len(tests) > 0 {
			r, tests = tests[0], tests[1:]
		} else {
			r, sources = sources[0], sources[1:]
		}
		for _, s := range p.uses(r) {
			home := p.file(s.Path)
			if seen[s.Ref()] || home == nil {
				continue
			}
			seen[s.Ref()] = true
			body := region{home, s.Span.Start.Line, s.Span.End.Line, s.Span.End.Line, s.Container}
			if p.isTest(s) {
				tests = append(tests, body)
				continue
			}
			refs = append(refs, s.Ref())
			if !isType(s) {
				sources = append(sources, body)
			}
		}
	}
	if len(refs) == 0 {
		for _, other := range p.near(f.file) {
			if !symbols.IsTest(other.path) {
				refs = append(refs, "poing://"+other.path)
			}
		}
	}
	return refs
}

// isTest also knows Rust's tests, which sit inside source files.
func (p *Planner) isTest(s symbols.Symbol) bool {
	if symbols.IsTest(s.Path) || languageOf(s.Path) != rust {
		return symbols.IsTest(s.Path)
	}
	f := p.file(s.Path)
	return f != nil && slices.ContainsFunc(f.symbols(), func(outer symbols.Symbol) bool {
		start, end := f.lines(outer.Span.Start.Line-2, outer.Span.Start.Line)
		return outer.Span.Start.Offset <= s.Span.Start.Offset && s.Span.Start.Offset < outer.Span.End.Offset && testAttribute().Match(f.src[start:end])
	})
}

var (
	testAttribute = lazyRegexp(`#\[(?:cfg\(test\)|(?:\w+::)?test)\]`)
	testOpener    = lazyRegexp(`^\s*(?:await\s+)?(?:it|test|specify)\b[.(]`)
	setUpName     = lazyRegexp(`(?i)^(?:set_?up|before)`)
)

// testAround returns the test that holds a line, and the code that sets it up.
func (f *file) testAround(line int) []region {
	s, ok := symbols.Enclosing(f.symbols(), line)
	if ok && s.Callable() {
		regions := []region{{f, s.Span.Start.Line, s.Span.End.Line, line, s.Container}}
		for _, other := range f.symbols() {
			if other.Container == s.Container && other.Callable() && setUpName().MatchString(other.Name) {
				regions = append(regions, region{f, other.Span.Start.Line, other.Span.End.Line, other.Span.End.Line, s.Container})
			}
		}
		return regions
	}
	// A test that is a callback has no symbol.
	first := line
	for ; first > max(1, line-80); first-- {
		if start, end := f.lines(first, first); testOpener().Match(f.src[start:end]) {
			break
		}
	}
	last := line
	for ; last < min(len(f.starts), line+20); last++ {
		if start, end := f.lines(last+1, last+1); testOpener().Match(f.src[start:end]) {
			break
		}
	}
	return []region{{f, first, last, line, ""}}
}

// testNamed returns the function that a test's ID names, or else the whole file.
func (f *file) testNamed(id string) region {
	var words []string
	for _, word := range names([]byte(id), 0, len(id)) {
		words = append(words, word)
	}
	for _, s := range f.symbols() {
		if s.Callable() && slices.Contains(words, s.Name) {
			return region{f, s.Span.Start.Line, s.Span.End.Line, s.Span.End.Line, s.Container}
		}
	}
	last := min(len(f.starts), 300)
	return region{f, 1, last, last, ""}
}

// uses returns the definitions of what a region calls or reads, functions first.
func (p *Planner) uses(r region) []symbols.Symbol {
	code := r.file.code()
	start, end := r.file.lines(r.first, r.last)
	text := code[start:min(end, start+64<<10)]
	var functions, others []symbols.Symbol
	asked := map[string]bool{}
	visit := func(line int) {
		start, end := r.file.lines(line, line)
		for at, name := range names(code, start, min(end, start+500)) {
			member, called := isMember(code, at), bytes.HasPrefix(code[at+len(name):], []byte("("))
			if asked[name] || isKeyword(name) {
				continue
			}
			asked[name] = true
			found := p.nearby(r.file, name)
			if called {
				found = p.called(r, text, name, member)
			}
			for _, s := range found {
				switch {
				case s.Callable() && (called || member || s.Container == ""):
					functions = append(functions, s)
				case s.Container == "" && s.Kind != symbols.Module:
					others = append(others, s)
				}
			}
		}
	}
	for line := min(r.failing, r.last); line >= max(r.first, r.failing-300); line-- {
		visit(line)
	}
	for line := r.failing + 1; line <= min(r.last, r.failing+100); line++ {
		visit(line)
	}
	return append(functions, others...)
}

// called returns the likeliest definitions of a name that a region calls.
func (p *Planner) called(r region, text []byte, name string, member bool) []symbols.Symbol {
	bareMethods := r.file.language == java || r.file.language == csharp || r.file.language == clang || r.file.language == gdscript
	found := p.definitions(r.file, name, func(s symbols.Symbol) bool {
		return s.Kind != symbols.Module && (member || bareMethods || s.Container == "")
	})
	if r.file.language == clang {
		// A header only declares; the body is in another file.
		found = slices.DeleteFunc(slices.Clone(p.index(clang)[name]), func(s symbols.Symbol) bool { return strings.HasSuffix(s.Path, ".h") && s.Callable() })
	}
	if len(found) > 1 {
		named := slices.DeleteFunc(slices.Clone(found), func(s symbols.Symbol) bool {
			return s.Container == "" || s.Container != r.class && !bytes.Contains(text, []byte(lastPart(s.Container)))
		})
		if len(named) > 0 {
			found = named
		}
	}
	// A name that is defined all over says nothing.
	if len(found) > 3 {
		return nil
	}
	return found
}
