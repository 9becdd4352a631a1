package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/providers/modeltest"
)

const (
	postComment = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments"
	editComment = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}"
	postCheck   = "POST /repos/{owner}/{repo}/check-runs"
	postPull    = "POST /repos/{owner}/{repo}/pulls"
	postReply   = "mutation addPullRequestReviewThreadReply"
	resolve     = "mutation resolveReviewThread"
)

func TestTokensAreNarrowedAndNeverShown(t *testing.T) {
	r := newReview(t, Options{})
	r.GitHub.ChangeApp(func(app *githubtest.App) {
		app.Permissions["workflows"], app.Permissions["administration"] = "write", "write"
	})
	shown := r.fix() + r.Server.Output() + strings.Join(r.Model.Prompts(), "")
	r.expectFixed()
	for _, grant := range r.GitHub.Grants() {
		if !slices.Equal(grant.Repositories, []string{"greeter"}) || grant.Permissions["workflows"]+grant.Permissions["administration"] != "" {
			t.Errorf("a token has %v on %v", grant.Permissions, grant.Repositories)
		}
		if strings.Contains(shown, grant.Token[len(grant.Token)-30:]) {
			t.Error("a token was shown")
		}
	}
	if n := len(r.GitHub.Grants()); n != 1 {
		t.Errorf("%d tokens for one run", n)
	}
}

func TestAnAppWithoutTheOptionalPermissionsStillFixes(t *testing.T) {
	r := newReview(t, Options{})
	r.GitHub.ChangeApp(func(app *githubtest.App) {
		delete(app.Permissions, "checks")
		delete(app.Permissions, "actions")
		delete(app.Permissions, "statuses")
	})
	for _, route := range []string{"POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions", "GET /app/hook/deliveries"} {
		r.GitHub.Inject(githubtest.Fault{Route: route, Status: 403, Times: 100})
	}
	r.fix()
	r.expectFixed()
}

func TestATokenThatExpiresIsReplaced(t *testing.T) {
	r := newReview(t, Options{})
	routes := []string{githubtest.GitFetch, "query", githubtest.MoveRef, postReply, postCheck}
	for _, route := range routes {
		r.GitHub.Inject(githubtest.Fault{Route: route, Do: r.GitHub.ExpireTokens})
	}
	r.fix()
	r.expectFixed()
	for _, route := range routes {
		if calls := r.GitHub.Calls(route); len(calls) < 2 || calls[0].Status != 401 {
			t.Errorf("%s was called %+v, want it refused and then repeated", route, calls)
		}
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*githubtest.Server){
		"REST":      func(gh *githubtest.Server) { gh.LimitRate(githubtest.Core, 0, 2*time.Second) },
		"GraphQL":   func(gh *githubtest.Server) { gh.LimitRate(githubtest.GraphQL, 0, 2*time.Second) },
		"secondary": func(gh *githubtest.Server) { gh.LimitWrites(1, 2*time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newReview(t, Options{})
			route := postReply
			if name == "REST" {
				route = postCheck
			}
			r.GitHub.Inject(githubtest.Fault{Route: route, Do: func() { limit(r.GitHub) }})
			r.fix()
			r.expectFixed()
			if n := r.limited(); n == 0 || n > 4 {
				t.Errorf("%d calls were refused, want a few", n)
			}
			if n := len(r.Model.Prompts()); n != 1 {
				t.Errorf("the model was asked %d times", n)
			}
		})
	}
}

func (r *review) limited() int {
	return len(slices.DeleteFunc(r.GitHub.Calls(), func(c githubtest.Call) bool { return !c.Limited }))
}

