package runners

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/internal/testenv"
)

// marks are what a line's last two characters say of it in testdata/coverage,
// after the start of a comment: it ran, it did not, or that is not known.
// A test's name may follow the first, and "only" and the part that did not run the second.
var marks = map[byte]Line{'+': {Ran: true}, '-': {}, '?': {Unknown: true}}

// markOf reads a comment such as "// + TestAdd" or "# -".
func markOf(line string) (want Line, test string, marked bool) {
	for _, start := range []string{" // ", " # "} {
		if i := strings.LastIndex(line, start); i >= 0 {
			mark := line[i+len(start):]
			want, marked = marks[mark[0]]
			return want, strings.TrimSpace(mark[1:]), marked
		}
	}
	return Line{}, "", false
}

// TestCoverage runs each project in testdata/coverage with each of its commands.
// A marked line must be as its mark says, and one that ends in "no code" must be left out.
func TestCoverage(t *testing.T) {
	paths, _ := filepath.Glob("testdata/coverage/*.txtar")
	for _, path := range paths {
		name := "coverage/" + strings.TrimSuffix(filepath.Base(path), ".txtar")
		archive := (&example{folder: folder(t.TempDir())}).unpack(t, name)
		for line := range strings.Lines(string(archive.Comment)) {
			if command, ok := strings.CutPrefix(strings.TrimSpace(line), "command "); ok {
				t.Run(filepath.Base(name)+"/"+command, func(t *testing.T) {
					t.Parallel()
					e := &example{folder: folder(t.TempDir())}
					e.unpack(t, name)
					e.config.TestCommand = command
					e.holdsMarks(t)
				})
			}
		}
	}
}

func (e *example) holdsMarks(t *testing.T) {
	files, _ := e.Files()
	sources := map[string][]string{}
	for _, file := range files {
		content, _ := e.ReadFile(file)
		if lines := strings.Split(string(content), "\n"); slices.ContainsFunc(lines, func(line string) bool { _, _, marked := markOf(line); return marked }) {
			sources[file] = lines
		}
	}
	suite, session := e.start(t)
	var r Result
	for _, c := range suite.Checks() {
		if next := e.run(t, suite, session, c, Scope{Cover: slices.Collect(maps.Keys(sources))}); len(next.Tests) > 0 {
			r = next
		} else if next.Status != Passed {
			t.Errorf("%s%s", render(next), next.Output)
		}
	}
	for _, test := range r.Tests {
		if want := strings.Contains(strings.ToLower(test.Name), "fail"); want != (test.Status == Failed) {
			t.Errorf("%s %s", test.ID, test.Status)
		}
	}
	for file, lines := range sources {
		for i, text := range lines {
			at := slices.IndexFunc(r.Coverage[file], func(l Line) bool { return l.Number == i+1 })
			switch want, test, marked := markOf(text); {
			case strings.HasSuffix(text, "no code") && at >= 0, marked && at < 0:
				t.Errorf("%s:%d: listed is %v: %s", file, i+1, at >= 0, text)
			case marked:
				got := r.Coverage[file][at]
				if part, ok := strings.CutPrefix(test, "only "); ok {
					if test = ""; len(got.Missed) != 1 || !strings.HasPrefix(text[got.Missed[0].From:], part) || got.Missed[0].To < got.Missed[0].From+len(part) {
						t.Errorf("%s:%d: missed %+v: %s", file, i+1, got.Missed, text)
					}
				}
				if got.Ran != want.Ran || got.Unknown != want.Unknown || test != "" && (len(got.Tests) == 0 || !strings.HasSuffix(got.Tests[0], test)) {
					t.Errorf("%s:%d: got %+v: %s", file, i+1, got, text)
				}
			}
		}
	}
	if t.Failed() || len(sources) == 0 {
		t.Error(render(r), r.Output)
	}
}

func TestProbesLeaveErrorsInTheirPlace(t *testing.T) {
	t.Parallel()
	for file, archive := range map[string]string{
		"a.go": "-- go.mod --\nmodule a\n-- a.go --\npackage a\nfunc F() int { println(); return x }\n",
		"b.go": "-- go.mod --\nmodule a\n-- a_test.go --\npackage a\n-- b.go --\npackage a\nfunc F(x int) bool { return x != 1 || x != 2 }\n",
		"a.py": "-- a.py --\ndef f(: pass\n-- test_a.py --\nimport a, unittest\n",
	} {
		e := newExample(t, archive)
		if plain, probed := render(e.runFirst(t, Scope{})), render(e.runFirst(t, Scope{Cover: []string{file}})); plain != probed {
			t.Errorf("without probes:\n%swith them:\n%s", plain, probed)
		}
	}
}

func TestSuspects(t *testing.T) {
	for tool, test := range map[string]struct {
		archive, file string
		line          int
	}{
		"go": {`
-- go.mod --
module a
-- tax/tax.go --
package tax
func Of(n int) int {
	if n > 100 {
		return 1
	}
	return 0
}
-- a_test.go --
package a
import ("fmt"; "testing"; "a/tax")
func TestTax(t *testing.T) {
	for _, n := range []int{1, 200} {
		t.Run(fmt.Sprint("n (", n), func(t *testing.T) { if tax.Of(n) != n/100 { t.Fail() } })
	}
}
`, "tax/tax.go", 4},
		"pytest": {`
-- tax.py --
def of(n):
    if n > 100:
        return 1
    return 0
-- test_tax.py --
import pytest, tax
@pytest.mark.parametrize("n", [1, 200])
def test_tax(n): assert tax.of(n) == n // 100
`, "tax.py", 3},
		"node": {`
-- tax.js --
exports.of = (n) => {
  if (n > 100) {
    return 1;
  }
  return 0;
};
-- tax.test.js --
const { describe, it } = require('node:test'), assert = require('assert'), { of } = require('./tax');
describe('tax', () => [1, 200].forEach((n) => it('n (' + n, () => assert.equal(of(n), Math.floor(n / 100)))));
`, "tax.js", 3},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, tool)
			e := newExample(t, test.archive)
			suite, session := e.start(t)
			r := e.run(t, suite, session, suite.Checks()[0], Scope{})
			scores, err := suite.Suspects(t.Context(), session, e.folder, r.Check, slices.DeleteFunc(r.Tests, func(t Test) bool { return t.Status != Failed }))
			lines := scores[test.file]
			ranked := slices.SortedFunc(maps.Keys(lines), func(a, b int) int { return cmp.Compare(lines[b], lines[a]) })
			if err != nil || len(scores) != 1 || len(ranked) < 2 || ranked[0] != test.line || lines[ranked[1]] >= lines[test.line] {
				t.Errorf("got %v, %v", scores, err)
			}
		})
	}
}
