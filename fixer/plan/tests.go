package plan

import (
	"slices"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/symbols"
)

// isTest also knows the tests that stand inside source files.
func (p *Planner) isTest(s symbols.Symbol) bool {
	l := lang.Of(s.Path)
	if isTest := lang.IsTest(s.Path); isTest || l == nil || l.Tests.Inline == nil {
		return isTest
	}
	f := p.file(s.Path)
	if f == nil {
		return false
	}
	if f.inlineTests == nil {
		f.inlineTests = append([]*lang.Statement{}, l.InlineTests(l.Read(f.src).Statements)...)
	}
	return slices.ContainsFunc(f.inlineTests, func(test *lang.Statement) bool {
		first, last := test.Lines()
		return first <= s.Span.Start.Line && s.Span.Start.Line <= last
	})
}

var (
	testOpener = lazy.Regexp(`^\s*(?:await\s+)?(?:it|test|specify)\b[.(]`)
	setUpName  = lazy.Regexp(`(?i)^(?:set_?up|before)`)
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
