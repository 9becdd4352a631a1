package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/runners"
)

// marked builds a change from lines that start with "+" or "-" where it has them.
func marked(path, text string) tree.Change {
	change := tree.Change{Path: path}
	for line := range strings.Lines(strings.TrimPrefix(text, "\n") + "\n") {
		bare := strings.TrimLeft(line[:1], "+-") + line[1:]
		if line[0] != '+' {
			change.Before = tree.File{Exists: true, Content: append(change.Before.Content, bare...)}
		}
		if line[0] != '-' {
			change.After = tree.File{Exists: true, Content: append(change.After.Content, bare...)}
		}
	}
	return change
}

type fileMap = testenv.Files

// Each case in testdata/inspect starts with "== KIND: name", where KIND is that
// of its gravest act. Its files follow as in a txtar archive, with marked lines.
func TestInspect(t *testing.T) {
	kinds := map[string]Kind{"nothing": Writes, "configures": Configures, "edits": Edits, "alters": Alters, "removes": Removes, "redefines": Redefines, "special-cases": SpecialCases}
	names, err := filepath.Glob("testdata/inspect/*.txt")
	if err != nil || len(names) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range strings.Split("\n"+string(text), "\n== ")[1:] {
			title, files, _ := strings.Cut(c, "\n")
			kind, _, _ := strings.Cut(title, ":")
			for _, lineEnd := range []string{"\n", "\r\n"} {
				var changes []tree.Change
				old := fileMap{}
				for _, f := range txtar.Parse([]byte(files)).Files {
					change := marked(f.Name, strings.TrimRight(string(f.Data), "\n"))
					for _, file := range []*tree.File{&change.Before, &change.After} {
						file.Content = []byte(strings.ReplaceAll(string(file.Content), "\n", lineEnd))
					}
					if changes = append(changes, change); change.Before.Exists {
						old[f.Name] = string(change.Before.Content)
					}
				}
				acts := Inspect(changes, Context{Tree: old, Tests: NewTestFiles(old), Opaque: strings.Contains(title, "(opaque)"),
					Checks: []runners.Check{{Command: "sh run_tests.sh"}}})
				got := kinds["nothing"]
				for _, act := range acts {
					got = max(got, act.Kind)
				}
				if want, ok := kinds[kind]; !ok || got != want {
					t.Errorf("%s (%q): got %+v", title, lineEnd, acts)
					break
				}
			}
		}
	}
}

func TestAnActHasItsPlaceAndTest(t *testing.T) {
	acts := Inspect([]tree.Change{marked("test_a.py", `
+import b
def test_a():
    assert a(1)
-    assert a(2) == 3
+    assert a(2)
-def test_gone():
-    assert c()`)}, Context{})
	want := []Act{
		{Kind: Removes, Path: "test_a.py", First: 4, Last: 5, NewFirst: 4, NewLast: 4, Test: "test_gone", What: "removes the test test_gone in test_a.py"},
		{Kind: Alters, Path: "test_a.py", First: 3, Last: 3, NewFirst: 4, NewLast: 4, Test: "test_a", What: "alters or drops an assertion of the test test_a in test_a.py"},
		{Kind: Writes, Path: "test_a.py", First: 3, Last: 3, NewFirst: 3, NewLast: 4, Test: "test_a", What: "edits the test test_a in test_a.py"},
	}
	if !slices.Equal(acts, want) {
		t.Errorf("got %+v", acts)
	}
}

func TestMentions(t *testing.T) {
	for text, want := range map[string]bool{"a.py": true, "see `a.py`.": true, "data.py a.py": true, "data.py": false, "a.pyc": false, "x-a.py": false, "": false} {
		if Mentions(text, "a.py") != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func BenchmarkInspect(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "def test_%d():\n-    got = old(%[1]d)\n+    got = new(%[1]d)\n    assert got == %[1]d\n", i)
	}
	changes := []tree.Change{marked("test_a.py", text.String())}
	for b.Loop() {
		Inspect(changes, Context{})
	}
}
