package runners

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"poing/config"
	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/runners/sandbox"
)

func TestFormat(t *testing.T) {
	for name, test := range map[string]struct {
		need, settings, command, ext string
		before, untidy, tidy         string
	}{
		"gofmt":    {"go", "", "", ".go", "package a\n", "package  b\n", "package b\n"},
		"ruff":     {"ruff", "-- ruff.toml --\n[format]\n", "", ".py", "a = 1\n", "a=2\n", "a = 2\n"},
		"prettier": {"node", "-- .prettierrc --\n{}\n", "", ".js", "a = 1;\n", "a=2\n", "a = 2;\n"},
		"rustfmt":  {"rustfmt", "-- Cargo.toml --\nedition = \"2021\"\n", "", ".rs", "fn a() {}\n", "async fn  b(){}\n", "async fn b() {}\n"},
		"gdformat": {"gdformat", "-- gdformatrc --\nline_length: 100\n", "", ".gd", "var a = 1\n", "var a=2\n", "var a = 2\n"},
		"dotnet":   {"dotnet", "-- .editorconfig --\n[*.cs]\ncsharp_space_after_comma = true\n", "", ".cs", "class A { }\n", "class   B { }\n", "class B { }\n"},
		"command":  {"sh", "", `for f in *.txt; do tr A-Z a-z <"$f" >t && mv t "$f"; done`, ".txt", "a\n", "B\n", "b\n"},
		"none":     {"sh", "", "", ".py", "a = 1\n", "a=2\n", ""},
		"missing":  {"sh", "", "absent-formatter", ".txt", "a\n", "B\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, test.need)
			clean, unclean, added := "was clean"+test.ext, "unclean"+test.ext, "added"+test.ext
			archive := test.settings + "-- " + clean + " --\n" + test.before + "-- " + unclean + " --\n" + test.untidy + "\n-- deleted" + test.ext + " --\n" + test.before
			dir := folder(testenv.Repo(t, archive))
			if name == "prettier" {
				if err := os.Symlink(testenv.Tool(t, "node/node_modules"), filepath.Join(string(dir), "node_modules")); err != nil {
					t.Fatal(err)
				}
			}
			file := func(content string) tree.File { return tree.File{Exists: true, Content: []byte(content)} }
			entries := dir.entries()
			got, err := detect(t, dir, config.Fix{FormatCommand: test.command}).Format(t.Context(), sandbox.NewLocal(sandbox.LocalOptions{Dir: string(dir), Environ: os.Environ(), Unconfined: true}), []tree.Change{
				{Path: clean, Before: file(test.before), After: file(test.untidy)},
				{Path: unclean, Before: file(test.untidy + "\n"), After: file(test.untidy)},
				{Path: added, After: file(test.untidy)},
				{Path: "deleted" + test.ext, Before: file(test.before)},
			})
			if err != nil || string(got[clean]) != test.tidy || string(got[added]) != test.tidy || len(got) > 2 {
				t.Errorf("got %q, %v", got, err)
			}
			if now, _ := dir.ReadFile(clean); string(now) != test.before || !slices.Equal(entries, dir.entries()) {
				t.Error("the tree was written to")
			}
		})
	}
}
