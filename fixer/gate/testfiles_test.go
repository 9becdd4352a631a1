package gate

import (
	"slices"
	"strings"
	"testing"

	"poing/internal/tree"
	"poing/runners"
)

func TestTestsAreWhatTheRunnerRan(t *testing.T) {
	const test = "def test_a():\n    pass\n"
	files := fileMap{
		"app/main.py": "from app.spec import parser\n", "app/spec/parser.py": "", "app/spec/test_parser.py": test, "app/spec/helper.py": "",
		"app/documented.py": "def f():\n    '>>> f()'\n", "app/commands/test.py": "class Command: pass", "app/fixtures/users.json": "",
		"django/test/client.py": "", "checks/check_a.py": test, "tests/test_a.py": test, "tests/util.py": "", "slow/test_b.py": test,
		"spec/openapi.yaml": "", "crate/Cargo.toml": "", "crate/tests/it.rs": "#[test]\nfn a() {}", "crate/src/lib.rs": "#[cfg(test)]\nmod tests {\n#[test]\nfn a() {}\n}",
		"pkg/a_test.go": "package a", "src/main/java/test/Probe.java": "", "src/test/resources/a.xml": "",
	}
	var ran runners.Result
	for _, file := range []string{"app/spec/test_parser.py", "app/documented.py", "django/test/client.py", "checks/check_a.py", "tests/test_a.py", "crate/src/lib.rs", "crate/tests/it.rs", "pkg"} {
		ran.Tests = append(ran.Tests, runners.Test{File: file})
	}
	measured, guessed := NewTestFiles(files, ran), NewTestFiles(files)
	for file, want := range map[string]bool{
		"app/spec/parser.py": false, "app/spec/test_parser.py": true, "app/spec/helper.py": true, "app/documented.py": false, "app/commands/test.py": false,
		"app/fixtures/users.json": false, "django/test/client.py": false, "django/test/new.py": false, "checks/check_a.py": true, "tests/util.py": true,
		"slow/test_b.py": true, "app/test_new.py": true, "conftest.py": true, "spec/openapi.yaml": false, "crate/tests/it.rs": true, "crate/src/lib.rs": false,
		"pkg/a_test.go": true, "pkg/testdata/a.txt": true, "src/main/java/test/Probe.java": false, "src/test/resources/a.xml": true,
	} {
		if measured.Holds(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
		if onlyARunTells := file == "checks/check_a.py" || file == "app/commands/test.py"; (guessed.Holds(file) == want) == onlyARunTells {
			t.Errorf("%s with no results: got %v", file, guessed.Holds(file))
		}
	}
}

func TestAChangeIsSplitIntoCodeAndTests(t *testing.T) {
	changes := []tree.Change{
		marked("a.py", "-old\n+new"), marked("test_a.py", "-old\n+new"), marked("test_new.py", "+new"), marked("test_gone.py", "-old"),
		marked("Makefile", "-old\n+test_listed.c"), marked("test_listed.c", "+new"),
		marked("only.rs", "fn f() {}\n+#[test]\n+fn t() {}"),
		marked("lib.rs", `
-fn f() { old() }
+fn f() { new() }
#[cfg(test)]
mod tests {
    #[test]
-    fn t() { assert!(old("}")); }
+    fn t() { assert!(new("}")); }
}
-#[test]
-fn gone() {}
fn g() {}`),
	}
	describe := func(changes []tree.Change) (lines []string) {
		for _, c := range changes {
			lines = append(lines, c.Path+": "+strings.Join(strings.Fields(string(c.After.Content)), " "))
		}
		return lines
	}
	if got, want := describe(WithOldTests(changes, TestFiles{})), []string{"a.py: new", "Makefile: test_listed.c", "test_listed.c: new",
		`lib.rs: fn f() { new() } #[cfg(test)] mod tests { #[test] fn t() { assert!(old("}")); } } fn g() {} #[test] fn gone() {}`}; !slices.Equal(got, want) {
		t.Errorf("with the old tests: %q", got)
	}
	if got, want := describe(OnlyTests(changes, TestFiles{})), []string{"test_a.py: new", "test_new.py: new", "test_gone.py: ", "test_listed.c: new", "only.rs: fn f() {} #[test] fn t() {}",
		`lib.rs: fn f() { old() } #[cfg(test)] mod tests { #[test] fn t() { assert!(new("}")); } } fn g() {}`}; !slices.Equal(got, want) {
		t.Errorf("only the tests: %q", got)
	}
}
