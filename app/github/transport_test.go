package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// answering returns a client whose every call gets the same answer, and the count of calls.
func answering(t *testing.T, status int, text string, headers ...string) (*Client, *atomic.Int32) {
	calls := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	client, err := NewClient(TokenConfig{Token: "a-token", APIURL: server.URL}, "acme", "shop")
	if err != nil {
		t.Fatal(err)
	}
	return client, calls
}

func TestHowLongALimitHolds(t *testing.T) {
	// GitHub's clock is an hour behind ours.
	theirs := time.Now().Add(-time.Hour)
	spent := []string{"X-Ratelimit-Remaining", "0", "X-Ratelimit-Reset", fmt.Sprint(theirs.Unix() + 600), "Date", theirs.UTC().Format(http.TimeFormat)}
	for name, c := range map[string]struct {
		status  int
		text    string
		headers []string
		want    time.Duration
	}{
		"retry-after":         {429, `{}`, []string{"Retry-After", "30"}, 30 * time.Second},
		"primary":             {403, `{"message": "API rate limit exceeded"}`, spent, 10 * time.Minute},
		"secondary, no time":  {403, `{"message": "You have exceeded a secondary rate limit."}`, nil, time.Minute},
		"too quick, with 422": {422, `{"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}`, nil, time.Minute},
		"GraphQL's, with 200": {200, `{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}`, spent, 10 * time.Minute},
	} {
		client, calls := answering(t, c.status, c.text, c.headers...)
		start := time.Now()
		for range 2 {
			_, _, err := client.Threads(t.Context(), 1)
			limit, ok := errors.AsType[*LimitError](err)
			if !ok || limit.Until.Before(start.Add(c.want)) || limit.Until.After(time.Now().Add(c.want)) || calls.Load() != 1 {
				t.Errorf("%s: %v after %d calls; want a wait of %s", name, err, calls.Load(), c.want)
			}
		}
	}
}

func TestALimitOnWritingLeavesReadsAlone(t *testing.T) {
	client, calls := answering(t, 403, `{"message": "secondary rate limit"}`, "Retry-After", "60")
	_, _ = client.AddComment(t.Context(), 1, "x")
	_ = client.Resolve(t.Context(), "T")
	_, _ = client.Pull(t.Context(), 1)
	if calls.Load() != 2 {
		t.Errorf("%d calls were made; want the first write and the read", calls.Load())
	}
}

func TestAMissingPermissionIsNoLimit(t *testing.T) {
	client, calls := answering(t, 403, `{"message": "Resource not accessible by integration"}`, "X-Ratelimit-Remaining", "4000")
	if _, err := client.Pull(t.Context(), 1); !Refused(err) || calls.Load() != 1 || !strings.Contains(err.Error(), "not accessible") {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
	client, _ = answering(t, 200, `{"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}`)
	if err := client.Resolve(t.Context(), "T"); !Refused(err) {
		t.Errorf("GraphQL's refusal is %v", err)
	}
}

func TestARefusalSaysWhy(t *testing.T) {
	for detail, want := range map[string]string{
		// An issue about rate limits gives its words to the branch.
		`"message": "A pull request already exists for acme:fix/issue-7-rate_limit-is-off."`: "already exists",
		`"resource": "PullRequest", "field": "base", "code": "invalid"`:                      "Validation Failed: base: invalid",
	} {
		client, _ := answering(t, 422, `{"message": "Validation Failed", "errors": [{`+detail+`}]}`)
		if _, err := client.OpenPull(t.Context(), NewPull{}); !Refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	client, _ := answering(t, 200, `{"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a Repository with the name 'acme/rate_limit'."}]}`)
	if _, _, err := client.Threads(t.Context(), 1); !NotFound(err) {
		t.Errorf("a missing repository gave %v", err)
	}
}

func TestAWebPageIsNotTheAPI(t *testing.T) {
	client, calls := answering(t, 200, "\n<!doctype html><title>Sign in</title>")
	if _, err := client.Pull(t.Context(), 1); !Refused(err) || calls.Load() != 1 || !strings.Contains(err.Error(), "/api/v3") {
		t.Errorf("%v after %d calls", err, calls.Load())
	}
}

func TestATokenMayEndInALineBreak(t *testing.T) {
	client, _ := NewClient(TokenConfig{Token: "a-token\r\n"}, "acme", "shop")
	if token, _ := client.Token(t.Context()); token != "a-token" {
		t.Errorf("the token is %q", token)
	}
}

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	client, calls := answering(t, 502, "<html>Bad gateway</html>")
	client.self = func(context.Context) (Identity, error) { return Identity{Login: "poing-ai[bot]"}, nil }
	_, commentErr := client.AddComment(t.Context(), 1, "x")
	if replyErr := client.Reply(t.Context(), 1, "T", "x"); !Uncertain(commentErr) || !Uncertain(replyErr) || calls.Load() != 2 {
		t.Errorf("two writes gave %v and %v in %d calls", commentErr, replyErr, calls.Load())
	}
	if _, err := client.Pull(t.Context(), 1); !Uncertain(err) || calls.Load() != 2+tries {
		t.Errorf("a read gave %v in %d calls", err, calls.Load()-2)
	}
}

func TestTheTokenFollowsNoRedirectElsewhere(t *testing.T) {
	var tokens []string
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		tokens = append(tokens, r.Header.Get("Authorization"))
	}))
	defer elsewhere.Close()
	client, _ := answering(t, 302, "", "Location", elsewhere.URL)
	_, pullErr := client.Pull(t.Context(), 1)
	logErr := client.ReadJobLog(t.Context(), 1, func(io.Reader) error { return nil })
	if !Refused(pullErr) || logErr != nil || len(tokens) != 1 || tokens[0] != "" {
		t.Errorf("got %v and %v; the other host saw %q", pullErr, logErr, tokens)
	}
}

func TestTheTokenStaysWithItsScheme(t *testing.T) {
	calls := 0
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls++ }))
	defer server.Close()
	h, _ := newHost(strings.Replace(server.URL, "http:", "https:", 1), "")
	resp, err := h.httpClient(network(), fixedToken("a-token"), newLimits(0)).Get(server.URL)
	if err == nil {
		resp.Body.Close()
	}
	if !Refused(err) || calls != 0 {
		t.Errorf("got %v after %d calls in the clear", err, calls)
	}
}

func TestThePaceKeepsToTheHourToo(t *testing.T) {
	l, start := newLimits(DefaultPace), time.Now()
	now, inFirstHour := start, 0
	for ; now.Sub(start) < time.Hour; now = later(now, l.nextWrite()) {
		l.wrote(now)
		if inFirstHour++; now.Sub(start) < time.Minute && inFirstHour > 80 {
			t.Fatal("more than 80 writes in a minute")
		}
	}
	if inFirstHour < 400 || inFirstHour > 500 {
		t.Errorf("%d writes in an hour", inFirstHour)
	}
}

func TestTheGraphQLAddressGoesWithTheRESTOne(t *testing.T) {
	for rest, want := range map[string]string{
		"":                                "https://api.github.com/graphql",
		"https://git.example.com/api/v3/": "https://git.example.com/api/graphql",
		"https://api.acme.ghe.com":        "https://api.acme.ghe.com/graphql",
	} {
		if h, err := newHost(rest, ""); err != nil || h.graphQL.String() != want {
			t.Errorf("%q: got %v, %v", rest, h.graphQL, err)
		}
	}
	if _, err := newHost("git.example.com", ""); err == nil {
		t.Error("an address with no scheme was taken")
	}
}
