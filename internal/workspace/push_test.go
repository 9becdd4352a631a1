package workspace

import (
	"errors"
	"strings"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/internal/tree"
)

var botAuthor = Author{Name: "poing-ai[bot]", Email: "bot@example.com", When: time.Unix(1_800_000_000, 0)}

// commitFile makes a commit on main that adds a file.
func (h *hosted) commitFile(path string) (sha, parent string) {
	h.Helper()
	parent = h.fetch("main")
	commit, err := h.Commit(parent, []tree.Change{{Path: path, After: textFile("new\n")}}, botAuthor, "Add it")
	h.check(err)
	return commit.SHA, parent
}

func TestACommitHoldsTheChangesAndNothingElse(t *testing.T) {
	t.Parallel()
	h := host(t, everyKind...)
	parent := h.advance(remoteFile{Path: "gone/only", Content: "x"})
	c := h.checkout(parent)
	script, _ := c.Original("a/run.sh")
	changes := []tree.Change{
		{Path: "a-b/new", After: textFile("new")},
		{Path: "a/run.sh", Before: script, After: tree.File{Exists: true, Executable: true, Content: []byte("exit\n")}},
		{Path: "gone", After: textFile("now a file")},
		{Path: "gone/only", Before: textFile("x")},
	}
	commit, err := h.Commit(parent, changes, botAuthor, "Fix it")
	h.check(err)
	if again, _ := h.reopen().Commit(parent, changes, botAuthor, "Fix it"); again != commit {
		t.Errorf("the same arguments gave %v and %v", commit, again)
	}
	h.check(h.Push(t.Context(), h.remote, "main", commit.SHA, parent))
	h.origin.Git("fsck", "--strict")
	if got := h.origin.Git("diff", "--name-status", parent, "main"); got != "A\ta-b/new\nM\ta/run.sh\nA\tgone\nD\tgone/only" {
		t.Errorf("the commit changes %q", got)
	}
	if got := h.origin.Git("log", "-1", "--format=%an %T %s"); got != "poing-ai[bot] "+commit.Tree+" Fix it" {
		t.Errorf("the commit is %q", got)
	}

	back, err := h.Changes(commit.SHA, parent)
	h.check(err)
	reverted, err := h.Commit(commit.SHA, back, botAuthor, "Revert")
	if h.check(err); len(back) != len(changes) || reverted.Tree != c.tree.ID() {
		t.Errorf("the %d changes back do not lead to the parent", len(back))
	}
	if _, err := h.Commit(commit.SHA, changes[1:2], botAuthor, "Stale"); err == nil {
		t.Error("a change to another version was committed")
	}
	for _, path := range []string{"link/x", "link", "lib/x", "a", "../x", ".git/x", "/x"} {
		if _, err := h.Commit(parent, []tree.Change{{Path: path, After: textFile("x")}}, botAuthor, "Escape"); err == nil {
			t.Errorf("%s was committed", path)
		}
	}
}

func TestPushNeverOverwrites(t *testing.T) {
	t.Parallel()
	theirs := func(h *hosted) { h.advance(remoteFile{Path: "theirs"}) }
	for name, move := range map[string]func(*hosted){
		"ahead":   theirs,
		"rewound": func(h *hosted) { h.origin.Git("update-ref", "refs/heads/main", "main~") },
		"deleted": func(h *hosted) { h.origin.Git("update-ref", "-d", "refs/heads/main") },
		"during the push": func(h *hosted) {
			h.github.Inject(githubtest.Fault{Route: githubtest.GitPush, Do: func() { theirs(h) }})
		},
	} {
		h := host(t, remoteFile{Path: "a"})
		h.advance(remoteFile{Path: "b"})
		sha, parent := h.commitFile("ours")
		move(h)
		if err := h.Push(t.Context(), h.remote, "main", sha, parent); !errors.Is(err, ErrMoved) || h.origin.Head("main") == sha {
			t.Errorf("%s: got %v", name, err)
		}
	}
	h := host(t, remoteFile{Path: "a"})
	sha, _ := h.commitFile("ours")
	if err := h.Push(t.Context(), h.remote, "main", sha, ""); !errors.Is(err, ErrMoved) {
		t.Errorf("a new branch whose name is taken gave %v", err)
	}
	if err := h.Push(t.Context(), h.remote, "main", sha, h.advance(remoteFile{Path: "theirs"})); err == nil {
		t.Error("a commit replaced a head that it does not follow")
	}
}

func TestAPushWhoseAnswerWasLostCanBeRepeated(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	sha, _ := h.commitFile("ours")
	h.github.Inject(githubtest.Fault{Route: githubtest.GitPush, Status: 502, After: true})
	var refused *RefusedError
	if err := h.Push(t.Context(), h.remote, "fix/new", sha, ""); err == nil || errors.Is(err, ErrMoved) || errors.As(err, &refused) {
		t.Fatalf("a lost answer gave %v", err)
	}
	h.check(h.Push(t.Context(), h.remote, "fix/new", sha, ""))
	if pushes := len(h.github.Calls(githubtest.GitPush)); pushes != 1 || h.origin.Head("fix/new") != sha {
		t.Errorf("%d pushes left the branch at %s", pushes, h.origin.Head("fix/new"))
	}
}

func TestARefusalCarriesTheServersWords(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	expect := func(remote Remote, path, words string) {
		t.Helper()
		sha, parent := h.commitFile(path)
		var refused *RefusedError
		if err := h.Push(t.Context(), remote, "main", sha, parent); !errors.As(err, &refused) || !strings.Contains(refused.Message, words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	expect(h.remoteWith(githubtest.Permissions{"contents": "read"}), "b", "denied")
	expect(h.remote, ".github/workflows/ci.yml", "without `workflows` permission")
	h.origin.RequireSignatures()
	expect(h.remote, "b", "verified signatures")
	h.origin.Protect("main")
	expect(h.remote, "b", "GH006")
}
