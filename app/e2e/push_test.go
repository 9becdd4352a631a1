package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

func TestAPersonsPushStaysAndTheChangeIsTestedAgain(t *testing.T) {
	moved := make(chan string, 1)
	// Their new test passes as it stands, and fails with the first edit.
	stricter := githubtest.File{Path: "test.sh", Content: "set -e\nsh greet.sh\nsh farewell.sh World | grep -v '^Goodbye, World$'\n"}
	r := newReview(t, Options{Model: modeltest.Replies(edits(spelling), edits(spelling, replace("farewell.sh", `$1"`, `$1!"`)))})
	r.GitHub.Inject(githubtest.Fault{Route: githubtest.MoveRef, Do: func() { moved <- r.repo.Commit("farewell", maintainer, stricter) }})
	r.fix()

	theirs := <-moved
	if parent := r.repo.Git("rev-parse", "farewell~"); parent != theirs {
		t.Fatalf("our commit follows %.7s, and theirs is %.7s", parent, theirs)
	}
	if got := r.repo.ReadFile("farewell", "farewell.sh"); got != "echo \"Goodbye, $1!\"\n" {
		t.Errorf("farewell.sh is %q", got)
	}
}

func TestAMovedBranchCostsNoSecondModelCall(t *testing.T) {
	var r *review
	r = newReview(t, Options{Model: meanwhile(func() {
		r.repo.Commit("farewell", maintainer, githubtest.File{Path: "README", Content: "Greets.\n"})
	}, edits(spelling))})
	r.fix()
	r.before = r.repo.Git("log", "-1", "--format=%H", "farewell", "--", "README")
	r.expectFixed()
	if n := len(r.Model.Prompts()); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestABranchThatWasRewoundIsNotRestored(t *testing.T) {
	var r *review
	r = newReview(t, Options{Model: meanwhile(func() { r.repo.Git("update-ref", "refs/heads/farewell", r.before) }, edits(spelling))})
	r.repo.Commit("farewell", maintainer, githubtest.File{Path: "mistake", Content: "withdrawn\n"})
	r.fix()
	r.expectFixed()
	r.expectChanged("farewell.sh")
}

func TestAPullRequestThatEndsMeanwhileGetsThePatch(t *testing.T) {
	t.Parallel()
	for word, end := range map[string]func(*review){
		"closed": func(r *review) { r.pull.Close(maintainer) },
		"merged": func(r *review) { r.pull.Merge(maintainer) },
	} {
		t.Run(word, func(t *testing.T) {
			var r *review
			r = newReview(t, Options{Model: meanwhile(func() { end(r) }, edits(spelling))})
			status := r.fix()
			expectWords(t, status, word)
			if r.repo.Head("farewell") != r.before {
				t.Error("the branch was pushed to")
			}
			r.expectPatch()
		})
	}
}

func TestAForkThatAllowsEditsIsPushedTo(t *testing.T) {
	r := newRepo(t, Options{})
	fork := r.repo.Fork(githubtest.Stranger)
	r.open(fork, githubtest.PullOptions{Author: githubtest.Stranger, MaintainersMayEdit: true})
	r.fix()
	r.expectFixed()
	if fork.Head("farewell") != r.pull.Head() || r.repo.Head("farewell") != "" {
		t.Error("the commit did not go to the fork alone")
	}
}

func TestAForkThatDoesNotGetsAPatchThatGitApplies(t *testing.T) {
	t.Parallel()
	var noise strings.Builder // does not compress
	for i := range 3000 {
		fmt.Fprintf(&noise, "%x\n", sha256.Sum256([]byte{byte(i), byte(i >> 8)}))
	}
	for name, c := range map[string]struct {
		edit patch.Edit
		want string
	}{
		"fenced":    {replace("notes.md", "old", "new @maintainer"), "```sh\nnew @maintainer\n```\n"},
		"odd name":  {create("new folder/naïve.txt", "no final newline"), "no final newline"},
		"line ends": {replace("dos.txt", "two", "2"), "one\r\n2\r\n"},
		"too large": {create("noise.txt", noise.String()), noise.String()},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, Options{Model: modeltest.Replies(edits(spelling, c.edit))},
				githubtest.File{Path: "notes.md", Content: "```sh\nold\n```\n"},
				githubtest.File{Path: "dos.txt", Content: "one\r\ntwo\r\n"},
			)
			r.open(r.repo.Fork(githubtest.Stranger), githubtest.PullOptions{Author: githubtest.Stranger})
			r.fix()
			r.expectUntouched()
			if got, _ := os.ReadFile(filepath.Join(r.expectPatch(), c.edit.Path)); string(got) != c.want {
				t.Errorf("%s is %.80q, want %.80q", c.edit.Path, got, c.want)
			}
		})
	}
}

