package plan

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/symbols"
)

// manyNames is the most names of a type or module that are all worth listing.
const manyNames = 12

// candidates returns the names that could stand in place of f's.
func (p *Planner) candidates(f *failure) []candidate {
	var found []candidate
	for _, name := range slices.Concat(f.suggested, f.Expected) {
		found = append(found, candidate{name: name})
	}
	switch {
	case f.Code == unknownModule:
		return p.modules(f)
	case f.file.language == golang:
		return append(found, p.goCandidates(f)...)
	case f.Code == unknownName:
		return append(found, p.inScope(f)...)
	case f.Code == unknownArgument:
		return append(found, p.parameters(f)...)
	case f.Code == unknownValue:
		return append(found, p.values(f)...)
	}
	return append(found, p.members(f)...)
}

var loopVariables = lazy.Regexp(`\bfor ([\w, ]+) in `)

// inScope approximates the names visible at f: those that its function has
// used so far, the members of its class, and what the file defines or imports.
func (p *Planner) inScope(f *failure) []candidate {
	file, at := f.file, f.Span.Start.Offset
	code := file.code()
	var found []candidate
	used := func(start, end int, remote bool) {
		for offset, name := range names(code, start, end) {
			// What this very line assigns has no value yet.
			pending := file.position(offset).Line == f.Span.Start.Line && isAssigned(code, offset+len(name))
			imported := remote && file.language != python && file.language != javascript
			if name != f.name && !pending && (imported || !isMember(code, offset)) && !isKeyword(name) {
				found = append(found, candidate{name: name, remote: remote || !declares(code, offset, name)})
			}
		}
	}

	outside, inFunction := 0, false // where the code outside all definitions goes on
	for _, s := range file.symbols() {
		start, end := s.Span.Start.Offset, s.Span.End.Offset
		holds := start <= at && at < end
		if holds && s.Callable() && !inFunction {
			inFunction = true
			used(start, at, false)
			// A comprehension uses its variable before it names it.
			for _, loop := range loopVariables().FindAllSubmatchIndex(code[at:min(end, at+400)], -1) {
				used(at+loop[2], at+loop[3], true)
			}
		}
		if holds && s.Kind == symbols.Type && file.language != python && file.language != javascript && file.language != rust {
			found = append(found, remote(p.typeMembers(s, 0))...)
		}
		if s.Container == "" {
			found = append(found, candidate{name: s.Name, ref: s.Ref(), remote: true})
		}
		if start >= outside && (s.Callable() || s.Kind == symbols.Type) {
			used(outside, start, true)
			outside = end
		}
	}
	used(outside, len(code), true)

	switch file.language {
	case clang:
		for _, header := range p.near(file) {
			found = append(found, remote(topLevel(header))...)
		}
	case java, csharp, gdscript:
		for name, list := range p.index(file.language) {
			if s := list[0]; s.Kind == symbols.Type && s.Name == name && s.Container == "" && resembles(f.name, name) {
				found = append(found, candidate{name: name, ref: s.Ref(), remote: true})
			}
		}
		slices.SortStableFunc(found, func(a, b candidate) int { return strings.Compare(a.ref, b.ref) })
	}
	// An imported name's definition is in the file that it comes from.
	for _, other := range p.near(file)[1:] {
		for _, c := range topLevel(other) {
			if i := slices.IndexFunc(found, func(had candidate) bool { return had.name == c.name }); i >= 0 && found[i].ref == "" {
				found[i].ref = c.ref
			}
		}
	}
	return append(found, builtins(file.language, "global")...)
}

// declares guesses whether the name at an offset is a local being introduced,
// and so worth listing even if it is unlike the unknown one.
func declares(code []byte, offset int, name string) bool {
	rest := bytes.TrimLeft(code[offset+len(name):], " \t")
	return isAssigned(code, offset+len(name)) || bytes.HasPrefix(rest, []byte("in ")) || bytes.HasPrefix(rest, []byte("of ")) ||
		len(rest) > 0 && bytes.IndexByte([]byte(",):"), rest[0]) >= 0
}

func remote(list []candidate) []candidate {
	for i := range list {
		list[i].remote = true
	}
	return list
}

func topLevel(f *file) []candidate {
	var found []candidate
	for _, s := range f.symbols() {
		if s.Container == "" || f.language == clang && s.Kind == symbols.Constant {
			found = append(found, candidate{name: s.Name, ref: s.Ref()})
		}
	}
	return found
}

