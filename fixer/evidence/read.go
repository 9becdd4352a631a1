package evidence

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/lang"
	"poing/internal/symbols"
	"poing/internal/textfile"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/coverage"
)

// maxHunks is the most runs of lines in one file that are each read for being inert.
const maxHunks = 200

// Read cuts a change into spans, and gives each what the verifying runs showed.
// code is the change less its tests, and each file of tests is one span.
func Read(code, tests []tree.Change, runs []gate.Run) (spans []Span) {
	for _, c := range code {
		spans = append(spans, newFile(c, runs).spans()...)
	}
	for _, c := range tests {
		f := newFile(c, runs)
		s := f.whole()
		added, passed := passedIn(c.Path, runs)
		switch s.Test = true; {
		case s.Evidence == Inert:
		case len(added) == 0 && len(passed) > 0 && lang.NamedAsTest(c.Path) && unusedFunction(c) != "":
			s.Evidence, s.Why, s.Reached = Unexercised, fmt.Sprintf("the runner did not run %s in %s", unusedFunction(c), c.Path), false
		case len(passed) > 0:
			s.Evidence, s.Tests, s.Why, s.Reached = Exercised, Few(added, passed), "", false
		}
		spans = append(spans, s)
	}
	return spans
}

// passedIn lists the tests of a file that passed: the new ones, and all.
func passedIn(file string, runs []gate.Run) (added, all []string) {
	elsewhere := func(t runners.Test) bool { return t.File != file }
	for _, run := range runs {
		added = append(added, gate.IDs(slices.DeleteFunc(gate.Added(run.Before, run.After), func(t runners.Test) bool { return t.File != "" && elsewhere(t) }))...)
		all = append(all, gate.IDs(slices.DeleteFunc(gate.With(runners.Passed, run.After, run.After.Tests), elsewhere))...)
	}
	return added, all
}

// unusedFunction returns a function that a change adds, named like a test, which nothing in its file calls.
func unusedFunction(c tree.Change) string {
	for _, s := range symbols.Scan(c.Path, c.After.Content) {
		name := []byte(s.Name)
		if s.Callable() && strings.Contains(strings.ToLower(s.Name), "test") && !bytes.Contains(c.Before.Content, name) && bytes.Count(c.After.Content, name) == 1 {
			return s.Name
		}
	}
	return ""
}

// file is a changed file, and what the runs saw of it.
type file struct {
	tree.Change
	language *lang.Language
	inert    bool
	reached  bool
	measured bool
	partly   bool // a suite that reaches it gave no coverage
	lines    map[int]runners.Line
	// definitions are those that the file has after the change.
	definitions func() []symbols.Symbol
}

func newFile(c tree.Change, runs []gate.Run) file {
	f := file{Change: c, language: lang.Detect(c.Path, c.After.Content), inert: IsInert(c), lines: map[int]runners.Line{}}
	f.definitions = sync.OnceValue(func() []symbols.Symbol { return symbols.Scan(c.Path, c.After.Content) })
	for _, run := range runs {
		if !slices.Contains(run.Reaches, c.Path) {
			continue
		}
		f.reached = f.reached || gate.Proves(run.After) || run.After.Status == runners.NoTests && f.language != nil && f.language.Compiled
		lines, measured := run.After.Coverage[c.Path]
		f.measured, f.partly = f.measured || measured, f.partly || !measured && run.After.Check.Kind == runners.Tests && gate.Proves(run.After)
		for _, line := range lines {
			known := f.lines[line.Number]
			if len(line.Missed) == 0 {
				line.Missed = known.Missed
			}
			line.Ran, line.Unknown, line.Tests = line.Ran || known.Ran, line.Unknown || known.Unknown, Few(known.Tests, line.Tests)
			f.lines[line.Number] = line
		}
	}
	return f
}

// whole is the one span of a file that is not read by lines.
func (f file) whole() Span {
	s := Span{Path: f.Path, StartLine: 1, EndLine: max(bytes.Count(f.After.Content, []byte("\n")), 1), Tests: []string{}, Evidence: Inert}
	switch {
	case f.inert:
	case !f.After.Exists:
		f.unknown(&s, "the file was removed")
	case f.language == nil:
		f.unknown(&s, "it is not code whose lines a test could be seen to run")
	default:
		f.unknown(&s, "its lines could not be measured")
	}
	return s
}

func (f file) unknown(s *Span, why string) {
	if s.Evidence, s.Reached, s.Why = Unknown, f.reached, why; !f.reached {
		s.Why = "no check that passed reaches " + f.Path
	}
}

func (f file) spans() (spans []Span) {
	if !f.After.Exists || textfile.HasNUL(f.After.Content) || textfile.HasNUL(f.Before.Content) || lang.IsLock(f.Path) {
		return []Span{f.whole()}
	}
	hunks := patch.Hunks(f.Before.Content, f.After.Content)
	if len(hunks) == 0 {
		return []Span{f.whole()}
	}
	text := slices.Collect(strings.Lines(string(f.After.Content)))
	for _, h := range hunks {
		s := f.whole()
		s.StartLine = min(h.NewLine, max(len(text), 1))
		if s.EndLine = s.StartLine + max(len(h.Added)-1, 0); f.Before.Exists {
			s.Hunk = h
		}
		switch s.Defines = !f.Before.Exists || len(hunks) <= maxHunks && f.onlyDefines(h); {
		case f.inert:
		case len(hunks) > 1 && len(hunks) <= maxHunks && lang.Inert(f.Path, without(f.After.Content, []Span{s}), f.After.Content):
			s.Evidence, s.Why, s.Reached = Inert, "", false
		case f.measured:
			f.cover(&s, h, text)
		default:
			s.Unmeasured = f.language != nil
		}
		spans = append(spans, s)
	}
	return spans
}

