package e2e

import (
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
)

// another opens the same pull request in a new repository of the same World.
func (r *review) another(name string, files ...githubtest.File) *review {
	next := &review{World: r.World, repo: r.GitHub.CreateRepo(name, append(githubtest.Files(greeter), files...)...)}
	next.open(next.repo, githubtest.PullOptions{})
	return next
}

// awaitTurnedDown waits until the server has logged n requests as not taken.
func (w *World) awaitTurnedDown(n int) {
	w.Helper()
	until(w, "requests being turned down", func() bool { return strings.Count(w.Server.Output(), "request not taken") >= n })
}

func settings(fix string) githubtest.File {
	return githubtest.File{Path: ".github/poing.json", Content: `{"test_command": "sh test.sh", "fix": {` + fix + `}}`}
}

func TestAMentionAndAReviewAreTriggers(t *testing.T) {
	r := newReview(t, Options{})
	r.Ask(r.pull.Issue, "Thanks!\r\n@Poing-AI FIX")
	r.expectFixed()
	expectWords(t, r.Model.Prompts()[0], "Thanks!")

	r = r.another("acme/second")
	r.pull.Review(maintainer, githubtest.Commented, "/fix")
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
	r.Await("a reaction to the review", func() bool {
		return slices.ContainsFunc(r.pull.Reviews(), func(c githubtest.Comment) bool { return c.Body == "/fix" && len(c.Reactions) == 1 })
	})
}

func TestACommandInAThreadFixesThatThreadAlone(t *testing.T) {
	r := newReview(t, Options{})
	r.pull.StartThread(maintainer, githubtest.Place{Path: "farewell.sh"}, "Rename this file some day.")
	r.pull.Reply(r.pull.Threads()[0].ID, maintainer, "/fix and keep the comma")
	r.Result(r.pull.Issue, 1)

	asked, other := r.pull.Threads()[0], r.pull.Threads()[1]
	if !asked.Resolved || len(asked.Comments) != 3 || other.Resolved || len(other.Comments) != 1 {
		t.Errorf("the threads are %+v and %+v", asked, other)
	}
	expectWords(t, r.Model.Prompts()[0], "lacks its last letter", "keep the comma")
	expectNoWords(t, r.Model.Prompts()[0], "some day")
	r.Await("a reaction", func() bool { return len(r.pull.Threads()[0].Comments[1].Reactions) == 1 })
}

func TestWhatIsNotACommandStartsNothing(t *testing.T) {
	r := newReview(t, Options{})
	r.pull.Comment("other-app[bot]", "/fix")
	for _, text := range []string{"> /fix\n\nDid you mean that?", "/fixtures", "```\n/fix\n```", "/work"} {
		r.pull.Comment(maintainer, text)
	}
	r.pull.EditComment(r.pull.Comment(maintainer, "later"), maintainer, "/fix")
	r.pull.Label(maintainer, "auto-fix")
	r.fix()
	r.expectFixed()
	accepted := slices.DeleteFunc(r.GitHub.Deliveries(), func(d githubtest.Delivery) bool { return d.Status != 202 })
	if len(accepted) != 1 {
		t.Errorf("%d deliveries were accepted; the bot's own must start nothing either", len(accepted))
	}
}

func TestOneCommentIsEditedAsTheRunGoes(t *testing.T) {
	r, ask, release := heldReview(t, Options{})
	ask()
	r.Await("a reaction and progress", func() bool {
		status := byBot(r.pull.Comments())
		return len(r.pull.Comments()[0].Reactions) == 1 && len(status) == 1 && strings.Contains(status[0].Body, "Writing a change")
	})
	r.pull.Comment(githubtest.Stranger, "/fix stop")
	r.Await("an answer to the stranger", func() bool { return len(byBot(r.pull.Comments())) == 2 })
	release()
	expectWords(t, r.Result(r.pull.Issue, 1), "Fixed.")
	if own := byBot(r.pull.Comments()); len(own) != 2 || len(own[0].Versions) < 2 {
		t.Errorf("the bot's comments are %+v", own)
	}
}

func TestStopPushesNothing(t *testing.T) {
	r, ask, _ := heldReview(t, Options{})
	ask()
	r.pull.Comment(maintainer, "/fix stop")
	expectWords(t, r.Result(r.pull.Issue, 1), "Stopped", maintainer, "Nothing was pushed")
	r.expectUntouched()

	r.fix()
	if !r.pull.Threads()[0].Resolved {
		t.Error("a stop held up the next run")
	}
}

func TestADeletedStatusCommentComesBackWithTheResult(t *testing.T) {
	r, ask, release := heldReview(t, Options{})
	ask()
	r.Await("the status comment", func() bool { return len(byBot(r.pull.Comments())) == 1 })
	r.pull.DeleteComment(byBot(r.pull.Comments())[0].ID)
	release()
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
}
