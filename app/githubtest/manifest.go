package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// addPages serves what a browser sees of GitHub while an App is set up. Each
// page has one form with one button.
func (s *Server) addPages(mux *http.ServeMux) {
	mux.HandleFunc("POST /settings/apps/new", s.receiveManifest)
	mux.HandleFunc("POST /organizations/{org}/settings/apps/new", s.receiveManifest)
	mux.HandleFunc("POST /settings/apps/confirm", s.confirmManifest)
	for _, apps := range []string{"/apps", "/github-apps"} { // the second is Enterprise Server's
		mux.HandleFunc("GET "+apps+"/{slug}/installations/new", s.offerInstall)
		mux.HandleFunc("POST "+apps+"/{slug}/installations/new", s.confirmInstall)
	}
}

var buttonPage = template.Must(template.New("").Parse(`<!doctype html>
<title>{{.Title}}</title>
<link rel="icon" href="data:,">
<h1>{{.Title}}</h1>
{{if .Button}}<form method="post" action="{{.Action}}"><button id="confirm">{{.Button}}</button></form>{{end}}
`))

type button struct{ Title, Action, Button string }

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func (s *Server) receiveManifest(w http.ResponseWriter, r *http.Request) {
	defer s.serve()()
	var manifest struct {
		Name, URL, Description string
		Public                 bool
		Hook                   struct {
			URL    string
			Active bool
		} `json:"hook_attributes"`
		RedirectURL   string      `json:"redirect_url"`
		SetupURL      string      `json:"setup_url"`
		SetupOnUpdate bool        `json:"setup_on_update"`
		Permissions   Permissions `json:"default_permissions"`
		Events        []string    `json:"default_events"`
	}
	decoder := json.NewDecoder(strings.NewReader(r.PostFormValue("manifest")))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&manifest)
	if err == nil && (manifest.URL == "" || manifest.RedirectURL == "" || len(manifest.Name) > 34) {
		err = fmt.Errorf("it needs a url, a redirect_url and a name of at most 34 characters")
	}
	for _, event := range manifest.Events {
		if permission := eventPermissions[event]; !manifest.Permissions.allow(permission, "read") {
			err = cmp.Or(err, fmt.Errorf("its permissions do not cover the event %s", event))
		}
	}
	if err != nil {
		s.violate("the App's manifest", err)
		http.Error(w, "Invalid GitHub App configuration: "+err.Error(), http.StatusUnprocessableEntity)
		return
	}
	app := defaultApp()
	app.ID = s.app.ID + 1
	app.Slug = cmp.Or(strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(manifest.Name), "-"), "-"), app.Slug)
	app.Owner = cmp.Or(r.PathValue("org"), Maintainer)
	app.WebhookURL, app.redirectURL, app.setupURL = manifest.Hook.URL, manifest.RedirectURL, manifest.SetupURL
	app.Permissions, app.Events = Permissions{"metadata": "read"}, append([]string{}, manifest.Events...)
	maps.Copy(app.Permissions, manifest.Permissions)
	code := randomText(40)
	s.registrations[code] = app
	next := url.Values{"code": {code}, "state": {r.FormValue("state")}}
	_ = buttonPage.Execute(w, button{"Create GitHub App", "/settings/apps/confirm?" + next.Encode(), "Create GitHub App for " + app.Owner})
}

var eventPermissions = map[string]string{
	"status": "statuses",
	"issues": "issues", "issue_comment": "issues", "push": "contents", "check_run": "checks", "check_suite": "checks", "workflow_run": "actions",
	"pull_request": "pull_requests", "pull_request_review": "pull_requests",
	"pull_request_review_comment": "pull_requests", "pull_request_review_thread": "pull_requests",
}

func (s *Server) confirmManifest(w http.ResponseWriter, r *http.Request) {
	defer s.serve()()
	app, found := s.registrations[r.FormValue("code")]
	if !found {
		http.NotFound(w, r)
		return
	}
	redirect(w, r, app.redirectURL, r.URL.Query())
}

func redirect(w http.ResponseWriter, r *http.Request, address string, query url.Values) {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	http.Redirect(w, r, address+separator+query.Encode(), http.StatusFound)
}

// convertManifest puts the new App, installed nowhere, in place of the server's.
func convertManifest(q *request) *reply {
	app, found := q.registrations[q.param("code")]
	if !found {
		return notFound()
	}
	delete(q.registrations, q.param("code"))
	q.app = app
	clear(q.installations)
	return created(with(q.appJSON(), obj{"client_secret": randomText(40), "webhook_secret": app.WebhookSecret, "pem": string(app.PrivateKey)}))
}

func (s *Server) offerInstall(w http.ResponseWriter, r *http.Request) {
	defer s.look()()
	if r.PathValue("slug") != s.app.Slug {
		http.NotFound(w, r)
		return
	}
	_ = buttonPage.Execute(w, button{"Install " + s.app.Slug, r.URL.RequestURI(), "Install"})
}

func (s *Server) confirmInstall(w http.ResponseWriter, r *http.Request) {
	defer s.serve()()
	installed := s.install(s.app.Owner)
	s.announce("created", installed)
	if s.app.setupURL == "" {
		_ = buttonPage.Execute(w, button{Title: s.app.Slug + " is installed"})
		return
	}
	query := r.URL.Query()
	query.Set("installation_id", fmt.Sprint(installed.id))
	query.Set("setup_action", "install")
	redirect(w, r, s.app.setupURL, query)
}
