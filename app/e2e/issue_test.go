package e2e

import (
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/providers/modeltest"
)

// shop has a bug, and a test command that names each test.
const shop = `
-- .github/poing.json --
{"test_command": "sh run.sh"}
-- run.sh --
set -e
for test in tests/*.sh; do sh "$test"; done
-- tests/test_greet.sh --
test "$(sh greet.sh World)" = "Hello, World"
-- greet.sh --
echo "Hello, $1"
-- farewell.sh --
echo "Goodby, $1"
`

const (
	issueTitle  = "Farewell: `Goodby` lacks its é, again & again"
	issueBranch = "fix/issue-1-farewell-goodby-lacks-its-agai"
)

var withProof = edits(spelling, create("tests/test_farewell.sh", `test "$(sh farewell.sh Ann)" = "Goodbye, Ann"`+"\n"))

type tracker struct {
	*World
	repo *githubtest.Repo
}

// newTracker runs the test in parallel. By default the model mends the bug and adds a test.
func newTracker(t *testing.T, options Options, fix string) *tracker {
	t.Helper()
	t.Parallel()
	if options.Model == nil {
		options.Model = modeltest.Replies(withProof)
	}
	return (&tracker{World: Start(t, options)}).another("acme/shop", fix)
}

func (k *tracker) another(name, fix string) *tracker {
	config := githubtest.File{Path: ".github/poing.json", Content: `{"test_command": "sh run.sh", "fix": {` + fix + `}}`}
	return &tracker{k.World, k.GitHub.CreateRepo(name, append(githubtest.Files(shop), config)...)}
}

func (k *tracker) report(by string, labels ...string) *githubtest.Issue {
	return k.repo.OpenIssue(by, issueTitle, "farewell.sh prints a word with a letter missing.", labels...)
}

func (k *tracker) onlyPull() *githubtest.Pull {
	k.Helper()
	pulls := k.repo.Pulls()
	if len(pulls) != 1 {
		k.Fatalf("there are %d pull requests", len(pulls))
	}
	return pulls[0]
}

func TestALabelLeadsToAPullRequestWithItsProof(t *testing.T) {
	k := newTracker(t, Options{}, "")
	issue := k.report(stranger)
	issue.Comment(stranger, "AUTHORS-DETAIL")
	issue.Comment("bystander", "BYSTANDERS-WORDS")
	issue.Label(maintainer, "poing-work")
	expectWords(t, k.Result(issue, 1), "Opened [#2]("+k.onlyPull().URL()+")")

	pull := k.onlyPull()
	if pull.Branch != issueBranch || pull.Base != "main" || pull.Title() != "fix(#1): "+issueTitle || pull.Draft() {
		t.Errorf("the pull request is %q, from %s to %s, draft %v", pull.Title(), pull.Branch, pull.Base, pull.Draft())
	}
	t.Log(pull.Text().Body)
	expectWords(t, pull.Text().Body, "Closes #1", "Spell Goodbye in full", "fail without the fix", "| passed | passed |", "tokens")
	if got := k.repo.Git("log", "--format=%an", "main.."+issueBranch); got != botLogin || k.repo.ReadFile(issueBranch, "farewell.sh") != mended {
		t.Errorf("the branch's commits are by %q", got)
	}
	expectWords(t, k.Model.Prompts()[0], "a letter missing", "AUTHORS-DETAIL")
	expectNoWords(t, k.Model.Prompts()[0], "BYSTANDERS-WORDS")
	k.Await("a reaction", func() bool { return len(issue.Text().Reactions) == 1 })
}

func TestAskingAgainUpdatesTheSamePullRequest(t *testing.T) {
	k := newTracker(t, Options{Model: func(_ int, prompt string) string {
		if strings.Contains(prompt, "ALSO-WAVE") {
			return edits(create("wave.sh", "echo wave\n"))
		}
		return withProof
	}}, "")
	issue := k.report(maintainer)
	k.Ask(issue, "/work")
	pull := k.onlyPull()
	theirs := k.repo.Commit(issueBranch, maintainer, githubtest.File{Path: "notes.txt", Content: "mine\n"})
	pull.Edit(maintainer, pull.Title(), pull.Text().Body+"\n\nA reviewer's note.")
	issue.Edit(maintainer, "Another title", issue.Text().Body)

	expectWords(t, k.Ask(issue, "/fix ALSO-WAVE"), "to [#2]")
	k.onlyPull()
	if k.repo.Git("rev-parse", issueBranch+"^") != theirs || k.repo.ReadFile(issueBranch, "wave.sh") == "" {
		t.Error("the new commit is not on top of the person's")
	}
	expectWords(t, pull.Text().Body, "Closes #1", "A reviewer's note.", "Update", "wave.sh", "no reproduction")

	pull.Close(maintainer)
	issue.Edit(maintainer, issueTitle, issue.Text().Body)
	k.Ask(issue, "@poing-ai work ALSO-WAVE")
	if pulls := k.repo.Pulls(); len(pulls) != 2 || pulls[1].Branch != issueBranch+"-2" || k.repo.Git("rev-parse", pulls[1].Branch+"^") != k.repo.Head("main") {
		t.Errorf("after the first was closed, the pull requests are %+v", pulls)
	}
}

