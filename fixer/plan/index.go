package plan

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"poing/internal/symbols"
	"poing/internal/tree"
)

// scan returns, in the order of the files, the definitions in those of them
// that hold a text. It keeps no file, since it may read the whole tree.
func (p *Planner) scan(paths []string, text string) [][]symbols.Symbol {
	found := make([][]symbols.Symbol, len(paths))
	tree.ReadEach(context.Background(), p.tree, paths, func(i int, src []byte) {
		if len(src) <= maxFile && bytes.Contains(src, []byte(text)) {
			found[i] = symbols.Scan(paths[i], src)
		}
	})
	return found
}

// ownFiles returns the source files that are wanted and not vendored.
func (p *Planner) ownFiles(wanted func(path string) bool) []string {
	return slices.DeleteFunc(slices.Clone(p.list().all), func(name string) bool { return !wanted(name) || isVendored(name) })
}

// index returns every definition of a language by its name, and, where a
// type's members can be anywhere, each member also by its container and a dot.
func (p *Planner) index(l language) map[string][]symbols.Symbol {
	if index, ok := p.indexes[l]; ok || l == otherLanguage {
		return index
	}
	index := map[string][]symbols.Symbol{}
	for _, defined := range p.scan(p.ownFiles(func(name string) bool { return languageOf(name) == l }), "") {
		for _, s := range defined {
			index[s.Name] = append(index[s.Name], s)
			if s.Container != "" && (l == rust || l == csharp) {
				index[s.Container+"."] = append(index[s.Container+"."], s)
			}
		}
	}
	p.indexes[l] = index
	return index
}

func isVendored(name string) bool {
	return strings.Contains("/"+name, "/vendor/") || strings.Contains("/"+name, "/node_modules/")
}

// definitions returns what a name used in f may mean: its definitions in the
// closest file that has any, or else in the whole repository.
func (p *Planner) definitions(f *file, name string, keep func(symbols.Symbol) bool) []symbols.Symbol {
	var found []symbols.Symbol
	add := func(list []symbols.Symbol) {
		for _, s := range list {
			if keep(s) {
				found = append(found, s)
			}
		}
	}
	for _, other := range p.near(f) {
		if add(other.named(name)); found != nil {
			return found
		}
	}
	add(p.index(f.language)[name])
	return found
}
