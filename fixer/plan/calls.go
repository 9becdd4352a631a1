package plan

import (
	"bytes"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/symbols"
)

// region is a piece of a file whose calls are followed.
type region struct {
	file        *file
	first, last int    // lines
	failing     int    // the line that is read first, then those above it
	class       string // the class that the code belongs to
}

// body is the whole of a definition in a file that has been read.
func (p *Planner) body(s symbols.Symbol) region {
	return region{p.file(s.Path), s.Span.Start.Line, s.Span.End.Line, s.Span.End.Line, s.Container}
}

// uses returns the definitions of what a region calls or reads, functions first.
func (p *Planner) uses(r region) []symbols.Symbol {
	if found, ok := p.used[r]; ok {
		return found
	}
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
				case s.Callable() && (called || member || s.Container == "" || s.Container == r.class && lang.IsTest(s.Path)):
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
	p.used[r] = append(functions, others...)
	return p.used[r]
}

// called returns the likeliest definitions of a name that a region calls.
func (p *Planner) called(r region, text []byte, name string, member bool) []symbols.Symbol {
	bareMethods := r.file.language == java || r.file.language == csharp || r.file.language == clang || r.file.language == gdscript
	// len() or text.join() seldom means a function in a file that is not imported.
	everyday := member && isCommonMember(r.file.language, name) || !member && isBuiltin(r.file.language, "global", name)
	if everyday && p.nearby(r.file, name) == nil {
		return nil
	}
	found := p.definitions(r.file, name, func(s symbols.Symbol) bool {
		return s.Kind != symbols.Module && (member || bareMethods || s.Container == "")
	})
	if r.file.language == clang {
		// A header only declares; the body is in another file.
		found = slices.DeleteFunc(slices.Clone(p.index(clang)[name]), func(s symbols.Symbol) bool { return strings.HasSuffix(s.Path, ".h") && s.Callable() })
	}
	// err.Error() or items.append() seldom means a class that the file never names.
	if everyday {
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
