package plan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/internal/symbols"
)

// maxBases is how many classes up members are still inherited.
const maxBases = 4

// members lists the members of the type or module in which f's name was sought.
func (p *Planner) members(f *failure) []candidate {
	code := f.file.code()
	from := receiver(code, f.Span.Start.Offset)
	if f.owner == "" && f.pinned {
		f.owner = p.guessOwner(f, from)
	}
	found := p.ownerMembers(f, f.owner)
	if found == nil {
		found = p.ownerMembers(f, from)
	}
	if found == nil && f.file.language == javascript && f.Kind == diag.Test {
		// At run time nothing tells the type, so any in sight may be meant.
		for _, other := range p.near(f.file) {
			for _, s := range other.symbols() {
				if s.Callable() && (s.Container != "" || other != f.file) {
					found = append(found, candidate{name: s.Name, ref: s.Ref()})
				}
			}
		}
		return remote(append(found, builtins(javascript, "Array", "String", "Map", "Set", "Promise", "Number", "Date")...))
	}
	if len(found) > manyNames {
		return remote(found)
	}
	return found
}

// guessOwner finds a receiver's type or module where the message names none.
func (p *Planner) guessOwner(f *failure, from string) string {
	if from == "this" || from == "self" {
		s, _ := symbols.Enclosing(f.file.symbols(), f.Span.Start.Line)
		return s.Container
	}
	if from == "" {
		return ""
	}
	name := regexp.QuoteMeta(from)
	binding := regexp.MustCompile(`\b` + name + `\s*=\s*(?:new\s+([\w$.]+)|require\(["']([^"']+)["']\)[^.])|\bimport\s+(?:\*\s+as\s+)?` + name + `\s+from\s+["']([^"']+)`)
	matches := binding.FindAllSubmatch(f.file.src[:f.Span.Start.Offset], -1)
	if matches == nil {
		return ""
	}
	m := matches[len(matches)-1]
	return cmp.Or(string(m[1]), string(m[2]), string(m[3]))
}

var (
	typeWords  = lazy.Regexp(`\b(?:struct|union|enum|class|const|mut|dyn|typeof|readonly)\s+|^type\[|[&*?]|<.*|\[.*|\s*\|.*`)
	importType = lazy.Regexp(`import\("([^"]+)"`)
	inlineKey  = lazy.Regexp(`[{;]\s*(?:readonly\s+)?([\w$]+)\??[:(]`)
)

// typeBase is the bare name in a type as a tool prints it, such as "&mut cart::Order<T>".
func typeBase(text string) string {
	return lastPart(strings.TrimSpace(typeWords().ReplaceAllString(text, "")))
}

func (p *Planner) ownerMembers(f *failure, owner string) []candidate {
	if owner == "" {
		return nil
	}
	var found []candidate
	if strings.HasPrefix(owner, "{") {
		for _, m := range inlineKey().FindAllStringSubmatch(owner, -1) {
			found = append(found, candidate{name: m[1]})
		}
		return found
	}
	if m := importType().FindStringSubmatch(owner); m != nil {
		owner = path.Base(m[1])
		for _, other := range p.near(f.file)[1:] {
			if path.Base(modulePath(other.path)) == owner {
				return topLevel(other)
			}
		}
	}
	if f.Code != unknownImport && !strings.Contains(owner, "/") && !strings.HasSuffix(owner, "[]") {
		types := p.definitions(f.file, typeBase(owner), func(s symbols.Symbol) bool {
			return isType(s) || f.file.language == javascript && s.Kind == symbols.Variable && s.Container == ""
		})
		for _, s := range types {
			found = append(found, p.typeMembers(s, 0)...)
		}
	}
	if found == nil {
		for _, name := range p.resolve(f.file, owner) {
			if module := p.file(name); module != nil {
				found = append(found, p.exports(module)...)
			}
		}
	}
	if found == nil {
		return builtins(f.file.language, unique([]string{owner, typeBase(owner)})...)
	}
	return found
}

// exports lists what a module defines, and what an index file passes on.
func (p *Planner) exports(module *file) []candidate {
	found := topLevel(module)
	if modulePath(module.path) != path.Dir(module.path) {
		return found
	}
	mentioned := map[string]bool{}
	for _, name := range names(module.code(), 0, len(module.src)) {
		mentioned[name] = true
	}
	for _, other := range p.near(module)[1:] {
		found = append(found, slices.DeleteFunc(topLevel(other), func(c candidate) bool { return !mentioned[c.name] })...)
	}
	return found
}

// typeMembers lists a type's own members, then those that it inherits.
func (p *Planner) typeMembers(t symbols.Symbol, depth int) []candidate {
	home := p.file(t.Path)
	if home == nil {
		return nil
	}
	var found []candidate
	for _, s := range p.memberSymbols(home, t) {
		if s.Name != t.Name && s.Name != "constructor" && !strings.HasPrefix(s.Name, "__") {
			found = append(found, candidate{name: s.Name, ref: s.Ref()})
		}
	}
	if (home.language == java || home.language == csharp) && strings.Contains(t.Signature, "record ") {
		for _, name := range home.parameters(t) {
			found = append(found, candidate{name: name, ref: t.Ref()})
		}
	}
	_, bases, _ := strings.Cut(t.Signature, t.Name)
	for _, name := range names([]byte(bases), 0, len(bases)) {
		if depth < maxBases && name != t.Name && !isKeyword(name) && len(found) < 1000 {
			if parents := p.definitions(home, name, isType); parents != nil {
				found = append(found, p.typeMembers(parents[0], depth+1)...)
			}
		}
	}
	return found
}

// memberSymbols returns the definitions of a type's own members.
func (p *Planner) memberSymbols(home *file, t symbols.Symbol) []symbols.Symbol {
	var found []symbols.Symbol
	// A GDScript file is its class.
	wholeFile := home.language == gdscript && strings.Contains(t.Signature, "class_name")
	for _, s := range home.symbols() {
		if s.Container == t.FullName() || wholeFile && s.Container == "" && s.Name != t.Name {
			found = append(found, s)
		}
	}
	// These can spread a type over files.
	var spread []symbols.Symbol
	switch home.language {
	case golang:
		for _, other := range p.near(home) {
			if path.Dir(other.path) == path.Dir(t.Path) {
				spread = append(spread, other.symbols()...)
			}
		}
	case rust, csharp:
		spread = p.index(home.language)[t.FullName()+"."]
	}
	for _, s := range spread {
		if s.Container == t.FullName() && s.Path != t.Path {
			found = append(found, s)
		}
	}
	return found
}
