package lang

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestParse(t *testing.T) {
	for path, c := range map[string]struct{ good, bad string }{
		"a.go":          {"package a\nfunc f[T any]() {}", "package a\nfunc f() {"},
		"a.js":          {"#!/usr/bin/env node\nif (a) return <b/>", "f('b'"},
		"a.mjs":         {"await import('missing')", "export {"},
		"a.ts":          {"@d class A { constructor(@e private b: B) {} }\nlet a = <T>b", "let a: = 1"},
		"a.d.ts":        {"export const a: string\nexport function f(): void", "export interface {"},
		"a.tsx":         {"const a = <T,>(b: T) => <p/>", "const a = <p>"},
		"a.sh":          {"a=(1 2)\ncase $1 in a) ;; esac", "if a; then"},
		"a.json":        {"\ufeff{\"a\": 1}\r\n", `{"a": 1,}`},
		"tsconfig.json": {"{\"a\": 1, // why\n}", `{"a" 1}`},
		"a.toml":        {"  [a]\nb = 1", "[a]\nb = 1\nb = 2"},
		"a.yaml":        {"a: !Ref b\n---\nc: &d 1", "a: b\n---\nc: [1"},
		"pom.xml":       {"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", "<a><b></a>"},
		"b.xml":         {"\xff\xfe<\x00a\x00/\x00>\x00", "<a/><"},
		"tox.ini":       {"[a]\nb =\n    c\n    d", "[a\nb = 1"},
		"a.c":           {"", "int f(void) { g(; }"},
		"A.kt":          {"fun f() = \"${g(\"(\")}\"", "fun f() { g( }"},
		"B.cs":          {`F($"{{\"{s.Replace("\"", "{")}{(tls ? "https://" : "")}");`, `F($"{a}";`},
		"A.swift":       {`f("\(g("\"", "//"))")`, `f("\(a)"`},
		"A.cs":          {"class A {\n#if B\n void F() {\n#else\n void G() {\n#endif\n }\n#region it's (\n}", "class A { void F() { }"},
	} {
		if known, err := Parse(path, []byte(c.good)); known == (path == "a.c") || err != nil {
			t.Errorf("%s: %v, %v for good source", path, known, err)
		}
		if _, err := Parse(path, []byte(c.bad)); err == nil {
			t.Errorf("%s: no error for %q", path, c.bad)
		}
	}
	for _, path := range []string{"a.py", "a.txt", "Makefile"} {
		if known, _ := Parse(path, nil); known {
			t.Errorf("%s is parsed in process", path)
		}
	}
}

func TestToolchainsTellSyntaxErrorsFromMissingNames(t *testing.T) {
	const missing = "#include \"../config.h\"\n#include <absent/a.h>\n#include \"near.h\"\n"
	for _, c := range []struct{ path, old, right, wrong string }{
		{"a b.py", "import absent", "import absent\nopen('ran', 'w')", "print('b'"},
		{"a.rs", "mod absent;", "mod absent;\nasync fn f(){absent::g( )}", "mod absent;\nfn f() { let a = 1 let b = 2; }"},
		{"A.java", "class A {}", "import absent.B;\nclass A { B b = c(); }", "class A { int a = 1 }"},
		{"a.c", missing + "int f(void) { return (thing_t *)0 != 0; }",
			missing + "int f(void) { other_t *a = (other_t *)g(); EACH(a) { h(a); } ABSENT_LOOP(a) { h(a); } return (thing_t *)0 != 0; }",
			missing + "int f(void) { return (thing_t *)0 != 0; }\nint g(void) {\n  return 1\n}"},
		{"b.c", missing + "API(int) f(void);", missing + "API(int) f(void);\nAPI(int) g(void) {\n  ABSENT_LOOP(a) {\n  }\n}", missing + "API(int) f(void);\nAPI(int) g(void) {\n  f(\"a);\n}"},
		{"c.c", missing, missing + "void f(void) {\n  LOOP(a)\n    g(a);\n}", missing + "void f(void) {\n  g(1)\n  g(2);\n}"},
		{"d.c", "#include <stdio.h>", "#include <stdio.h>\nint f(void) { return g(); }", "#include <stdio.h>\nthis is not C;"},
		{"a.cc", missing, missing + "absent::List<int> f(absent::B b) {\n  return b.c<int>();\n}", missing + "int f() {\n  int a = ;\n}"},
	} {
		t.Run(c.path, func(t *testing.T) {
			dir := t.TempDir()
			write := func(path, text string) {
				path = filepath.Join(dir, path)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			write("lib/deep/near.h", "#include <absent/b.h>\n#define EACH(a) for (;;)")
			output := func(src string) string {
				write(c.path, src)
				argv := ParseCommand(c.path, []byte(src))
				command := exec.Command(argv[0], argv[1:]...)
				command.Dir = dir
				text, _ := command.CombinedOutput()
				return string(text)
			}
			old := output(c.old)
			if got := NewSyntaxError(c.path, []byte(c.right), old, output(c.right)); got != "" {
				t.Errorf("right source: %s", got)
			}
			wrong := output(c.wrong)
			if NewSyntaxError(c.path, []byte(c.wrong), old, wrong) == "" {
				t.Errorf("no syntax error in\n%s", wrong)
			}
			if got := NewSyntaxError(c.path, []byte(c.wrong), wrong, wrong); got != "" {
				t.Errorf("an old error is new: %s", got)
			}
			if entries, _ := os.ReadDir(dir); len(entries) != 2 {
				t.Errorf("the check left %v", entries)
			}
		})
	}
}
