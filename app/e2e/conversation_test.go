package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/providers/modeltest"
)

// byWords answers with the reply that follows the first of the words which the prompt holds.
func byWords(wordsAndReplies ...string) modeltest.Answer {
	return func(_ int, prompt string) string {
		for i := 0; i < len(wordsAndReplies); i += 2 {
			if strings.Contains(prompt, wordsAndReplies[i]) {
				return wordsAndReplies[i+1]
			}
		}
		return decline("F1")
	}
}

func answer(text string) string {
	quoted, _ := json.Marshal(text)
	return `{"answers": [{"finding": "F1", "text": ` + string(quoted) + `}]}`
}

func (w *World) lastPrompt() string {
	prompts := w.Model.Prompts()
	return prompts[len(prompts)-1]
}

func TestAMentionAsksOrOrders(t *testing.T) {
	r := newReview(t, Options{Model: byWords("who is greeted", answer("The first argument:\n\n```sh\necho \"$1\"\n```"), "tidy", edits(answering(spelling, "F1", "F2")))})
	status := r.Ask(r.pull.Issue, "@poing-ai who is greeted here?")
	expectWords(t, status, "The first argument:", "```", `echo "$1"`)
	expectNoWords(t, status+r.lastPrompt(), "No change made", "lacks its last letter")
	r.expectUntouched()

	r.Ask(r.pull.Issue, "Hey @poing-ai, can you tidy farewell.sh?")
	expectWords(t, r.lastPrompt(), "lacks its last letter")
	r.expectChanged("farewell.sh")
}

func TestHelpShowsTheOwnersDefaultsAndWhatToSwitchOn(t *testing.T) {
	r := newReview(t, Options{}, githubtest.File{Path: ".github/poing.json", Content: `{"fix": {"protected_paths": ["own/**"], "max_tokens": 77000}}`})
	r.GitHub.CreateRepo("acme/.github", githubtest.File{Path: "poing.json", Content: `{"fix": {
		"test_command": "sh test.sh", "protected_paths": ["shared/**"], "max_tokens": 55000, "signoff": true}}`})
	help := r.Ask(r.pull.Issue, "/poing help")
	expectWords(t, help, "`/verify`", "shared/**", "own/**", "77000", "sh test.sh", "workflow", "push (for auto")
	expectNoWords(t, help, "55000")

	expectWords(t, r.fix(), "sh test.sh")
	expectWords(t, r.repo.Git("log", "-1", "--format=%(trailers:key=Signed-off-by)", "farewell"), botLogin+" <"+r.GitHub.Email(botLogin)+">")
	for _, grant := range r.GitHub.Grants() {
		if len(grant.Repositories) != 1 || grant.Repositories[0] == ".github" && (len(grant.Permissions) != 1 || grant.Permissions["contents"] != "read") {
			t.Errorf("a token has %v on %v", grant.Permissions, grant.Repositories)
		}
	}
}

func TestABaseIsUsedOrAskedAbout(t *testing.T) {
	k := newTracker(t, Options{}, "")
	release := k.repo.Commit("release/1.x", maintainer, githubtest.File{Path: "VERSION", Content: "1\n"})
	issue := k.report(maintainer)
	expectWords(t, k.Ask(issue, "/work --base release/1"), "no branch `release/1`")
	k.Ask(issue, "Sorry, against release/1.x.")
	if pull := k.onlyPull(); pull.Base != "release/1.x" || k.repo.Git("rev-parse", pull.Branch+"^") != release {
		t.Errorf("the pull request is from %s to %s", pull.Branch, pull.Base)
	}
}

func TestABranchThatAReportOnlyMentionsIsAskedAbout(t *testing.T) {
	k := newTracker(t, Options{}, "")
	k.repo.Commit("staging", maintainer, githubtest.File{Path: "VERSION", Content: "1\n"})
	issue := k.report(maintainer)
	issue.Comment(maintainer, "It also fails against staging.")
	issue.Comment(maintainer, "We should guard against typos.")
	expectWords(t, k.Ask(issue, "/work"), "against the branch `staging`, or `main`?")
}

func TestAHintComesWithTheRequestBeforeIt(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(decline("F1"), decline("F1"), decline("F1"), decline("F1"))})
	r.Ask(r.pull.Issue, "/fix reject an empty name")
	r.Ask(r.pull.Issue, "/fix look in the lexer")
	expectWords(t, r.lastPrompt(), "reject an empty name", "look in the lexer")
}

