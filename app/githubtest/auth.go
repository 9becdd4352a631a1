package githubtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// Permissions gives "read" or "write" by name, such as "contents".
type Permissions map[string]string

func (p Permissions) allow(name, level string) bool { return p[name] == level || p[name] == "write" }

// Grant is an installation token and what it may do.
type Grant struct {
	Token        string
	Repositories []string // by name; nil is all of the installation's
	Permissions  Permissions
}

// caller is whom a token stands for. A person has no account and no Grant.
type caller struct {
	login   string
	account string // that the App is installed on
	Grant
	starts, expires time.Time
}

func (c *caller) can(repo *Repo, needs need) bool {
	names, level, _ := strings.Cut(string(needs), ":")
	if level == "read" && !repo.private {
		return true
	}
	if c.account == "" {
		role := repo.role(c.login)
		open := level == "read" || needs == writeIssues || needs == writePulls
		return role == "write" || role == "admin" || open && role == "read"
	}
	if c.account != repo.Owner || c.Repositories != nil && !slices.Contains(c.Repositories, repo.Name) {
		return false
	}
	return needs == readMetadata || slices.ContainsFunc(strings.Split(names, "|"), func(name string) bool {
		return c.Permissions.allow(name, level)
	})
}

func (s *Server) authenticate(token string) *caller {
	if who := s.tokens[token]; who != nil && time.Now().Before(who.expires) && time.Now().After(who.starts) {
		return who
	}
	return nil
}

// Token returns a personal access token.
func (s *Server) Token(login string) string {
	defer s.look()()
	return s.issueToken("ghp_"+randomText(36), &caller{login: login})
}

// ActionsToken returns the GITHUB_TOKEN of a workflow that asked for these permissions.
func (r *Repo) ActionsToken(permissions Permissions) string {
	defer r.s.look()()
	grant := Grant{Repositories: []string{r.Name}, Permissions: permissions}
	return r.s.issueToken(installationToken(actionsAppID), &caller{login: actionsBot, account: r.Owner, Grant: grant})
}

// Grants returns the installation tokens that the App has asked for.
func (s *Server) Grants() []Grant {
	defer s.look()()
	return slices.Clone(s.minted)
}

// ExpireTokens ends the App's tokens, as if their hour were over.
func (s *Server) ExpireTokens() {
	defer s.look()()
	maps.DeleteFunc(s.tokens, func(_ string, who *caller) bool { return who.login == s.app.Login() })
}

// DelayTokens makes the App's new tokens unknown at first, as while they spread to GitHub's servers.
func (s *Server) DelayTokens(delay time.Duration) {
	defer s.look()()
	s.tokenDelay = delay
}

func (s *Server) issueToken(token string, who *caller) string {
	who.Token, who.expires = token, time.Now().Add(time.Hour).Truncate(time.Second)
	s.tokens[token] = who
	return token
}

// installationToken has the real shape: the App's id and a JWT, some 520 characters in all.
func installationToken(app int64) string {
	return fmt.Sprintf("ghs_%d_eyJ%s.eyJ%s.%s-_%s", app, randomText(33), randomText(380), randomText(42), randomText(42))
}

func randomText(n int) string {
	var text string
	for len(text) < n {
		text += rand.Text() + strings.ToLower(rand.Text())
	}
	return text[:n]
}

func (s *Server) checkJWT(token string) error {
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithJSONNumber())
	issuer, now := fmt.Sprint(claims["iss"]), time.Now()
	switch {
	case err != nil:
		return err
	case issuer != fmt.Sprint(s.app.ID) && issuer != s.app.clientID():
		return errors.New("its issuer is not the App")
	case !claims.VerifyIssuedAt(now.Unix(), true) || !claims.VerifyExpiresAt(now.Unix(), true):
		return errors.New("it lacks 'iat' or 'exp'")
	case claims.VerifyExpiresAt(now.Add(10*time.Minute).Unix()+1, true):
		return errors.New("its 'exp' is too far in the future")
	}
	return nil
}

func createToken(q *request) *reply {
	installed := q.installationByID(q.id("installation_id"))
	if installed == nil {
		return notFound()
	}
	in := input[struct {
		Repositories  []string
		RepositoryIDs []int64 `json:"repository_ids"`
		Permissions   Permissions
	}](q)
	grant := Grant{Permissions: in.Permissions}
	var repos []obj
	for _, repo := range q.repos {
		if repo.Owner == installed.account && (slices.Contains(in.Repositories, repo.Name) || slices.Contains(in.RepositoryIDs, repo.id)) {
			grant.Repositories, repos = append(grant.Repositories, repo.Name), append(repos, repo.json())
		}
	}
	if len(repos) < len(in.Repositories)+len(in.RepositoryIDs) {
		return failure(http.StatusUnprocessableEntity, "There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	if len(grant.Permissions) == 0 {
		grant.Permissions = q.app.Permissions
	}
	for name, level := range grant.Permissions {
		if !q.app.Permissions.allow(name, level) {
			return failure(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
	}
	who := &caller{login: q.app.Login(), account: installed.account, Grant: grant, starts: time.Now().Add(q.tokenDelay)}
	q.issueToken(installationToken(q.app.ID), who)
	q.minted = append(q.minted, who.Grant)
	answer := obj{"token": who.Token, "expires_at": who.expires.UTC(), "permissions": grant.Permissions, "repository_selection": "all"}
	if repos != nil {
		answer["repository_selection"], answer["repositories"] = "selected", repos
	}
	return created(answer)
}
