package small

import (
	"strings"
	"testing"
)

func TestARewriteLosesNothingAndAddsNoExample(t *testing.T) {
	const tax, wrong, right = "def tax(n):\n    rate = 19\n    return n * rate\n\n\n", "def add(a, b):\n    return a - b\n", "def add(x, y):\n    return x + y\n"
	const stack = "package s\n\ntype Stack struct{ n int }\n\nfunc (s *Stack) Len() int {\n\treturn s.n + 1\n}\n"
	const rust = "impl Stack {\n    fn len(&self) -> u8 {\n        self.n + 1\n    }\n}\n"
	for name, c := range map[string]struct{ path, old, code, want string }{
		"a comment and the tail": {"a.py", "# Sums.\nimport os\n\n\n" + wrong + "\nLIMIT = 3\n", "import os\n\n\n" + right + "\nprint(add(1, 2))\n", "# Sums.\nimport os\n\n\n" + right + "\nLIMIT = 3\n"},
		"a helper":               {"a.py", wrong, "def add(a, b):\n    return plus(a, b)\n\ndef plus(a, b):\n    return a + b\n\ndef demo():\n    pass\n", "def add(a, b):\n    return plus(a, b)\n\ndef plus(a, b):\n    return a + b\n"},
		"what a test lacks":      {"a.py", wrong, wrong + "\ndef double(a):\n    return 2 * a\n", wrong + "\ndef double(a):\n    return 2 * a\n"},
		"the ending":             {"a.py", wrong + "\nLIMIT = 3\n", wrong + "\nLIMIT = 4\n", wrong + "\nLIMIT = 4\n"},
		"a function above":       {"a.py", tax + wrong, right, tax + right},
		"a function between":     {"a.py", "def one():\n    pass\n\n\n" + tax + wrong, "def one():\n    pass\n\n\n" + right, "that code lacks tax"},
		"another name":           {"a.py", wrong, "def plus(a, b):\n    return a + b\n", "that code lacks add"},
		"another order":          {"a.py", tax + wrong, right + "\n\n" + tax, "that code has the functions in another order"},
		"a copy":                 {"a.py", wrong, wrong, "that code changes nothing"},
		"a method":               {"a.go", stack, strings.Replace(stack, " + 1", "", 1), strings.Replace(stack, " + 1", "", 1)},
		"a method in a block":    {"a.rs", rust, strings.Replace(rust, " + 1", "", 1), strings.Replace(rust, " + 1", "", 1)},
	} {
		edits, err := rewriteEdits(c.path, []byte(c.old), c.code, "NameError: double")
		got := c.old
		for _, edit := range edits {
			got = strings.Replace(got, edit.Find, edit.Replace, 1)
		}
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
