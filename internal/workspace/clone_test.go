package workspace

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/testenv"
	"poing/internal/tree"
)

// inView runs git in a copy of the folder at another path, as the sandbox does.
func (h *hosted) inView(c *Checkout) func(args ...string) string {
	dir := h.TempDir()
	h.check(exec.Command("cp", "-a", c.Dir()+"/.", dir).Run())
	return func(args ...string) string { return strings.TrimSpace(testenv.Git(h, dir, args...)) }
}

func (h *hosted) tag(name string) {
	h.origin.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "tag", "-f", "-m", name, name, "main")
}

func TestACheckoutHasHistoryAndTags(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "1"})
	h.tag("v1.0.0")
	h.advance(remoteFile{Path: "b", Content: "2"})
	h.tag("v9")
	h.check(h.checkout("main").Close())
	h.origin.Git("tag", "-d", "v9")
	head := h.advance(remoteFile{Path: "a", Content: "3"})
	c := h.checkout(head)
	token, _ := h.remote.Token(t.Context())
	h.check(filepath.WalkDir(c.Dir(), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), token) || strings.Contains(string(content), h.cache.dir) {
			t.Errorf("%s holds the token or a path of the cache", path)
		}
		return err
	}))
	git := h.inView(c)
	h.check(os.RemoveAll(h.cache.dir))
	h.github.Close()
	for command, want := range map[string]string{
		"rev-parse HEAD": head, "describe --dirty": "v1.0.0-2-g" + head[:7], "rev-list --count HEAD": "3", "log --format=%s -- b": "Change b",
		"status --porcelain": "", "diff-index HEAD": "", "rev-parse --is-shallow-repository": "false", "fsck --no-dangling": "",
	} {
		if got := git(strings.Fields(command)...); got != want {
			t.Errorf("git %s gave %q, want %q", command, got, want)
		}
	}
}

// It lowers smallTree, so it does not run in parallel.
func TestALargeTreeGetsHistoryOnlyIfItReadsIt(t *testing.T) {
	defer func(usual int) { smallTree = usual }(smallTree)
	smallTree = 0
	h := host(t, remoteFile{Path: "README.md", Content: "git describe"})
	for _, c := range []struct {
		file    remoteFile
		shallow string
	}{
		{remoteFile{Path: "pyproject.toml", Content: "[project]"}, "true"},
		{remoteFile{Path: "py/pyproject.toml", Content: `requires = ["setuptools-scm"]`}, "false"},
		{remoteFile{Path: "py/pyproject.toml", Mode: githubtest.Deleted}, "true"},
		{remoteFile{Path: ".github/workflows/test.yml", Content: "fetch-depth: 0\nrun: make test"}, "false"},
	} {
		checkout := h.checkout(h.advance(c.file))
		git := h.inView(checkout)
		if got := git("rev-parse", "--is-shallow-repository"); got != c.shallow || !strings.Contains(git("log"), c.file.Path) {
			t.Errorf("after %s, shallow is %s", c.file.Path, got)
		}
		h.check(checkout.Close())
	}
}

func TestHistoryThatCannotBeFetchedIsNamed(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	head := h.fetch("main")
	h.github.Inject(githubtest.Fault{Route: githubtest.GitFetch, Status: 502})
	c := h.checkout(head)
	if missing := c.Missing(); len(missing) != 1 || !strings.HasPrefix(missing[0], "The history and tags") || h.inView(c)("rev-parse", "HEAD") != head {
		t.Errorf("missing: %q", missing)
	}
	if whole := h.checkout(head); whole.Missing() != nil || whole.TreeID() == c.TreeID() {
		t.Errorf("the next checkout lacks %q, and is %s", whole.Missing(), whole.TreeID())
	}
}

const utf16Hi = "\xff\xfeh\x00i\x00\n\x00"

var converted = []remoteFile{
	{Path: ".gitattributes", Content: "* text=auto\n*.bat eol=crlf\n*.id ident\n*.rc working-tree-encoding=UTF-16LE-BOM\n*.raw -text\n*.nb filter=strip\n"},
	{Path: "sub/.gitattributes", Content: "*.txt eol=crlf\n"},
	{Path: "a.bat", Content: "a\nb\n"},
	{Path: "a.id", Content: "$Id$\n"},
	{Path: "a.nb", Content: "cells\n"},
	{Path: "a.rc", Content: "hi\n"},
	{Path: "a.txt", Content: "a\n"},
	{Path: "old.txt", Content: "stored\r\n"},
	{Path: "sub/a.txt", Content: "a\n"},
}

