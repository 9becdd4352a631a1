package plan

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/testenv"
)

type memoryTree = testenv.Files

func treeOf(archive string) memoryTree {
	tree := memoryTree{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		tree[f.Name] = string(f.Data)
	}
	return tree
}

func at(kind diag.Kind, path string, line int, message string) diag.Diagnostic {
	return diag.Diagnostic{Kind: kind, Check: string(kind), Path: path, Message: message, Span: diag.Span{Start: diag.Position{Line: line}}}
}

func TestTypos(t *testing.T) {
	for pair, want := range map[string]bool{
		"total Total": true, "user_name userName": true, "_total total": true, "toatl total": true, "otTal toTal": true,
		"totl total": true, "tottal total": true, "gröe größe": true,
		"total total": false, "getName setName": false, "item items": false, "otal total": false, "items item": false,
		"totall total": false, "ttotal total": false, "totxal total": false, "Totl total": false, "ttl total": false,
		"sha265 sha256": false, "sha26 sha256": false, "latot total": false, "_ __": false,
	} {
		typed, valid, _ := strings.Cut(pair, " ")
		if got := isTypo(typed, valid); got != want {
			t.Errorf("isTypo(%q, %q) = %v", typed, valid, got)
		}
	}
}

// Each case is one file, the line and message of a failure, and the name that
// must replace the unknown one with no model, or "" if that is not certain.
func TestMechanicalOnlyWhenCertain(t *testing.T) {
	for name, c := range map[string]struct {
		archive, message, fix string
		line                  int
	}{
		"declared later": {"-- a.go --\npackage a\nfunc f() int {\n\tx := totl\n\ttotal := 1\n\treturn x + total\n}\n", "undefined: totl", "", 3},
		"another block":  {"-- a.go --\npackage a\nfunc f() int {\n\t{ total := 1; _ = total }\n\treturn totl\n}\n", "undefined: totl", "", 4},
		"unexported": {"-- a.go --\npackage a\nimport \"m/b\"\nvar n = b.T{}.Total\n-- b/b.go --\npackage b\ntype T struct{ total int }\n-- go.mod --\nmodule m\n",
			"b.T{}.Total undefined (type b.T has no field or method Total)", "", 3},
		"embeds an unknown type": {"-- a.go --\npackage a\nimport \"example.com/far\"\ntype T struct { far.Base; Total int }\nvar n = T{}.Totl\n",
			"T{}.Totl undefined (type T has no field or method Totl)", "", 4},
		"two imports away": {"-- a.go --\npackage a\nimport \"log\"\nvar _, _ = log.Writer().Wirte(nil)\n",
			"log.Writer().Wirte undefined (type io.Writer has no field or method Wirte)", "Write", 3},
		"package not imported":    {"-- a.go --\npackage a\nvar Path = \"\"\nvar base = path.Base(Path)\n", "undefined: path", "", 3},
		"another function's":      {"-- a.py --\ndef f():\n    total = 1\ndef g():\n    return totl\n", "NameError: name 'totl' is not defined", "", 4},
		"only in a comment":       {"-- a.py --\ndef f():\n    # the total\n    return 'total', totl\n", "NameError: name 'totl' is not defined", "", 3},
		"after a string of it":    {"-- a.py --\ndef f(total):\n    return 'totl', totl\n", "NameError: name 'totl' is not defined", "total", 2},
		"comprehension":           {"-- a.py --\ndef f(rows):\n    return [enrty for entry in rows]\n", "NameError: name 'enrty' is not defined", "entry", 2},
		"class not imported":      {"-- a.py --\ndef f(order):\n    return isinstance(order, Order)\n-- b.py --\nclass Order:\n    pass\n", "Undefined name `Order`", "", 2},
		"a library's type":        {"-- a.py --\ndef f(x: Any):\n    pass\n", "Undefined name `Any`", "", 1},
		"a library's class":       {"-- a.py --\ndef f(path):\n    return Path(path)\n", "Undefined name `Path`", "", 2},
		"another language's true": {"-- a.py --\nx = true\n", "Undefined name `true`", "True", 1},
		"attribute set later":     {"-- a.py --\nclass A:\n    def f(self):\n        self._total = self.total\n    def g(self):\n        self.total = 1\n", "AttributeError: 'A' object has no attribute 'total'", "", 3},
		"missing dependency":      {"-- a.py --\nimport yaml\n-- ymal.py --\n", "ModuleNotFoundError: No module named 'yaml'", "", 1},
		"quoted in an assertion":  {"-- a.py --\ntotal = 1\nassert totl\n", "AssertionError: \"name 'totl' is not defined\" != ''", "", 2},
		"CRLF and wide letters":   {"-- a.py --\ndef f(größe):\r\n    return 'é', gröe\r\n", "NameError: name 'gröe' is not defined", "größe", 2},
		"GDScript": {"-- a.gd --\nextends Node\nvar max_speed = 3\nfunc run():\n\treturn max_sped\n",
			`Parse Error: Identifier "max_sped" not declared in the current scope.`, "max_speed", 4},
		"GDScript class": {"-- a.gd --\nfunc hit(p: Player):\n\tp.take_damge(1)\n-- player.gd --\nclass_name Player\nfunc take_damage(n):\n\tpass\n",
			"Invalid call. Nonexistent function 'take_damge' in base 'Node2D (Player)'.", "take_damage", 2},
	} {
		t.Run(name, func(t *testing.T) {
			tree := treeOf(c.archive)
			path := txtar.Parse([]byte(c.archive)).Files[0].Name
			step := New(tree).Steps([]diag.Diagnostic{at(diag.Test, path, c.line, c.message)})[0]
			got := ""
			for _, edit := range step.Mechanical {
				got = edit.Text
				if text := tree[path][edit.Start:edit.End]; text != step.Actual || tree[path][edit.Start-1] == '\'' {
					t.Errorf("the edit replaces %q at %d", text, edit.Start)
				}
			}
			if got != c.fix {
				t.Errorf("the fix is %q, want %q: %+v", got, c.fix, step)
			}
		})
	}
}