var fence = regexp.MustCompile("(?m)^(```+)(diff|base64)\n")

// expectPatch does what the comments tell a person to do with the patch that
// they hold, and returns the work tree.
func (r *review) expectPatch() string {
	r.Helper()
	var saved, kind string
	for _, c := range byBot(r.pull.Comments()) {
		if at := fence.FindStringSubmatchIndex(c.Body); at != nil {
			block, _, _ := strings.Cut(c.Body[at[1]:], "\n"+c.Body[at[2]:at[3]])
			saved, kind = saved+block+"\n", c.Body[at[4]:at[5]]
		}
	}
	command := map[string]string{"diff": "git apply fix.patch", "base64": "base64 -d < fix.txt | gunzip | git apply"}[kind]
	expectWords(r, Results(r.pull.Issue)[0].Body, "`"+command+"`")
	dir := r.TempDir()
	testenv.Git(r, dir, "clone", "-q", "--shared", r.repo.Dir(), ".")
	testenv.Git(r, dir, "checkout", "-q", r.before)
	cmd := exec.Command("sh", "-c", "tee fix.txt >fix.patch && "+command)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(saved)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("applying the patch: %v\n%s", err, out)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "farewell.sh")); string(got) != mended {
		r.Errorf("with the patch, farewell.sh is %q", got)
	}
	return dir
}

func TestAProtectedBranchGetsAPullRequest(t *testing.T) {
	r := newReview(t, Options{})
	r.repo.Protect("farewell")
	status := r.fix()
	r.expectUntouched()
	pulls := r.repo.Pulls()
	if len(pulls) != 2 || pulls[1].Base != "farewell" {
		t.Fatalf("there are %d pull requests, want a second against the branch", len(pulls))
	}
	if r.repo.ReadFile(pulls[1].Head(), "farewell.sh") != mended || r.repo.Git("rev-parse", pulls[1].Head()+"~") != r.before {
		t.Error("it does not hold the one commit")
	}
	if !strings.Contains(status, "#2") && !strings.Contains(status, pulls[1].URL()) {
		t.Error("the status does not link to it")
	}
}

func TestRequiredSignaturesGetTheSameTreeThroughTheAPI(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(edits(spelling, replace("bin/run", "old", "new"), patch.Edit{Op: patch.Delete, Path: "unused.txt"}))},
		githubtest.File{Path: "bin/run", Content: "old\n", Mode: githubtest.Executable},
		githubtest.File{Path: "unused.txt", Content: "unused\n"},
	)
	r.repo.RequireSignatures()
	expectWords(t, r.fix(), r.pull.Head()[:7])
	r.expectFixed()
	r.expectChanged("bin/run farewell.sh unused.txt")
	if !r.repo.Verified(r.pull.Head()) {
		t.Error("the commit is not signed")
	}
	expectWords(t, r.repo.Git("ls-tree", "farewell", "bin/run"), "100755")
}

func TestSignaturesAndAProtectedBranchTogether(t *testing.T) {
	r := newReview(t, Options{})
	r.repo.RequireSignatures()
	r.repo.Protect("farewell")
	r.fix()
	r.expectUntouched()
	if pulls := r.repo.Pulls(); len(pulls) != 2 || !r.repo.Verified(pulls[1].Head()) {
		t.Error("there is no second pull request with a signed commit")
	}
}

func TestASignedCommitDoesNotReplaceAPersonsPush(t *testing.T) {
	r := newReview(t, Options{})
	r.repo.RequireSignatures()
	r.GitHub.Inject(githubtest.Fault{Route: githubtest.MoveRef, Do: func() {
		r.repo.Commit("farewell", maintainer, githubtest.File{Path: "README", Content: "Greets.\n"})
	}})
	r.fix()
	r.before = r.repo.Git("log", "-1", "--format=%H", "farewell", "--", "README")
	r.expectFixed()
}
