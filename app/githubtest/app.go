package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	actionsBot   = "github-actions[bot]"
	actionsAppID = 15368
)

// App is the GitHub App that the server knows.
type App struct {
	ID            int64
	Slug          string
	Owner         string
	PrivateKey    []byte // PEM
	WebhookURL    string // while it is empty, deliveries fail
	WebhookSecret string
	Permissions   Permissions
	Events        []string

	redirectURL, setupURL string
}

// Login is the name of the App's bot user.
func (a App) Login() string { return a.Slug + "[bot]" }

func (a App) clientID() string { return fmt.Sprintf("Iv23li%014d", a.ID) }

var appKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func defaultApp() App {
	return App{
		ID:            4242,
		Slug:          "poing-ai",
		Owner:         Owner,
		PrivateKey:    pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}),
		WebhookSecret: randomText(40),
		Permissions: Permissions{
			"metadata": "read", "contents": "write", "issues": "write", "pull_requests": "write", "checks": "write", "actions": "read",
			"statuses": "read",
		},
		Events: []string{"issues", "issue_comment", "pull_request_review", "pull_request_review_comment"},
	}
}

// App returns the App's settings.
func (s *Server) App() App {
	defer s.look()()
	return s.app
}

// ChangeApp edits the App's settings.
func (s *Server) ChangeApp(change func(*App)) {
	defer s.look()()
	s.app.Permissions = maps.Clone(s.app.Permissions)
	change(&s.app)
}

// Subscribe adds events to those of an App that the first release made.
func (s *Server) Subscribe(events ...string) {
	s.ChangeApp(func(app *App) {
		app.Events = slices.Compact(slices.Sorted(slices.Values(slices.Concat(app.Events, events))))
	})
}

// SetWebhookURL says where events are sent.
func (s *Server) SetWebhookURL(address string) {
	s.ChangeApp(func(app *App) { app.WebhookURL = address })
}

type installation struct {
	id      int64
	account string
}

// Installation returns the id of the App's installation on the repository, or 0.
func (r *Repo) Installation() int64 {
	defer r.s.look()()
	if installed := r.s.installations[r.Owner]; installed != nil {
		return installed.id
	}
	return 0
}

// Uninstall takes the App off an account, and ends its tokens there.
func (s *Server) Uninstall(account string) {
	defer s.act()()
	s.announce("deleted", s.installations[account])
	delete(s.installations, account)
	maps.DeleteFunc(s.tokens, func(_ string, who *caller) bool { return who.login == s.app.Login() && who.account == account })
}

func (s *Server) install(account string) *installation {
	if s.installations[account] == nil {
		s.installations[account] = &installation{s.nextID(), account}
	}
	return s.installations[account]
}

func (s *Server) installationByID(id int64) *installation {
	return first(slices.Collect(maps.Values(s.installations)), func(i *installation) bool { return i.id == id })
}

func (s *Server) userID(login string) int64 {
	if s.users[login] == 0 {
		s.users[login] = int64(1000 + len(s.users))
	}
	return s.users[login]
}

// Email is the address by which GitHub knows a user's commits.
func (s *Server) Email(login string) string {
	defer s.look()()
	return s.email(login)
}

func (s *Server) email(login string) string {
	return fmt.Sprintf("%d+%s@users.noreply.%s", s.userID(login), login, s.domain)
}

func userType(login string) string {
	switch {
	case strings.HasSuffix(login, "[bot]"):
		return "Bot"
	case login == Owner:
		return "Organization"
	}
	return "User"
}

func (s *Server) userJSON(login string) obj {
	id := s.userID(login)
	return obj{"login": login, "id": id, "node_id": nodeID("U", id), "type": userType(login), "html_url": s.URL + "/" + url.PathEscape(login)}
}

func (s *Server) appJSON() obj {
	a := s.app
	return obj{
		"id": a.ID, "node_id": nodeID("A", a.ID), "slug": a.Slug, "name": a.Slug, "client_id": a.clientID(), "owner": s.userJSON(a.Owner),
		"html_url": s.URL + "/apps/" + a.Slug, "permissions": a.Permissions, "events": a.Events, "installations_count": len(s.installations),
	}
}

func (s *Server) installationJSON(i *installation) obj {
	return obj{
		"id": i.id, "account": s.userJSON(i.account), "app_id": s.app.ID, "app_slug": s.app.Slug, "target_type": userType(i.account),
		"repository_selection": "all", "permissions": s.app.Permissions, "events": s.app.Events,
	}
}

func getApp(q *request) *reply { return ok(q.appJSON()) }

func getInstallation(q *request) *reply {
	installed := q.installationByID(q.id("installation_id"))
	if installed == nil {
		return notFound()
	}
	return ok(q.installationJSON(installed))
}

func getUser(q *request) *reply { return ok(q.profile(q.param("username"))) }

func getSelf(q *request) *reply {
	if q.who.account != "" {
		return failure(http.StatusForbidden, inaccessible)
	}
	return ok(q.profile(q.who.login))
}

func (s *Server) profile(login string) obj {
	return with(s.userJSON(login), obj{"user_view_type": "public"})
}

// with adds fields to an object, and returns it.
func with(o, fields obj) obj {
	maps.Copy(o, fields)
	return o
}

// orNull is null for a zero value.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
