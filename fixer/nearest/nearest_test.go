package nearest

import (
	"slices"
	"testing"

	"poing/internal/tree"
)

type empty struct{}

func (empty) Files() ([]string, error)        { return nil, nil }
func (empty) ReadFile(string) ([]byte, error) { return nil, nil }

func file(text string) tree.File { return tree.File{Exists: true, Content: []byte(text)} }

func TestTestsFollowTheCallers(t *testing.T) {
	const before, after = "def rounded(n):\n    return n\n\ndef other():\n    pass\n", "def rounded(n):\n    return -n\n\ndef other():\n    pass\n"
	s := Sources{
		Code:  []string{"lib/money.py", "lib/till.py", "lib/web.py"},
		Tests: []string{"t/test_a.py", "t/test_b.py", "t/test_c.py", "t/test_d.py", "t/test_e.py"},
	}
	var files []tree.Change
	for path, text := range map[string]string{
		"lib/money.py": after,
		"lib/till.py":  "def total(n):\n    return rounded(n)\n",
		"lib/web.py":   "class Page:\n    def render(self):\n        return total(1)\n",
		"t/test_a.py":  "other()", "t/test_b.py": "Page()", "t/test_c.py": "total(2)", "t/test_d.py": "rounded(2)", "t/test_e.py": "1",
	} {
		files = append(files, tree.Change{Path: path, After: file(text)})
	}
	s.Tree = tree.With(empty{}, files)
	got := Rank(t.Context(), s, []tree.Change{{Path: "lib/money.py", Before: file(before), After: file(after)}, {Path: "t/test_e.py", After: file("1")}}).Files
	if want := []string{"t/test_e.py", "t/test_d.py", "t/test_c.py", "t/test_b.py", "t/test_a.py"}; !slices.Equal(got, want) {
		t.Errorf("the order is %q", got)
	}
}

func TestFunctionsAreFoundWithinOneFile(t *testing.T) {
	change := tree.Change{Path: "money.py", Before: file("def rounded(n):\n    return n\n"), After: file("def rounded(n):\n    return -n\n")}
	s := Sources{Code: []string{"money.py", "till.py"}, Tests: []string{"test_all.py"}, Tree: tree.With(empty{}, []tree.Change{
		change,
		{Path: "till.py", After: file("def total(n):\n    return rounded(n)\n")},
		{Path: "test_all.py", After: file("def helper():\n    rounded(0)\ndef test_far():\n    pass\ndef test_a():\n    total(1)\nclass Money:\n    def test_b(self):\n        rounded(1)\n")},
	})}
	got := Rank(t.Context(), s, []tree.Change{change}).Functions(s.Tree, 5)
	if want := []Function{{"test_all.py", "Money.test_b"}, {"test_all.py", "test_a"}}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
