package sandbox

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"poing/internal/lazy"
)

// login is what a mirror wants to see. It never enters the sandbox.
type login struct {
	origin        url.URL // a scheme and a host
	prefix        string  // the paths that it is sent for
	authorization string
}

// indexSuffix is the end of an index's address. The files lie beside it.
var indexSuffix = lazy.Regexp(`(?:/\+?simple|/index|/v3/index\.json)?/*$`)

// parseLogin reads a URL with a user and a password, or with a bearer token in the password's place.
func parseLogin(text string) (login, bool) {
	if text = strings.TrimPrefix(strings.TrimSpace(text), "sparse+"); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.User == nil || u.Scheme != "http" && u.Scheme != "https" {
		return login{}, false
	}
	l := login{origin: url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}, prefix: indexSuffix().ReplaceAllString(u.Path, "") + "/"}
	password, _ := u.User.Password()
	if l.authorization = "Bearer " + password; u.User.Username() != "" {
		l.authorization = basicAuth(u.User)
	}
	return l, true
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// address is where the mirror listens.
func (l login) address() string {
	return net.JoinHostPort(l.origin.Hostname(), cmp.Or(l.origin.Port(), map[string]string{"http": "80", "https": "443"}[l.origin.Scheme]))
}

// tokenPage matches where Artifactory tells a client its own credentials.
var tokenPage = lazy.Regexp(`(?i)/api/(?:npm/(?:[^/]+/)?auth|security)(?:/|$)`)

// authorization returns the header for a request to address, or "". An install
// may download from the mirror, and may neither publish nor wander off its path.
func authorization(logins []login, address string, r *http.Request) string {
	asked := r.URL.Path
	if r.Method != http.MethodGet && r.Method != http.MethodHead || strings.ContainsAny(asked, `;\%`) ||
		path.Clean(asked) != cmp.Or(strings.TrimSuffix(asked, "/"), "/") || tokenPage().MatchString(asked) {
		return ""
	}
	var best login
	for _, l := range logins {
		if l.address() == address && strings.HasPrefix(asked+"/", l.prefix) && len(l.prefix) > len(best.prefix) {
			best = l
		}
	}
	return best.authorization
}