// cover gives a span the evidence of its lines.
func (f file) cover(s *Span, h patch.Hunk, text []string) {
	var lines []runners.Line
	for n := h.NewLine; n < h.NewLine+len(h.Added); n++ {
		if line, ok := f.lines[n]; ok {
			line.Ran = line.Ran || missedOnlyOldCode(line, h.Added[n-h.NewLine], h.Removed)
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		lines = f.beside(h, text)
	}
	switch at := slices.IndexFunc(lines, func(l runners.Line) bool { return !l.Ran && !l.Unknown }); {
	case len(lines) == 0:
		f.unknown(s, "these lines declare things, and hold nothing to run")
	case at >= 0 && f.partly:
		f.unknown(s, "not every suite could be measured")
		s.Unmeasured = true
	case at >= 0:
		s.Evidence, s.Reached, s.Why = Unexercised, false, fmt.Sprintf("no passing test runs %s:%d", f.Path, lines[at].Number)
	case slices.ContainsFunc(lines, func(l runners.Line) bool { return !l.Ran }):
		s.Evidence, s.Reached, s.Why, s.Unmeasured = Unknown, false, "perhaps only a failing test runs these lines", true
	default:
		s.Evidence, s.Reached, s.Why = Exercised, false, ""
		for _, line := range lines {
			s.Tests = Few(s.Tests, line.Tests)
		}
	}
}

// missedOnlyOldCode reports whether the parts of a line that did not run, such
// as one arm of a conditional, stand as they did in a line that it replaces.
func missedOnlyOldCode(line runners.Line, text string, removed []string) bool {
	code := strings.TrimSpace(text)
	margin := strings.Index(text, code)
	return len(line.Missed) > 0 && slices.ContainsFunc(removed, func(old string) bool {
		old = strings.TrimSpace(old)
		from, kept := 0, 0
		for from < min(len(old), len(code)) && old[from] == code[from] {
			from++
		}
		for from+kept < min(len(old), len(code)) && old[len(old)-1-kept] == code[len(code)-1-kept] {
			kept++
		}
		return old == code || !slices.ContainsFunc(line.Missed, func(p coverage.Part) bool { return p.From-margin <= len(code)-kept && from <= p.To-margin })
	})
}

// beside returns the line that speaks for a hunk with no code of its own: for
// imports and a module's own statements any that ran, and for other removed code
// its neighbour in the same block.
func (f file) beside(h patch.Hunk, text []string) []runners.Line {
	at := slices.IndexFunc(h.Removed, func(line string) bool { return strings.TrimSpace(line) != "" })
	outermost := at >= 0 && indentation(h.Removed[at]) == 0
	if f.onlyImports(h) || outermost && !f.language.Compiled && !slices.ContainsFunc(symbols.Scan(f.Path, f.Before.Content), func(s symbols.Symbol) bool {
		return s.Callable() && h.Line <= s.Span.End.Line && s.Span.Start.Line < h.Line+len(h.Removed)
	}) {
		for n := range text {
			if line := f.lines[n+1]; line.Ran {
				return []runners.Line{{Number: line.Number, Ran: true}}
			}
		}
		return nil
	}
	if at < 0 || outermost {
		return nil
	}
	depth := indentation(h.Removed[at])
	for _, way := range [][2]int{{h.NewLine + len(h.Added), 1}, {h.NewLine - 1, -1}} {
		for n := way[0]; n >= 1 && n <= len(text) && (strings.TrimSpace(text[n-1]) == "" || indentation(text[n-1]) >= depth); n += way[1] {
			if line, ok := f.lines[n]; ok && indentation(text[n-1]) == depth {
				return []runners.Line{line}
			}
		}
	}
	return nil
}

// onlyDefines reports whether a hunk adds definitions or imports, and leaves what the old code does alone.
func (f file) onlyDefines(h patch.Hunk) bool {
	return f.onlyImports(h) || len(h.Removed) == 0 && slices.ContainsFunc(f.definitions(), func(s symbols.Symbol) bool {
		return h.NewLine <= s.Span.Start.Line && s.Span.Start.Line < h.NewLine+len(h.Added)
	})
}

// onlyImports reports whether a hunk lies within the file's imports.
func (f file) onlyImports(h patch.Hunk) bool {
	within := func(content []byte, first int, lines []string) bool {
		imports := lang.ImportLines(f.Path, content)
		for i, line := range lines {
			if at := first + i - 1; strings.TrimSpace(line) != "" && (at >= len(imports) || !imports[at]) {
				return false
			}
		}
		return true
	}
	return within(f.Before.Content, h.Line, h.Removed) && within(f.After.Content, h.NewLine, h.Added)
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
