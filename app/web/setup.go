package web

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"poing/app/github"
	"poing/webhook"
)

// Setup makes a GitHub App through the manifest flow: the browser posts a
// manifest to GitHub, and comes back with a code that is worth the App's credentials.
type Setup struct {
	apiURL, publicURL string
	adopt             func(github.NewCredentials) error
	link, state       string
	linkUsed, done    atomic.Bool

	mu sync.Mutex
	// fetched outlives a failure to store it, since GitHub gives it only once.
	fetched *github.NewCredentials
}

// NewSetup prepares a set-up. publicURL may be empty; adopt stores the new
// App's credentials and puts them to work.
func NewSetup(apiURL, publicURL string, adopt func(github.NewCredentials) error) *Setup {
	return &Setup{apiURL: apiURL, publicURL: publicURL, adopt: adopt, link: rand.Text(), state: rand.Text()}
}

// Link is the path that logs its first visitor in and opens the set-up.
func (s *Setup) Link() string { return "/setup?token=" + s.link }

func (s *Setup) pending() bool { return s != nil && !s.done.Load() }

func (s *site) setupPage(w http.ResponseWriter, r *http.Request) {
	token := r.FormValue("token")
	switch {
	case !s.Setup.pending():
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case r.Method == http.MethodGet && same(token, s.Setup.link) && s.Setup.linkUsed.CompareAndSwap(false, true):
		s.startSession(w, r)
		http.Redirect(w, r, "/setup", http.StatusSeeOther)
	case !loggedIn(r):
		s.problem(w, r, http.StatusForbidden, "This set-up link does not work",
			"A link works once. Restart poing serve for a new one, or log in with the dashboard's token.")
	default:
		form := appForm{Name: "poing-" + strings.ToLower(rand.Text()[:5]), Address: s.Setup.publicURL}
		if form.Address == "" && !isPrivate(origin(r)) {
			form.Address = origin(r)
		}
		s.render(w, r, http.StatusOK, "setup", page{Title: "Set up", Data: form})
	}
}

type review struct {
	appForm
	Action, Manifest, Webhook string
	Private                   bool
	Permissions               []permission
	Events                    []string
}

// setupReview shows what will be asked of GitHub, in a form that goes there.
func (s *site) setupReview(w http.ResponseWriter, r *http.Request) {
	if !s.Setup.pending() {
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return
	}
	form := readAppForm(r)
	if form.Problem != "" {
		s.render(w, r, http.StatusBadRequest, "setup", page{Title: "Set up", Data: form})
		return
	}
	m := form.manifest(origin(r) + "/setup/done")
	encoded, _ := json.Marshal(m) // strings only
	action := s.GitHubURL
	if form.Organization != "" {
		action += "/organizations/" + url.PathEscape(form.Organization)
	}
	// GitHub may pass the form on to an organisation's single sign-on.
	w.Header().Set("Content-Security-Policy", policy+" https: "+s.GitHubURL+"/")
	s.render(w, r, http.StatusOK, "setup-review", page{Title: "Set up", Data: review{
		appForm: form, Action: action + "/settings/apps/new?state=" + s.Setup.state, Manifest: string(encoded),
		Webhook: m.Hook.URL, Private: isPrivate(form.Address), Permissions: permissions(), Events: webhook.EventNames(),
	}})
}

// setupDone is where GitHub sends the browser back. Only a logged-in visitor
// has been shown the state.
func (s *site) setupDone(w http.ResponseWriter, r *http.Request) {
	if s.Setup == nil || !same(r.FormValue("state"), s.Setup.state) {
		if !s.Setup.pending() {
			s.render(w, r, http.StatusOK, "setup-already", page{Title: "Already set up", Data: s.InstallURL(r.Context())})
			return
		}
		s.problem(w, r, http.StatusForbidden, "This set-up was not started here",
			"The server may have been restarted meanwhile. Delete the new App on GitHub, and follow the link that the server printed.")
		return
	}
	app, err := s.Setup.finish(context.WithoutCancel(r.Context()), r.FormValue("code"))
	if err != nil {
		s.Log.Error("the set-up failed", "error", err)
		s.problem(w, r, http.StatusBadGateway, "The set-up could not be finished", err.Error()+". Reload this page to try again.")
		return
	}
	s.render(w, r, http.StatusOK, "setup-done", page{Title: "Install the App", Data: struct{ Slug, Owner, InstallURL string }{
		app.Slug, app.Owner, app.URL + "/installations/new"}})
}

// finish fetches and adopts the credentials, each at most once.
func (s *Setup) finish(ctx context.Context, code string) (github.NewCredentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetched == nil {
		app, err := github.ConvertManifest(ctx, s.apiURL, code)
		if err != nil {
			return app, err
		}
		s.fetched = &app
	}
	if !s.done.Load() {
		if err := s.adopt(*s.fetched); err != nil {
			return github.NewCredentials{}, err
		}
		s.done.Store(true)
	}
	return *s.fetched, nil
}
