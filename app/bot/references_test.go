package bot

import (
	"context"
	"testing"

	"poing/app/githubtest"
	"poing/fixer"
	"poing/providers"
	"poing/webhook"
)

func TestWhatARequestPointsToIsReadOrListed(t *testing.T) {
	s := newScene(t)
	fix := s.bot.Fix
	var images []providers.Image
	s.bot.Fix = func(ctx context.Context, w Work) (*fixer.Result, error) {
		images = w.Request.Images
		return fix(ctx, w)
	}
	related := s.repo.OpenIssue(maintainer, "Related", "WRITERS-ISSUE")
	s.repo.OpenIssue(githubtest.Stranger, "Theirs", "STRANGERS-ISSUE")
	s.repo.AddCheck(githubtest.Check{Workflow: "CI", HeadSHA: s.repo.Head("main"), Conclusion: "failure", Log: "RUNS-LOG\n"})
	work := func(body string) (told, status string) {
		issue := s.repo.OpenIssue(maintainer, "Broken", body)
		run := s.asked(webhook.WorkIssue, issue)
		run.Request.Body = body
		related.Edit(maintainer, "Related", "SWAPPED")
		_, told = s.handle(run)
		return told, last(issue.Comments()).Body
	}

	told, status := work("Like #1 and #2, not `#3`. See " + s.repo.RunURL(s.repo.Checks()[0]) + ". <!-- " + s.repo.Upload("hidden.log", "") + " -->\n" +
		`<img width="80" src="` + s.repo.Upload("", "\x89PNG\r\n\x1a\n") + `"> [private.log](` + s.repo.Upload("private.log", "text") + ")\n" +
		"![](" + s.github.URL + "/elsewhere.png)")
	s.expect(told, "WRITERS-ISSUE", "RUNS-LOG", "!SWAPPED", "!STRANGERS-ISSUE")
	s.expect(status, "`issues/2`", "private.log) — it could not be read", "elsewhere.png) — it is outside", "!hidden.log")
	if len(images) != 1 || images[0].MediaType != "image/png" {
		t.Errorf("the images are %q", images)
	}

	s.repo.MakePublic()
	told, status = work(s.repo.Upload("windows.log", "\xff\xfeL\x00O\x00G\x00-\x001\x006\x00"))
	s.expect(told, "LOG-16")
	s.expect(status, "!Skipped")
}
