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
// passes through or calls, also by way of the tests' own helpers.
func (p *Planner) underTest(f *failure) []string {
	var tests, sources []region
	var refs []string
	places := append([]diag.Frame{{Path: f.Path, Line: f.Span.Start.Line}}, f.Frames...)
	if f.Span.End.Offset == 0 {
		places = places[1:]
	}
	// Go reports only the line that failed, which may be in a shared helper.
	if test, ok := p.testNamed(f); ok && !slices.ContainsFunc(places, func(at diag.Frame) bool {
		return at.Path == test.Path && test.Span.Start.Line <= at.Line && at.Line <= test.Span.End.Line
	}) {
		tests = append(tests, p.body(test))
		f.Frames = append(slices.Clone(f.Frames), diag.Frame{Path: test.Path, Line: test.Span.Start.Line, Function: test.Name})
	} else if len(places) == 0 {
		tests = append(tests, region{f.file, 1, 300, 300, ""})
	}
	for _, at := range places {
		file := p.file(at.Path)
		if file == nil {
			continue
		}
		if s, ok := symbols.Enclosing(file.symbols(), at.Line); ok && !p.isTest(s) {
			refs = append(refs, s.Ref())
			sources = append(sources, region{file, s.Span.Start.Line, at.Line, at.Line, s.Container})
		} else {
			tests = append(tests, file.testAround(at.Line)...)
		}
	}
	refs = append(refs, p.follow(bare(f.Test[strings.LastIndex(testFamily(f.Test), ":")+1:]), tests, sources)...)
	if len(refs) == 0 {
		for _, other := range p.near(f.file) {
			if !symbols.IsTest(other.path) {
				refs = append(refs, "poing://"+other.path)
			}
		}
	}
	return refs
}

// follow returns the definitions outside the tests that some regions reach, the
// likeliest to hold a bug first: those in the test's title, those that the
// tests call and that do more than get or set, their other ones, and the rest.
func (p *Planner) follow(title string, tests, sources []region) []string {
	var tiers [4][]string
	seen := map[string]bool{}
	for visited := 0; len(tests)+len(sources) > 0 && visited < maxVisited; visited++ {
		queue, direct := &sources, len(tests) > 0
		if direct {
			queue = &tests
		}
		r := (*queue)[0]
		*queue = (*queue)[1:]
		for _, s := range p.uses(r) {
			if seen[s.Ref()] || p.file(s.Path) == nil {
				continue
			}
			seen[s.Ref()] = true
			if p.isTest(s) {
				if !isType(s) {
					tests = append(tests, p.body(s))
				}
				continue
			}
			if !isType(s) {
				sources = append(sources, p.body(s))
			}
			tier := 3
			switch {
			case len(s.Name) >= 4 && strings.Contains(title, bare(s.Name)):
				tier = 0
			case direct && s.Callable() && s.Span.End.Line-s.Span.Start.Line > 2:
				tier = 1
			case direct:
				tier = 2
			}
			tiers[tier] = append(tiers[tier], s.Ref())
		}
	}
	return slices.Concat(tiers[:]...)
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

// testNamed returns the function that a failing test's ID names.
func (p *Planner) testNamed(f *failure) (symbols.Symbol, bool) {
	id := []byte(testFamily(f.Test))
	var words []string
	for _, word := range names(id, 0, len(id)) {
		words = append(words, word)
	}
	if len(words) == 0 || f.file.language == javascript {
		return symbols.Symbol{}, false
	}
	for _, other := range p.near(f.file) {
		for _, s := range other.named(words[len(words)-1]) {
			if s.Callable() && p.isTest(s) && (s.Container == "" || slices.Contains(words, lastPart(s.Container))) {
				return s, true
			}
		}
	}
	return symbols.Symbol{}, false
}

// body is the whole of a definition in a file that has been read.
func (p *Planner) body(s symbols.Symbol) region {
	return region{p.file(s.Path), s.Span.Start.Line, s.Span.End.Line, s.Span.End.Line, s.Container}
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
				// pytest hands a test its fixtures by name alone.
				case s.Callable() && (called || member || s.Container == "" || s.Container == r.class && symbols.IsTest(s.Path)):
					functions = append(functions, s)
				case s.Container == "" && s.Kind != symbols.Module:
					others = append(others, s)
				}
			}
		}
	}
	for line := min(r.failing, r.last, len(r.file.starts)); line >= max(r.first, r.failing-300); line-- {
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
	// err.Error() or items.append() seldom means a class that the file never names.
	if member && isCommonMember(r.file.language, name) {
		found = slices.DeleteFunc(found, func(s symbols.Symbol) bool {
			return s.Container != "" && !bytes.Contains(r.file.code(), []byte(lastPart(s.Container)))
		})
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
