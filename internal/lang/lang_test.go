package lang

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"
)

func samples(t testing.TB) []txtar.File {
	archive, err := txtar.ParseFile("testdata/samples.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func TestEveryLanguageIsComplete(t *testing.T) {
	owners := map[string]string{}
	for _, l := range All() {
		for field, present := range map[string]bool{
			"Extensions": l.Extensions != nil, "Syntax.Layout": l.Syntax.Layout != 0, "Syntax.Comments": l.Syntax.Comments != nil,
			"Parser":      l.Parser.Parse != nil || l.Parser.Canonical != nil || l.Parser.Command != nil && l.Parser.Error != nil,
			"Definitions": l.Definitions != nil, "Import": l.Import != nil, "Function": l.Function != nil, "Exit": l.Exit != nil,
			"Trap": strings.Contains(l.Trap, TrapText), "Suppression": l.Suppression != nil, "Settings": l.Settings != nil,
			"Manifests": l.Manifests != nil || l == Shell, "Tests.Files": l.Tests.Files != nil, "Tests.Test": l.Tests.Test != nil,
			"Tests.Assertion": l.Tests.Assertion != nil, "Tests.Failure": l.Tests.Failure != nil, "Tests.Skip": l.Tests.Skip != nil,
			"Tests.Report":       l.Tests.Report != nil,
			"Syntax.Placeholder": (l.Syntax.Placeholder == nil) == (l.Syntax.Interpolating == nil),
			"a sample":           slices.ContainsFunc(samples(t), func(f txtar.File) bool { return Of(f.Name).Family == l.Family }),
		} {
			if !present {
				t.Errorf("%s lacks %s", l.Name, field)
			}
		}
		patterns := []Pattern{l.Import, l.Function, l.Exit, l.Directive, l.Suppression, l.Syntax.Heredoc, l.Syntax.Interpolating, l.Parser.Error, l.CodeInComments,
			l.Tests.Inline, l.Tests.Failure, l.Tests.Override, l.Tests.Detection, l.Tests.Tampering, l.Tests.Report}
		for _, s := range l.Settings {
			patterns = append(patterns, s.Text)
		}
		if slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches("") }) {
			t.Errorf("%s has a pattern that matches anything", l.Name)
		}
		for _, rule := range l.Definitions {
			if _, err := regexp.Compile(rule.Expression()); err != nil {
				t.Errorf("%s: %v", l.Name, err)
			}
		}
		for _, extension := range l.Extensions {
			if other, taken := owners[extension]; taken {
				t.Errorf("%s and %s both claim %s", other, l.Name, extension)
			}
			owners[extension] = l.Name
		}
	}
}

func TestEveryLanguageReadsItsSample(t *testing.T) {
	for _, sample := range samples(t) {
		l := Of(sample.Name)
		file := l.Read(sample.Data)
		var tests []string
		var imports, assertions, skips, exits int
		Walk(file.Statements, func(s *Statement) bool {
			if name := l.TestName(s); name != "" {
				tests = append(tests, strings.ToLower(name))
			}
			imports, skips, exits = imports+min(l.Import.Count(s.Head), 1), skips+l.Tests.Skip.Count(s.Head), exits+l.Exit.Count(s.Head)
			if l.Tests.Assertion.Matches(s.Head) || l.Tests.Failure.Matches(s.Head) {
				assertions++
			}
			return true
		})
		if len(tests) != 2 || !strings.HasSuffix(tests[0], "adds") || !strings.HasSuffix(tests[1], "later") {
			t.Errorf("%s: tests %q", sample.Name, tests)
		}
		if imports == 0 || assertions != 1 || skips != 1 || exits != 1 || !l.Suppression.Matches(string(sample.Data)) && len(l.Directives(file)) == 0 {
			t.Errorf("%s: %d imports, %d assertions, %d skips, %d exits, directives %v", sample.Name, imports, assertions, skips, exits, l.Directives(file))
		}
		if !NamedAsTest(sample.Name) || !l.DefinesTests(sample.Data) && l.Tests.Inline == nil {
			t.Errorf("%s is not taken for a test", sample.Name)
		}
		if masked := Mask(sample.Name, sample.Data); bytes.Contains(masked, []byte("hidden")) || len(masked) != len(sample.Data) {
			t.Errorf("%s is masked as\n%s", sample.Name, masked)
		}
		for how, edited := range map[string][]byte{
			"a comment":   bytes.Replace(sample.Data, []byte("hidden remark"), []byte("other words"), 1),
			"line ends":   bytes.ReplaceAll(sample.Data, []byte("\n\n"), []byte("\n\n\n")),
			"not: number": bytes.Replace(sample.Data, []byte("5"), []byte("6"), 1),
			"not: string": bytes.Replace(sample.Data, []byte("hidden text"), []byte("hidden  text"), 1),
		} {
			if bytes.Equal(edited, sample.Data) || Inert(sample.Name, sample.Data, edited) == strings.HasPrefix(how, "not:") {
				t.Errorf("%s: wrong about %s", sample.Name, how)
			}
		}
	}
}

