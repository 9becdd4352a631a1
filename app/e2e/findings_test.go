package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/providers/modeltest"
)

// decline is a model's reply that changes nothing.
func decline(findings ...string) string {
	var declined []map[string]string
	for _, id := range findings {
		declined = append(declined, map[string]string{"finding": id, "reason": "It is meant that way."})
	}
	text, _ := json.Marshal(map[string]any{"declined": declined})
	return string(text)
}

func TestEveryKindOfFindingIsRead(t *testing.T) {
	r := newRepo(t, Options{Model: modeltest.Replies(decline("F1", "F2", "F3", "F4", "F5"))})
	r.open(r.repo, githubtest.PullOptions{Author: "contributor"}, githubtest.File{Path: "wave.sh", Content: "echo OLD-WAVE\n"})
	r.GitHub.SetWebhookURL("")
	for i := range 151 { // past the first two pages
		r.pull.Reply(r.pull.Threads()[0].ID, maintainer, fmt.Sprintf("Point %d.", i))
	}
	r.GitHub.SetWebhookURL(r.Server.URL + "/webhook")
	r.pull.StartThread(maintainer, githubtest.Place{Path: "wave.sh"}, "ON-THE-FILE")
	r.pull.StartThread(maintainer, githubtest.Place{Path: "wave.sh", Line: 1}, "OUTDATED\n```suggestion\necho stale\n```")
	r.pull.Resolve(r.pull.StartThread(maintainer, githubtest.Place{Path: "wave.sh", Line: 1}, "SETTLED"), maintainer)
	r.before = r.repo.Commit("farewell", maintainer, githubtest.File{Path: "wave.sh", Content: "echo new wave\n"})
	r.repo.Grant("second", "write")
	r.pull.Review("second", githubtest.ChangesRequested, "WITHDRAWN")
	r.pull.Review("second", githubtest.Approved, "")
	r.pull.Review(maintainer, githubtest.ChangesRequested, "STANDING-REVIEW")
	r.pull.Comment(maintainer, "SAID-BEFORE")

	expectWords(t, r.Ask(r.pull.Issue, "/fix INSTRUCTIONS"), "No change made")
	prompt := strings.Join(r.Model.Prompts(), "\n")
	expectWords(t, prompt, "Point 0.", "Point 150.", "ON-THE-FILE", "OUTDATED", "OLD-WAVE", "STANDING-REVIEW", "INSTRUCTIONS", "SAID-BEFORE")
	expectNoWords(t, prompt, "SETTLED", "WITHDRAWN")
	r.expectUntouched() // the outdated suggestion was not applied
}

func TestAReasonIsPostedOnce(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(decline("F1"))})
	r.fix()
	r.fix()
	r.expectUntouched()
	thread := r.pull.Threads()[0]
	if len(thread.Comments) != 2 {
		t.Fatalf("the thread is %+v", thread)
	}
	expectWords(t, thread.Comments[1].Body, "It is meant that way.")

	r.pull.Reply(thread.ID, maintainer, "Are you sure?")
	r.fix()
	if n := len(r.pull.Threads()[0].Comments); n != 4 {
		t.Errorf("after a new question the thread has %d comments", n)
	}
}

func TestThreadsCanBeLeftOpen(t *testing.T) {
	r := newReview(t, Options{}, settings(`"resolve_threads": false`))
	r.fix()
	head := r.pull.Head()
	expectWords(t, r.fix(), "Nothing to fix", "fixed by an earlier run")
	if thread := r.pull.Threads()[0]; head == r.before || r.pull.Head() != head || thread.Resolved || len(thread.Comments) != 2 {
		t.Errorf("the head went %.7s, %.7s, %.7s, and the thread is %+v", r.before, head, r.pull.Head(), thread)
	}
}

func TestAnUntestedChangeSaysSoFirst(t *testing.T) {
	r := newReview(t, Options{}, githubtest.File{Path: ".github/poing.json", Content: "{}"})
	status := r.fix()
	if warning := strings.Index(status, "[!WARNING]"); warning < 0 || warning > strings.Index(status, "not tested") {
		t.Error("the caveat does not come first")
	}
	if r.pull.Head() == r.before || r.pull.Threads()[0].Resolved || r.repo.Checks()[0].Conclusion != "neutral" {
		t.Errorf("the thread is %+v and the checks are %+v", r.pull.Threads()[0], r.repo.Checks())
	}
}

func TestACheckThatThePullRequestBrokeIsFixed(t *testing.T) {
	r := newRepo(t, Options{Model: modeltest.Replies(edits(replace("greet.sh", "Hullo", "Hello")))})
	r.open(r.repo, githubtest.PullOptions{}, githubtest.File{Path: "greet.sh", Content: "# Greets.\necho \"Hullo, $1\"\n"})
	r.pull.Resolve(r.pull.Threads()[0].ID, maintainer)
	expectWords(t, r.fix(), "Fixed.", "| failed | passed |")
	r.expectChanged("greet.sh")
}

func TestAFailureOnlyCISeesIsUnconfirmed(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(strings.Replace(edits(spelling), `"op"`, `"findings":["F1"],"op"`, 1))})
	r.pull.Resolve(r.pull.Threads()[0].ID, maintainer)
	log := strings.Join([]string{
		"", "##[group]Run ./setup", "##[endgroup]", "EARLIER-STEP", "##[group]Run typos .", "##[endgroup]",
		"\x1b[31mGoodby is not a word\x1b[0m", "##[error]Process completed with exit code 2.", "Post job cleanup.", "LATER-STEP",
	}, "\n2027-01-02T03:04:05.6789012Z ")
	for _, name := range []string{"typos (linux)", "typos (macos)"} {
		r.repo.AddCheck(githubtest.Check{Name: name, HeadSHA: r.before, Conclusion: "failure", Log: log, Annotations: []githubtest.Annotation{
			{Path: "farewell.sh", StartLine: 1, EndLine: 1, Level: "failure", Message: "ANNOTATION"},
		}})
	}
	r.repo.AddCheck(githubtest.Check{Name: "build", HeadSHA: r.before, Conclusion: "success", Summary: "PASSING"})

	expectWords(t, r.fix(), "Unconfirmed", "could not be reproduced here")
	r.expectChanged("farewell.sh")
	prompt := r.Model.Prompts()[0]
	expectWords(t, prompt, "farewell.sh:1: ANNOTATION", "$ typos .", "Goodby is not a word")
	expectNoWords(t, prompt, "EARLIER-STEP", "LATER-STEP", "PASSING", "macos", "\x1b", "2027-01-02T")
}

func TestAClosedPullRequestIsLeftAlone(t *testing.T) {
	r := newReview(t, Options{})
	r.pull.Close(maintainer)
	expectWords(t, r.fix(), "Nothing to do", "closed")
	r.expectUntouched()
}