// needsImport turns f into a missing import if its name, as spelt, is defined
// somewhere else. Where a name in scope is just as likely, neither is certain.
func (p *Planner) needsImport(f *failure, candidates []candidate) bool {
	if f.Code != unknownName || !f.pinned {
		return false
	}
	var sources, refs []string
	qualifies := bytes.HasPrefix(f.file.src[f.Span.End.Offset:], []byte("."))
	switch {
	case f.file.language == golang && qualifies:
		sources = p.goPackages(f.name)
	case f.file.language == golang:
	case f.file.language == python && qualifies && isBuiltin(python, "modules", f.name):
		sources = []string{f.name}
	default:
		for _, s := range p.index(f.file.language)[f.name] {
			if s.Container == "" && s.Path != f.Path && !lang.IsTest(s.Path) && (s.Callable() || s.Kind == symbols.Type || s.Name != strings.ToLower(s.Name)) {
				sources, refs = append(sources, s.Path), append(refs, s.Ref())
			}
		}
		if f.file.language == clang {
			sources = slices.DeleteFunc(sources, func(name string) bool { return !strings.HasPrefix(path.Ext(name), ".h") })
		}
	}
	if len(sources) == 0 {
		return false
	}
	f.RelatedRefs = refs[:min(len(refs), maxRelated)]
	if slices.ContainsFunc(candidates, func(c candidate) bool { return isTypo(f.name, c.name) }) {
		for i := range candidates {
			candidates[i].doubtful = true
		}
		return false
	}
	sources = unique(sources)
	f.Code, f.code, f.Expected = missingImport, missingImport, sources[:min(len(sources), maxExpected)]
	return true
}

// modules lists the modules beside the one that an import fails to find.
func (p *Planner) modules(f *failure) []candidate {
	spec, language := f.owner, f.file.language
	if language == python {
		spec = strings.ReplaceAll(spec, ".", "/")
	}
	parent := path.Dir(spec)
	inParent := func(dir string) bool {
		switch {
		case language == golang:
			return dir == p.loader().folder(parent)
		case strings.HasPrefix(spec, "."):
			return dir == path.Join(path.Dir(f.Path), parent)
		case parent == ".":
			return language != javascript
		}
		return strings.HasSuffix("/"+dir, "/"+parent) || strings.HasSuffix(parent, "/"+dir)
	}
	var found []candidate
	for _, name := range p.list().all {
		module := modulePath(name)
		if language == golang {
			module = path.Dir(name)
		}
		if languageOf(name) == language && name != f.Path && inParent(path.Dir(module)) {
			// A bare name may be a dependency that is not installed.
			lone := !strings.Contains(spec, "/") && language != clang
			found = append(found, candidate{name: path.Base(module), ref: "poing://" + name, remote: true, doubtful: lone})
		}
	}
	return found
}

// parameters lists the parameters of the function that f's message names.
func (p *Planner) parameters(f *failure) []candidate {
	parts := strings.Split(strings.TrimSuffix(f.owner, ".__init__"), ".")
	var found []candidate
	definitions := p.definitions(f.file, parts[len(parts)-1], func(s symbols.Symbol) bool {
		return (s.Callable() || s.Kind == symbols.Type) && (len(parts) == 1 || s.Container == "" || lastPart(s.Container) == parts[len(parts)-2])
	})
	for _, s := range definitions {
		if s.Kind == symbols.Type {
			constructor := slices.IndexFunc(p.file(s.Path).symbols(), func(m symbols.Symbol) bool {
				return m.Container == s.FullName() && (m.Name == "__init__" || m.Name == s.Name)
			})
			if constructor < 0 { // a data class takes its fields
				found = append(found, p.typeMembers(s, 0)...)
				continue
			}
			s = p.file(s.Path).symbols()[constructor]
		}
		for _, name := range p.file(s.Path).parameters(s) {
			found = append(found, candidate{name: name, ref: s.Ref(), doubtful: len(definitions) > 1})
		}
	}
	return found
}

// parameters returns the names declared in the first parentheses of a definition.
func (f *file) parameters(s symbols.Symbol) []string {
	code := f.code()[s.Span.Start.Offset:s.Span.End.Offset]
	open := bytes.IndexAny(code, "({")
	if open < 0 || code[open] != '(' {
		return nil
	}
	var found []string
	depth, from, named := 0, open+1, false
	for i := from; i < len(code) && depth >= 0; i++ {
		c := code[i]
		if strings.IndexByte("([{<", c) >= 0 {
			depth++
		} else if strings.IndexByte(")]}", c) >= 0 || c == '>' && code[i-1] != '=' && code[i-1] != '-' {
			depth--
		}
		if depth > 0 || depth == 0 && strings.IndexByte(",:=", c) < 0 {
			continue
		}
		last := ""
		for _, name := range names(code, from, i) {
			last = name
		}
		if !named && last != "" && last != "self" && last != "cls" {
			found = append(found, last)
		}
		from, named = i+1, c != ','
	}
	return found
}

var quoted = lazy.Regexp(`["']([^"'\n]+)["']`)

// values lists the strings of a TypeScript union.
func (p *Planner) values(f *failure) []candidate {
	union, ref := f.owner, ""
	if !quoted().MatchString(union) {
		for _, s := range p.definitions(f.file, typeBase(union), isType) {
			union, ref = string(p.file(s.Path).src[s.Span.Start.Offset:s.Span.End.Offset]), s.Ref()
		}
	}
	var found []candidate
	for _, m := range quoted().FindAllStringSubmatch(union, -1) {
		found = append(found, candidate{name: m[1], ref: ref})
	}
	return found
}

func isType(s symbols.Symbol) bool { return s.Kind == symbols.Type }

func lastPart(dotted string) string { return dotted[strings.LastIndexAny(dotted, ".:")+1:] }