func TestAttributesApplyBothWays(t *testing.T) {
	t.Parallel()
	h := host(t, converted...)
	parent := h.origin.Head("main")
	c := h.checkout(parent)
	h.expectAsGit(c, parent)
	h.expectFile(c, "a.rc", utf16Hi)

	var changes []tree.Change
	edits := [][3]string{ // the path, what is written, and what git stores
		{"a.bat", "a\r\nc\r\n", "a\nc\n"}, {"a.id", "$Id: 1234 $\nmore\n", "$Id$\nmore\n"}, {"a.nb", "x\n", "x\n"}, {"a.rc", utf16Hi + "!\x00", "hi\n!"},
		{"new.raw", "n\r\n", "n\r\n"}, {"new.txt", "n\r\n", "n\n"}, {"old.txt", "kept\r\n", "kept\r\n"}, {"sub/new.txt", "n\n", "n\n"},
	}
	for _, edit := range edits {
		before, err := c.Original(edit[0])
		h.check(err)
		changes = append(changes, tree.Change{Path: edit[0], Before: before, After: textFile(edit[1])})
	}
	normal, errNormal := c.Normalize(changes)
	stored, errStored := h.Stored(t.Context(), parent, normal)
	commit, errCommit := h.Commit(parent, changes, botAuthor, "Edit")
	h.check(errors.Join(errNormal, errStored, errCommit, h.Push(t.Context(), h.remote, "main", commit.SHA, parent)))
	after := h.checkout("main")
	for i, edit := range edits {
		if got := h.origin.ReadFile("main", edit[0]); got != edit[2] || string(stored[i].After.Content) != got {
			t.Errorf("%s is committed as %q and handed over as %q, want %q", edit[0], got, stored[i].After.Content, edit[2])
		}
		h.expectFile(after, edit[0], string(normal[i].After.Content))
	}
	if seen, err := h.Changes(parent, commit.SHA); err != nil || tree.Compose(tree.Reverse(seen), normal) != nil {
		t.Errorf("the commits differ by %+v, %v", seen, err)
	}
}

func TestAChangeThatGitWouldNotSeeIsTakenBack(t *testing.T) {
	t.Parallel()
	c := host(t, converted...).checkout("main")
	changes, err := c.Normalize([]tree.Change{{Path: "sub/a.txt", Before: textFile("a\r\n"), After: textFile("a\n")}})
	if err != nil || len(changes) != 1 || string(changes[0].After.Content) != "a\r\n" {
		t.Errorf("got %+v, %v", changes, err)
	}
}

func TestAnEditOfTheAttributesReachesOtherFiles(t *testing.T) {
	t.Parallel()
	h := host(t, converted...)
	parent := h.origin.Head("main")
	c := h.checkout(parent)
	rules, _ := c.Original("sub/.gitattributes")
	changes, err := c.Normalize([]tree.Change{{Path: "sub/.gitattributes", Before: rules}})
	h.check(errors.Join(err, c.Close()))
	if !slices.Equal(tree.Paths(changes), []string{"sub/.gitattributes", "sub/a.txt"}) || string(changes[1].After.Content) != "a\n" {
		t.Fatalf("the changes are %+v", changes)
	}
	commit, err := h.Commit(parent, changes, botAuthor, "Keep LF")
	h.check(errors.Join(err, h.Push(t.Context(), h.remote, "main", commit.SHA, parent)))
	if got := h.origin.Git("diff", "--name-only", parent, "main"); got != "sub/.gitattributes" {
		t.Errorf("the commit changes %q", got)
	}
	h.expectAsGit(h.checkout("main"), "main")
}

// It sets the environment, so it does not run in parallel.
func TestTheOperatorsFiltersAndHooksNeverRun(t *testing.T) {
	h, home := host(t, converted...), t.TempDir()
	ran := filepath.Join(home, "ran")
	testenv.Write(t, home, "-- .gitconfig --\n[filter \"strip\"]\nsmudge = touch "+ran+"\nclean = touch "+ran+"\n[core]\nautocrlf = true\nfsmonitor = touch "+ran+"\n")
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	c := h.checkout("main")
	h.expectFile(c, "a.txt", "a\n")
	_, err := c.Normalize([]tree.Change{{Path: "b.nb", After: textFile("x\r\n")}})
	if _, absent := os.Stat(ran); err != nil || absent == nil {
		t.Errorf("a program ran, or: %v", err)
	}
}

func TestACacheOfTheFirstReleaseIsReplaced(t *testing.T) {
	t.Parallel()
	h := host(t, everyKind...)
	head := h.origin.Head("main")
	testenv.Write(t, h.dir, "-- git/tips/"+head+" --\n-- git/objects/pack/pack-1.idx --\n-- trees/0/left --\n-- trees/0.seal --\n"+h.origin.Git("rev-parse", "main^{tree}")+" "+bootID())
	h.check(h.cache.Prune(t.Context(), 1<<30))
	h.expectAsGit(h.checkout(head), head)
}
