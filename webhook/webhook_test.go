package webhook_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/webhook"
)

func TestHandler(t *testing.T) {
	const secret = "It's a Secret to Everybody"
	command := commentEvent(`"/fix"`, "")
	sign := func(body string) string { return githubtest.Sign(secret, []byte(body)) }
	huge := command + strings.Repeat(" ", 25<<20)
	for _, c := range []struct {
		name, secret, event, body, signature string
		storeErr                             error
		status, stored                       int
	}{
		{"a command", secret, "issue_comment", command, sign(command), nil, 202, 1},
		{"GitHub's own test vector", secret, "ping", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", nil, 200, 0},
		{"another body's signature", secret, "issue_comment", command, sign("{}"), nil, 401, 0},
		{"no signature", secret, "issue_comment", command, "", nil, 401, 0},
		{"a signature that is not hex", secret, "issue_comment", command, "sha256=zz", nil, 401, 0},
		{"no secret yet", "", "issue_comment", command, githubtest.Sign("", []byte(command)), nil, 503, 0},
		{"not JSON", secret, "issue_comment", "payload=x", sign("payload=x"), nil, 400, 0},
		{"too large", secret, "issue_comment", huge, "sha256=00", nil, 413, 0},
		{"a full disk", secret, "issue_comment", command, sign(command), errors.New("/private/path: no space"), 503, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			stored := 0
			handler := webhook.Handler(func() string { return c.secret }, func() string { return "" }, func(context.Context, webhook.Request) error {
				stored++
				return c.storeErr
			})
			req := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(c.body))
			req.Header.Set("X-GitHub-Event", c.event)
			req.Header.Set("X-Hub-Signature-256", c.signature)
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, req)
			if answer.Code != c.status || stored != c.stored || strings.Contains(answer.Body.String(), "/private/") {
				t.Errorf("answered %d %q and stored %d; want %d and %d", answer.Code, answer.Body, stored, c.status, c.stored)
			}
		})
	}
}
