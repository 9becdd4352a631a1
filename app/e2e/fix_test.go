package e2e

import (
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/providers/modeltest"
)

func TestFixOnAPullRequest(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(
		edits(replace("farewell.sh", `Goodby, $1"`, `Goodbye, $1`)), // loses a quote, so the tests fail
		edits(replace("farewell.sh", `$1`, `$1"`)),
	)})
	status := r.fix()

	r.expectFixed()
	r.expectChanged("farewell.sh")
	head := r.pull.Head()
	expectWords(t, status, head[:7], "sh test.sh")
	prompts := r.Model.Prompts()
	if len(prompts) != 2 {
		t.Fatalf("the model was asked %d times", len(prompts))
	}
	expectWords(t, prompts[0], "This word lacks its last letter.", "Goodby,")
	expectWords(t, strings.TrimPrefix(prompts[1], prompts[0]), "farewell.sh", "syntax error")
	if got := r.repo.Git("log", "-1", "--format=%ae", head); got != r.GitHub.Email(botLogin) {
		t.Errorf("the commit is by %s", got)
	}
	if command := r.pull.Comments()[0]; len(command.Reactions) == 0 {
		t.Error("the command got no reaction")
	}
	if checks := r.repo.Checks(); len(checks) != 1 || checks[0].HeadSHA != head || checks[0].Conclusion != "success" {
		t.Errorf("the check runs are %+v", checks)
	}
}

func TestASuggestionNeedsNoModel(t *testing.T) {
	r := newReview(t, Options{})
	r.pull.EditComment(r.pull.Threads()[0].Comments[0].ID, maintainer, "```suggestion\r\n"+strings.TrimSpace(mended)+"\r\n```")
	r.fix()
	r.expectFixed()
	if n := len(r.Model.Prompts()); n != 0 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestAChangeThatFailsTheTestsIsNotPushed(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(edits(spelling, replace("greet.sh", "Hello", "Hi")), `{"summary": "All tests pass."}`)})
	expectWords(t, r.fix(), "unverified")
	r.expectUntouched()
	if n := len(r.GitHub.Calls(githubtest.GitPush, githubtest.MoveRef)); n != 0 {
		t.Errorf("%d pushes", n)
	}
}

func TestTheTestsRunInTheSandbox(t *testing.T) {
	r := newRepo(t, Options{})
	r.repo.Commit("main", maintainer, githubtest.File{Path: "test.sh", Content: `set -e
test -z "$POING_WEBHOOK_SECRET"
test ! -e ` + r.Setup.Dir + `/app.pem
test "$(grep -c : /proc/net/dev)" = 1
` + runsFarewell})
	r.open(r.repo, githubtest.PullOptions{})
	r.fix()
	r.expectFixed()
}