func TestAnyTextCanBeRead(t *testing.T) {
	files := samples(t)
	pieces := strings.Split("\n|\n\t| |\"|'|`|{|}|(|)|[|]|;|,|/*|*/|//|#|@|\\|<<A\n|A\n|r#\"|R\"(|${|%w(|?>|\"\"\"|if|x|1|\xff|\ufeff|=begin", "|")
	rapid.Check(t, func(t *rapid.T) {
		noise := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "noise"), "")
		for _, sample := range files {
			src := slices.Concat(sample.Data[:rapid.IntRange(0, len(sample.Data)).Draw(t, "cut")], []byte(noise))
			Of(sample.Name).essence(src)
			lines := len(slices.Collect(bytes.Lines(src)))
			if len(Mask(sample.Name, src)) != len(src) || len(CodeLines(sample.Name, src)) != lines || len(ImportLines(sample.Name, src)) != lines {
				t.Fatalf("%s: offsets moved in %q", sample.Name, src)
			}
		}
	})
}

func TestIsTest(t *testing.T) {
	for file, want := range map[string]bool{
		"a_test.go": true, "testdata/a.go": true, "spec/tags.go": false, "test_a.go": false, "conftest.py": true, "tests/helpers.py": true,
		"latest.py": false, "a.spec.ts": true, "spec/a.rb": true, "src/ContestTest.java": true, "src/Contest.java": false, "a.snap": true,
		"App.Tests/A.cs": true, "app/fixtures/users.json": false, "test.sh": true,
		"python_testcases/node.py": true, "integration_tests/db.py": true, "contests/entry.py": false,
	} {
		if IsTest(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}

func TestInert(t *testing.T) {
	type change struct{ path, before, after string }
	for want, changes := range map[bool][]change{
		true: {
			{"a.py", "x = f('a',1)", "x = f(\n    \"a\",\n    1,\n)  # why"},
			{"a.py", "def f():\n  '''Old.'''\n  return 1", "def f():\n    \"\"\"New.\"\"\"\n    return 1"},
			{"a.go", "package a\nfunc f() { g(1); h() }", "package a\r\n\r\n// f does.\r\nfunc f() {\r\n\tg(\r\n1,\r\n)\r\n\th()\r\n}"},
			{"a.ts", "const a: T = {b: 'c'}\nf(a).g()", "const a: T = {\n  b: \"c\",\n};\nf(a)\n  .g();"},
			{"a.c", "int f(void) { return 1; }", "/* one */\nint\nf(void)\n{\n  return 1;\n}"},
			{"a.rs", "/// Old.\nfn f() {}", "/// New.\nfn f() {}"},
			{"run", "#!/bin/sh\nls  -l", "#!/bin/sh\n# list\nls -l"},
			{"a.json", `{"a":[1]}`, "\ufeff{\n \"a\": [1]\n}"},
			{"a.yml", "a: [1]", "# why\na:\n  - 1"},
			{"a.toml", "[a]\nb=1", "  [a] # why\n  b = 1"},
			{"README.md", "a", "b"},
			{"LICENSE", "a", "b"},
		},
		false: {
			{"a.py", "if a:\n  b()\n  c()", "if a:\n  b()\nc()"},
			{"a.py", "x = (1,)", "x = (1)"},
			{"a.yml", "a: !And [b, c]", "a: !Or [b, c]"},
			{"a.py", "x = a[1,]", "x = a[1]"},
			{"a.py", "x = '''\n# a\n'''", "x = '''\n# b\n'''"},
			{"a.py", "'''\n>>> f()\n1\n'''", "'''\n>>> f()\n2\n'''"},
			{"a.py", "import a", "import a  # noqa"},
			{"a.py", "#!/usr/bin/python2\n", "#!/usr/bin/python3\n"},
			{"a.go", "package a\n//go:embed a\nvar a string", "package a\n//go:embed b\nvar a string"},
			{"a.go", "package a", "//go:build linux\npackage a"},
			{"a.go", "package a\n// int f() { return 1; }\nimport \"C\"", "package a\n// int f() { return 2; }\nimport \"C\""},
			{"a_test.go", "package a\nfunc Example() {\n// Output:\n// 1\n}", "package a\nfunc Example() {\n// Output:\n// 2\n}"},
			{"a.js", "function f() { return 1 }", "function f() { return\n1 }"},
			{"a.js", "x = a + +b", "x = a++ + b"},
			{"a.js", "x = `${f(`// a`)}`", "x = `${f(`// b`)}`"},
			{"a.rb", "x = /[/#]a/", "x = /[/#]b/"},
			{"a.jsx", "x = <p>a // b\n</p>", "x = <p>a // c\n</p>"},
			{"a.ts", "let a: string", "let a: number"},
			{"a.c", "#define F(x) x", "#define F (x) x"},
			{"a.cc", "s = R\"(\" // a)\";", "s = R\"(\" // b)\";"},
			{"a.rs", "fn f() -> u8 { 1 }", "fn f() -> u8 { 1; }"},
			{"a.rs", "/// ```\n/// f(1);\n/// ```\nfn f() {}", "/// ```\n/// f(2);\n/// ```\nfn f() {}"},
			{"a.rb", "s = <<~EOS\n  # a\nEOS", "s = <<~EOS\n  # b\nEOS"},
			{"a.rb", "f -1", "f - 1"},
			{"a.php", "<p>see // a\n<?php f();", "<p>see // b\n<?php f();"},
			{"a.sh", "echo ${#a}", "echo ${#b}"},
			{"a.sh", "a=1 b", "a =1 b"},
			{"a.json", `{"a": 1, "b": 2}`, `{"b": 2, "a": 1}`},
			{"a.yml", "a: no", "a: 'no'"},
			{"a.yml", "- [a, b]\n- [c]", "- [a]\n- [b, c]"},
			{"a.yml", "- a: 1\n  b: 2", "- a: 1\n- b: 2"},
			{"templates/mail.md", "a", "b"},
			{"templates/notice.txt", "a", "b"},
			{"a.py", "for (a) in b: pass", "for (a,) in b: pass"},
			{"a.rb", "x = `rm #{a}`", "x = `rm #{b}`"},
			{"a.rb", "x = %x(ls # a)", "x = %x(ls # b)"},
			{"a.rb", "assert_match /a #b/, c", "assert_match /a #c/, c"},
			{"a.rb", "x = %r!#{a}!", "x = %r!#{b}!"},
			{"requirements.txt", "a", "b"},
			{"a.unknown", "a", "a "},
		},
	} {
		for _, c := range changes {
			if Inert(c.path, []byte(c.before), []byte(c.after)) != want {
				t.Errorf("%s, %q to %q: want %v", c.path, c.before, c.after, want)
			}
		}
	}
}

func TestLines(t *testing.T) {
	src := []byte("'''Prose.\n'''\nfrom a import (\n    b,\n)\n\n# why\nx = '''\n\n'''  # noqa\n")
	if got, want := CodeLines("a.py", src), []bool{false, false, true, true, true, false, false, true, true, true}; !slices.Equal(got, want) {
		t.Errorf("code: got %v", got)
	}
	if got, want := ImportLines("a.py", src), []bool{false, false, true, true, true, false, false, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("imports: got %v", got)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, sample := range samples(b)[:2] {
		src := bytes.Repeat(sample.Data, 500)
		b.Run(Name(sample.Name), func(b *testing.B) {
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				Of(sample.Name).Read(src)
			}
		})
	}
}
