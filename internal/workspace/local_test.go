package workspace

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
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

func text(content string) tree.File { return tree.File{Exists: true, Content: []byte(content)} }

func wantText(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
}

var firstLine = tree.Change{Path: "a.txt", Before: text("1\n2\n3\n4\n5\n"), After: text("one\n2\n3\n4\n5\n")}

func TestLocalRefusesWhatMayNotBeTouched(t *testing.T) {
	dir := testenv.Repo(t, localFiles+"-- big.bin --\nversion https://git-lfs.github.com/spec/v1\n")
	outside := t.TempDir()
	if err := errors.Join(os.Symlink(outside, filepath.Join(dir, "out")), os.Symlink("a.txt", filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	testenv.Git(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/lib")
	l := openLocal(t, dir)
	for path, want := range map[string]string{
		"../x": "not a path inside", "/etc/hosts": "not a path inside", ".git/config": "inside .git", "dir/.GIT/x": "inside .git",
		"out/x": "symbolic link", "link": "symbolic link", "dir": "a folder", "a.txt/x": "or a file",
		"build/x": "ignored", "vendor/lib/x": "submodule", "big.bin": "LFS",
	} {
		if _, err := l.Original(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := l.ReadFile("link"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a link was read: %v", err)
	}
}

func TestWriteIsAllOrNothingAndCanBeUndone(t *testing.T) {
	dir := testenv.Repo(t, localFiles)
	if err := errors.Join(os.Chmod(filepath.Join(dir, "dir/b.txt"), 0o440), os.Chmod(filepath.Join(dir, "a.txt"), 0o640)); err != nil {
		t.Fatal(err)
	}
	files := func() map[string]string {
		state := testenv.Snapshot(t, dir)
		maps.DeleteFunc(state, func(name, _ string) bool { return strings.HasPrefix(name, "/.git/poing") })
		return state
	}
	before, l := files(), openLocal(t, dir)
	script := firstLine
	script.After.Executable = true
	changes := []tree.Change{script, {Path: "dir/b.txt", Before: text("stale\n")}, {Path: "new/deep/c.txt", After: text("b\n")}}
	if changed, ok := errors.AsType[*ChangedError](l.Write(changes)); !ok || changed.Path != "dir/b.txt" || !maps.Equal(before, files()) {
		t.Errorf("a stale write gave %v, and changed %q", changed, testenv.Differences(before, files()))
	}

	changes[1].Before = text("b\n")
	release, err := l.Hold()
	if err != nil {
		t.Fatal(err)
	}
	if err := openLocal(t, dir).Write(changes); !errors.Is(err, ErrBusy) {
		t.Errorf("a second run got %v", err)
	}
	if err := l.Write(changes); err != nil {
		t.Fatal(err)
	}
	release()
	after := files()
	if got := testenv.Differences(before, after); fmt.Sprint(got) != "[/a.txt /dir /dir/b.txt /new /new/deep /new/deep/c.txt]" || after["/a.txt"] != "-rwxr-x--- one\n2\n3\n4\n5\n" {
		t.Errorf("changed %q; a.txt is %q", got, after["/a.txt"])
	}
	if _, err := openLocal(t, dir).Undo(); err != nil || !maps.Equal(before, files()) {
		t.Errorf("undo gave %v, and left %q", err, testenv.Differences(before, files()))
	}
}

// pendingAttempt is what the first release left when it was killed between two attempts.
const pendingAttempt = `-- a.txt --
new
-- made/b.txt --
try
-- .git/poing/pending.json --
{"version":1,"files":{"a.txt":{"mode":420,"before":{"exists":true,"content":"b2xkCg=="},"previous":{"exists":true,"content":"dHJ5Cg=="},"after":{"exists":true,"content":"bmV3Cg=="}},
"made/b.txt":{"mode":0,"before":{"exists":false},"previous":{"exists":true,"content":"dHJ5Cg=="},"after":{"exists":true,"content":"bmV3Cg=="}}},"folders":["made"]}`

func TestRecoverTakesBackOnlyWhatIsStillPoings(t *testing.T) {
	commit := func(t *testing.T, dir string) {
		testenv.Git(t, dir, "add", "-A")
		testenv.Git(t, dir, "commit", "-qm", "mine")
	}
	edit := func(t *testing.T, dir string) { testenv.Write(t, dir, "-- a.txt --\nmine\n") }
	for name, c := range map[string]struct {
		since      []func(t *testing.T, dir string)
		a, b, note string
	}{
		"untouched":            {nil, "old\n", "", "took back"},
		"edited":               {[]func(*testing.T, string){edit}, "mine\n", "", "changed the same files"},
		"committed":            {[]func(*testing.T, string){commit}, "new\n", "try\n", "committed"},
		"committed and edited": {[]func(*testing.T, string){commit, edit}, "mine\n", "try\n", "committed"},
		"committed with no log": {[]func(*testing.T, string){commit, func(_ *testing.T, dir string) {
			_ = os.RemoveAll(dir + "/.git/logs")
		}}, "new\n", "try\n", "committed"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Repo(t, "-- a.txt --\nold\n")
			testenv.Write(t, dir, pendingAttempt)
			for _, step := range c.since {
				step(t, dir)
			}
			notes, err := openLocal(t, dir).Recover()
			if err != nil || !strings.Contains(fmt.Sprint(notes), c.note) {
				t.Fatalf("got %q, %v", notes, err)
			}
			wantText(t, dir, "a.txt", c.a)
			wantText(t, dir, "made/b.txt", c.b)
			if _, kept, found := strings.Cut(notes[len(notes)-1], " is in "); found {
				wantText(t, kept, "a.txt", "old\n")
			}
			if notes, err := openLocal(t, dir).Recover(); notes != nil || err != nil {
				t.Errorf("the next command got %q, %v", notes, err)
			}
		})
	}
}

func TestIgnoredLooksIntoNestedRepositories(t *testing.T) {
	dir := testenv.Repo(t, localFiles)
	testenv.Write(t, dir, "-- build/out --\n-- lib/.gitignore --\n.env\n-- lib/.env --\n")
	testenv.Commit(t, filepath.Join(dir, "lib"))
	if got, err := openLocal(t, dir).Ignored(t.Context()); err != nil || !slices.Equal(got, []string{"build", "lib/.env", "lib/.git"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWork(t *testing.T) {
	dir := testenv.Repo(t, "-- .gitattributes --\n*.bat eol=crlf\n-- run.bat --\nold\n-- gone --\ngone\n-- a --\n1\n")
	testenv.Git(t, dir, "tag", "base")
	testenv.Write(t, dir, "-- a --\n2\n")
	testenv.Git(t, dir, "commit", "-qam", "second")
	testenv.Git(t, dir, "rm", "-q", "gone")
	testenv.Write(t, dir, "-- run.bat --\nnew\r\n-- dir/new --\nnew\n")
	if err := os.Symlink("a", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	const a, created, gone, bat = `a "1\n" "2\n";`, `dir/new "" "new\n";`, `gone "gone\n" "";`, `run.bat "old\r\n" "new\r\n";`
	for want, opts := range map[string]DiffOptions{
		created + gone + bat: {}, gone: {Staged: true}, a: {Range: "base..HEAD"}, a + created + gone + bat: {Base: "base"}, created: {Paths: []string{"dir"}},
	} {
		work, err := openLocal(t, dir).Work(t.Context(), opts)
		got := ""
		for _, c := range work {
			got += fmt.Sprintf("%s %q %q;", c.Path, c.Before.Content, c.After.Content)
		}
		if got != want || err != nil {
			t.Errorf("%+v: got %s, %v", opts, got, err)
		}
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
			if work, err := l.Work(t.Context(), DiffOptions{}); err != nil || slices.Contains(tree.Paths(work), "sub/new.txt") == (name == "no repository") {
				t.Errorf("the work is %v, %v", work, err)
			}
			if err := l.Write([]tree.Change{firstLine}); err != nil {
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
