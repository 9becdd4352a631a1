package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"poing/app/githubtest"
	"poing/internal/testenv"
	"poing/internal/tree"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 5000000000\n"

var everyKind = []remoteFile{
	{Path: ".gitignore", Content: "# made\n*.log\n!keep.log\nbuild/\n!build/keep.txt\n/top.txt\nsamples/**\n!samples/*.json\n"},
	{Path: ".gitmodules", Content: "[submodule \"lib\"]\n\tpath = lib\n\turl = ../private.git\n"},
	{Path: "a.txt", Content: "a\r\n"},
	{Path: "a/.gitignore", Content: "local\n"},
	{Path: "a/run.sh", Content: "#!/bin/sh\n", Mode: githubtest.Executable},
	{Path: "binary", Content: "\x00\x01"},
	{Path: "lib", Content: strings.Repeat("1", 40), Mode: githubtest.Submodule},
	{Path: "link", Content: "a", Mode: githubtest.Symlink},
	{Path: "model.bin", Content: lfsPointer},
	{Path: "tracked.log", Content: "log\n"},
}

func textFile(content string) tree.File { return tree.File{Exists: true, Content: []byte(content)} }

// describeFolder gives each path's kind and content.
func describeFolder(t testing.TB, dir string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		if d.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := d.Info()
		text, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			text = string(content)
		}
		found[path[len(dir):]] = fmt.Sprint(info.Mode()&(fs.ModeType|0o100), text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// cloned describes git's own checkout of a commit.
func (h *hosted) cloned(sha string) map[string]string {
	dir := h.TempDir()
	testenv.Git(h, dir, "--git-dir", h.origin.Dir(), "--work-tree", ".", "read-tree", "-u", "--reset", sha)
	h.check(os.Remove(filepath.Join(h.origin.Dir(), "index")))
	return describeFolder(h, dir)
}

func (h *hosted) expectAsGit(c *Checkout, sha string) {
	h.Helper()
	want := h.cloned(sha)
	if got := describeFolder(h, c.Dir()); !maps.Equal(got, want) {
		h.Fatalf("the folder holds\n%q\nwant\n%q", got, want)
	}
	maps.DeleteFunc(want, func(_, text string) bool { return text[0] != '-' })
	files, err := c.Files()
	h.check(err)
	if got, want := "/"+strings.Join(files, " /"), "/"+strings.TrimPrefix(strings.Join(slices.Sorted(maps.Keys(want)), " "), "/"); got != want {
		h.Fatalf("the files are %s, want %s", got, want)
	}
}

func TestCheckoutKeepsEveryKindOfFile(t *testing.T) {
	t.Parallel()
	h := host(t, everyKind...)
	c := h.checkout("main")
	h.expectAsGit(c, "main")
	if !strings.HasPrefix(c.TreeID(), h.origin.Git("rev-parse", "main^{tree}")) {
		t.Errorf("the tree's id is %s", c.TreeID())
	}
	for _, path := range []string{"link", "link/run.sh", "lib", "a", "absent", "../0.seal", "", "a//run.sh"} {
		if _, err := c.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading %q gave %v", path, err)
		}
	}
}

func TestCheckoutSaysWhatMayNotBeTouched(t *testing.T) {
	t.Parallel()
	c := host(t, append(everyKind, remoteFile{Path: "huge", Content: strings.Repeat("x", MaxFileSize+1)})...).checkout("main")
	for path, want := range map[string]string{
		"a.txt": "", "new/file": "", "tracked.log": "", "keep.log": "", "samples/new.json": "", "a/top.txt": "", "local": "", "build": "",
		"link": "symbolic link", "link/run.sh": "symbolic link", "lib": "submodule", "lib/x.go": "submodule",
		"a": "folder", "a.txt/x": "not a folder", "binary": "", "model.bin": "LFS", "huge": "too large",
		"x.log": "ignored", "a/b/x.log": "ignored", "build/keep.txt": "ignored", "a/build/x": "ignored", "top.txt": "ignored", "a/b/local": "ignored",
		"../x": "not a path", "/x": "not a path", ".git/config": ".git",
	} {
		if _, err := c.Original(path); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
	if file, _ := c.Original("a/run.sh"); !file.Exists || !file.Executable || string(file.Content) != "#!/bin/sh\n" {
		t.Errorf("a/run.sh is %+v", file)
	}
}

// TestAWarmFolderMovesToAnyTree uses so few names that files, links and folders keep taking each other's place.
func TestAWarmFolderMovesToAnyTree(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "still", Content: "still"})
	first := h.checkout("main")
	still, _ := os.Stat(filepath.Join(first.Dir(), "still"))
	h.check(first.Close())
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 25 {
		var files []remoteFile
		for range 3 {
			file := remoteFile{
				Path:    pick("", "a/", "a/b/", "a-/") + pick("a", "b", "a.b", "a-"),
				Content: pick("..", "a", "b"),
				Mode:    githubtest.Mode(pick("", "", "100755", "120000", "deleted")),
			}
			files = append(files, file)
		}
		c := h.checkout(h.advance(files...))
		h.expectAsGit(c, "main")
		if now, _ := os.Stat(filepath.Join(c.Dir(), "still")); !now.ModTime().Equal(still.ModTime()) {
			t.Fatal("a file that did not change was written again")
		}
		h.check(c.Close())
	}
}

