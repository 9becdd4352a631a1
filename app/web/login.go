package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName      = "poing_session"
	sessionLifetime = 7 * 24 * time.Hour
)

// A session is its expiry and a random name, signed with the token. So every
// machine with the token knows it, and changing the token ends all sessions.
// Only one that was ended by a logout is stored.
type session struct {
	text    string
	expires time.Time
}

func (s *site) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte("session until " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

// signedSession returns the request's session, if this server made it and it has not expired.
func (s *site) signedSession(r *http.Request) (session, bool) {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return session{}, false
	}
	text := strings.TrimSuffix(cookie.Value, path.Ext(cookie.Value))
	until, _, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(until, 10, 64)
	expires := time.Unix(seconds, 0)
	return session{text, expires}, err == nil && time.Now().Before(expires) && same(cookie.Value, s.sign(text))
}

type sessionKey struct{}

// withSession puts a visitor's session, if it is a good one, in the request's context.
func (s *site) withSession(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if current, ok := s.signedSession(r); ok {
			if ended, err := s.Runs.LoggedOut(r.Context(), current.text); err != nil {
				s.fail(w, r, err)
				return
			} else if !ended {
				r = r.WithContext(context.WithValue(r.Context(), sessionKey{}, current))
			}
		}
		next.ServeHTTP(w, r)
	})
}

func loggedIn(r *http.Request) bool { return r.Context().Value(sessionKey{}) != nil }

// same compares secrets in a time that tells nothing of them, their length included.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

func (s *site) startSession(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, s.sign(fmt.Sprint(time.Now().Add(sessionLifetime).Unix(), ".", rand.Text())), int(sessionLifetime.Seconds()))
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	// Lax, since the set-up comes back here from GitHub. No GET changes a run.
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: strings.HasPrefix(origin(r), "https:"), SameSite: http.SameSiteLaxMode})
}

// origin is the server's address as the browser sees it, behind a proxy too.
func origin(r *http.Request) string {
	if sent := r.Header.Get("Origin"); strings.HasPrefix(sent, "http") {
		return sent
	}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// private sends a visitor with no session to the login.
func (s *site) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if loggedIn(r) {
			next(w, r)
			return
		}
		target := "/login"
		if uri := r.URL.RequestURI(); r.Method == http.MethodGet && uri != "/" {
			target += "?next=" + url.QueryEscape(uri)
		}
		http.Redirect(w, r, target, http.StatusSeeOther)
	}
}

type loginForm struct {
	Next  string
	Wrong bool
}

func (s *site) loginPage(w http.ResponseWriter, r *http.Request) {
	s.render(w, r, http.StatusOK, "login", page{Title: "Log in", Data: loginForm{Next: r.FormValue("next")}})
}

func (s *site) login(w http.ResponseWriter, r *http.Request) {
	next := r.PostFormValue("next")
	if s.Token == "" || !same(strings.TrimSpace(r.PostFormValue("token")), s.Token) {
		s.Log.Warn("a dashboard login failed", "from", r.RemoteAddr)
		s.render(w, r, http.StatusUnauthorized, "login", page{Title: "Log in", Data: loginForm{Next: next, Wrong: true}})
		return
	}
	// Only our own pages may follow, whatever a link asked for.
	target := url.URL{Path: "/"}
	if asked, err := url.Parse(next); err == nil {
		target.RawQuery = asked.Query().Encode()
		if id, ok := strings.CutPrefix(asked.Path, "/runs/"); ok && !strings.ContainsAny(id, `/\.`) || asked.Path == "/overview" {
			target.Path = asked.Path
		}
	}
	s.startSession(w, r)
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

func (s *site) logout(w http.ResponseWriter, r *http.Request) {
	if current, ok := r.Context().Value(sessionKey{}).(session); ok {
		if err := s.Runs.LogOut(r.Context(), current.text, current.expires); err != nil {
			s.fail(w, r, err)
			return
		}
	}
	setCookie(w, r, "", -1)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}
