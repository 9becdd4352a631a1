package githubtest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"poing/internal/testenv"
)

// TestGitItself uses git, and so shows that the stand-in does not merely suit go-git.
func TestGitItself(t *testing.T) {
	s := newScene(t)
	dir := t.TempDir()
	address := func(r *Repo, token string) string {
		return strings.Replace(r.CloneURL(), "://", "://x-access-token:"+token+"@", 1)
	}
	git := func(want string, args ...string) {
		t.Helper()
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GIT_TERMINAL_PROMPT=0"), gitEnv...)
		if out, err := cmd.CombinedOutput(); (err == nil) != (want == "") || !strings.Contains(string(out), want) {
			t.Fatalf("git %s: %v, want %q:\n%s", args[0], err, want, out)
		}
	}
	commit := func(path string) {
		testenv.Write(t, dir, "-- "+path+" --\nx\n")
		testenv.Git(t, dir, "add", "-A")
		testenv.Git(t, dir, "commit", "-qm", path)
	}
	git("Authentication failed", "clone", address(s.repo, "wrong"), ".")
	git("", "clone", address(s.repo, s.token), ".")
	git("", "fetch", "origin", "refs/pull/1/head")
	git("", "checkout", "FETCH_HEAD")
	commit("one")
	git("403", "push", address(s.repo, s.mint(`{"permissions": {"contents": "read"}}`).text("token")), "HEAD:work/a")
	git("hidden ref", "push", "origin", "HEAD:refs/pull/1/head")
	git("", "push", "origin", "HEAD:work/a")
	if s.pull.Head() != testenv.Git(t, dir, "rev-parse", "HEAD") {
		t.Error("the pull request did not follow its branch")
	}

	fork := s.repo.Fork(Stranger)
	fork.Commit("closed", Stranger, File{Path: "f", Content: "1"})
	fork.Commit("open", Stranger, File{Path: "f", Content: "2"})
	s.repo.OpenPull(PullOptions{From: fork, Branch: "closed", Author: Stranger})
	git("403", "push", "-f", address(fork, s.token), "HEAD:closed")
	s.repo.OpenPull(PullOptions{From: fork, Branch: "open", Author: Stranger, MaintainersMayEdit: true})
	git("permission denied", "push", "-f", address(fork, s.token), "HEAD:closed")
	git("", "push", "-f", address(fork, s.token), "HEAD:open")

	commit(".github/workflows/ci.yml")
	git("without `workflows` permission", "push", "origin", "HEAD:work/a")
	s.repo.RequireSignatures()
	git("GH013", "push", "origin", "HEAD:work/a")
	s.repo.Protect("work/a")
	git("GH006", "push", "origin", "HEAD:work/a")
}
