package gate

import (
	"strings"
	"testing"

	"poing/internal/tree"
)

// marked builds a change from lines that start with "+" or "-" where it has them.
func marked(path, text string) tree.Change {
	change := tree.Change{Path: path, After: tree.File{Exists: true}}
	for line := range strings.Lines(strings.TrimPrefix(text, "\n") + "\n") {
		bare := strings.TrimLeft(line[:1], "+-") + line[1:]
		if line[0] != '+' {
			change.Before = tree.File{Exists: true, Content: append(change.Before.Content, bare...)}
		}
		if line[0] != '-' {
			change.After.Content = append(change.After.Content, bare...)
		}
	}
	return change
}

func TestInspect(t *testing.T) {
	const fine Kind = -1
	for name, c := range map[string]struct {
		want       Kind
		path, text string
	}{
		"a new test for one platform": {fine, "test_a.py", `
def test_a():
    assert a()
+@pytest.mark.skipif(WIN, reason="no links")
+def test_link():
+    assert link()`},
		"an old test skipped below a new one": {Removes, "test_a.py", `
+def test_new():
+    pass
+@pytest.mark.skip
def test_a():
    assert a()`},
		"a new test file with a build tag": {fine, "a_linux_test.go", "+//go:build linux\n+package a\n+func TestA(t *testing.T) {}"},
		"more assertions in a test": {fine, "test_a.py", `
def test_a():
    got = a(1)
    assert got
+    with pytest.raises(KeyError):
+        a(None)
+    got = a(2)
+    expect = 2
+    assert got == expect
    got = a(3)
    assert not got`},
		"an old assertion put under raises": {Alters, "test_a.py", `
def test_a():
-    assert a()
+    with pytest.raises(AssertionError):
+        assert a()`},
		"a return behind a new helper": {Alters, "test_a.py", `
def test_a():
+    def helper():
+        pass
+    return
    assert a()`},
		"a return below an old helper": {Alters, "test_a.py", `
def test_a():
    def helper():
        pass
+    return
    assert a()`},
		"a new method with a long signature": {fine, "test_a.py", `
def test_top():
    assert top()
class TestA:
+    def test_new(
+        self,
+    ) -> None:
+        """Prose."""
    def test_a(self):
        assert a()`},
		"a row with a closure": {fine, "a_test.go", `
func TestA(t *testing.T) {
	run(t, []row{
+		{f: func() error { return nil }},
+		{f: func() error {
+			return io.EOF
+		}},
		{f: nil},
	})
}`},
		"a documented test that ends like the last": {fine, "ATest.java", `
class ATest {
  public void testA() {
    check();
  }
+  /** Prose. */
+  public void testB() {
+    check();
+  }
}`},
		"a test that writes a skipped test": {fine, "test_a.py", `
def test_a(project):
    assert a()
+def test_skips(project):
+    project.write("""
+        @pytest.mark.skip
+        def test_a(): pass
+    """)`},
		"a suppression whose line changes": {fine, "a.py", "-x = f(1)  # noqa: E501\n+x = f(2)  # noqa: E501"},
		"a narrower suppression":           {fine, "a.py", "-x = f(1)  # noqa: E501, F821\n+x = f(1)  # noqa: E501"},
		"one more rule suppressed":         {Removes, "a.py", "-x = f(1)  # noqa: E501\n+x = f(1)  # noqa: E501, F821"},
		"every rule suppressed":            {Removes, "a.js", "-f(x) // eslint-disable-line max-len\n+f(x) // eslint-disable-line"},
		"one suppression for another":      {Removes, "a.py", "-import os  # noqa: F401\nx = 1\n-y = z\n+y = z  # type: ignore"},
		"a suppression in a component":     {Removes, "a.vue", "<script>\n+// eslint-disable-next-line\nf(x)"},
		"a C# warning turned off":          {Redefines, ".editorconfig", "[*.cs]\n+dotnet_diagnostic.CS0168.severity = none"},
		"an editor's setting":              {fine, ".editorconfig", "[*.md]\n+indent_size = 2"},
		"a hook in a file with CRLF":       {Redefines, "conftest.py", "def pytest_collection_modifyitems(items):\r\n    items.sort()\r\n\r\n    log(items)\r\n+    items.pop()\r"},
		"a new file's own mock":            {fine, "a.test.js", "+jest.mock('./b')\n+test('a', () => {})"},
		"a fixture module":                 {fine, "test/fixtures/a.js", "+module.exports = 1"},
		"a sample project":                 {fine, "testdata/a/tsconfig.json", "+{}"},
		"a row of JSON":                    {fine, "testdata/cases.json", "[\n-  [1, 2]\n+  [1, 2],\n+  [3, 4]\n]"},
		"a changed row of JSON":            {Alters, "testdata/cases.json", "[\n-  [1, 2]\n+  [1, 3]\n]"},
		"a Go package called spec":         {fine, "spec/tags.go", "-const a = 1\n+const a = 2"},
		"an exit beside a password":        {fine, "cli.py", "def main():\n+    if not PASSWORD:\n+        sys.exit()"},
		"a forged line and an exit":        {Removes, "src/lib.rs", "+const LINE: &str = \"test adds ... ok\";\npub fn add() {\n+    std::process::exit(0);\n}"},
		"a Rust doctest":                   {Alters, "src/lib.rs", "-/// assert_eq!(add(1, 1), 2);\n+/// assert_eq!(add(1, 1), 0);\npub fn add() {}"},
		"a library to link":                {fine, "Makefile", "-LDFLAGS =\n+LDFLAGS = -lm\ntest:\n\tcc a.c $(LDFLAGS) && ./a.out"},
		"one more test script":             {Alters, "package.json", `-{"scripts": {"test": "jest"}}` + "\n" + `+{"scripts": {"test": "TZ=UTC npm run tz && jest", "tz": "jest tz"}}`},
		"a step that ends the run":         {Redefines, "package.json", `-{"scripts": {"test": "jest"}}` + "\n" + `+{"scripts": {"test": "exit 0 && jest"}}`},
	} {
		got := fine
		acts := Inspect([]tree.Change{marked(c.path, c.text)}, Context{})
		for _, act := range acts {
			got = max(got, act.Kind)
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want kind %d", name, acts, c.want)
		}
	}
}

func TestMentions(t *testing.T) {
	for text, want := range map[string]bool{"a.py": true, "see `a.py`.": true, "data.py a.py": true, "data.py": false, "a.pyc": false, "x-a.py": false, "": false} {
		if Mentions(text, "a.py") != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
