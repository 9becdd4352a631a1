package github

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"poing/internal/lazy"

	gh "github.com/google/go-github/v62/github"
	"github.com/shurcooL/githubv4"
)

// Client acts on one repository. It is safe for concurrent use.
type Client struct {
	owner, repo string
	rest        *gh.Client
	graphQL     *githubv4.Client
	credentials credentials
	gitToken    atomic.Pointer[string]
	limits      *limits
	domain      string                    // of noreply addresses
	sibling     func(repo string) *Client // nil for a fixed token
	self        func(context.Context) (Identity, error)
}

func (h host) client(owner, repo string, c credentials, l *limits) *Client {
	client := h.httpClient(network(), c, l)
	return &Client{
		owner: owner, repo: repo, credentials: c, limits: l, domain: h.noreplyDomain(),
		rest: h.restClient(client), graphQL: githubv4.NewEnterpriseClient(h.graphQL.String(), client),
	}
}

// Client returns a client whose token is good for one repository alone. Tokens
// and what is known of the limits are shared between clients. The pace is in
// comments a minute; see [Client.Pace].
func (a *App) Client(installation int64, owner, repo string, pace int) *Client {
	return a.client(grant{installation: installation, repo: repo}, owner, pace)
}

func (a *App) client(key grant, owner string, pace int) *Client {
	a.mu.Lock()
	defer a.mu.Unlock()
	installation := key.installation
	if a.tokens[key] == nil {
		a.tokens[key] = &installationToken{app: a, grant: key}
	}
	if a.limits[installation] == nil {
		a.limits[installation] = newLimits(pace)
	}
	c := a.host.client(owner, key.repo, a.tokens[key], a.limits[installation])
	c.sibling = func(repo string) *Client { return a.client(grant{installation, repo, true}, owner, pace) }
	c.self = func(ctx context.Context) (Identity, error) {
		return a.self.Get(func() (Identity, error) {
			info, err := a.Info(ctx)
			if err != nil {
				return Identity{}, err
			}
			user, _, err := c.rest.Users.Get(ctx, info.Slug+"[bot]")
			if err = wrap("looking up the App's user", err); Refused(err) { // its number only adorns the commits
				err = nil
			}
			return Identity{Login: info.Slug + "[bot]", ID: user.GetID()}, err
		})
	}
	return c
}

// TokenConfig is a token and where it is good.
type TokenConfig struct {
	Token              string
	APIURL, GraphQLURL string // github.com's if empty
	Pace               int
}

// NewClient returns a client that acts with a person's or a workflow's token.
func NewClient(config TokenConfig, owner, repo string) (*Client, error) {
	h, err := newHost(config.APIURL, config.GraphQLURL)
	if err != nil {
		return nil, err
	}
	c := h.client(owner, repo, fixedToken(strings.TrimSpace(config.Token)), newLimits(config.Pace))
	var self lazy.Value[Identity]
	c.self = func(ctx context.Context) (Identity, error) {
		return self.Get(func() (Identity, error) { return c.tokenOwner(ctx) })
	}
	return c, nil
}

func (c *Client) tokenOwner(ctx context.Context) (Identity, error) {
	const action = "finding whose token this is"
	user, _, err := c.rest.Users.Get(ctx, "")
	if err = wrap(action, err); !hasStatus(err, http.StatusForbidden) {
		return Identity{Login: user.GetLogin(), ID: user.GetID()}, err
	}
	// REST does not tell a workflow or an App who it is.
	var query struct {
		Viewer struct {
			Login      string
			DatabaseID int64
		}
	}
	if err := wrap(action, c.graphQL.Query(ctx, &query, nil)); Refused(err) {
		return Identity{Login: "github-actions[bot]", ID: 41898282}, nil
	} else if err != nil {
		return Identity{}, err
	}
	return Identity{Login: botLogin(query.Viewer.Login), ID: query.Viewer.DatabaseID}, nil
}

