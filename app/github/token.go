package github

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// tokenMargin is how much of its hour a token must have left, enough for a slow clone.
const tokenMargin = 10 * time.Minute

// spreadTime is how long GitHub may refuse a new token; octokit/auth-app.js waits as long.
const spreadTime = 5 * time.Second

// grant is what one token is good for.
type grant struct {
	installation int64
	repo         string
	readOnly     bool
}

// installationToken is an App's token for one repository, minted when needed.
type installationToken struct {
	app *App
	grant

	mu      sync.Mutex
	value   string
	expires time.Time
	// spreads is when a token that GitHub has not yet accepted must be known to all its servers.
	spreads time.Time
}

func (t *installationToken) token(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.value != "" && time.Until(t.expires) > tokenMargin {
		return t.value, nil
	}
	if t.installation == 0 {
		return "", ErrUninstalled
	}
	permissions := Permissions
	if t.readOnly {
		permissions = map[string]string{"contents": "read"}
	}
	err := t.mint(ctx, permissions)
	if hasStatus(err, http.StatusUnprocessableEntity) && !t.readOnly {
		// An installation that granted less still gets what it did grant.
		var granted map[string]string
		if granted, err = t.granted(ctx); err == nil {
			err = t.mint(ctx, granted)
		}
	}
	if Refused(err) && !hasStatus(err, http.StatusUnauthorized) {
		return "", fmt.Errorf("%w (%s)", ErrUninstalled, err.Error())
	}
	return t.value, err
}

func (t *installationToken) mint(ctx context.Context, permissions map[string]string) error {
	token, _, err := t.app.rest.Apps.CreateInstallationToken(repeatable(ctx), t.installation, &gh.InstallationTokenOptions{
		Repositories: []string{t.repo},
		Permissions:  recast[*gh.InstallationPermissions](permissions),
	})
	t.value, t.expires, t.spreads = token.GetToken(), token.GetExpiresAt().Time, time.Now().Add(spreadTime)
	return wrap("getting a token", err)
}

// granted returns those of Permissions that the installation has.
func (t *installationToken) granted(ctx context.Context) (map[string]string, error) {
	installation, _, err := t.app.rest.Apps.GetInstallation(ctx, t.installation)
	if err = wrap("reading the installation", err); Refused(err) {
		// Without these no run can do its job.
		return map[string]string{"metadata": "read", "contents": "write", "issues": "write", "pull_requests": "write"}, nil
	} else if err != nil {
		return nil, err
	}
	have := recast[map[string]string](installation.Permissions)
	granted := map[string]string{"metadata": "read"}
	for name, level := range Permissions {
		if have[name] == "read" {
			granted[name] = "read"
		} else if have[name] != "" {
			granted[name] = level
		}
	}
	return granted, nil
}

func (t *installationToken) discard(token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.value == token {
		t.value = ""
	}
	return true
}

func (t *installationToken) isSpreading(token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.value == token && time.Now().Before(t.spreads)
}

func (t *installationToken) accepted(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.value == token {
		t.spreads = time.Time{}
	}
}

// fixedToken is a person's or a workflow's token.
type fixedToken string

func (t fixedToken) token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) isSpreading(string) bool                 { return false }
func (fixedToken) accepted(string)                         {}
func (fixedToken) discard(string) bool                     { return false }
