package githubtest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTokensAreNarrowedAndExpire(t *testing.T) {
	s := newScene(t)
	s.CreateRepo("acme/other")
	if !regexp.MustCompile(`^ghs_4242_[\w-]+\.[\w-]+\.[\w-]+$`).MatchString(s.token) || len(s.token) < 500 {
		t.Errorf("token %q does not have the real shape", s.token)
	}
	s.as(s.jwt(time.Hour), "GET /app", "").is(401)
	s.as(s.jwt(-time.Second), "GET /app", "").is(401)
	s.call("GET /app", "").is(401)
	s.mint(`{"permissions": {"workflows": "write"}}`).is(422)
	s.mint(`{"repositories": ["absent"]}`).is(422)

	narrow := s.mint(`{"repositories": ["shop"], "permissions": {"contents": "read"}}`).is(201, "repositories.0.name=shop").text("token")
	s.as(narrow, "GET "+shop+"/contents/a.txt", "").is(200, "content=MQoyCjMK")
	s.as(narrow, "POST "+shop+"/issues/1/comments", `{"body": "x"}`).is(403, "message="+inaccessible)
	s.as(narrow, "GET /repos/acme/other", "").is(404)

	s.ExpireTokens()
	s.call("GET "+shop, "").is(401)
	s.token = s.mint("").text("token")
	mint := fmt.Sprintf("POST /app/installations/%d/access_tokens", s.repo.Installation())
	s.Uninstall(Owner)
	s.call("GET "+shop, "").is(401)
	s.as(s.jwt(time.Minute), mint, "").is(404)
}

func TestAppAndUsers(t *testing.T) {
	s := newScene(t, Options{Enterprise: true})
	app, id := s.jwt(time.Minute), fmt.Sprint(s.repo.Installation())
	s.as(app, "GET /app", "").is(200, "slug=poing-ai", "owner.login=acme")
	s.as(app, "GET /app/installations/"+id, "").is(200, "permissions.contents=write")
	s.call("GET "+s.URL+shop, "").is(404)
	s.call("GET "+shop, "").is(200, "clone_url="+s.repo.CloneURL())
	s.call("GET /users/poing-ai%5Bbot%5D", "").is(200, "type=Bot")
	s.call("GET /user", "").is(403)
	s.as(s.Token(Maintainer), "GET /user", "").is(200, "login="+Maintainer)
	s.as(s.repo.ActionsToken(Permissions{"issues": "write"}), "POST "+shop+"/issues/1/comments", `{"body": "x"}`).is(201, "user.login="+actionsBot)

	s.call("GET "+shop+"/collaborators/maintainer/permission", "").is(200, "permission=write")
	s.call("GET "+shop+"/collaborators/stranger/permission", "").is(200, "permission=none")
	s.repo.MakePublic()
	s.call("GET "+shop+"/collaborators/stranger/permission", "").is(200, "permission=read")
}

func TestIssuesAndComments(t *testing.T) {
	s := newScene(t)
	issue := s.repo.OpenIssue(Stranger, "Broken", "It is.", "bug")
	for i := range 101 {
		issue.Comment(Stranger, fmt.Sprint("comment ", i))
	}
	s.call("GET "+shop+"/issues/2", "").is(200, "title=Broken", "pull_request=<nil>", "labels.0.name=bug")
	s.call("GET "+shop+"/issues/1", "").is(200, "pull_request.html_url="+s.pull.URL())
	s.call("GET "+shop+"/pulls/2", "").is(404)
	firstPage := s.call("GET "+shop+"/issues/2/comments?per_page=500", "").is(200, "#=100")
	s.call(firstPage.next(), "").is(200, "#=1", "0.body=comment 100")

	comment := shop + "/issues/comments/" + s.call("POST "+shop+"/issues/2/comments", `{"body": "one"}`).is(201).text("id")
	s.call("PATCH "+comment, `{"body": "two"}`).is(200, "body=two", "user.login=poing-ai[bot]")
	s.call("PATCH "+comment, `{"body": "`+strings.Repeat("é", maxBody+1)+`"}`).is(422, "errors.0.message=body is too long")
	s.call("POST "+comment+"/reactions", `{"content": "eyes"}`).is(201)
	s.call("POST "+comment+"/reactions", `{"content": "eyes"}`).is(200)
	s.call("POST "+shop+"/issues/2/reactions", `{"content": "eyes"}`).is(201)
	if last := issue.Comments()[101]; len(last.Versions) != 2 || len(last.Reactions) != 1 {
		t.Errorf("the comment is %+v", last)
	}
	issue.DeleteComment(issue.Comments()[101].ID)
	s.call("PATCH "+comment, `{"body": "three"}`).is(404)
	issue.Edit(Stranger, "Fine", "Now.")
	issue.Close(Maintainer)
	s.call("GET "+shop+"/issues/2", "").is(200, "state=closed", "body=Now.")
}

