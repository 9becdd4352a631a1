package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"poing/internal/tree"
)

const viewFiles = "-- .gitignore --\nbuild/\n-- a --\nold\n-- same --\nsame\n-- gone/only --\nx\n-- dir/b --\nb\n-- dir/c --\nc\n-- swap --\nfile\n"

func text(content string) tree.File { return tree.File{Exists: true, Content: []byte(content)} }

// checkViews is what every Executor on viewFiles in dir must do.
func checkViews(t *testing.T, e Executor, dir string) {
	t.Helper()
	changed := open(t, e.Open,
		tree.Change{Path: "a", After: text("new\n")},
		tree.Change{Path: "bin/run", After: tree.File{Exists: true, Executable: true, Content: []byte("#!/bin/sh\necho ran\n")}},
		tree.Change{Path: "gone/only"},
		tree.Change{Path: "swap"},
		tree.Change{Path: "swap/inner", After: text("inner\n")})
	plain := open(t, e.Open)
	if got := sh(t, changed, "cat a swap/inner; bin/run; test ! -e gone"); got != "new\ninner\nran" {
		t.Errorf("the changed view holds %q", got)
	}
	if got, err := changed.Written(t.Context()); len(got) != 0 || err != nil {
		t.Errorf("nothing was written, yet got %v, %v", got, err)
	}
	sh(t, changed, "echo more >> a; echo same > same; rm -r dir swap; chmod -x bin/run; echo made > made; mkdir build; echo x > build/out; ln -s a link")
	want := map[string]tree.File{
		"a": text("new\nmore\n"), "made": text("made\n"), "bin/run": text("#!/bin/sh\necho ran\n"), "dir/b": {}, "dir/c": {}, "swap/inner": {},
	}
	if got, err := changed.Written(t.Context()); err != nil || !maps.EqualFunc(got, want, tree.File.Equal) {
		t.Errorf("written: %v, %v", got, err)
	}
	if got := sh(t, plain, "cat a dir/b gone/only swap; test ! -e made"); got != "old\nb\nx\nfile" {
		t.Errorf("the other view holds %q", got)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "a")); string(got) != "old\n" || exists(filepath.Join(dir, "made")) {
		t.Errorf("the tree was written to: a is %q", got)
	}
}