func TestABaseThatAWriterNamedEarlierIsNotIgnored(t *testing.T) {
	k := newTracker(t, Options{}, "")
	k.repo.Commit("release/1.x", maintainer, githubtest.File{Path: "VERSION", Content: "1\n"})
	vague, plain := k.report(maintainer), k.report(maintainer)
	vague.Comment(maintainer, "This should be fixed on the release/1.x branch.")
	expectWords(t, k.Ask(vague, "/work"), "against the branch `release/1.x`, or `main`?")

	plain.Comment(maintainer, "Open it against release/1.x.")
	plain.Comment(maintainer, "And guard against typos in docs.")
	k.Ask(plain, "/work")
	if pull := k.onlyPull(); pull.Base != "release/1.x" {
		t.Errorf("the pull request is against %s", pull.Base)
	}
}

func TestPoingsOwnWorkIsCarriedOn(t *testing.T) {
	k := newTracker(t, Options{Model: byWords(
		"ALSO-WAVE", edits(create("wave.sh", "echo wave\n")),
		"BRITISH", withProof,
		"letter missing", strings.Replace(decline("F1"), "It is meant that way.", "Which spelling do you want?", 1),
	)}, "")
	issue := k.report(stranger)
	expectWords(t, k.Ask(issue, "/work"), "Which spelling")
	expectWords(t, k.Ask(issue, "The BRITISH one."), "Opened")
	pull := k.onlyPull()
	opened := pull.Head()

	issue.Edit(stranger, issueTitle, "SWAPPED")
	issue.Comment(maintainer, "Thanks.")
	pull.Comment(maintainer, "Looking.")
	pull.Review(stranger, githubtest.ChangesRequested, "STRANGERS-REVIEW")
	pull.Review(maintainer, githubtest.ChangesRequested, "ALSO-WAVE, please.")
	k.Result(pull.Issue, 1)
	expectWords(t, k.lastPrompt(), "a letter missing")
	expectNoWords(t, k.lastPrompt(), "SWAPPED", "STRANGERS-REVIEW")
	expectWords(t, pull.Text().Body, "Closes #1", "Update: "+pull.Head()[:7], "wave.sh")
	if k.repo.Git("rev-parse", pull.Head()+"^") != opened || len(byBot(issue.Comments())) != 2 || len(byBot(pull.Comments())) != 1 {
		t.Errorf("other words started runs too: %+v, %+v", issue.Comments(), pull.Comments())
	}
}

func TestConventionsAreFollowed(t *testing.T) {
	k := newTracker(t, Options{}, "")
	for message, file := range map[string]githubtest.File{
		"docs: say how to help": {Path: "CONTRIBUTING.md", Content: "Add an entry to the changelog.\n"},
		"feat(log): start one":  {Path: "CHANGELOG.md", Content: "# Changes\n"},
		"chore: add a template": {Path: ".github/pull_request_template.md", Content: "## Summary\n<!-- Say what. -->\n\nFixes #\n\n## How it was tested\n\n## Checklist\n- [x] I have read the CLA\n"},
	} {
		k.repo.CommitAs("main", maintainer, message+"\n\nSigned-off-by: M <m@example.com>", file)
	}
	k.Ask(k.report(maintainer, "enhancement"), "/work")
	pull := k.onlyPull()
	message, body := k.repo.Git("log", "-1", "--format=%B", pull.Head()), pull.Text().Body
	if want := "feat: spell Goodbye in full"; pull.Title() != want || !strings.HasPrefix(message, want+"\n\nSigned-off-by: "+botLogin) {
		t.Errorf("the title is %q, and the commit's message %q", pull.Title(), message)
	}
	expectWords(t, body, "## Summary\n\nSpell Goodbye", "Closes #1\n\n## How it was tested\n\n| Check", "- [ ] I have read the CLA")
	expectNoWords(t, body, "Say what", "Fixes #")
	expectWords(t, body, "a changelog entry in CHANGELOG.md, and this change has none")
	expectWords(t, k.Model.Prompts()[0], "changelog entry", "CHANGELOG.md")
}

func TestReviewBodiesAreWorkedOnce(t *testing.T) {
	r := newReview(t, Options{Model: modeltest.Replies(decline("F1", "F2"))})
	r.pull.Resolve(r.pull.Threads()[0].ID, maintainer)
	r.pull.Review(maintainer, githubtest.Commented, "Please WAVE as well.")
	r.pull.Review(maintainer, githubtest.Commented, "LGTM, thanks! :+1:")
	r.pull.Review("review-app[bot]", githubtest.Commented, "<details><summary>Outside the diff (1)</summary>\n\ngreet.sh: UNQUOTED argument\n</details>")
	r.pull.Review(stranger, githubtest.Commented, "STRANGERS-REVIEW")
	expectWords(t, r.fix(), "Review by maintainer", "Review by review-app", "Skipped")
	expectWords(t, r.lastPrompt(), "WAVE", "UNQUOTED")
	expectNoWords(t, r.lastPrompt(), "LGTM", "STRANGERS-REVIEW")
	expectWords(t, r.fix(), "Nothing to fix")
}