func TestAQuestionGetsAnAnswer(t *testing.T) {
	k := newTracker(t, Options{Model: modeltest.Replies(decline("F1"))}, "")
	issue := k.report(maintainer)
	expectWords(t, k.Ask(issue, "/work"), "No change made", "It is meant that way.")
	issue.Close(maintainer)
	expectWords(t, k.Ask(issue, "/work"), "This issue is closed")
	if len(k.repo.Pulls()) != 0 || k.repo.Head(issueBranch) != "" {
		t.Error("something was pushed")
	}
}

func TestTheIssueIsReadAsTheMaintainerSawIt(t *testing.T) {
	k := newTracker(t, Options{Flags: []string{"--redeliver-every", "0"}}, "")
	issue := k.report(stranger)
	comment := issue.Comment(stranger, "Harmless.")
	k.whileDown(func() { issue.Comment(maintainer, "/work") }, func() {
		issue.Edit(stranger, "SWAPPED", "SWAPPED")
		issue.EditComment(comment, stranger, "SWAPPED")
		issue.Comment(stranger, "SWAPPED")
	})
	k.Result(issue, 1)
	expectWords(t, k.Model.Prompts()[0], "a letter missing", "Harmless.")
	expectNoWords(t, k.Model.Prompts()[0]+k.onlyPull().Title(), "SWAPPED")
}

func TestAutoWork(t *testing.T) {
	const on = `"auto_work_on_issues": true`
	off := newTracker(t, Options{}, "")
	public, anyone, private := off.another("acme/public", on), off.another("acme/anyone", on+`, "auto_work_authors": "anyone"`), off.another("acme/private", on)
	public.repo.MakePublic()
	anyone.repo.MakePublic()

	// The last is labelled by an issue template.
	waiting := []*githubtest.Issue{off.report(maintainer), public.report(stranger), public.report(stranger, "auto-fix")}
	off.awaitTurnedDown(len(waiting))
	worked := []*githubtest.Issue{public.report(maintainer, "auto-fix", "poing-work"), anyone.report(stranger), private.report(stranger, "auto-fix")}
	for _, issue := range worked {
		expectWords(t, off.Result(issue, 1), "Opened")
	}
	// A second run on the first issue would have been ahead of this one.
	worked[0].Close(maintainer)
	expectWords(t, off.Ask(worked[0], "/work"), "closed")
	if n := len(byBot(worked[0].Comments())); n != 2 {
		t.Errorf("an issue opened with labels has %d status comments", n-1)
	}
	for _, issue := range waiting {
		if len(issue.Comments()) != 0 {
			t.Errorf("%s got %+v", issue.URL(), issue.Comments())
		}
	}
}

func TestACaveatMakesADraftWherePlansHaveThem(t *testing.T) {
	k := newTracker(t, Options{Model: modeltest.Replies(edits(spelling))}, "")
	plain := k.another("acme/plain", "")
	plain.repo.RefuseDrafts()
	for each, draft := range map[*tracker]bool{k: true, plain: false} {
		each.repo.Commit("main", maintainer, githubtest.File{Path: ".github/poing.json", Content: `{"fix": {"branch_prefix": "bot/"}}`})
		each.Ask(each.report(maintainer), "/work")
		pull := each.onlyPull()
		if pull.Draft() != draft || !strings.HasPrefix(pull.Branch, "bot/1-farewell") {
			t.Errorf("%s: draft %v from %s", each.repo.FullName(), pull.Draft(), pull.Branch)
		}
		expectWords(t, pull.Text().Body, "[!WARNING]", "no reproduction")
	}
}

func TestABranchIsNamedWhenNoPullRequestMayBeOpened(t *testing.T) {
	k := newTracker(t, Options{}, "")
	k.GitHub.Inject(githubtest.Fault{Route: "POST /repos/{owner}/{repo}/pulls", Status: 403})
	expectWords(t, k.Ask(k.report(maintainer), "/work"), issueBranch, "yours to open", "fail without the fix")
}
