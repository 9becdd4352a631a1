package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/fixer/patch"
)

var numberedThread = regexp.MustCompile(`<finding id="(F\d+)" from="thread" at="(page/\d+\.txt)`)

// mendEach answers each finding of a batch.
func mendEach(_ int, prompt string) string {
	list := []patch.Edit{}
	for _, m := range numberedThread.FindAllStringSubmatch(prompt, -1) {
		edit := replace(m[2], "Goodby,", "Goodbye,")
		edit.Findings = []string{m[1]}
		list = append(list, edit)
	}
	if len(list) == 0 {
		return edits(spelling)
	}
	return edits(list...)
}

func TestThreeHundredThreadsOnThreeThousandFiles(t *testing.T) {
	r := newRepo(t, Options{Model: mendEach, Flags: []string{"--workers", "1"}}, githubtest.File{Path: "farewell.sh", Content: misspelt})
	var files []githubtest.File
	for i := range 3000 {
		files = append(files, githubtest.File{Path: fmt.Sprintf("page/%d.txt", i), Content: fmt.Sprintf("Goodby, number %d\n", i)})
	}
	before := r.repo.Commit("pages", maintainer, files...)
	large := r.repo.OpenPull(githubtest.PullOptions{Branch: "pages"})
	for _, file := range files[:300] {
		large.StartThread(maintainer, githubtest.Place{Path: file.Path, Line: 1}, "Spell it out in "+file.Path)
	}
	// GitHub's limit bites after a third of the replies, for longer than a worker should wait.
	r.GitHub.Inject(githubtest.Fault{Route: postReply, Skip: 100, Do: func() { r.GitHub.LimitRate(githubtest.GraphQL, 0, 6*time.Second) }})
	began := time.Now()
	large.Comment(maintainer, "/fix")

	r.Await("the limit", func() bool { return r.limited() > 0 })
	issue := r.repo.OpenIssue(maintainer, "Goodby is misspelt", "See farewell.sh.")
	issue.Comment(maintainer, "/work")
	r.Await("the only worker to start on something else", func() bool { return len(byBot(issue.Comments())) > 0 })
	if len(Results(large.Issue)) > 0 {
		t.Error("the run held its worker while it waited")
	}
	r.Result(large.Issue, 1)

	if got := r.repo.Git("diff", "--shortstat", before, large.Head()); !strings.HasPrefix(got, "300 files changed") || r.repo.Git("rev-parse", "pages~") != before {
		t.Errorf("want one commit to 300 files, got %s", got)
	}
	for _, thread := range large.Threads() {
		if !thread.Resolved || len(thread.Comments) != 2 {
			t.Fatalf("the thread is %+v, want it resolved with one reply", thread)
		}
	}
	calls := r.GitHub.Calls(githubtest.MoveRef, postReply)
	if calls[0].Route != githubtest.MoveRef {
		t.Error("a reply came before the push")
	}
	asked := slices.DeleteFunc(r.Model.Prompts(), func(p string) bool { return !strings.Contains(p, "Spell it out in page/7.txt") })
	if len(asked) != 1 {
		t.Errorf("the model was asked %d times about one thread", len(asked))
	}
	t.Logf("pushed after %s, last reply after %s", calls[0].At.Sub(began), calls[len(calls)-1].At.Sub(began))
	t.Logf("%d calls to GitHub, %d of them limited; %d to the model", len(r.GitHub.Calls()), r.limited(), len(r.Model.Prompts()))
}
