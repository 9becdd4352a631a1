package githubtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// scene is a repository with a pull request, and a client that shares no code with Poing's.
type scene struct {
	*testing.T
	*Server
	repo  *Repo
	pull  *Pull
	token string
}

const shop = "/repos/acme/shop"

func newScene(t *testing.T, options ...Options) *scene {
	t.Parallel()
	s := &scene{T: t, Server: New(t, options...)}
	s.ChangeApp(func(app *App) { app.Events = append(app.Events, "pull_request") })
	s.repo = s.CreateRepo("acme/shop", File{Path: "a.txt", Content: "1\n2\n3\n"})
	s.repo.Commit("work/a", Maintainer, File{Path: "a.txt", Content: "1\n2\n3\n4\n5\n"})
	s.pull = s.repo.OpenPull(PullOptions{Branch: "work/a"})
	s.token = s.mint("").text("token")
	return s
}

func (s *scene) jwt(life time.Duration) string {
	claims := jwt.MapClaims{"iss": s.App().ID, "iat": time.Now().Add(-time.Minute).Unix(), "exp": time.Now().Add(life).Unix()}
	return must(jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(must(jwt.ParseRSAPrivateKeyFromPEM(s.App().PrivateKey))))
}

func (s *scene) mint(body string) answer {
	return s.as(s.jwt(time.Minute), fmt.Sprintf("POST /app/installations/%d/access_tokens", s.repo.Installation()), body)
}

type answer struct {
	t      *testing.T
	asked  string
	status int
	header http.Header
	body   []byte
}

var noRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s *scene) call(request, body string) answer { return s.as(s.token, request, body) }

func (s *scene) as(token, request, body string) answer {
	method, address, _ := strings.Cut(request, " ")
	if strings.HasPrefix(address, "/") {
		address = s.APIURL + address
	}
	req := must(http.NewRequest(method, address, strings.NewReader(body)))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if strings.HasPrefix(body, "manifest=") {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := noRedirects.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	return answer{s.T, request, response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
}

func (s *scene) graph(query string, variables obj) answer {
	return s.call("POST "+s.GraphQLURL, string(must(json.Marshal(obj{"query": query, "variables": variables}))))
}

// text returns the value at a dotted path; "#" is a list's length.
func (a answer) text(path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(a.body)))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	for key := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case obj:
			value = v[key]
		case []any:
			var i int
			if _, err := fmt.Sscan(key, &i); err != nil || i >= len(v) {
				return fmt.Sprint(len(v))
			}
			value = v[i]
		}
	}
	return fmt.Sprint(value)
}

// is checks the status, and that each "path=text" has a value that starts so.
func (a answer) is(status int, fields ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.400s", a.asked, a.status, status, a.body)
	}
	for _, field := range fields {
		path, want, _ := strings.Cut(field, "=")
		if got := a.text(path); got != want && (len(want) < 12 || !strings.HasPrefix(got, want)) {
			a.t.Errorf("%s: %s is %q, want %q, in %.400s", a.asked, path, got, want, a.body)
		}
	}
	return a
}

func (a answer) next() string {
	link, _, _ := strings.Cut(a.header.Get("Link"), `>; rel="next"`)
	return "GET " + strings.TrimPrefix(link, "<")
}
