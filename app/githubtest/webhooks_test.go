package githubtest

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"testing"
	"time"
)

func TestSignMatchesGitHubsVector(t *testing.T) {
	const want = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	if got := Sign("It's a Secret to Everybody", []byte("Hello, World!")); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMissedDeliveriesAreSentAgainOnRequest(t *testing.T) {
	s := newScene(t)
	s.pull.Comment(Maintainer, "/fix")
	newest := s.as(s.jwt(time.Minute), "GET /app/hook/deliveries?per_page=1", "").is(200, "#=1", "0.event=issue_comment", "0.status_code=0")
	s.as(s.jwt(time.Minute), newest.next(), "").is(200, "0.event=pull_request")

	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if r.Header.Get("X-Hub-Signature-256") != Sign(s.App().WebhookSecret, body) || r.Header.Get("X-GitHub-Delivery") != newest.text("0.guid") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer receiver.Close()
	s.SetWebhookURL(receiver.URL)
	s.as(s.jwt(time.Minute), "POST /app/hook/deliveries/"+newest.text("0.id")+"/attempts", "").is(202)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := s.Await(ctx, func() bool { return len(s.Deliveries()) == 3 }); err != nil {
		t.Fatal(err)
	}
	d := s.Deliveries()[2]
	answer{t: t, status: d.Status, body: d.Payload}.is(200, "comment.body=/fix", "issue.pull_request.html_url="+s.pull.URL())
}

func TestManifestFlow(t *testing.T) {
	s := newScene(t)
	press := func(page answer) *url.URL {
		action := regexp.MustCompile(`action="([^"]+)"`).FindSubmatch(page.is(200).body)[1]
		return must(url.Parse(s.as("", "POST "+s.URL+html.UnescapeString(string(action)), "").is(302).header.Get("Location")))
	}
	manifest := url.Values{"manifest": {`{"name": "My Poing", "url": "http://poing.invalid", "redirect_url": "http://poing.invalid/made",
		"setup_url": "http://poing.invalid/done", "default_permissions": {"issues": "write"}, "default_events": ["issues"]}`}}
	back := press(s.as("", "POST "+s.URL+"/organizations/acme/settings/apps/new?state=S", manifest.Encode()))
	if back.Path != "/made" || back.Query().Get("state") != "S" {
		t.Errorf("sent back to %s", back)
	}
	convert := "POST /app-manifests/" + back.Query().Get("code") + "/conversions"
	app := s.as("", convert, "").is(201, "slug=my-poing", "pem=-----BEGIN RSA PRIVATE KEY", "permissions.issues=write")
	s.as("", convert, "").is(404)
	if s.repo.Installation() != 0 {
		t.Error("the new App is installed already")
	}
	if done := press(s.as("", "GET "+app.text("html_url")+"/installations/new", "")); done.Query().Get("setup_action") != "install" {
		t.Errorf("sent on to %s", done)
	}
	s.mint("").is(201)
}