// botLogin spells a bot's name as REST does; GraphQL leaves the suffix out.
func botLogin(name string) string { return strings.TrimSuffix(name, "[bot]") + "[bot]" }

// Identity is the account that a client acts as.
type Identity struct {
	Login string
	ID    int64 // 0 if GitHub does not tell
	// Email is the address by which GitHub credits a commit to the account.
	Email string
}

// IsBot reports whether a login is an App's or a workflow's.
func IsBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

// Slug is the name that an App's account answers to; a person's has none.
func (i Identity) Slug() string {
	if !IsBot(i.Login) {
		return ""
	}
	return strings.TrimSuffix(i.Login, "[bot]")
}

// Self returns the account that the client acts as.
func (c *Client) Self(ctx context.Context) (Identity, error) {
	self, err := c.self(ctx)
	self.Email = strings.TrimPrefix(fmt.Sprintf("%d+%s@%s", self.ID, self.Login, c.domain), "0+")
	return self, err
}

// Sibling returns a client that reads another of the owner's repositories, or
// nil if there is none that it may see. An App gets a token for that one alone;
// where it is not installed, its own token can still read a public one.
func (c *Client) Sibling(ctx context.Context, repo string) (*Client, error) {
	borrowed := &Client{owner: c.owner, repo: repo, rest: c.rest, graphQL: c.graphQL, credentials: c.credentials, limits: c.limits, self: c.self}
	candidates := []*Client{borrowed}
	if c.sibling != nil {
		candidates = []*Client{c.sibling(repo), borrowed}
	}
	for _, client := range candidates {
		if _, err := client.Repository(ctx); err == nil {
			return client, nil
		} else if !Refused(err) && !errors.Is(err, ErrUninstalled) {
			return nil, err
		}
	}
	return nil, nil
}

// Token returns a token for git.
func (c *Client) Token(ctx context.Context) (string, error) {
	token, err := c.credentials.token(ctx)
	if err == nil && c.credentials.isSpreading(token) { // git would take that for a refusal
		_, err = c.Repository(ctx)
	}
	c.gitToken.Store(&token)
	return token, err
}

// DiscardToken drops the token that git was refused, so that Token mints another.
func (c *Client) DiscardToken() {
	if token := c.gitToken.Load(); token != nil {
		c.credentials.discard(*token)
	}
}

// Pace is called before each of many comments. It sleeps through a short wait
// and returns a [LimitError] for a long one.
func (c *Client) Pace(ctx context.Context) error {
	next := c.limits.nextWrite()
	if time.Until(next) > shortWait {
		return &LimitError{Until: next}
	}
	return Sleep(ctx, time.Until(next))
}

// Repository is where a branch lives.
type Repository struct {
	FullName, URL, CloneURL, DefaultBranch string
	Private                                bool
}

func repository(r *gh.Repository) Repository {
	return Repository{FullName: r.GetFullName(), URL: r.GetHTMLURL(), CloneURL: r.GetCloneURL(), DefaultBranch: r.GetDefaultBranch(), Private: r.GetPrivate()}
}

// Repository describes the client's repository.
func (c *Client) Repository(ctx context.Context) (Repository, error) {
	r, _, err := c.rest.Repositories.Get(ctx, c.owner, c.repo)
	return repository(r), wrap("reading the repository", err)
}

// CanWrite reports whether a user has write access, directly or through a team.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := c.rest.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, login)
	if err = wrap("checking the access of "+login, err); NotFound(err) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// ReadFile reads a file of the default branch; a missing one is fs.ErrNotExist.
func (c *Client) ReadFile(ctx context.Context, path string) ([]byte, error) {
	file, _, _, err := c.rest.Repositories.GetContents(ctx, c.owner, c.repo, path, nil)
	if err = wrap("reading "+path, err); NotFound(err) || err == nil && file == nil {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	content, err := file.GetContent()
	if err != nil {
		return nil, &Error{Status: http.StatusRequestEntityTooLarge, Message: path + " is too large to read"}
	}
	return []byte(content), nil
}
