package web

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"poing/app/bot"
	"poing/app/jobs"
	"poing/fixer"
	"poing/providers"
)

func TestNothingIsShownOrDoneWithoutALogin(t *testing.T) {
	s := newScene(t, Options{})
	run := s.start(pullRequest("shop", 1, "Private title"))
	site, other := &site{Options{Token: token}}, &site{Options{Token: "another server's token"}}
	future := time.Now().Add(time.Hour).Unix()
	for name, cookie := range map[string]string{
		"none": "", "the token": token, "expired": site.sign(fmt.Sprint(time.Now().Unix() - 1)), "another server's": other.sign(fmt.Sprint(future)),
		"extended": strings.Replace(site.sign(fmt.Sprint(future)), fmt.Sprint(future), fmt.Sprint(future+1), 1),
	} {
		for path, form := range map[string]url.Values{
			"/": nil, "/overview": nil, "/runs/" + run.ID: nil, "/runs/" + run.ID + "/cancel": {}, "/runs/" + run.ID + "/retry": {}, "/setup": {},
		} {
			if a := s.do(path, form, "Cookie", cookieName+"="+cookie); a.Request.URL.Path != "/login" || strings.Contains(a.body, "Private") {
				t.Errorf("with the cookie %s, %s led to %s", name, path, a.Request.URL)
			}
		}
	}
	s.expect(s.do("/login", url.Values{"token": {"wrong"}}), http.StatusUnauthorized, "not this server")
	s.expect(s.do("/static/../templates/run.html", nil), http.StatusNotFound)
	s.expect(s.logIn().do("/runs/"+run.ID, nil), http.StatusOK, "Private title", "Cancel run")
}

func TestALogoutEndsThatSessionAlone(t *testing.T) {
	s := newScene(t, Options{})
	s.client.Jar, s.client.CheckRedirect = nil, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	logIn := func() string {
		return cookieName + "=" + s.do("/login", url.Values{"token": {token}}).Cookies()[0].Value
	}
	ended, other := logIn(), logIn()
	// The first release gave its sessions no name.
	nameless := cookieName + "=" + (&site{Options{Token: token}}).sign(fmt.Sprint(time.Now().Add(time.Hour).Unix()))
	for _, cookie := range []string{ended, nameless} {
		s.expect(s.do("/", nil, "Cookie", cookie), http.StatusOK, "Runs")
		s.do("/logout", url.Values{}, "Cookie", cookie)
		s.expect(s.do("/", nil, "Cookie", cookie), http.StatusSeeOther)
	}
	s.expect(s.do("/", nil, "Cookie", other), http.StatusOK, "Runs")
}

func TestAStopThatComesTooLateIsCalledSo(t *testing.T) {
	s := newScene(t, Options{}).logIn()
	run := s.start(pullRequest("shop", 1, pushing))
	s.expect(s.do("/runs/"+run.ID+"/cancel", url.Values{}), http.StatusOK, "Stopping")
	s.finish(run, bot.Report{Status: "fixed", Commit: "4f2a9c1d00"})
	s.expect(s.do("/runs/"+run.ID, nil), http.StatusOK, ">fixed<", "came too late", "4f2a9c1")
}

func TestAnUnknownPriceIsNeverShownAsFree(t *testing.T) {
	s := newScene(t, Options{DailyCost: 20}).logIn()
	spend := func(dollars float64) string {
		run := s.start(pullRequest("shop", 1, ""))
		run.Journal.Record(fixer.Event{Usage: providers.Usage{InputTokens: 1200, CostUSD: dollars}})
		s.finish(run, bot.Report{Status: "fixed"})
		return "/runs/" + run.ID
	}
	for _, path := range []string{spend(0), "/", "/overview"} {
		page := s.do(path, nil)
		if s.expect(page, http.StatusOK, "unknown"); strings.Contains(page.body, "$0") {
			t.Errorf("%s shows a price", path)
		}
	}
	s.expect(s.do(spend(0.0123), nil), http.StatusOK, "$0.0123")
	s.expect(s.do("/", nil), http.StatusOK, "$0.0123 or more", "of $20.00")
	s.expect(s.do("/overview?days=x", nil), http.StatusOK, "$0.0123 or more", "1,200 tokens have no known price")
}

func TestLoginLeadsOnlyToOurOwnPages(t *testing.T) {
	s := newScene(t, Options{})
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for next, want := range map[string]string{
		"/runs/abc": "/runs/abc", "/?status=fixed": "/?status=fixed", "": "/", "%": "/",
		"//example.invalid": "/", `/\example.invalid`: "/", "https://example.invalid/runs/abc": "/runs/abc", `/runs/../\example.invalid`: "/",
	} {
		if got := s.do("/login", url.Values{"token": {" " + token + "\n"}, "next": {next}}).Header.Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
	cookie := s.do("/login", url.Values{"token": {token}}, "X-Forwarded-Proto", "https").Cookies()[0]
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, token) {
		t.Errorf("%+v", cookie)
	}
}

