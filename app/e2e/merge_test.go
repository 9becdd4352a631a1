package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

const bothNames = "ann\nbob\n"

var keepBoth = edits(patch.Edit{Op: patch.Delete, Path: "names.txt"}, create("names.txt", bothNames))

// conflict has the pull request and its base each add a name to the same file.
func (r *review) conflict(onBase ...githubtest.File) (base string) {
	r.open(r.repo, githubtest.PullOptions{}, githubtest.File{Path: "names.txt", Content: "ann\n"})
	return r.repo.CommitAs("main", maintainer, "Greet Bob", append(onBase, githubtest.File{Path: "names.txt", Content: "bob\n"}, githubtest.File{Path: "later.txt", Content: "later\n"})...)
}

func (r *review) expectMerge(commit, base string) {
	r.Helper()
	if parents := r.repo.Git("log", "-1", "--format=%P", commit); parents != r.before+" "+base {
		r.Fatalf("the merge's parents are %s", parents)
	}
	if r.repo.ReadFile(commit, "names.txt") != bothNames || r.repo.ReadFile(commit, "later.txt") == "" {
		r.Errorf("the merge holds %q", r.repo.Git("diff", r.before, commit))
	}
}

func TestAConflictIsMergedAndThenTheFindingsAreFixed(t *testing.T) {
	r := newRepo(t, Options{Model: byWords("<<<<<<<", keepBoth, "last letter", edits(spelling))})
	base := r.conflict()
	status := r.fix()
	merge := r.repo.Git("rev-parse", "farewell^")
	r.expectMerge(merge, base)
	expectWords(t, status, "Resolved 1 merge conflict", merge[:7], "`names.txt`", "Pushed "+r.pull.Head()[:7])
	expectWords(t, r.Model.Prompts()[0], "Greet Bob")
	r.before = merge
	r.expectFixed()
}

func TestAPushToTheBaseStartsAMerge(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(keepBoth), `"auto_fix": ["conflicts"]`)
	theirs := r.propose(stranger, "theirs", githubtest.File{Path: "names.txt", Content: "eve\n"})
	base := r.conflict()
	expectWords(t, r.Result(r.pull.Issue, 1), "Resolved 1 merge conflict")
	r.expectMerge(r.pull.Head(), base)
	if len(theirs.Comments()) != 0 || len(r.pull.Threads()[0].Comments) != 1 {
		t.Error("a stranger's pull request, or a thread, was worked too")
	}
}

func TestAMergeThatBringsInAWorkflowIsHandedOver(t *testing.T) {
	r := newRepo(t, Options{Model: modeltest.Replies(keepBoth)})
	base := r.conflict(githubtest.File{Path: ".github/workflows/ci.yml", Content: "on: push\n"})
	r.repo.RefuseNextPush("refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission")
	status := r.fix()
	expectWords(t, status, "GitHub refused the push", "comment `/fix` again")
	r.expectUntouched()

	blocks := regexp.MustCompile("(?sm)^```(?:sh|diff)\n(.*?)^```$").FindAllStringSubmatch(status, -1)
	if len(blocks) != 2 {
		t.Fatalf("the status holds %d blocks", len(blocks))
	}
	dir := t.TempDir()
	testenv.Git(t, dir, "clone", "-q", "-b", "farewell", r.repo.Dir(), ".")
	testenv.Git(t, dir, "config", "user.name", "T")
	testenv.Git(t, dir, "config", "user.email", "t@example.com")
	follow := exec.Command("sh", "-c", blocks[0][1]+"git apply --index && git commit -qm Merge && git push -q origin HEAD:by-hand")
	follow.Dir, follow.Stdin = dir, strings.NewReader(blocks[1][1])
	if out, err := follow.CombinedOutput(); err != nil {
		t.Fatalf("following the comment: %v\n%s", err, out)
	}
	r.expectMerge("by-hand", base)
}
