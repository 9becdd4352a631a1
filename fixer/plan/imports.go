package plan

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// listing is the tree's files, arranged for finding what an import means.
type listing struct {
	all    []string
	byDir  map[string][]string
	byStem map[string][]string // "cart" for cart.py, cart/__init__.py and cart/index.ts
}

func (p *Planner) list() *listing {
	if p.listing == nil {
		// Without a listing the steps only lose their candidates.
		all, _ := p.tree.Files()
		l := &listing{byDir: map[string][]string{}, byStem: map[string][]string{}}
		for _, name := range all {
			if languageOf(name) == otherLanguage && path.Base(name) != "go.mod" {
				continue
			}
			l.all = append(l.all, name)
			l.byDir[path.Dir(name)] = append(l.byDir[path.Dir(name)], name)
			stem := path.Base(modulePath(name))
			l.byStem[stem] = append(l.byStem[stem], name)
		}
		p.listing = l
	}
	return p.listing
}

// modulePath is a file's path as an import spells it.
func modulePath(name string) string {
	if languageOf(name) != otherLanguage {
		name = strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".d")
	}
	if base := path.Base(name); base == "__init__" || base == "index" || base == "mod" {
		return path.Dir(name)
	}
	return name
}

// moduleName is the last part of an import.
func moduleName(spec string, l language) string {
	if l == python {
		return spec[strings.LastIndex(spec, ".")+1:]
	}
	return path.Base(modulePath(spec))
}

// resolve returns the files that an import in f names.
func (p *Planner) resolve(f *file, spec string) []string {
	dir, relative := path.Dir(f.path), false
	switch f.language {
	case golang:
		return p.loader().packageFiles(spec)
	case python:
		rest := strings.TrimLeft(spec, ".")
		dots := len(spec) - len(rest)
		spec, relative = strings.Repeat("../", max(dots-1, 0))+strings.ReplaceAll(rest, ".", "/"), dots > 0
	case java:
		spec = strings.ReplaceAll(spec, ".", "/")
	case rust:
		spec = spec[strings.LastIndex(spec, ":")+1:]
	default:
		relative = strings.HasPrefix(spec, ".")
		if f.language == javascript && !relative && !strings.Contains(spec, "/") {
			return nil
		}
		spec = strings.TrimLeft(strings.TrimPrefix(spec, "res://"), "@~")
		spec = modulePath(strings.TrimPrefix(spec, "/"))
	}
	if relative {
		spec = path.Join(dir, spec)
	}
	var found, beside []string
	for _, name := range p.list().byStem[path.Base(spec)] {
		module := modulePath(name)
		if languageOf(name) != f.language {
			continue
		}
		if module == spec || !relative && strings.HasSuffix(module, "/"+spec) {
			found = append(found, name)
		}
		if !relative && module == path.Join(dir, spec) {
			beside = append(beside, name)
		}
	}
	if beside != nil {
		return beside
	}
	return found[:min(len(found), 4)]
}

var (
	quotedImport = lazy.Regexp(`(?:\b(?:from|import|require|preload|load|extends)\s*\(?|#\s*include)\s*["']([^"'\n]+)["']`)
	pythonImport = lazy.Regexp(`(?m)^[ \t\x{feff}]*(?:from\s+([\w.]+)\s+import\s+(\([^)]*\)|.*)|import\s+(.*))`)
	dottedName   = lazy.Regexp(`[\w.]+`)
	rustImport   = lazy.Regexp(`\bmod\s+\w+;|\buse\s[^;]+;|\w+::`)
)

// imports returns the files of the tree that f uses directly.
func (p *Planner) imports(f *file) []string {
	if f.imports != nil {
		return f.imports
	}
	var specs []string
	switch f.language {
	case golang:
		specs = goImports(f)
	case python:
		for _, m := range pythonImport().FindAllStringSubmatch(string(f.code()), -1) {
			specs = append(append(specs, m[1]), dottedName().FindAllString(m[3], -1)...)
			for _, name := range dottedName().FindAllString(m[2], -1) {
				specs = append(specs, strings.TrimSuffix(m[1], ".")+"."+name)
			}
		}
	case rust:
		for _, m := range rustImport().FindAll(f.code(), -1) {
			for _, name := range names(m, 0, len(m)) {
				specs = append(specs, name)
			}
		}
	case javascript, clang, gdscript:
		for _, m := range quotedImport().FindAllSubmatch(f.src, -1) {
			specs = append(specs, string(m[1]))
		}
	case java, csharp:
		// These need no import, and a class lives in the file of its name.
		for _, name := range names(f.code(), 0, len(f.src)) {
			specs = append(specs, name)
		}
	}
	f.imports = []string{}
	for _, spec := range unique(specs) {
		f.imports = append(f.imports, p.resolve(f, spec)...)
	}
	f.imports = append([]string{}, slices.DeleteFunc(unique(f.imports), func(name string) bool { return name == f.path })...)
	return f.imports
}

// testsLast orders paths by name, with tests after everything else.
func testsLast(a, b string) int {
	switch {
	case lang.IsTest(a) == lang.IsTest(b):
		return strings.Compare(a, b)
	case lang.IsTest(a):
		return 1
	}
	return -1
}

// maxFollowed bounds the files without failures that are read to order a plan.
const maxFollowed = 500

// importOrder ranks paths so that a file comes before those that import it.
func (p *Planner) importOrder(paths []string) map[string]int {
	slices.SortFunc(paths, testsLast)
	rank, seen, followed := map[string]int{}, map[string]bool{}, 0
	var visit func(name string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		_, read := p.files[name]
		if !read {
			followed++
		}
		if len(paths) > 1 && (read || followed <= maxFollowed) {
			if f := p.file(name); f != nil {
				for _, imported := range p.imports(f) {
					visit(imported)
				}
			}
		}
		rank[name] = len(rank)
	}
	for _, name := range paths {
		visit(name)
	}
	return rank
}

// near returns f and the files whose definitions it can use without more
// imports, the closest first.
func (p *Planner) near(f *file) []*file {
	if f.near != nil {
		return f.near
	}
	paths := []string{f.path}
	if f.language == golang {
		paths = append(paths, p.list().byDir[path.Dir(f.path)]...)
	}
	paths = append(paths, p.imports(f)...)
	for _, name := range unique(paths) {
		if languageOf(name) != f.language {
			continue
		}
		if other := p.file(name); other != nil {
			f.near = append(f.near, other)
		}
	}
	return f.near
}
