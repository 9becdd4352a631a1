package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName      = "poing_session"
	sessionLifetime = 7 * 24 * time.Hour
)

// session is an expiry signed with the token. Nothing is stored, so every
// machine with the token knows it, and changing the token ends all sessions.
func (s *site) session(expires int64) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	text := strconv.FormatInt(expires, 10)
	mac.Write([]byte("session until " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s *site) loggedIn(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return false
	}
	text, _, _ := strings.Cut(cookie.Value, ".")
	expires, err := strconv.ParseInt(text, 10, 64)
	return err == nil && time.Now().Unix() < expires && same(cookie.Value, s.session(expires))
}

// same compares secrets in a time that tells nothing of them, their length included.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

func (s *site) startSession(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, s.session(time.Now().Add(sessionLifetime).Unix()), int(sessionLifetime.Seconds()))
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
		if s.loggedIn(r) {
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
		if id, ok := strings.CutPrefix(asked.Path, "/runs/"); ok && !strings.ContainsAny(id, `/\.`) {
			target.Path = asked.Path
		}
	}
	s.startSession(w, r)
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

func (s *site) logout(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "", -1)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}
