package workspace

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/tree"
)

func (h *hosted) work(files ...remoteFile) string {
	return h.origin.Commit("work", githubtest.Maintainer, files...)
}

func gone(path string) remoteFile { return remoteFile{Path: path, Mode: githubtest.Deleted} }

// mergeOnServer makes git's own merge of two commits the head of a branch.
func (h *hosted) mergeOnServer(branch, ours, theirs string) string {
	sha := h.origin.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit-tree", "-m", "Merge", "-p", ours, "-p", theirs,
		h.origin.Git("merge-tree", "--write-tree", ours, theirs))
	h.origin.Git("update-ref", "refs/heads/"+branch, sha)
	return sha
}

// pushMerge holds the checkout plus changes against a clone of what was pushed.
func (h *hosted) pushMerge(ours, theirs string, m *Merge, edits ...tree.Change) {
	h.Helper()
	c, err := h.Checkout(h.Context(), ours, CheckoutOptions{Merge: m})
	h.check(err)
	defer c.Close()
	changes, err := c.Normalize(tree.Compose(m.Merged, edits))
	h.check(err)
	commit, err := h.reopen().CommitMerge(h.Context(), ours, theirs, changes, botAuthor, "Merge")
	h.check(errors.Join(err, h.Push(h.Context(), h.remote, "work", commit.SHA, ours)))
	if got := h.origin.Git("log", "-1", "--format=%P", "work"); got != ours+" "+theirs {
		h.Errorf("the parents are %s", got)
	}
	tested, pushed := describeFolder(h, c.Dir()), h.cloned("work")
	for _, change := range changes {
		if delete(tested, "/"+change.Path); change.After.Exists {
			tested["/"+change.Path] = "----------" + string(change.After.Content)
		}
	}
	for _, folder := range []map[string]string{tested, pushed} {
		maps.DeleteFunc(folder, func(_, text string) bool { return text[0] == 'd' })
	}
	if !maps.Equal(tested, pushed) {
		h.Errorf("tested\n%q\npushed\n%q", tested, pushed)
	}
}

func TestAMergeIsResolvedAndPushed(t *testing.T) {
	t.Parallel()
	text := noise(5, 20)
	h := host(t, githubtest.Files("-- .gitattributes --\nNEWS merge=union\n-- NEWS --\nold\n-- both --\n1\n-- dropped --\n1\n-- d/f --\n1\n-- x --\n1\n-- a.bat --\n1\n-- old --\n"+text)...)
	h.work(remoteFile{Path: "old", Content: "ours\n" + text})
	ours := h.work(githubtest.Files("-- NEWS --\nold\nours\n-- both --\nours\n-- dropped --\n2\n")...)
	h.advance(remoteFile{Path: "both", Content: "theirs\n"})
	theirs := h.advance(gone("dropped"), gone("old"), gone("d"), gone("x"),
		remoteFile{Path: "new", Content: "theirs\n" + text}, remoteFile{Path: "NEWS", Content: "old\ntheirs\n"},
		remoteFile{Path: ".gitattributes", Content: "NEWS merge=union\n*.bat eol=crlf\n"}, remoteFile{Path: "as-is.bat", Content: "never cleaned\r\n"},
		remoteFile{Path: "d", Content: "both", Mode: githubtest.Symlink}, remoteFile{Path: "x/link", Content: "..", Mode: githubtest.Symlink})

	m, err := h.Merge(t.Context(), ours, theirs)
	h.check(err)
	const want = "[{both contents [Change 3 files] [Change both] false} {dropped modify/delete [Change 3 files] [Change 10 files] false} " +
		"{new contents [Change old] [Change 10 files] false}]"
	if got := fmt.Sprint(m.Conflicts); got != want {
		t.Errorf("the conflicts are %s", got)
	}
	edit := func(path string, after tree.File) tree.Change {
		i := slices.IndexFunc(m.Merged, func(c tree.Change) bool { return c.Path == path })
		return tree.Change{Path: path, Before: m.Merged[i].After, After: after}
	}
	both := edit("both", textFile("resolved\n"))
	if got := string(both.Before.Content); got != "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs\n" {
		t.Errorf("git made %q", got)
	}
	start, _ := h.Tree(ours)
	h.expectFile(tree.With(start, m.Theirs), "both", "theirs\n")
	h.expectFile(tree.With(start, m.Base), "both", "1\n")
	h.pushMerge(ours, theirs, m, both, edit("new", textFile(text)), tree.Change{Path: "dropped", Before: textFile("2\n")})
	if got := h.origin.ReadFile("work", "NEWS") + h.origin.ReadFile("work", "as-is.bat"); got != "old\nours\ntheirs\nnever cleaned\r\n" {
		t.Errorf("pushed %q", got)
	}
}