func TestAnotherSiteCannotActThroughTheBrowser(t *testing.T) {
	s := newScene(t, Options{}).logIn()
	run := s.start(pullRequest("shop", 1, ""))
	cancel := "/runs/" + run.ID + "/cancel"
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://example.invalid"}, {"Origin", "null"}} {
		s.expect(s.do(cancel, url.Values{}, header...), http.StatusForbidden)
	}
	s.expect(s.do(cancel, nil), http.StatusNotFound)
	page := s.do("/runs/"+run.ID, nil)
	s.expect(page, http.StatusOK, "Cancel run")
	if h := page.Header; !strings.Contains(h.Get("Content-Security-Policy"), "frame-ancestors 'none'") || h.Get("Cache-Control") != "no-store" {
		t.Errorf("%v", h)
	}
}

func TestWrongRequestsGetAPageThatSaysWhy(t *testing.T) {
	s := newScene(t, Options{}).logIn()
	run := s.start(pullRequest("shop", 1, ""))
	s.expect(s.do("/runs/%00%ff", nil), http.StatusNotFound, "No such run")
	s.expect(s.do("/?before=x&status=%27&repository=%00&q=%25%00%ff", nil), http.StatusOK, "No runs match")
	s.expect(s.do("/runs/"+run.ID+"/retry", url.Values{}), http.StatusConflict, "only a finished one")
	s.finish(run, bot.Report{Status: "fixed"})
	s.expect(s.do("/runs/"+run.ID+"/cancel", url.Values{}), http.StatusConflict, "Only an unfinished run")
	s.expect(s.do("/", url.Values{}), http.StatusNotFound, "/webhook")
}

func TestPagingKeepsTheFilter(t *testing.T) {
	s := newScene(t, Options{}).logIn()
	s.accept(pullRequest("shop", 1, "The oldest"))
	s.accept(pullRequest("blog", 1, "Elsewhere"))
	for range pageSize {
		s.accept(pullRequest("shop", 1, "Newer"))
	}
	first := s.do("/?repository=acme/shop", nil)
	older := regexp.MustCompile(`rel="next" href="(.*?)"`).FindStringSubmatch(first.body)
	if n := strings.Count(first.body, "Newer"); n != pageSize || older == nil {
		t.Fatalf("%d runs, and the link %q", n, older)
	}
	second := s.do(html.UnescapeString(older[1]), nil)
	s.expect(second, http.StatusOK, "The oldest", "Newest")
	if regexp.MustCompile(`Elsewhere|Newer|Older`).MatchString(second.body) {
		t.Error(second.body)
	}
}

func TestAnUnchangedRunIsNotSentAgain(t *testing.T) {
	s := newScene(t, Options{}).logIn()
	run := s.start(pullRequest("shop", 1, ""))
	path := "/runs/" + run.ID
	revision := regexp.MustCompile(`data-live="(.+?)"`).FindStringSubmatch(s.do(path, nil).body)[1]
	s.expect(s.do(path, nil, "Poing-Live", revision), http.StatusNoContent)
	s.finish(run, bot.Report{Status: "clean"})
	s.expect(s.do(path, nil, "Poing-Live", revision), http.StatusOK, `data-live=""`)
}

func TestTimelineJoinsEachStepWithItsEnd(t *testing.T) {
	start := time.Now()
	at := func(seconds int, e fixer.Event) jobs.Event {
		return jobs.Event{At: start.Add(time.Duration(seconds) * time.Second), Event: e}
	}
	got := newTimeline(jobs.Run{Status: jobs.Running, Started: start}, []jobs.Event{
		at(0, fixer.Event{Phase: fixer.Installing, Text: "cut short"}),
		at(1, fixer.Event{Phase: jobs.Queueing, Text: "taken over"}),
		at(2, fixer.Event{Phase: fixer.Baseline, Text: "testing"}),
		at(2, fixer.Event{Phase: fixer.Asking, Text: "asking", Prompt: "P"}),
		at(2, fixer.Event{Phase: fixer.Baseline, Text: "cached", Done: true}),
		at(7, fixer.Event{Phase: fixer.Asking, Text: "answered", Reply: "R", Done: true, Elapsed: 5 * time.Second, Usage: providers.Usage{InputTokens: 9}}),
		at(10, fixer.Event{Phase: fixer.Baseline, Text: "tested", Done: true, Elapsed: 8 * time.Second}),
		at(10, fixer.Event{Phase: fixer.Verifying, Text: "going on"}),
	})
	var steps []string
	for _, s := range got.Steps {
		steps = append(steps, fmt.Sprint(s.Text, " ", s.Prompt+s.Reply, " ", s.Bar, " ", s.Open))
	}
	want := []string{"cut short  {0 1} false", "taken over  {10 1} false", "tested  {20 80} false", "answered PR {20 50} false", "cached  {20 1} false", "going on  {99 1} true"}
	if !reflect.DeepEqual(steps, want) || fmt.Sprint(got.Phases) != "[{baseline 8s {0 80}} {model 5s {0 50}}]" || got.Usage.Tokens() != 9 {
		t.Errorf("steps %q\nphases %v, usage %v", steps, got.Phases, got.Usage)
	}
}

func TestDiffLines(t *testing.T) {
	got := diffLines("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n--- a comment\n+++i\n+j\n same\ndiff --git a/y b/y\n--- a/y")
	want := []diffLine{
		{"file", "diff --git a/x b/x\n--- a/x\n+++ b/x\n"}, {"hunk", "@@ -1,2 +1,2 @@\n"}, {"del", "--- a comment\n"},
		{"add", "+++i\n+j\n"}, {"same", " same\n"}, {"file", "diff --git a/y b/y\n--- a/y"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%q", got)
	}
}