func TestPullRequests(t *testing.T) {
	s := newScene(t)
	base := s.repo.Head(DefaultBranch)
	s.repo.Commit(DefaultBranch, Maintainer, File{Path: "b.txt", Content: "b\n"})
	s.call("GET "+shop+"/pulls/1", "").is(200, "head.sha="+s.repo.Head("work/a"), "base.sha="+base)
	s.call("GET "+shop+"/compare/main...work%2Fa?per_page=1", "").is(200, "status=diverged", "merge_base_commit.sha="+base)
	s.call("GET "+shop+"/compare/main..."+strings.Repeat("1", 40), "").is(404)

	s.pull.Review(Maintainer, ChangesRequested, "No.")
	s.pull.StartThread(Maintainer, Place{Path: "a.txt", Line: 4}, "Why?")
	s.call("GET "+shop+"/pulls/1/reviews", "").is(200, "0.state=CHANGES_REQUESTED")
	top := fmt.Sprint(s.pull.Threads()[0].Comments[0].ID)
	s.call("POST "+shop+"/pulls/comments/"+top+"/reactions", `{"content": "eyes"}`).is(201)

	const open = `{"title": "T", "head": "work/a", "base": "main", "draft": true}`
	s.call("POST "+shop+"/pulls", open).is(422, "errors.0.message=A pull request already exists")
	s.pull.Close(Maintainer)
	s.call("POST "+shop+"/pulls", open).is(201, "draft=true", "number=2")
	s.call("PATCH "+shop+"/pulls/2", `{"body": "B"}`).is(200, "title=T", "body=B")
	s.call("GET "+shop+"/pulls?state=all&head=acme:work/a", "").is(200, "#=2")
	s.call("GET "+shop+"/pulls?head=acme:other", "").is(200, "#=0")
	s.repo.Pulls()[1].Merge(Maintainer)
	s.call("GET "+shop+"/pulls/2", "").is(200, "merged=true", "state=closed")
	s.call("POST "+shop+"/pulls", open).is(422, "errors.0.message=No commits between")
	s.repo.RefuseDrafts()
	s.call("POST "+shop+"/pulls", open).is(422, "errors.0.message=Draft pull requests are not supported")
}

func TestChecksAndLogs(t *testing.T) {
	s := newScene(t)
	head := s.pull.Head()
	s.repo.AddCheck(Check{Name: "test", HeadSHA: head, Conclusion: "success", Log: "old"})
	s.repo.AddCheck(Check{Name: "test", HeadSHA: head, Conclusion: "failure", Log: "boom", Annotations: []Annotation{{Path: "a.txt", StartLine: 2, Message: "m"}}})
	id := s.call("GET "+shop+"/commits/"+head+"/check-runs", "").is(200, "total_count=1", "check_runs.0.app.slug=github-actions").text("check_runs.0.id")
	s.call("GET "+shop+"/check-runs/"+id+"/annotations", "").is(200, "0.end_line=2")
	link := s.call("GET "+shop+"/actions/jobs/"+id+"/logs", "").is(302).header.Get("Location")
	if log := s.as("", "GET "+link, "").is(200).body; string(log) != "boom" {
		t.Errorf("the log is %q", log)
	}
	s.call("POST "+shop+"/check-runs", `{"name": "Poing", "head_sha": "`+head+`", "output": {"title": "T", "summary": "S"}}`).is(201, "output.summary=S")
}