func TestConflictsThatTextCannotResolveNeedAPerson(t *testing.T) {
	t.Parallel()
	side := func(n string) []remoteFile {
		return []remoteFile{
			{Path: "binary", Content: "\x00" + n}, {Path: "lib", Content: strings.Repeat(n, 40), Mode: githubtest.Submodule},
			{Path: "link", Content: n, Mode: githubtest.Symlink}, {Path: "pointer", Content: lfsPointer + n}, {Path: "text", Content: n},
		}
	}
	h := host(t, side("1")...)
	ours, theirs := h.work(append(side("2"), remoteFile{Path: "name"})...), h.advance(append(side("3"), remoteFile{Path: "name/file", Content: "x"})...)
	m, err := h.Merge(t.Context(), ours, theirs)
	h.check(err)
	var got []string
	for _, c := range m.Conflicts {
		got = append(got, fmt.Sprint(c.Path, " ", c.NeedsPerson))
	}
	if want := "binary true, lib true, link true, name~ours true, pointer true, text false"; strings.Join(got, ", ") != want {
		t.Errorf("the conflicts are %+v", m.Conflicts)
	}
	if _, err := h.CommitMerge(t.Context(), ours, theirs, m.Merged, botAuthor, "Merge"); !errors.Is(err, ErrUnsupported) {
		t.Errorf("committing it gave %v", err)
	}
}

func TestBranchesThatMergedEachOtherMergeAsInGit(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "0"}, remoteFile{Path: "b", Content: "0"})
	left, right := h.work(remoteFile{Path: "a", Content: "1"}), h.advance(remoteFile{Path: "b", Content: "1"})
	h.mergeOnServer("work", left, right)
	h.mergeOnServer("main", right, left)
	// Either merge base alone would give a conflict.
	ours, theirs := h.work(remoteFile{Path: "b", Content: "2"}), h.advance(remoteFile{Path: "a", Content: "2"})
	m, err := h.Merge(t.Context(), ours, theirs)
	if h.check(err); len(m.Conflicts) != 0 {
		t.Fatalf("the conflicts are %+v", m.Conflicts)
	}
	h.pushMerge(ours, theirs, m)
	if got := h.origin.Git("rev-parse", "work^{tree}"); got != h.origin.Git("merge-tree", "--write-tree", ours, theirs) {
		t.Errorf("the tree is %s", got)
	}
}

func TestHistoryQueries(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	root, work := h.origin.Head("main"), h.work(remoteFile{Path: "w"})
	second := h.advance(remoteFile{Path: "b"})
	h.mergeOnServer("main", second, work)
	head := h.advance(remoteFile{Path: "c"})
	apart := h.origin.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit-tree", "-m", "Apart", "main^{tree}")

	for other, want := range map[string]string{work: root, head: second, apart: ""} {
		if got, err := h.MergeBase(t.Context(), second, other); got != want || err != nil {
			t.Errorf("the merge base with %s is %q, %v", other, got, err)
		}
	}
	for sha, want := range map[string]bool{work: true, head: true, apart: false, strings.Repeat("1", 40): false} {
		if got, err := h.Contains(t.Context(), head, sha); got != want || err != nil {
			t.Errorf("%s is contained: %t, %v", sha, got, err)
		}
	}
	if _, err := h.Merge(t.Context(), head, apart); !errors.Is(err, ErrUnsupported) {
		t.Errorf("merging unrelated branches gave %v", err)
	}
}
