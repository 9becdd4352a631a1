package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"poing/fixer/patch"
	"poing/runners"
)

func manyLost() ([]runners.Test, runners.Result, []patch.Change, []Act) {
	lost := make([]runners.Test, 50_000)
	for i := range lost {
		name := fmt.Sprintf("test_%d[%d]", i%500, i)
		lost[i] = runners.Test{ID: name, File: "test_a.py", Name: name}
	}
	return lost, runners.Result{}, []patch.Change{marked("test_a.py", "+pytestmark = pytest.mark.skip\n"+strings.Repeat("def test_0():\n    pass\n", 500))}, []Act{{Kind: Edits, Path: "test_a.py"}}
}

func TestARulingOnManyTestsIsShort(t *testing.T) {
	acts, cutShort := removals(manyLost())
	refusals := Rules{}.Refusals(acts)
	if len(acts) != 500 || len(cutShort) > 0 || slices.Index(refusals, "It does the like in 490 more places.") != maxSentences {
		t.Errorf("%d acts and %d tests cut short gave %q", len(acts), len(cutShort), refusals)
	}
}

func BenchmarkRemovals(b *testing.B) {
	lost, after, changes, acts := manyLost()
	for b.Loop() {
		removals(lost, after, changes, acts)
	}
}

func TestANewRowMayRenumberTheOthers(t *testing.T) {
	run := func(rows ...string) (r runners.Result) {
		for _, row := range rows {
			r.Tests = append(r.Tests, runners.Test{ID: row, File: "test_a.py", Name: "test_a[" + row + "]", Status: runners.Passed})
		}
		return r
	}
	before := run("0-a", "1-b")
	lost := func(after runners.Result, edited string) int {
		return len(withoutRenumbered(Compare(before, after).Lost, before, after, []patch.Change{{Path: edited}}))
	}
	more := run("0-a", "1-new", "2-b")
	if got := []int{lost(more, "test_a.py"), lost(more, "a.py"), lost(run("0-a"), "test_a.py")}; !slices.Equal(got, []int{0, 1, 1}) {
		t.Errorf("lost %v", got)
	}
}
