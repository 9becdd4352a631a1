package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/internal/testenv"
)

// TestTheIssueFlowAgainstAnotherEmulator has other people's idea of GitHub
// check the App's JWT, mint its token, sign its webhook and keep its issue,
// comments and pull request. That emulator serves no git, so the stand-in does.
func TestTheIssueFlowAgainstAnotherEmulator(t *testing.T) {
	testenv.Need(t, "node")
	script := testenv.Tool(t, "emulate/node_modules/emulate/dist/api.js")
	r := newRepo(t, Options{Down: true}, githubtest.File{Path: "farewell.sh", Content: misspelt})

	var emulator, poing atomic.Value
	front := httptest.NewServer(splitTraffic(r, &emulator, &poing))
	t.Cleanup(front.Close)
	emulator.Store(startEmulator(t, script, r.Setup.App, front.URL+"/webhook"))
	r.Setup.APIURL, r.Setup.GraphQLURL = front.URL, front.URL+"/graphql"
	r.Setup.Flags = append(r.Setup.Flags, "--allow-owner", githubtest.Owner, "--redeliver-every", "0")
	poing.Store(r.Serve().URL)

	call := func(method, path, body string, answer any) {
		t.Helper()
		req, _ := http.NewRequest(method, front.URL+"/repos/acme/greeter"+path, strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer owners-token")
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(answer); err != nil || response.StatusCode >= 300 {
			t.Fatalf("%s %s: %s, %v", method, path, response.Status, err)
		}
	}
	type written struct {
		Title, Body string
		User        struct{ Login string }
		Head, Base  struct{ Ref string }
	}
	call("POST", "/issues", `{"title": "Goodby is misspelt", "body": "See farewell.sh."}`, new(written))
	call("POST", "/issues/1/comments", `{"body": "/work"}`, new(written))

	var comments, pulls []written
	for deadline := time.Now().Add(patience); len(comments) < 2 || !strings.Contains(comments[1].Body, doneMark); time.Sleep(100 * time.Millisecond) {
		if call("GET", "/issues/1/comments", "", &comments); time.Now().After(deadline) {
			t.Fatalf("the run did not end: %+v", comments)
		}
	}
	if call("GET", "/pulls", "", &pulls); len(pulls) != 1 || len(comments) != 2 {
		t.Fatalf("there are pull requests %+v and comments %+v", pulls, comments)
	}
	const branch = "fix/issue-1-goodby-is-misspelt"
	if p := pulls[0]; p.Title != "fix(#1): Goodby is misspelt" || p.Head.Ref != branch || p.Base.Ref != "main" || p.User.Login != botLogin {
		t.Errorf("the pull request is %+v", p)
	}
	expectWords(t, pulls[0].Body, "Closes #1")
	expectWords(t, comments[1].Body, "#2")
	if got := r.repo.ReadFile(branch, "farewell.sh"); got != mended {
		t.Errorf("farewell.sh is %q", got)
	}
}

func startEmulator(t *testing.T, script string, app githubtest.App, webhookURL string) (address string) {
	permissions, _ := json.Marshal(app.Permissions)
	seed := fmt.Sprintf(`{"tokens": {"owners-token": {"login": "acme", "scopes": ["repo"]}}, "github": {
		"users": [{"login": "acme"}], "repos": [{"owner": "acme", "name": "greeter", "private": true}],
		"apps": [{"app_id": %d, "slug": %q, "name": "Poing", "private_key": %q, "permissions": %s, "events": ["issues", "issue_comment"],
			"webhook_url": %q, "webhook_secret": %q, "installations": [{"installation_id": 7, "account": "acme", "repository_selection": "all"}]}]}}`,
		app.ID, app.Slug, app.PrivateKey, permissions, webhookURL, app.WebhookSecret)
	cmd := exec.Command("node", "testdata/emulate.mjs", script, seed)
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	var port int
	if _, err := fmt.Fscan(stdout, &port); err != nil {
		t.Fatalf("the emulator did not start: %v", err)
	}
	return fmt.Sprint("http://127.0.0.1:", port)
}

var cloneURL = regexp.MustCompile(`"clone_url":"http://[^/]+`)

// splitTraffic sends git and its refs to the stand-in, webhooks to poing, and the rest to the emulator.
func splitTraffic(r *review, emulator, poing *atomic.Value) http.Handler {
	token := r.GitHub.Token(maintainer)
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			to := emulator.Load()
			switch path := p.In.URL.Path; {
			case path == "/webhook":
				to = poing.Load()
			case strings.Contains(path, ".git/"):
				to = r.GitHub.URL
				p.Out.SetBasicAuth(maintainer, token)
			case strings.Contains(path, "/git/"):
				to = r.GitHub.URL
				p.Out.Header.Set("Authorization", "Bearer "+token)
			}
			address, _ := url.Parse(to.(string))
			p.SetURL(address)
			p.Out.Header.Set("X-Forwarded-Host", p.In.Host)
		},
		ModifyResponse: func(response *http.Response) error {
			body, err := io.ReadAll(response.Body)
			response.Body.Close()
			body = cloneURL.ReplaceAll(body, []byte(`"clone_url":"http://`+response.Request.Header.Get("X-Forwarded-Host")))
			response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			response.Header.Del("Content-Length")
			return err
		},
	}
}
