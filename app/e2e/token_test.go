package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/testenv"
)

const actionsLogin = "github-actions[bot]"

// poing runs a command with a token and no server.
func (w *World) poing(token string, env []string, args ...string) (stdout, stderr string, status int) {
	w.Helper()
	cmd := exec.CommandContext(w.Context(), w.Setup.Binary, append(args, w.Setup.Flags...)...)
	cmd.Dir = w.Setup.Dir
	cmd.Env = slices.Concat(w.Setup.Env, []string{
		"GITHUB_TOKEN=" + token, "GITHUB_API_URL=" + w.GitHub.APIURL, "GITHUB_GRAPHQL_URL=" + w.GitHub.GraphQLURL,
		"XDG_CACHE_HOME=" + filepath.Join(w.Setup.Dir, "cache"),
	}, env)
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Fatal(err)
	}
	w.Logf("poing %s printed:\n%.2000s\n%.2000s", args[0], &out, &errs)
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// event runs poing event on the latest event, as the example workflow would.
func (w *World) event(repo *githubtest.Repo) (outputs string, status int) {
	w.Helper()
	all := w.GitHub.Deliveries()
	last, dir := all[len(all)-1], w.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "event.json"), last.Payload, 0o600); err != nil {
		w.Fatal(err)
	}
	token := repo.ActionsToken(githubtest.Permissions{"contents": "write", "issues": "write", "pull_requests": "write", "checks": "write", "actions": "read"})
	_, _, status = w.poing(token, []string{
		"GITHUB_EVENT_NAME=" + last.Event, "GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json"), "GITHUB_OUTPUT=" + filepath.Join(dir, "outputs"),
	}, "event")
	written, _ := os.ReadFile(filepath.Join(dir, "outputs"))
	return string(written), status
}

func TestAWorkflowFixesAPullRequest(t *testing.T) {
	r := newReview(t, Options{Down: true})
	for _, c := range [][2]string{{maintainer, "Looks fine."}, {stranger, "/fix"}} {
		r.pull.Comment(c[0], c[1])
		if outputs, status := r.event(r.repo); status != 0 || !strings.Contains(outputs, "status=ignored") {
			t.Errorf("%v: exit status %d, outputs %q", c, status, outputs)
		}
	}
	expectWords(t, r.pull.Comments()[2].Body, "write access")
	r.expectUntouched()

	r.pull.Comment(maintainer, "/fix")
	outputs, status := r.event(r.repo)
	expectWords(t, outputs, "status=fixed\n", "commit="+r.pull.Head(), "url="+r.pull.URL())
	author := r.repo.Git("log", "--format=%an %ae", r.before+".."+r.pull.Head())
	if status != 0 || !r.pull.Threads()[0].Resolved || author != actionsLogin+" "+r.GitHub.Email(actionsLogin) {
		t.Errorf("exit status %d, commits by %q, thread %+v", status, author, r.pull.Threads()[0])
	}
}

func TestAWorkflowWorksAnIssueAndFailsWithTheFix(t *testing.T) {
	k := newTracker(t, Options{Down: true}, "")
	k.report(stranger).Label(maintainer, "auto-fix")
	if outputs, status := k.event(k.repo); status != 0 || !strings.Contains(outputs, "url="+k.onlyPull().URL()) {
		t.Errorf("exit status %d, outputs %q", status, outputs)
	}

	k = k.another("acme/never", `"test_command": "false"`)
	k.report(stranger).Label(maintainer, "auto-fix")
	if outputs, status := k.event(k.repo); status != 1 || !strings.Contains(outputs, "status=failed") || k.repo.Head(issueBranch) != "" {
		t.Errorf("exit status %d, outputs %q", status, outputs)
	}
}

func TestAWorkflowFindsAStopBeforeItPushes(t *testing.T) {
	var r *review
	r = newReview(t, Options{Down: true, Model: meanwhile(func() {
		r.pull.Comment(stranger, "/fix stop")
		r.pull.Comment(maintainer, "/fix stop")
	}, edits(spelling))})
	r.pull.Comment(maintainer, "/fix")
	outputs, _ := r.event(r.repo)
	expectWords(t, outputs, "status=stopped")
	expectWords(t, r.Result(r.pull.Issue, 1), "**Stopped** by `maintainer`. Nothing was pushed.")
	r.expectUntouched()
}