func TestOrder(t *testing.T) {
	tree := treeOf("-- a.py --\nimport m\nx\ny\n-- m.py --\nimport z\n-- z.py --\nx\n-- test_a.py --\nimport a\n")
	test := at(diag.Test, "test_a.py", 1, "assert 1 == 2")
	test.Test = "test_a"
	var got []string
	for _, s := range New(tree).Steps([]diag.Diagnostic{
		{Kind: diag.Test, Check: "make", Message: "exit status 2"}, test, at(diag.Lint, "z.py", 1, "style"),
		at(diag.Compile, "a.py", 3, "wrong"), at(diag.Compile, "a.py", 2, "wrong"), at(diag.Compile, "z.py", 1, "wrong"),
	}) {
		got = append(got, fmt.Sprintf("%s %s:%d", s.Code, s.Path, s.Span.Start.Line))
	}
	want := []string{"compile-error z.py:1", "compile-error a.py:2", "compile-error a.py:3", "lint z.py:1", "assertion-failed test_a.py:1", "check-failed :0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefSurvivesMovedLines(t *testing.T) {
	const class = "class A:\n    def f(self):\n        return x\n"
	for line, text := range map[int]string{3: class, 5: "import os\n\n" + class} {
		d := New(memoryTree{"a.py": text}).Describe([]diag.Diagnostic{at(diag.Lint, "a.py", line, "Undefined name `x`")})[0]
		if d.Ref != "poing://a.py#A.f" {
			t.Errorf("on line %d the ref is %q", line, d.Ref)
		}
	}
}

func TestOverlappingFixesWaitForTheNextPlan(t *testing.T) {
	var input []diag.Diagnostic
	for i, span := range [][2]int{{0, 4}, {2, 6}, {4, 8}, {4, 4}} {
		d := at(diag.Lint, "a.js", 1, fmt.Sprint("rule ", i))
		d.Fix = []diag.TextEdit{{Path: "a.js", Start: span[0], End: span[1]}}
		input = append(input, d)
	}
	var got []int
	for _, s := range New(memoryTree{"a.js": "let a = 1\n"}).Steps(input) {
		got = append(got, len(s.Mechanical))
	}
	if want := []int{1, 0, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("the steps have %v edits, want %v", got, want)
	}
}

func TestClipKeepsNoPartOfAToken(t *testing.T) {
	if got := brief.Start("the key is ghp_abcdefghijklmnopqrstuvwxyz", 25); got != "the key is …" {
		t.Errorf("got %q", got)
	}
}

// flood is a tree with 10,000 failures of several sorts.
func flood() (memoryTree, []diag.Diagnostic) {
	tree := memoryTree{"go.mod": "module m\n"}
	var input []diag.Diagnostic
	for file := range 50 {
		source, tests := fmt.Sprintf("p%d/a.go", file), fmt.Sprintf("test_%d.py", file)
		tree[source], tree[tests] = "package p\n", ""
		for i := range 100 {
			tree[source] += fmt.Sprintf("func f%d(total int) int { return totl }\n", i)
			tree[tests] += fmt.Sprintf("def test_%d(): assert run(%d)\n", i, i)
			failed := at(diag.Test, tests, i+1, "ValueError: "+strings.Repeat("long ", 200))
			failed.Test = fmt.Sprintf("%s::test_%d", tests, i)
			input = append(input, at(diag.Compile, source, i+2, "undefined: totl"), failed)
		}
	}
	return tree, input
}

func TestFloodIsBounded(t *testing.T) {
	tree, input := flood()
	steps := New(tree).Steps(input)
	if len(steps) != MaxSteps || steps[MaxSteps-1].Code != moreFailures || len(steps[0].Mechanical) != 1 {
		t.Fatalf("%d steps, from %+v to %+v", len(steps), steps[0].Diagnostic, steps[len(steps)-1].Diagnostic)
	}
	checkPlan(t, input, steps)
}

func BenchmarkSteps10000(b *testing.B) {
	tree, input := flood()
	b.ReportAllocs()
	for b.Loop() {
		New(tree).Steps(input)
	}
}

// checkPlan holds what is true of every plan.
func checkPlan(t interface{ Fatalf(string, ...any) }, input []diag.Diagnostic, steps []Step) {
	var want, got []string
	for _, d := range input {
		want = append(want, d.Key())
	}
	for _, s := range steps {
		got = append(got, s.Keys...)
		if data, err := json.Marshal(s); err != nil || len(data) >= MaxStepSize {
			t.Fatalf("a step has %d bytes (%v): %s", len(data), err, data)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("the steps stand for %d diagnostics, want exactly the %d given", len(got), len(want))
	}
}

func TestAnyInput(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := []string{"package a\n", "func f() {", "def f(a,", "class A", "type A struct{", "totl", "total", ".", "(", ")", "{", "}", ":", " = ",
		"\n", "\r\n", "    ", "\"", "'", "`", "${", "f\"", "//", "/*", "#", "import ", "from . ", "é", "\xff", "self", "new A", "<", "\\"}
	messages := []string{"undefined: totl", "a.totl undefined (type A has no field or method totl)", "'A' object has no attribute 'totl'",
		"a.totl is not a function", "No module named 'a.totl'", "Cannot find module './'", "f() got an unexpected keyword argument 'totl'",
		"SyntaxError: expected ':'", "declared and not used: total", "assert 1 == 2", "cannot import name 'totl' from '.'",
		`Type '"totl"' is not assignable to type 'A'.`, "", strings.Repeat("<\x00", 900)}
	paths := []string{"a.go", "a_test.go", "a.py", "test_a.py", "a.ts", "a.rs", "A.java", "A.cs", "a.c", "a.gd", "a.txt"}
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SampledFrom(paths).Draw(t, "path")
		tree := memoryTree{path: strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "source"), "")}
		position := rapid.Custom(func(t *rapid.T) diag.Position {
			return diag.Position{Line: rapid.IntRange(-1, 5).Draw(t, "line"), Column: rapid.IntRange(-1, 30).Draw(t, "column")}
		})
		input := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) diag.Diagnostic {
			d := diag.Diagnostic{
				Kind:    rapid.SampledFrom([]diag.Kind{diag.Compile, diag.Lint, diag.Test}).Draw(t, "kind"),
				Path:    rapid.SampledFrom([]string{path, path, path, "", "gone.go"}).Draw(t, "at"),
				Message: rapid.SampledFrom(messages).Draw(t, "message"),
				Detail:  rapid.SampledFrom(messages).Draw(t, "detail"),
				Span:    diag.Span{Start: position.Draw(t, "start"), End: position.Draw(t, "end")},
			}
			if d.Kind == diag.Test {
				d.Test = rapid.SampledFrom([]string{"TestA", "TestA/b", "TestA/b/c", "f[1]", messages[len(messages)-1]}).Draw(t, "test")
				d.Frames = make([]diag.Frame, rapid.IntRange(0, 2).Draw(t, "frames"))
				for i := range d.Frames {
					d.Frames[i] = diag.Frame{Path: path, Line: position.Draw(t, "frame").Line}
				}
			}
			return d
		}), 0, 8).Draw(t, "diagnostics")

		checkPlan(t, input, New(tree).Steps(input))
		for i, d := range New(tree).Describe(input) {
			if d.Key() != input[i].Key() || d.Code == "" || d.Repair == "" {
				t.Fatalf("%+v became %+v", input[i], d)
			}
			if s := d.Span; d.Path == path && (s.Start.Offset > s.End.Offset || s.End.Offset > len(tree[path])) {
				t.Fatalf("the span %+v is not in the file", s)
			}
			New(tree).Explain(d.Ref)
		}
	})
}
