package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/fixer/patch"
	"poing/internal/testenv"
)

const localFiles = "-- .gitignore --\nbuild/\n-- a.txt --\n1\n2\n3\n4\n5\n-- dir/b.txt --\nb\n"

func openLocal(t *testing.T, dir string) *Local {
	t.Helper()
	l, err := OpenLocal(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func applyEdits(t *testing.T, l *Local, edits ...patch.Edit) {
	t.Helper()
	set, err := patch.NewSet(l).Apply(edits)
	if err == nil {
		err = l.Apply(set.Changes())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
}

var firstLine = patch.Edit{Op: patch.Replace, Path: "a.txt", Find: "1", Replace: "one"}

func TestLocalRefusesWhatMayNotBeTouched(t *testing.T) {
	dir := testenv.Repo(t, localFiles+"-- big.bin --\nversion https://git-lfs.github.com/spec/v1\n-- image --\n\x00\n")
	outside := t.TempDir()
	if err := errors.Join(os.Symlink(outside, filepath.Join(dir, "out")), os.Symlink("a.txt", filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	testenv.Git(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/lib")
	l := openLocal(t, dir)
	for path, want := range map[string]string{
		"../x": "not a path inside", "/etc/hosts": "not a path inside", ".git/config": "inside .git", "dir/.GIT/x": "inside .git",
		"out/x": "symbolic link", "link": "symbolic link", "dir": "a folder", "a.txt/x": "or a file",
		"build/x": "ignored", "vendor/lib/x": "submodule", "big.bin": "LFS", "image": "binary",
	} {
		if _, err := l.Original(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := l.ReadFile("link"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a link was read: %v", err)
	}
}

func TestLocalPutsEverythingBack(t *testing.T) {
	dir := testenv.Repo(t, localFiles)
	if err := os.Chmod(filepath.Join(dir, "dir/b.txt"), 0o440); err != nil {
		t.Fatal(err)
	}
	l := openLocal(t, dir)
	_, err := l.Edit(func() bool {
		applyEdits(t, l, firstLine, patch.Edit{Op: patch.Rename, Path: "dir/b.txt", To: "new/deep/c.txt"})
		if files, _ := l.Files(); !slices.Equal(files, []string{".gitignore", "a.txt", "new/deep/c.txt"}) {
			t.Errorf("files are %v", files)
		}
		if _, err := openLocal(t, dir).Edit(func() bool { return false }); !errors.Is(err, ErrBusy) {
			t.Errorf("a second run got %v", err)
		}
		return false
	})
	if status := testenv.Git(t, dir, "status", "--porcelain"); err != nil || status != "" || exists(filepath.Join(dir, "new")) {
		t.Errorf("left %q, %v", status, err)
	}
	if info, _ := os.Stat(filepath.Join(dir, "dir/b.txt")); info.Mode().Perm() != 0o440 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestLocalKeepsWhatTheUserChangedMeanwhile(t *testing.T) {
	for name, c := range map[string]struct{ theirs, want, note string }{
		"elsewhere in the file": {"one\n2\n3\n4\nmine\n", "1\n2\n3\n4\nmine\n", "that change stays"},
		"on the same line":      {"mine\n2\n3\n4\n5\n", "mine\n2\n3\n4\n5\n", "its earlier text is in"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Repo(t, localFiles)
			l := openLocal(t, dir)
			notes, err := l.Edit(func() bool {
				applyEdits(t, l, firstLine)
				testenv.Write(t, dir, "-- a.txt --\n"+c.theirs)
				return true
			})
			if err == nil || len(notes) != 1 || !strings.Contains(notes[0], c.note) {
				t.Errorf("got %q, %v", notes, err)
			}
			wantText(t, dir, "a.txt", c.want)
		})
	}
}

// The journal below is format 1, as users have it on disk.
func TestUndoReadsJournalFormat1(t *testing.T) {
	dir := testenv.Repo(t, "-- a.txt --\nnew\n-- made/b.txt --\nnew\n")
	testenv.Write(t, dir, `-- .git/poing/undo.json --
{"version":1,"files":{"a.txt":{"mode":420,"before":{"exists":true,"content":"b2xkCg=="},"previous":{"exists":true,"content":"b2xkCg=="},"after":{"exists":true,"content":"bmV3Cg=="}},
"made/b.txt":{"mode":0,"before":{"exists":false},"previous":{"exists":false},"after":{"exists":true,"content":"bmV3Cg=="}}},"folders":["made"]}`)
	if paths, err := openLocal(t, dir).Undo(); err != nil || len(paths) != 2 || exists(filepath.Join(dir, "made")) {
		t.Errorf("got %v, %v", paths, err)
	}
	wantText(t, dir, "a.txt", "old\n")
}

func TestLocalOpensEveryKindOfTree(t *testing.T) {
	source := testenv.Repo(t, localFiles)
	testenv.Git(t, source, "config", "uploadpack.allowFilter", "true")
	fresh := func(t *testing.T, dir string) { testenv.Write(t, dir, localFiles) }
	for name, create := range map[string]func(t *testing.T, dir string){
		"linked": func(t *testing.T, dir string) { testenv.Git(t, source, "worktree", "add", "-q", "--detach", dir) },
		"sparse and partial": func(t *testing.T, dir string) {
			testenv.Git(t, source, "clone", "-q", "--sparse", "--filter=blob:none", "file://"+source, dir)
		},
		"no commit": func(t *testing.T, dir string) {
			fresh(t, dir)
			testenv.Git(t, dir, "init", "-q", "--object-format=sha256")
			testenv.Git(t, dir, "add", "a.txt")
		},
		"no repository": fresh,
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			dir := filepath.Join(t.TempDir(), "my café")
			create(t, dir)
			testenv.Write(t, dir, "-- sub/new.txt --\nfresh\n")
			start := filepath.Join(dir, "sub")
			if name == "no repository" {
				start = dir
			}
			l := openLocal(t, start)
			if diff, err := l.Diff(t.Context(), DiffOptions{}); err != nil || strings.Contains(diff, "+fresh") == (name == "no repository") {
				t.Errorf("the diff is %q, %v", diff, err)
			}
			if _, err := l.Edit(func() bool { applyEdits(t, l, firstLine); return true }); err != nil {
				t.Fatal(err)
			}
			wantText(t, dir, "a.txt", "one\n2\n3\n4\n5\n")
			if _, err := openLocal(t, start).Undo(); err != nil {
				t.Fatal(err)
			}
			wantText(t, dir, "a.txt", "1\n2\n3\n4\n5\n")
		})
	}
}
