// Package web serves the set-up pages and the dashboard. Pages are rendered on
// the server by html/template, so all that comes from repositories and models
// stays text, and they load nothing from elsewhere.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"poing/app/jobs"
)

// Runs is what the dashboard needs of a [jobs.Queue].
type Runs interface {
	List(ctx context.Context, filter jobs.Filter, limit int) ([]jobs.Run, error)
	Repositories(ctx context.Context) ([]jobs.Repository, error)
	Get(ctx context.Context, id string) (jobs.Run, error)
	Timeline(ctx context.Context, run jobs.Run) ([]jobs.Event, error)
	Cancel(ctx context.Context, id, by string) error
	Retry(ctx context.Context, id string) (string, error)
	Summarize(ctx context.Context, repository string, days int) (jobs.Summary, error)
	LogOut(ctx context.Context, session string, expires time.Time) error
	LoggedOut(ctx context.Context, session string) (bool, error)
}

// Options are a site's parts.
type Options struct {
	Runs        Runs
	Token       string  // the dashboard's password
	GitHubURL   string  // of GitHub's own pages, with no final slash
	DailyTokens int     // each repository's budget; 0 is none
	DailyCost   float64 // the server's budget in dollars; 0 is none
	// InstallURL returns the page that installs the App, or "" if it is not known soon.
	InstallURL func(context.Context) string
	// Setup is nil for a server that started with an App.
	Setup *Setup
	Log   *slog.Logger
}

type site struct{ Options }

//go:embed templates static
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(helpers).ParseFS(files, "templates/*.html"))
})

// Handler serves every page. All but the login and the way into the set-up
// need a session.
func Handler(options Options) http.Handler {
	s := &site{options}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", s.loginPage)
	mux.HandleFunc("POST /login", s.login)
	mux.HandleFunc("POST /logout", s.logout)
	mux.HandleFunc("GET /setup", s.setupPage)
	mux.HandleFunc("POST /setup", s.private(s.setupReview))
	mux.HandleFunc("GET /setup/done", s.setupDone)
	mux.HandleFunc("GET /{$}", s.private(s.runsPage))
	mux.HandleFunc("GET /overview", s.private(s.overviewPage))
	mux.HandleFunc("GET /runs/{id}", s.private(s.runPage))
	mux.HandleFunc("POST /runs/{id}/cancel", s.private(s.cancel))
	mux.HandleFunc("POST /runs/{id}/retry", s.private(s.retry))
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "deliveries go to /webhook: add that to the App's webhook URL", http.StatusNotFound)
	})
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		s.problem(w, r, http.StatusNotFound, "No such page", "Check the address.")
	})
	all := http.NewServeMux()
	all.Handle("/", s.withSession(mux))
	all.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	return guarded(all)
}

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; frame-ancestors 'none'; form-action 'self'"

// guarded refuses requests that another site made a browser send, and keeps
// the pages out of caches and frames.
func guarded(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), 64<<10)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "strict-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// page is what every template gets.
type page struct {
	Title    string
	LoggedIn bool
	Tabs     bool
	// Live, if set, makes the browser keep the page up to date. It is sent
	// back, and a page that has not changed is answered with 204.
	Live string
	Data any
}

func (s *site) render(w http.ResponseWriter, r *http.Request, status int, name string, p page) {
	p.LoggedIn = loggedIn(r)
	p.Tabs = p.LoggedIn && !s.Setup.pending()
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", p); err != nil {
		s.Log.Error("a page cannot be rendered", "page", name, "error", err)
		http.Error(w, "the page cannot be rendered: see the server's log", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}

func (s *site) problem(w http.ResponseWriter, r *http.Request, status int, title, advice string) {
	s.render(w, r, status, "problem", page{Title: title, Data: advice})
}

// fail answers with the page for an error of the queue's.
func (s *site) fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		s.problem(w, r, http.StatusNotFound, "No such run", "It may be older than the history that this server keeps.")
	case errors.Is(err, jobs.ErrWrongState):
		s.problem(w, r, http.StatusConflict, "Too late: the run has moved on", "Only an unfinished run can be cancelled, and only a finished one retried.")
	case errors.Is(err, jobs.ErrFull):
		s.problem(w, r, http.StatusServiceUnavailable, "The queue is full", "Try again when some runs have finished.")
	case r.Context().Err() == nil:
		s.Log.Error("the dashboard cannot use the database", "error", err)
		s.problem(w, r, http.StatusServiceUnavailable, "The database does not answer", "The server's log has the cause.")
	}
}
