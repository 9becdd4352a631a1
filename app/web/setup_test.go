package web

import (
	"encoding/json"
	"errors"
	"html"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"poing/app/github"
	"poing/app/githubtest"
	"poing/webhook"
)

func newSetupScene(t *testing.T, adopt func(github.NewCredentials) error) (*scene, *Setup, *githubtest.Server) {
	gh := githubtest.New(t)
	setup := NewSetup(gh.APIURL, "", adopt)
	return newScene(t, Options{GitHubURL: gh.URL, Setup: setup}), setup, gh
}

func TestTheSetupLinkWorksOnce(t *testing.T) {
	s, setup, _ := newSetupScene(t, nil)
	for _, path := range []string{"/setup", "/setup?token=", "/setup?token=guess", "/setup/done?code=1", "/setup/done?code=1&state=guess"} {
		s.expect(s.do(path, nil), http.StatusForbidden)
	}
	s.expect(s.do(setup.Link(), nil), http.StatusOK, "Make your GitHub App")
	s.expect(s.do("/", nil), http.StatusOK, "Make your GitHub App")
	s.client.Jar, _ = cookiejar.New(nil)
	s.expect(s.do(setup.Link(), nil), http.StatusForbidden, "works once")
	s.expect(s.logIn().do("/setup", nil), http.StatusOK, "Make your GitHub App")
}

func attribute(t testing.TB, page, before string) string {
	t.Helper()
	match := regexp.MustCompile(regexp.QuoteMeta(before) + `"(.*?)"`).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("no %s in %s", before, page)
	}
	return html.UnescapeString(match[1])
}

func TestTheManifest(t *testing.T) {
	s, _, gh := newSetupScene(t, nil)
	s.logIn()
	for _, test := range []struct{ organization, address, path, hook string }{
		{"", " poing.example.com/ ", "/settings/apps/new", "https://poing.example.com/webhook"},
		{"@acme", "https://example.com/bot/webhook", "/organizations/acme/settings/apps/new", "https://example.com/bot/webhook"},
		{"", "https://7-bücher.example:8443", "/settings/apps/new", "https://7-bücher.example:8443/webhook"},
		{"", "http://192.168.1.4:8080", "/settings/apps/new", "http://192.168.1.4:8080/webhook"},
	} {
		page := s.do("/setup", url.Values{"name": {`My "bot" <1>`}, "organization": {test.organization}, "address": {test.address}}).body
		var m manifest
		if err := json.Unmarshal([]byte(attribute(t, page, `name="manifest" value=`)), &m); err != nil {
			t.Fatal(err)
		}
		if m.Name != `My "bot" <1>` || m.Public || m.Hook.URL != test.hook || m.RedirectURL != s.url+"/setup/done" ||
			!maps.Equal(m.Permissions, github.Permissions) || !slices.Equal(m.Events, webhook.EventNames()) {
			t.Errorf("%+v", m)
		}
		if action := attribute(t, page, `narrow" method="post" action=`); !strings.HasPrefix(action, gh.URL+test.path+"?state=") {
			t.Errorf("the form goes to %s", action)
		}
		if warned := strings.Contains(page, "cannot reach"); warned != strings.Contains(test.address, "192.168") {
			t.Errorf("%s: warned is %v", test.address, warned)
		}
	}
	for _, test := range []struct{ name, organization, address, problem string }{
		{"", "", "example.com", "a name"}, {strings.Repeat("n", 35), "", "example.com", "34"}, {"bot", "../x", "example.com", "organisation as"},
		{"bot", "", "", "must start with"}, {"bot", "", "ftp://example.com", "must start with"}, {"bot", "", "https://a:b@example.com", "password"},
		{"bot", "", "https://poing,example.com", "neither a host name"}, {"bot", "", "poing..example.com", "neither"}, {"bot", "", "http://10.0.0.256", "neither"},
		{"bot", "", "https://example.com:99999", "port from"}, {"bot", "", "example.com:0", "port from"}, {"bot", "", "https://https://example.com", "port from"},
		{"bot", "", "https://example.com/#", "cannot hold"}, {"bot", "", "https://example.com?", "cannot hold"},
	} {
		s.expect(s.do("/setup", url.Values{"name": {test.name}, "organization": {test.organization}, "address": {test.address}}), http.StatusBadRequest, test.problem)
	}
}

func TestEveryPermissionHasAReason(t *testing.T) {
	for _, p := range permissions() {
		if p.Reason == "" {
			t.Errorf("%s has none", p.Name)
		}
	}
}

func TestCredentialsThatCannotBeStoredAreNotLost(t *testing.T) {
	results := make(chan error, 2)
	results <- errors.New("the disk is full")
	results <- nil
	s, setup, gh := newSetupScene(t, func(github.NewCredentials) error { return <-results })
	s.expect(s.do("/setup/done?code=stale&state="+setup.state, nil), http.StatusBadGateway, "start the set-up again")

	page := s.logIn().do("/setup", url.Values{"name": {"bot"}, "address": {s.url}}).body
	hub := *s
	hub.url = ""
	confirm := hub.do(attribute(t, page, `narrow" method="post" action=`), url.Values{"manifest": {attribute(t, page, `name="manifest" value=`)}})
	failed := hub.do(gh.URL+attribute(t, confirm.body, "action="), url.Values{})
	s.expect(failed, http.StatusBadGateway, "the disk is full")
	for range 2 {
		s.expect(s.do(failed.Request.URL.RequestURI(), nil), http.StatusOK, "Install bot")
	}
	s.expect(s.do("/setup", nil), http.StatusOK, "No runs yet")
}
