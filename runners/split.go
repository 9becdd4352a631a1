package runners

import (
	"slices"
	"strings"

	"poing/internal/lang"
)

// splitter is a toolchain whose runners can be told which test files to run.
type splitter interface {
	// testFilter tells which files may hold a check's tests. It is nil if the
	// check's command leaves no room to choose among them.
	testFilter(s *Suite, c *check) func(file string) bool
}

func (node) testFilter(_ *Suite, c *check) func(string) bool {
	if !onlyFlags(slices.DeleteFunc(c.args(), func(arg string) bool { return arg == "run" })) {
		return nil
	}
	// tsd's files of type tests are named like tests, and no runner can run them.
	return func(file string) bool { return isNodeTest(file) && !strings.HasSuffix(file, "-d.ts") }
}

func (s *Suite) testFilter(c *check) func(string) bool {
	if c == nil || c.Kind != Tests || c.step.tool == nil || c.step.tool.locate == nil {
		return nil
	}
	if chain, ok := chainOf(c.step.tool).(splitter); ok {
		return chain.testFilter(s, c)
	}
	return nil
}

// Splits reports whether a check can be run a few test files at a time.
func (s *Suite) Splits(c Check) bool { return s.testFilter(s.find(c.Name)) != nil }

// Sources lists the files of a tree that a check which splits may load: those
// that hold its tests, and the others of its language.
func (s *Suite) Sources(tree Tree, c Check) (tests, code []string, err error) {
	check := s.find(c.Name)
	isTest := s.testFilter(check)
	files, err := tree.Files()
	if isTest == nil || err != nil {
		return nil, nil, err
	}
	exts := s.languagesOf(check)
	for _, file := range files {
		switch {
		case !hasExt(file, exts) || foreign(file):
		case inside(file, c.Dir) && isTest(file) && (lang.NamedAsTest(file) || definesTests(tree, file)):
			tests = append(tests, file)
		default:
			code = append(code, file)
		}
	}
	return tests, code, nil
}

func definesTests(tree Tree, file string) bool {
	content, _ := tree.ReadFile(file)
	return lang.Of(file) != nil && lang.Of(file).DefinesTests(content)
}
