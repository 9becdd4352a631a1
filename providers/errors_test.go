package providers

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestFailuresAsServicesWordThem(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		cause  error
		wait   time.Duration
		window int
	}{
		{402, `{"error":{"message":"Insufficient Balance"}}`, ErrCredit, 0, 0},
		{200, `{"error":{"code":401,"message":"No auth credentials found"}}`, ErrKey, 0, 0},
		{400, `{"error":{"message":"The supported API model names are a, b, but you passed c"}}`, ErrUnknownModel, 0, 0},
		{429, `{"error":{"message":"Rate limit reached on tokens per minute. Please try again in 1m2.5s."}}`, ErrRateLimit, 62500 * time.Millisecond, 0},
		{429, `{"error":{"message":"Rate limit reached on tokens per day (TPD)"}}`, ErrQuota, 0, 0},
		{429, `{"error":{"message":"Quota exceeded for metric: requests, limit: 0, model: m"}}`, ErrQuota, 0, 0},
		{413, `{"error":{"message":"Request too large on tokens per minute (TPM): Limit 8000, Requested 12000"}}`, ErrTooLong, 0, 8000},
		{400, `{"error":{"type":"exceed_context_size_error","message":"too much","n_prompt_tokens":5000,"n_ctx":2048}}`, ErrTooLong, 0, 2048},
		{500, `{"error":"model requires more system memory (9 GiB) than is available (4 GiB)"}`, ErrUnknownModel, 0, 0},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"code\":\"context_length_exceeded\",\"message\":\"no\"}}"}}}`, ErrTooLong, 0, 0},
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, ErrTooLong, 0, 200000},
		{200, `{"type":"error","error":{"type":"rate_limit_error","message":"Wait"}}`, ErrRateLimit, 0, 0},
		{422, `{"detail":"unknown field"}`, ErrRejected, 0, 0},
		{504, "\x1b[2J" + strings.Repeat("a long page\n", 1000), ErrBusy, 0, 0},
	} {
		err := Endpoint{Provider: "p"}.failure(c.status, nil, []byte(c.body))
		if !errors.Is(err, c.cause) || err.RetryAfter != c.wait || err.Window != c.window {
			t.Errorf("%.80s: got %#v", c.body, err)
		}
		if line := err.Error(); len(line) > 400 || strings.ContainsAny(line, "\n\x1b{") || err.Advice == "" {
			t.Errorf("not one plain line with a next step: %q", line)
		}
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	err := Endpoint{URL: server.URL, Timeout: 20 * time.Millisecond}.Call(t.Context(), "/", nil, &struct{}{})
	if !errors.Is(err, ErrFailed) || !strings.Contains(err.Error(), "no answer within") {
		t.Errorf("got %v", err)
	}
}

func TestAStreamMayLastLongerThanASilence(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range 25 {
			_, _ = w.Write([]byte("data: {}\n\n"))
			_ = http.NewResponseController(w).Flush()
			time.Sleep(100 * time.Millisecond)
		}
	}))
	defer server.Close()
	if body, err := (Endpoint{URL: server.URL, Timeout: 2 * time.Second}).Stream(t.Context(), "/", nil); err != nil || len(body.Events) != 25 {
		t.Errorf("got %d events, %v", len(body.Events), err)
	}
}

func TestAnAddressThatHasAnsweredIsWaitedFor(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Config.SetKeepAlivesEnabled(false)
	tried, untried := Endpoint{URL: server.URL, Reached: new(atomic.Bool)}, Endpoint{URL: server.URL, Reached: new(atomic.Bool)}
	_ = tried.Call(t.Context(), "/", nil, nil)
	server.Close()
	for i, endpoint := range []Endpoint{tried, untried} {
		failure, ok := errors.AsType[*Error](endpoint.Call(t.Context(), "/", nil, nil))
		if !ok || !errors.Is(failure, ErrUnreachable) || !failure.Local || failure.isOutage() != (i == 0) {
			t.Errorf("%d: got %#v", i, failure)
		}
	}
}

func TestParameters(t *testing.T) {
	for name, want := range map[string]float64{
		"qwen2.5-coder:7b": 7e9, "SmolLM2-135M-Instruct": 135e6, "openai/gpt-oss-120b": 120e9, "Qwen3-30B-A3B": 30e9, "7.5B": 7.5e9,
		"gpt-5.6": 0, "mixtral:8x7b": 0, "some-model-1m": 0,
	} {
		if got := Parameters(name); got != want {
			t.Errorf("%s: got %g", name, got)
		}
	}
}
