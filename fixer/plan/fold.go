package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/report"
)

// maxAlike is how many failures that only look alike stay steps of their own.
const maxAlike = 5

func (f *failure) absorb(other *failure) {
	f.keys, f.parts = append(f.keys, other.keys...), append(f.parts, other.parts...)
	f.folded = append(append(f.folded, other), other.folded...)
}

// fold takes ordered failures and returns those that are causes, each holding
// its repeats and consequences.
func (p *Planner) fold(failures []*failure) []*failure {
	failures = foldBy(failures, parentTest(failures))
	failures = foldBy(failures, sameFailure())
	failures = foldBy(failures, afterSyntaxError(failures))
	failures = foldBy(failures, p.leftUnused(failures))
	failures = foldBy(failures, afterCompileError(failures))
	failures = foldBy(failures, droppedReturn(failures))
	failures = foldBy(failures, manyAlike(failures, lintRule))
	for _, f := range failures { // that the rest have one cause is only a guess
		f.parts = [][]string{slices.Clip(f.keys)}
	}
	return foldBy(failures, manyAlike(failures, p.primeSuspect(failures)))
}

// foldBy folds each failure into its cause, if it has one. A cause must not
// have a cause itself.
func foldBy(failures []*failure, cause func(*failure) *failure) []*failure {
	var kept []*failure
	for _, f := range failures {
		if c := cause(f); c != nil && c != f {
			c.absorb(f)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

// firstBy indexes the first failure of each key; an empty key is left out.
func firstBy(failures []*failure, key func(*failure) string) map[string]*failure {
	first := map[string]*failure{}
	for _, f := range failures {
		if k := key(f); k != "" && first[k] == nil {
			first[k] = f
		}
	}
	return first
}

func join(parts ...string) string { return strings.Join(parts, "\x00") }

// sameFailure finds one error seen by many tests or by two checks, and the
// cases of one parametrised test.
func sameFailure() func(*failure) *failure {
	first := map[string]*failure{}
	return func(f *failure) *failure {
		key := f.identity()
		if first[key] == nil {
			first[key] = f
		}
		return first[key]
	}
}

func (f *failure) identity() string {
	switch {
	case f.Span.Start.Line == 0:
		return join(f.Path, f.Check, f.Message, testFamily(f.Test))
	case f.name != "":
		return join(f.line(), f.name)
	case f.Kind != diag.Test:
		return join(f.line(), f.Message)
	case f.thrown() != "":
		return join(f.line(), f.Code, f.thrown())
	case f.file != nil && f.file.language == javascript:
		// Its cases have free names, so only their frames tell them apart.
		return join(f.line(), fmt.Sprint(f.Frames))
	}
	return join(f.line(), testFamily(f.Test))
}

var testCase = lazy.Regexp(`(\bTest\w*)/.*|\s*[\[(].*|\s*#\d+$`)

// testFamily is a test's ID without its parameters, subtest or occurrence.
func testFamily(id string) string { return testCase().ReplaceAllString(id, "$1") }

// afterSyntaxError finds what else was said of a file that does not parse.
func afterSyntaxError(failures []*failure) func(*failure) *failure {
	broken := firstBy(failures, func(f *failure) string {
		if f.Code != syntaxError {
			return ""
		}
		return f.Path
	})
	return func(f *failure) *failure { return broken[f.Path] }
}

// leftUnused finds a variable or import that is unused only because its use is
// misspelt. Removing it, as its own step would ask, deletes correct code.
func (p *Planner) leftUnused(failures []*failure) func(*failure) *failure {
	unknown := map[string][]*failure{}
	for _, f := range failures {
		if f.Code == unknownName && len(unknown[f.Path]) < MaxSteps {
			unknown[f.Path] = append(unknown[f.Path], f)
		}
	}
	return func(f *failure) *failure {
		if !f.unused() {
			return nil
		}
		for _, u := range unknown[f.Path] {
			if resembles(u.name, f.name) || f.Code == unusedVariable && f.Ref == u.Ref && f.Span.Start.Line <= u.Span.Start.Line {
				return u
			}
		}
		return nil
	}
}

// afterCompileError finds failures on, or passing through, a line that does
// not compile, and checks that failed with nothing to say but that.
func afterCompileError(failures []*failure) func(*failure) *failure {
	lines := firstBy(failures, func(f *failure) string {
		if f.Kind == diag.Test || f.Path == "" || !f.aboutName() && f.Kind != diag.Compile {
			return ""
		}
		return f.line()
	})
	checks := map[string]*failure{}
	for _, f := range slices.Backward(failures) {
		if lines[f.line()] == f {
			checks[f.Check] = f
			for _, other := range f.folded {
				checks[other.Check] = f
			}
		}
	}
	return func(f *failure) *failure {
		first := lines[f.line()]
		switch {
		case f.Path == "" && f.Test == "":
			return checks[f.Check]
		case first != nil && !f.aboutName() && (f.Kind == diag.Test || first.aboutName() && f.Kind == diag.Compile):
			return first
		}
		return nil
	}
}

// droppedReturn finds a function that returns nothing only because the
// compiler threw away its return statement, which holds an unknown name.
func droppedReturn(failures []*failure) func(*failure) *failure {
	returns := firstBy(failures, func(f *failure) string {
		if !f.aboutName() || !f.pinned {
			return ""
		}
		start, _ := f.file.lines(f.Span.Start.Line, f.Span.Start.Line)
		if !bytes.Contains(f.file.code()[max(start, f.Span.Start.Offset-200):f.Span.Start.Offset], []byte("return")) {
			return ""
		}
		return f.Ref
	})
	return func(f *failure) *failure {
		if f.Code != missingReturn {
			return nil
		}
		return returns[f.Ref]
	}
}

// parentTest finds a test that failed only because its subtests did.
func parentTest(failures []*failure) func(*failure) *failure {
	children := func(key func(*failure) string) map[string]*failure {
		return firstBy(failures, func(f *failure) string {
			if f.Test == "" || f.Rule == report.RuleSubtest {
				return ""
			}
			return join(f.Check, key(f))
		})
	}
	byName := children(func(f *failure) string { return testFamily(f.Test) })
	byFile := children(func(f *failure) string { return testFile(f.Test) })
	return func(f *failure) *failure {
		if f.Rule != report.RuleSubtest {
			return nil
		}
		return cmp.Or(byName[join(f.Check, testFamily(f.Test))], byFile[join(f.Check, testFile(f.Test))])
	}
}

func testFile(id string) string {
	file, _, _ := strings.Cut(id, "::")
	return file
}

// manyAlike gathers the failures of each key that very many share.
func manyAlike(failures []*failure, key func(*failure) string) func(*failure) *failure {
	groups := map[string][]*failure{}
	for _, f := range failures {
		if k := key(f); k != "" {
			groups[k] = append(groups[k], f)
		}
	}
	return func(f *failure) *failure {
		if group := groups[key(f)]; len(group) > maxAlike {
			return group[0]
		}
		return nil
	}
}

// lintRule is the same for the breaches of one rule in one file.
func lintRule(f *failure) string {
	if f.Kind != diag.Lint || f.Rule == "" || f.aboutName() {
		return ""
	}
	return join(f.Check, f.Path, f.Rule)
}

// primeSuspect returns a key that is the same for tests that fail in the same
// way and point at the same definition. Of those that one test points at about
// equally, it takes the one that all the tests together point at most.
func (p *Planner) primeSuspect(failures []*failure) func(*failure) string {
	var tests []*failure
	together := suspects{}
	for _, f := range failures {
		if f.needsSuspects() && len(tests) < maxStudied {
			f.suspects, tests = p.suspect(f), append(tests, f)
			together.add(f.suspects)
		}
	}
	keys, order := map[*failure]string{}, together.ranked()
	for _, f := range tests {
		if own := f.suspects.ranked(); len(own) > 0 {
			prime := slices.IndexFunc(order, func(d *profile) bool { return f.suspects[d] >= f.suspects[own[0]]/2 })
			keys[f] = join(f.Check, f.Code, f.thrown(), order[prime].Ref())
		}
	}
	return func(f *failure) string { return keys[f] }
}

// thrown is the sort of error that ended a test, or "" if it was an assertion.
func (f *failure) thrown() string {
	if f.Code == assertionFailed || f.Code == testFailed {
		return ""
	}
	kind, _, _ := strings.Cut(f.Message, ":")
	return kind
}
