package runners

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/lazy"
)

var goTestFunction = lazy.Regexp(`(?m)^func ((?:Test|Example|Fuzz)[\pL\d_]*)\(`)

// everyPackage returns the index of the argument that names all of a module's packages, or -1.
func everyPackage(args []string, module *project) int {
	return slices.IndexFunc(args, func(arg string) bool { return arg == "./..." || arg == module.name+"/..." })
}

func (golang) testFilter(s *Suite, c *check) func(string) bool {
	module := s.owner(golang{}, c.Dir)
	if args := c.args(); module == nil || everyPackage(args, module) < 0 || hasFlag(args, "-run") {
		return nil
	}
	return func(file string) bool {
		return strings.HasSuffix(file, "_test.go") && s.owner(golang{}, file) == module && goBuilds(s.repo, c.step, file)
	}
}

// narrowGo applies the execution's scope to the arguments of go test, and reports
// whether anything is left to run.
func (x *execution) narrowGo(args []string) ([]string, bool) {
	module := x.suite.owner(golang{}, x.check.Dir)
	if !x.scope.narrows() || module == nil || !x.nearSource(golang{}.extensions()) {
		return args, true
	}
	all := everyPackage(args, module)
	dirs, names := x.goPackagesNear(module), []string{}
	tests := slices.Clone(x.scope.Tests)
	for _, file := range x.scope.Files {
		for _, name := range captures(goTestFunction(), x.repo.read("", file)) {
			tests = append(tests, Test{File: file, Name: name})
		}
	}
	for _, test := range tests {
		name, _, _ := strings.Cut(test.Name, "/")
		names = append(names, regexp.QuoteMeta(name))
		if dirs = append(dirs, parent(test.File)); !x.repo.has(test.File) {
			all = -1
		}
	}
	slices.Sort(dirs)
	slices.Sort(names)
	if dirs = slices.Compact(dirs); all >= 0 && len(dirs) <= maxNarrowed {
		var packages []string
		for _, dir := range dirs {
			if inside(dir, x.check.Dir) {
				packages = append(packages, quote("./"+below(dir, x.check.Dir)))
			}
		}
		if x.narrowed = true; len(packages) == 0 {
			return nil, false
		}
		args = slices.Replace(args, all, all+1, packages...)
	}
	if names = slices.Compact(names); len(x.scope.Near) == 0 && len(names) <= maxNarrowed && !hasFlag(args, "-run") {
		x.narrowed = true
		args = slices.Insert(args, 0, "-run", quote("^("+strings.Join(names, "|")+")$"))
	}
	return args, true
}

// goPackagesNear lists the folders of the scope's packages and of their
// importers. It leaves out those that are not built: naming one is an error.
func (x *execution) goPackagesNear(module *project) []string {
	var changed, imports, dirs []string
	for _, file := range x.scope.Near {
		dir, _, _ := strings.Cut("/"+parent(file), "/testdata")
		if owner := x.suite.owner(golang{}, file); owner != nil {
			changed = append(changed, strings.TrimPrefix(dir, "/"))
			imports = append(imports, `"`+path.Join(owner.name, below(changed[len(changed)-1], owner.dir))+`"`)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, file := range x.repo.under(module.dir) {
		if !strings.HasSuffix(file, ".go") || foreign(file) || x.suite.owner(golang{}, file) != module {
			continue
		}
		source := x.repo.read("", file)
		if slices.Contains(changed, parent(file)) || slices.ContainsFunc(imports, func(name string) bool { return strings.Contains(source, name) }) {
			if goBuilds(x.repo, x.check.step, file) {
				dirs = append(dirs, parent(file))
			}
		}
	}
	return dirs
}
