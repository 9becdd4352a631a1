package patch

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/redact"
	"poing/internal/textfile"
)

func TestLinesWithHiddenTextCanBeEdited(t *testing.T) {
	const m = redact.Marker
	long := `logo = "data:` + strings.Repeat("Ab0", 4000) + `"` + "\n"
	shown := textfile.Shorten(long)
	for _, c := range []struct{ file, find, with, want string }{
		{"KEY = \"s1\"\r\nN = 1\r\n", `KEY = "` + m + "\"\nN = 1", `KEY = "` + m + "\"\nN = 2", "KEY = \"s1\"\r\nN = 2\r\n"},
		{`KEY = "s1"`, `KEY = "` + m + `"`, `KEY = env("KEY")`, `KEY = env("KEY")`},
		{`KEY = "s1"`, `KEY = "` + m, `TOKEN = "` + m, `TOKEN = "s1"`},
		{"a: s1\nb: s2\n", "a: " + m + "\nb: " + m + "\n", "b: " + m + "\na: " + m + "\n", "b: s2\na: s1\n"},
		{long, shown, strings.Replace(shown, "logo", "icon", 1), strings.Replace(long, "logo", "icon", 1)},
	} {
		if got, err := edit(c.file, Edit{Find: c.find, Replace: c.with}); got != c.want || err != nil {
			t.Errorf("%.80q became %.80q: %v", c.file, got, err)
		}
	}
	if got, err := edit("a: s1\nb: s2\n", Edit{Find: "a: " + m + "\nb: " + m, Replace: "c: " + m}); err == nil {
		t.Errorf("one of two secrets was guessed: %q", got)
	}
}

func TestUTF16IsEditedInItsEncoding(t *testing.T) {
	for _, mark := range []string{"\xff\xfe", "\xfe\xff"} {
		encode := func(text string) string { return string(textfile.Encode([]byte(text), []byte(mark))) }
		if got, err := edit(encode("a==1\r\né\r\n"), Edit{Find: "a==1\n", Replace: "a==2\nb\n"}); got != encode("a==2\r\nb\r\né\r\n") || !strings.HasPrefix(got, mark) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := edit("a\x00b", Edit{Find: "a", Replace: "c"}); err == nil {
		t.Error("a binary file was edited")
	}
}

func TestANotebookIsEditedByItsCells(t *testing.T) {
	const notebook = `{
 "cells": [
  {
   "cell_type": "code",
   "outputs": [{"text": "\u00e9 x = 1"}],
   "source": [
    "x = 1\n",
    "print(\"a\")"
   ]
  }
 ],
 "nbformat": 4
}
`
	set, err := NewSet(files{"n.ipynb": notebook}).Apply([]Edit{
		{Op: Replace, Path: "n.ipynb", Find: "x = 1\nprint(\"a\")\n", Replace: "x = 2\nprint(\"<a>\")\n# %% cell [markdown]\nDone\n"},
		{Op: Replace, Path: "n.ipynb", Find: `"nbformat": 4`, Replace: `"nbformat": 5`},
	})
	want := strings.NewReplacer(`"x = 1`, `"x = 2`, `\"a\"`, `\"<a>\"`, ": 4", ": 5", "  }\n", `  },
  {
   "cell_type": "markdown",
   "metadata": {},
   "source": [
    "Done"
   ]
  }
`).Replace(notebook)
	if file, _ := set.File("n.ipynb"); err != nil || string(file.Content) != want {
		t.Errorf("%v\n%s", err, file.Content)
	}
}

func TestModes(t *testing.T) {
	yes, no := true, false
	set, err := NewSet(files{"a.sh": "a", "b.sh": "b"}).Apply([]Edit{
		{Op: Create, Path: "new", Replace: "x", Executable: &yes},
		{Op: Replace, Path: "a.sh", Find: "a", Replace: "c", Executable: &no},
		{Op: Replace, Path: "b.sh", Executable: &no},
	})
	for path, want := range map[string]bool{"new": true, "a.sh": true, "b.sh": false} {
		if file, _ := set.File(path); err != nil || file.Executable != want || len(file.Content) != 1 {
			t.Errorf("%s is %+v: %v", path, file, err)
		}
	}
}

func TestACommandsOutputJoinsAPatchThatGitApplies(t *testing.T) {
	noise := make([]byte, 70_001)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	source := files{"old.bin": "\x00old", "gone.bin": "\x00gone", "same": "x"}
	written := map[string]File{
		"old.bin": {Exists: true, Executable: true, Content: noise}, "zeros": {Exists: true, Content: make([]byte, 1<<20)},
		"gone.bin": {}, "same": {Exists: true, Content: []byte("x")},
	}
	edits := NewSet(source).Outputs(Edit{Op: Run, Command: "make"}, written)
	set, err := NewSet(source).Apply(edits)
	if err != nil || len(edits) != 3 {
		t.Fatal(len(edits), err)
	}
	if _, err := NewSet(files{"old.bin": "moved on", "gone.bin": "\x00gone"}).Apply(edits); err == nil {
		t.Error("an output was applied to a file that it was not made from")
	}
	if _, err := set.Apply(set.Outputs(Edit{Op: Run}, map[string]File{"forbidden": {}})); err == nil {
		t.Error("a command may touch what an edit may not")
	}

	dir := t.TempDir()
	for path, content := range source {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("git", "apply")
	git.Dir, git.Stdin = dir, strings.NewReader(Diff(set.Changes()))
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for path, want := range written {
		if got, err := os.ReadFile(filepath.Join(dir, path)); (err == nil) != want.Exists || !bytes.Equal(got, want.Content) {
			t.Errorf("%s has %d bytes: %v", path, len(got), err)
		}
	}
}