func TestAFolderLeftByACrashIsNotBelieved(t *testing.T) {
	t.Parallel()
	h := host(t, everyKind...)
	h.check(h.checkout("main").Close())
	crashed, err := h.Checkout(t.Context(), "main", CheckoutOptions{})
	h.check(err)
	held, err := crashed.folder.unseal()
	h.check(err)
	testenv.Write(t, crashed.Dir(), "-- a.txt --\nhalf written\n-- left --\nover\n")
	crashed.folder.release() // all that the kernel does for a process that is killed
	c := h.checkout("main")
	if c.Dir() != crashed.Dir() {
		t.Fatal("the folder was not used again")
	}
	h.expectAsGit(c, "main")

	h.check(c.Close())
	h.check(os.WriteFile(filepath.Join(c.Dir(), "a.txt"), nil, 0o644))
	old, _ := json.Marshal(seal{"an earlier boot", held})
	h.check(os.WriteFile(c.folder.sealPath(), old, 0o600))
	h.expectAsGit(h.checkout("main"), "main")
}

func TestThePoolShrinksAfterABurst(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	held := map[string]*Checkout{}
	for range poolSize + 2 {
		c := h.checkout("main")
		held[c.Dir()] = c
	}
	for _, c := range held {
		h.check(c.Close())
	}
	if kept, _ := filepath.Glob(filepath.Join(h.dir, "trees", "?")); len(held) != poolSize+2 || len(kept) != poolSize {
		t.Errorf("%d folders were held and %d kept", len(held), len(kept))
	}
}

func TestTreesThatGitWouldRefuseAreRefused(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "x", Content: "x"})
	store := func(kind, content string) string {
		cmd := exec.Command("git", "--git-dir", h.origin.Dir(), "hash-object", "-w", "--literally", "--stdin", "-t", kind)
		cmd.Stdin = strings.NewReader(content)
		out, err := cmd.Output()
		h.check(err)
		return strings.TrimSpace(string(out))
	}
	entry := func(mode, name, sha string) string {
		id := plumbing.NewHash(sha)
		return mode + " " + name + "\x00" + string(id[:])
	}
	outside, folder := t.TempDir(), h.origin.Git("rev-parse", "main^{tree}")
	bomb := folder
	for range 4 {
		var entries string
		for i := range 40 {
			entries += entry("40000", fmt.Sprint(i+10), bomb)
		}
		bomb = store("tree", entries)
	}
	for name, tree := range map[string]string{
		"parent":           store("tree", entry("40000", "..", folder)),
		"git folder":       store("tree", entry("40000", ".GIT", folder)),
		"slash":            store("tree", entry("40000", "../up", folder)),
		"link then folder": store("tree", entry("120000", "a", store("blob", outside))+entry("40000", "a", folder)),
		"long name":        store("tree", entry("40000", strings.Repeat("n", 256), folder)),
		"millions":         bomb,
	} {
		sha := h.origin.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit-tree", "-m", name, tree)
		if _, err := h.Checkout(t.Context(), sha, CheckoutOptions{}); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if written := len(describeFolder(t, outside)) + int(folderSize(filepath.Join(h.dir, "trees"))); written != 0 {
		t.Error("something was written")
	}
	h.check(h.store.repack(t.Context()))
	h.expectAsGit(h.checkout("main"), "main")
}

// BenchmarkRun is what a run asks of git, on 15,000 files.
func BenchmarkRun(b *testing.B) {
	var files []remoteFile
	for i := range 15_000 {
		files = append(files, remoteFile{Path: fmt.Sprintf("p%d/q%d/f%d.go", i/500, i/10, i), Content: noise(uint64(i), 100)})
	}
	h := host(b, files...)
	heads := []string{h.origin.Head("main"), h.advance(remoteFile{Path: files[7].Path}, remoteFile{Path: files[9000].Path})}
	use := func(sha string) {
		c, err := h.Checkout(b.Context(), sha, CheckoutOptions{})
		h.check(err)
		_, err = c.Files()
		h.check(errors.Join(err, c.Close()))
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			h.cache = NewCache(h.TempDir())
			h.Repo = h.reopen()
			use(heads[0])
		}
	})
	use(heads[1])
	b.Run("warm checkout", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			use(heads[i%2])
		}
	})
	b.Run("fetch, check out, commit and push", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			b.StopTimer()
			head := h.advance(remoteFile{Path: files[i].Path, Content: "changed"})
			b.StartTimer()
			use(head)
			commit, err := h.Commit(head, []tree.Change{{Path: files[i].Path, Before: textFile("changed"), After: textFile("fixed")}}, botAuthor, "Fix")
			h.check(err)
			h.check(h.Push(b.Context(), h.remote, "main", commit.SHA, head))
		}
	})
}
