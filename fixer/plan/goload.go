package plan

import (
	"bytes"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
)

// goLoader type-checks the tree's Go packages from their source. The usual
// loaders run the go command, which a stranger's tree can steer. It reads the
// tree and the standard library; any other module stays unknown.
type goLoader struct {
	planner *Planner
	fset    *token.FileSet
	modules map[string]string    // a module's path to its folder
	parsed  map[string]*ast.File // by path; the standard library's are absolute
	views   map[string]*goView
}

// goView is one package, checked with as few imports as have been needed.
type goView struct {
	*goLoader
	files   []*ast.File
	pkg     *types.Package
	info    *types.Info
	allowed map[string]bool // the imports that are really loaded
	refused []string
	loaded  map[string]*types.Package
	rings   int
}

// maxRings is how many imports away from a failure a type is still looked for.
const maxRings = 3

func (p *Planner) loader() *goLoader {
	if p.golang == nil {
		p.golang = &goLoader{planner: p, fset: token.NewFileSet(), modules: map[string]string{}, parsed: map[string]*ast.File{}, views: map[string]*goView{}}
		for _, name := range p.list().byStem["go.mod"] {
			if f := p.file(name); f != nil {
				if module := modfile.ModulePath(f.src); module != "" && p.golang.modules[module] == "" {
					p.golang.modules[module] = path.Dir(name)
				}
			}
		}
	}
	return p.golang
}

// standardLibrary is the folder of its source, or "" where Go is not installed.
var standardLibrary = sync.OnceValue(func() string {
	roots := []string{os.Getenv("GOROOT")}
	if program, err := exec.LookPath("go"); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			roots = append(roots, filepath.Dir(filepath.Dir(program)))
		}
	}
	for _, root := range roots {
		if _, err := os.Stat(filepath.Join(root, "src", "fmt")); err == nil && filepath.IsAbs(root) {
			return filepath.Join(root, "src")
		}
	}
	return ""
})

// folder returns where the tree would keep an imported package.
func (l *goLoader) folder(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := l.modules[module]; ok {
			return path.Join(dir, strings.TrimPrefix(importPath, module))
		}
	}
	return path.Join("vendor", importPath)
}

// packageFiles returns the tree's files of an imported package.
func (l *goLoader) packageFiles(importPath string) []string {
	var files []string
	for _, name := range l.planner.list().byDir[l.folder(importPath)] {
		if isGoSource(name) {
			files = append(files, name)
		}
	}
	return files
}

func isGoSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

func standardFiles(importPath string) []string {
	if standardLibrary() == "" || !fs.ValidPath(importPath) {
		return nil
	}
	dir := filepath.Join(standardLibrary(), importPath)
	entries, _ := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		if isGoSource(entry.Name()) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// parse returns nil for a file that this platform does not build, unless forced.
func (l *goLoader) parse(name string, force bool) *ast.File {
	if parsed, ok := l.parsed[name]; ok && (parsed != nil || !force) {
		return parsed
	}
	var src []byte
	if filepath.IsAbs(name) {
		src, _ = os.ReadFile(name)
	} else if f := l.planner.file(name); f != nil {
		src = f.src
	}
	platform := build.Default
	platform.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(src)), nil }
	l.parsed[name] = nil
	if ok, _ := platform.MatchFile(path.Dir(name), path.Base(name)); (ok || force) && len(src) > 0 {
		// A file with syntax errors still gives what could be parsed.
		l.parsed[name], _ = parser.ParseFile(l.fset, name, src, parser.SkipObjectResolution)
	}
	return l.parsed[name]
}

// view returns a file's package, at first checked with no imports at all.
func (l *goLoader) view(name string) (*goView, *ast.File) {
	target := l.parse(name, true)
	if target == nil || !target.Package.IsValid() {
		return nil, nil
	}
	withTests := !isGoSource(name)
	key := join(path.Dir(name), target.Name.Name, strconv.FormatBool(withTests))
	if l.views[key] == nil {
		v := &goView{goLoader: l, allowed: map[string]bool{}}
		for _, other := range l.planner.list().byDir[path.Dir(name)] {
			if isGoSource(other) || withTests && strings.HasSuffix(other, ".go") {
				if parsed := l.parse(other, false); parsed != nil && parsed.Name.Name == target.Name.Name {
					v.files = append(v.files, parsed)
				}
			}
		}
		v.check()
		l.views[key] = v
	}
	return l.views[key], target
}

func (v *goView) check() {
	v.refused, v.loaded = nil, map[string]*types.Package{}
	v.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: v, FakeImportC: true, Error: func(error) {}}
	v.pkg, _ = config.Check("command-line-arguments", v.fset, v.files, v.info)
}

// widen checks again with one more ring of imports, if there is one.
func (v *goView) widen() bool {
	if len(v.refused) == 0 || v.rings == maxRings {
		return false
	}
	for _, importPath := range v.refused {
		v.allowed[importPath] = true
	}
	v.rings++
	v.check()
	return true
}

var errNotLoaded = errors.New("package not loaded")

// Import implements types.Importer.
func (v *goView) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if !v.allowed[importPath] {
		v.refused = append(v.refused, importPath)
		return nil, errNotLoaded
	}
	if _, ok := v.loaded[importPath]; !ok {
		v.loaded[importPath] = nil // ends an import cycle
		sources := v.packageFiles(importPath)
		if sources == nil {
			sources = standardFiles(importPath)
		}
		var files []*ast.File
		for _, name := range sources {
			if parsed := v.parse(name, false); parsed != nil {
				files = append(files, parsed)
			}
		}
		if files != nil {
			config := types.Config{Importer: v, FakeImportC: true, IgnoreFuncBodies: true, Error: func(error) {}}
			v.loaded[importPath], _ = config.Check(importPath, v.fset, files, nil)
		}
	}
	if v.loaded[importPath] == nil {
		return nil, errNotLoaded
	}
	return v.loaded[importPath], nil
}

func goImports(f *file) []string {
	parsed, _ := parser.ParseFile(token.NewFileSet(), f.path, f.src, parser.ImportsOnly|parser.SkipObjectResolution)
	var paths []string
	for _, spec := range parsed.Imports {
		if importPath, err := strconv.Unquote(spec.Path.Value); err == nil {
			paths = append(paths, importPath)
		}
	}
	return paths
}
