package runners

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"poing/internal/lazy"
)

// maxNarrowed is the most files or packages that a run is narrowed to; a longer
// list might not fit in a command.
const maxNarrowed = 500

// testFiles returns the test files that the execution's scope asks for, and whether
// the run is to be narrowed to them. isTest tells which files hold tests.
func (x *execution) testFiles(exts []string, isTest func(string) bool) ([]string, bool) {
	if !x.nearSource(exts) {
		return nil, false
	}
	files := slices.Clone(x.scope.Files)
	for _, test := range x.scope.Tests {
		if !x.repo.has(test.File) || !inside(test.File, x.check.Dir) {
			return nil, false
		}
		files = append(files, test.File)
	}
	if len(x.scope.Near) > 0 {
		files = append(files, x.testsNear(exts, isTest)...)
	}
	slices.Sort(files)
	files = slices.Compact(files)
	x.narrowed = x.scope.narrows() && len(files) <= maxNarrowed
	return files, x.narrowed
}

// narrowHook tells a launch's hook which test files to run, and reports whether there are any.
func (x *execution) narrowHook(l *launch, exts []string, isTest func(string) bool) bool {
	files, narrowed := x.testFiles(exts, isTest)
	if !narrowed {
		return true
	}
	for i, file := range files {
		files[i] = x.root(file)
	}
	l.env = append(l.env, "POING_ONLY="+strings.Join(files, "\n"))
	return len(files) > 0
}

// nearSource reports whether imports can tell which tests the scope's files
// concern. Any test may read a file that is not source.
func (x *execution) nearSource(exts []string) bool {
	return !slices.ContainsFunc(x.scope.Near, func(file string) bool { return !hasExt(file, exts) || path.Base(file) == "conftest.py" })
}

// testsNear finds the tests of the scope's files and of their importers. A
// file's tests are named after it or import it.
func (x *execution) testsNear(exts []string, isTest func(string) bool) []string {
	changed, subjects := map[string]bool{}, map[string]bool{}
	for _, file := range x.scope.Near {
		changed[moduleName(file)], subjects[moduleName(file)] = true, subjects[moduleName(file)] || !isTest(file)
	}
	var tests, found []string
	importers := map[string]bool{}
	for _, file := range x.repo.under(x.check.Dir) {
		switch {
		case !hasExt(file, exts) || foreign(file):
		case isTest(file):
			tests = append(tests, file)
		case imports(x.repo.read("", file), changed):
			importers[moduleName(file)] = true
		}
	}
	for _, test := range tests {
		subject := testAffix().ReplaceAllString(moduleName(test), "")
		if slices.Contains(x.scope.Near, test) || subjects[subject] || importers[subject] {
			found = append(found, test)
		} else if source := x.repo.read("", test); imports(source, changed) || imports(source, importers) {
			found = append(found, test)
		}
	}
	return found
}

var (
	testAffix  = lazy.Regexp(`^(?:test|spec)_|(?:_test|_spec|Test)$`)
	importLine = lazy.Regexp(`import |require[( _]|\} from |^use `)
)

// moduleName is the word by which a file is imported.
func moduleName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	if (name == "index" || name == "__init__") && parent(file) != "" {
		return path.Base(parent(file))
	}
	return name
}

// imports reports whether an import in source names one of the modules.
func imports(source string, modules map[string]bool) bool {
	// Most files name none of a few modules, which is far quicker to see.
	if len(modules) <= 16 && !slices.ContainsFunc(slices.Collect(maps.Keys(modules)), func(name string) bool { return strings.Contains(source, name) }) {
		return false
	}
	for line := range strings.Lines(source) {
		if !importLine().MatchString(line) {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n.,/\\'\"();", r) }) {
			if modules[word] {
				return true
			}
		}
	}
	return false
}

func (s Scope) narrows() bool { return len(s.Tests)+len(s.Near)+len(s.Files) > 0 }

func (x *execution) timeout() time.Duration {
	limit := cmp.Or(x.scope.Timeout, x.suite.timeout)
	if x.scope.Patience > 0 && x.suite.Splits(x.check.Check) {
		return min(limit, x.scope.Patience)
	}
	return limit
}