// TestEachEffectHappensOnceDespiteServerErrors fails every kind of call once, before or after it takes effect.
func TestEachEffectHappensOnceDespiteServerErrors(t *testing.T) {
	t.Parallel()
	for name, routes := range map[string][]string{
		"reads":    {"query", "GET /repos/{owner}/{repo}/pulls/{pull_number}", "POST /app/installations/{installation_id}/access_tokens"},
		"git":      {githubtest.GitFetch, githubtest.MoveRef},
		"comments": {postComment, editComment},
		"answers":  {postReply, resolve, postCheck},
	} {
		for _, after := range []bool{false, true} {
			if after && name == "reads" {
				continue
			}
			t.Run(fmt.Sprint(name, " after=", after), func(t *testing.T) {
				r := newReview(t, Options{})
				for _, route := range routes {
					r.GitHub.Inject(githubtest.Fault{Route: route, Status: 502, After: after})
				}
				r.fix()
				r.expectFixed()
				for _, route := range routes {
					if calls := r.GitHub.Calls(route); len(calls) == 0 || calls[0].Status != 502 {
						t.Errorf("%s never failed", route)
					}
				}
				if checks, prompts := len(r.repo.Checks()), len(r.Model.Prompts()); checks != 1 || prompts != 1 {
					t.Errorf("%d check runs and %d model calls, want one of each", checks, prompts)
				}
			})
		}
	}
}

func TestAPullRequestWhoseAnswerWasLostIsOpenedOnce(t *testing.T) {
	r := newRepo(t, Options{}, githubtest.File{Path: "farewell.sh", Content: misspelt})
	r.GitHub.Inject(githubtest.Fault{Route: postPull, Status: 502, After: true})
	status := r.Ask(r.repo.OpenIssue(maintainer, "Goodby is misspelt", "See farewell.sh."), "/work")
	if pulls := r.repo.Pulls(); len(pulls) != 1 || r.repo.ReadFile(pulls[0].Head(), "farewell.sh") != mended {
		t.Fatalf("there are %d pull requests, want one with the fix", len(pulls))
	}
	expectWords(t, status, "#2")
}

func TestLongTextsAreCutToFit(t *testing.T) {
	long := strings.Repeat("Ünïcode <&> @all ", 8000)
	r := newReview(t, Options{Model: modeltest.Replies(strings.Replace(
		edits(spelling, create("words.txt", strings.Repeat("a line of words\n", 8000))), "Spell Goodbye in full", long, 1))})
	r.fix()
	r.expectFixed()
	for _, call := range r.GitHub.Calls() {
		if call.Status == 422 && !strings.HasSuffix(call.Route, "/access_tokens") { // the owner has no .github
			t.Errorf("%s was refused", call.Route)
		}
	}
}

func TestEnterpriseServerAddresses(t *testing.T) {
	r := newReview(t, Options{Enterprise: true})
	r.fix()
	r.expectFixed()
}

func TestAnAppUninstalledMidRunStopsAndServesOthers(t *testing.T) {
	var r *review
	r = newReview(t, Options{
		Model: meanwhile(func() { r.GitHub.Uninstall(githubtest.Owner) }, edits(spelling)),
		Flags: []string{"--workers", "1", "--allow-owner", "acme,other"},
	})
	r.pull.Comment(maintainer, "/fix")
	r.Await("a token to be refused", func() bool {
		return slices.ContainsFunc(r.GitHub.Calls("POST /app/installations/{installation_id}/access_tokens"), func(c githubtest.Call) bool { return c.Status == 404 })
	})
	other := &review{World: r.World, repo: r.GitHub.CreateRepo("other/greeter", githubtest.Files(greeter)...)}
	other.open(other.repo, githubtest.PullOptions{})
	other.fix()
	other.expectFixed()
	r.expectUntouched()
}

func TestDeliveriesMissedWhileDownAreAskedFor(t *testing.T) {
	r := newReview(t, Options{Down: true})
	r.pull.Comment(maintainer, "/fix")
	for range 110 { // so that the command is on the second page
		r.pull.Comment(githubtest.Stranger, "+1")
	}
	r.Serve()
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
}

func TestADeliveryThatComesTwiceMakesOneRun(t *testing.T) {
	r := newReview(t, Options{Flags: []string{"--workers", "1"}})
	r.fix()
	for _, d := range r.GitHub.Deliveries() {
		r.GitHub.Redeliver(d)
	}
	// A later request on the same pull request ends after any that they started.
	r.Ask(r.pull.Issue, "/fix")
	if runs := len(byBot(r.pull.Comments())); runs != 2 {
		t.Errorf("%d runs, want 2", runs)
	}
}