func TestGitDataSignsOnlyPlainCommits(t *testing.T) {
	s := newScene(t)
	s.repo.RequireSignatures()
	head := s.pull.Head()
	base := s.repo.Git("rev-parse", head+"^{tree}")
	blob := s.call("POST "+shop+"/git/blobs", `{"content": "aGkK", "encoding": "base64"}`).is(201).text("sha")
	tree := s.call("POST "+shop+"/git/trees", fmt.Sprintf(`{"base_tree": %q, "tree": [
		{"path": "bin/hi", "mode": "100755", "type": "blob", "sha": %q}, {"path": "a.txt", "mode": "100644", "type": "blob", "sha": null}]}`, base, blob)).is(201).text("sha")
	s.call("POST "+shop+"/git/trees", `{"tree": [{"path": ".github/workflows/ci.yml", "mode": "100644", "content": "x"}]}`).is(403)

	commit := fmt.Sprintf(`{"message": "M", "tree": %q, "parents": [%q]`, tree, head)
	unsigned := s.call("POST "+shop+"/git/commits", commit+`, "author": {"name": "n", "email": "e"}}`).is(201, "verification.verified=false").text("sha")
	signed := s.call("POST "+shop+"/git/commits", commit+"}").is(201, "verification.verified=true", "author.name=poing-ai[bot]").text("sha")
	move := func(sha string) answer { return s.call("PATCH "+shop+"/git/refs/heads/work/a", `{"sha": "`+sha+`"}`) }
	move(unsigned).is(422, "message=Repository rule violations")
	move(signed).is(200)
	move(head).is(422, "message=Update is not a fast forward")
	if got := s.repo.Git("ls-tree", "-r", "--format=%(objectmode) %(path)", s.pull.Head()); got != "100755 bin/hi" {
		t.Errorf("the pull request holds %q", got)
	}
	create := `{"ref": "refs/heads/work/b", "sha": "` + signed + `"}`
	s.call("POST "+shop+"/git/refs", create).is(201)
	s.call("POST "+shop+"/git/refs", create).is(422, "message=Reference already exists")
	s.call("GET "+shop+"/git/ref/heads/work/b", "").is(200, "object.sha="+signed)
	s.call("GET "+shop+"/git/matching-refs/heads/wo", "").is(200, "#=2")
}

func TestFaultsAndLimits(t *testing.T) {
	s := newScene(t)
	const route = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments"
	comment := func() answer { return s.call("POST "+shop+"/issues/1/comments", `{"body": "x"}`) }
	s.Inject(Fault{Route: route, Skip: 1, Status: 502})
	s.Inject(Fault{Route: route, Skip: 1, Status: 504, After: true})
	comment().is(201)
	comment().is(502)
	comment().is(504)
	if comments, calls := len(s.pull.Comments()), len(s.Calls(route)); comments != 2 || calls != 3 {
		t.Errorf("%d comments from %d calls, want 2 from 3", comments, calls)
	}

	s.LimitWrites(1, time.Minute)
	comment().is(201)
	if wait := comment().is(403, "message=You have exceeded a secondary").header.Get("Retry-After"); wait == "" {
		t.Error("no Retry-After")
	}
	s.LimitRate(Core, 1, time.Minute)
	s.call("GET "+shop, "").is(200)
	if left := s.call("GET "+shop, "").is(403).header.Get("X-Ratelimit-Remaining"); left != "0" {
		t.Errorf("remaining is %q", left)
	}
	s.graph(`{viewer{login}}`, nil).is(200, "data.viewer.login=poing-ai[bot]")
	s.LimitRate(GraphQL, 0, time.Minute)
	s.graph(`{viewer{login}}`, nil).is(200, "errors.0.type=RATE_LIMITED")
}

func TestTheContractCatchesMistakes(t *testing.T) {
	s := newScene(t)
	for name, mistake := range map[string]func(){
		"unknown route":     func() { s.call("GET "+shop+"/threads", "") },
		"unknown parameter": func() { s.call("GET "+shop+"/pulls?branch=a", "") },
		"wrong parameter":   func() { s.call("GET "+shop+"/pulls?state=merged", "") },
		"unknown field":     func() { s.call("POST "+shop+"/issues/1/comments", `{"body": "x", "text": "x"}`) },
		"missing field":     func() { s.call("POST "+shop+"/pulls", `{"title": "x"}`) },
		"wrong value":       func() { s.call("POST "+shop+"/issues/1/reactions", `{"content": "wave"}`) },
		"wrong selection":   func() { s.graph(`{viewer{nickname}}`, nil) },
		"wrong variable": func() {
			s.graph(`mutation($in: ResolveReviewThreadInput!){resolveReviewThread(input:$in){clientMutationId}}`, obj{"in": obj{"id": "x"}})
		},
		"wrong answer": func() {
			s.repo.AddCheck(Check{HeadSHA: s.pull.Head(), Conclusion: "stale"}) // a suite can be that, and a run cannot
			s.call("GET "+shop+"/commits/"+s.pull.Head()+"/check-runs", "")
		},
		"wrong webhook": func() {
			defer s.act()()
			s.repo.emit("issues", "opened", Stranger, func() obj { return obj{"issue": obj{"number": "one"}} })
		},
	} {
		mistake()
		if violations := s.TakeViolations(); len(violations) != 1 {
			t.Errorf("%s: violations %q, want one", name, violations)
		}
	}
}
