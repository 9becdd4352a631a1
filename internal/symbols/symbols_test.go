package symbols

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"poing/internal/lang"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func sources(t testing.TB) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/sources.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func TestScan(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		var got strings.Builder
		for _, file := range sources(t) {
			for _, s := range Scan(file.Name, []byte(strings.ReplaceAll(string(file.Data), "\n", ending))) {
				fmt.Fprintf(&got, "%s %s %d-%d | %s\n", s.Ref(), s.Kind, s.Span.Start.Line, s.Span.End.Line, s.Signature)
			}
		}
		const golden = "testdata/symbols.golden"
		if *update {
			if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if err != nil {
			t.Fatal(err)
		}
		if diff := udiff.Unified("want", "got", string(want), got.String()); diff != "" {
			t.Errorf("line ending %q:\n%s", ending, diff)
		}
	}
}

func TestSpansOfDamagedSourceStayInsideIt(t *testing.T) {
	files := sources(t)
	rapid.Check(t, func(t *rapid.T) {
		for _, file := range files {
			from := rapid.IntRange(0, len(file.Data)).Draw(t, "from")
			to := rapid.IntRange(from, len(file.Data)).Draw(t, "to")
			junk := rapid.StringOfN(rapid.RuneFrom([]rune("{}()\"'`/*\\#;\n é")), 0, 4, -1).Draw(t, "junk")
			src := string(file.Data[:from]) + junk + string(file.Data[to:])
			for _, s := range Scan(file.Name, []byte(src)) {
				start, end := s.Span.Start, s.Span.End
				if !strings.Contains(src[start.Offset:end.Offset], s.Name) || start.Line != 1+strings.Count(src[:start.Offset], "\n") {
					t.Fatalf("%+v does not fit\n%s", s, src)
				}
			}
		}
	})
}

func TestMask(t *testing.T) {
	for src, want := range map[string]string{
		`f("a\"b", 'c') // d`:     `f("    ", ' ')     `,
		"it's /* a\nb */ x":       "it's     \n     x",
		"x = `open\nto the end\n": "x = `    \n          \n",
	} {
		if got := string(lang.Mask("a.js", []byte(src))); got != want {
			t.Errorf("%q: got %q, want %q", src, got, want)
		}
	}
}

func TestEnclosing(t *testing.T) {
	syms := Scan("a.py", []byte("class A:\n    size = 1\n    def f(self):\n        self.x = 1\n\nprint(1)\n"))
	for line, want := range map[int]string{1: "A", 2: "A.size", 3: "A.f", 4: "A.f", 6: ""} {
		if got, ok := Enclosing(syms, line); got.FullName() != want || ok != (want != "") {
			t.Errorf("line %d: got %q, %v, want %q", line, got.FullName(), ok, want)
		}
	}
}

func TestParseRef(t *testing.T) {
	for ref, want := range map[string]string{
		"poing://a/b.go#T.m": "a/b.go T.m true",
		"poing://C#/b.cs#T":  "C#/b.cs T true",
		"poing://C#/b.cs":    "C#/b.cs  true",
		"poing://#T":         "  false",
		"a.go#T":             "  false",
	} {
		path, name, ok := ParseRef(ref)
		if got := fmt.Sprint(path, " ", name, " ", ok); got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}

func TestIsTest(t *testing.T) {
	for _, path := range strings.Fields("a_test.go tests/x.py test_a.py conftest.py a.spec.ts src/test/java/A.java ATest.java A.Tests/B.cs") {
		if !lang.IsTest(path) {
			t.Errorf("%s is a test", path)
		}
	}
	for _, path := range strings.Fields("latest.go test.go contest.py src/Testament.java attest/a.js test_plan.md") {
		if lang.IsTest(path) {
			t.Errorf("%s is no test", path)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	for _, file := range sources(b) {
		b.Run(file.Name, func(b *testing.B) {
			b.SetBytes(int64(len(file.Data)))
			for b.Loop() {
				Scan(file.Name, file.Data)
			}
		})
	}
}

func TestAByteOrderMarkIsNoIndentation(t *testing.T) {
	found := Scan("a.gd", []byte("\ufefffunc jump():\n\treturn 1\n"))
	if len(found) != 1 || found[0].Span.End.Line != 2 {
		t.Errorf("got %+v", found)
	}
}