func TestFixAPullRequestFromATerminal(t *testing.T) {
	r := newReview(t, Options{Down: true, Enterprise: true})
	token := r.GitHub.Token(maintainer)
	stdout, _, status := r.poing(token, nil, "fix", "--repo", "acme/greeter", "--pr-number", "1", "-o", "json")
	var result struct{ SchemaVersion, Status, Commit, Diff string }
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || status != 0 || result.Status != "fixed" || result.Commit != r.pull.Head() {
		t.Fatalf("exit status %d, result %+v, %v", status, result, err)
	}
	if thread := r.pull.Threads()[0]; !thread.Resolved || thread.Comments[1].Author != maintainer {
		t.Errorf("the thread is %+v", thread)
	}

	for _, c := range []struct{ token, args, words string }{
		{"", "--repo acme/greeter --pr-number 1", "GITHUB_TOKEN"},
		{"wrong-token", "--repo acme/greeter --pr-number 1", "401"},
		{token, "--repo greeter --pr-number 1", "OWNER/NAME"},
		{token, "--repo acme/greeter", "--pr-number"},
		{token, "--repo acme/greeter --pr-number 1 --issue-number 1", "either"},
		{token, "--repo acme/greeter --pr-number 9", "no pull request 9"},
		{token, "--repo acme/greeter --issue-number 1", "is a pull request"},
		{token, "--repo acme/greeter --pr-number 1 --dry-run", "--local"},
		{token, "--repo acme/greeter --pr-number 1 --pass-env KEY", "--pass-env"},
	} {
		if _, stderr, status := r.poing(c.token, nil, strings.Fields("fix "+c.args)...); status != 2 || !strings.Contains(stderr, c.words) {
			t.Errorf("%s: exit status %d, want 2 and %q", c.args, status, c.words)
		}
	}
	if n := len(r.pull.Comments()); n != 1 {
		t.Errorf("mistakes at the terminal left %d comments", n-1)
	}
}

func TestATerminalIsAskedAboutABranchThatIsNotThere(t *testing.T) {
	k := newTracker(t, Options{Down: true}, "")
	k.report(stranger)
	_, stderr, status := k.poing(k.GitHub.Token(maintainer), nil, "fix", "--repo", "acme/shop", "--issue-number", "1", "against release/9.x")
	if status != 2 || !strings.Contains(stderr, "There is no branch") {
		t.Errorf("exit status %d:\n%s", status, stderr)
	}
}

func TestFixAnIssueFromATerminal(t *testing.T) {
	k := newTracker(t, Options{Down: true}, "")
	k.report(stranger)
	stdout, _, status := k.poing(k.GitHub.Token(maintainer), []string{"GITHUB_REPOSITORY=acme/shop"}, "fix", "--issue-number", "1", "MIND-THE-COMMA")
	if status != 0 || !strings.Contains(stdout, k.onlyPull().URL()) {
		t.Errorf("exit status %d", status)
	}
	expectWords(t, k.Model.Prompts()[0], "a letter missing", "MIND-THE-COMMA")
}

func TestLocalBringsTheFindingsHome(t *testing.T) {
	r := newReview(t, Options{Down: true})
	r.pull.EditComment(r.pull.Threads()[0].Comments[0].ID, maintainer, "```suggestion\n"+mended+"```")
	clone := t.TempDir()
	testenv.Git(t, clone, "clone", "-q", "-b", "farewell", r.repo.Dir(), ".")
	// The user's copy has moved on, so the suggestion's line is no longer its place.
	testenv.Write(t, clone, "-- farewell.sh --\n# Mine.\n"+misspelt+"-- test.sh --\ntest -z \"$ONLY_OUTSIDE\"\n")
	r.GitHub.CreateRepo("acme/.github", githubtest.File{Path: "poing.json", Content: `{"fix": {"owners_typo": 1}}`})
	calls := len(r.GitHub.Calls())

	_, stderr, status := r.poing(r.GitHub.Token(maintainer), []string{"ONLY_OUTSIDE=1"}, "fix", "-C", clone, "--local", "--repo", "acme/greeter", "--pr-number", "1")
	expectWords(t, stderr, "owners_typo")
	if got, _ := os.ReadFile(filepath.Join(clone, "farewell.sh")); status != 0 || string(got) != "# Mine.\n"+mended {
		t.Errorf("exit status %d, farewell.sh is %q", status, got)
	}
	for _, call := range r.GitHub.Calls()[calls:] {
		if call.Route != "query" && !strings.HasPrefix(call.Route, "GET ") {
			t.Errorf("GitHub got %s", call.Route)
		}
	}
}
