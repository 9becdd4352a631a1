package antigravity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"poing/providers"
	"poing/providers/gemini"
)

// service is the Interactions API as published. Its hooks may answer a request
// themselves; otherwise a run is complete when first polled.
type service struct {
	onCreate func(w http.ResponseWriter) bool
	onPoll   func(w http.ResponseWriter, n int) bool

	mu        sync.Mutex
	created   []string
	cancelled []string
	polls     int
	memo      memo
}

type memo map[string][]byte

func (m memo) Load(_ context.Context, key string) ([]byte, error) { return m[key], nil }

func (m memo) Save(_ context.Context, key string, value []byte) error {
	m[key] = value
	return nil
}

func state(w http.ResponseWriter, status string) bool {
	fmt.Fprintf(w, `{"status":%q,"errors":[{"message":"the sandbox broke"}],"usage":{"total_input_tokens":7}}`, status)
	return true
}

func (s *service) start(t *testing.T) Agent {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1beta/interactions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.created = append(s.created, string(body))
		if s.onCreate == nil || !s.onCreate(w) {
			fmt.Fprintf(w, `{"id":"i%d","status":"queued"}`, len(s.created))
		}
	})
	mux.HandleFunc("GET /v1beta/interactions/{id}", func(w http.ResponseWriter, r *http.Request) {
		if s.polls++; s.onPoll == nil || !s.onPoll(w, s.polls) {
			fmt.Fprintf(w, `{"id":%q,"status":"completed","environment_id":"e1","steps":[
				{"type":"model_output","content":[{"type":"text","text":"Let me look."}]},
				{"type":"a_kind_of_step_from_the_future"},
				{"type":"model_output","content":[{"type":"text","text":"answer "},{"type":"text","text":"of "}]},
				{"type":"model_output","content":[{"type":"text","text":%[1]q}]}]}`, r.PathValue("id"))
		}
	})
	mux.HandleFunc("POST /v1beta/interactions/{id}/cancel", func(w http.ResponseWriter, r *http.Request) {
		s.cancelled = append(s.cancelled, r.PathValue("id"))
		state(w, "cancelled")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	endpoint := providers.Endpoint{Provider: "antigravity", URL: server.URL, Key: "key"}
	client, err := gemini.NewClient(t.Context(), endpoint)
	if err != nil {
		t.Fatal(err)
	}
	s.memo = memo{}
	retrier := providers.Retrier{Notify: func(string) {}, Backoff: time.Millisecond}
	return Agent{Endpoint: endpoint, Client: client, Name: "agent", Memo: s.memo, Retrier: retrier}
}

func (s *service) want(t *testing.T, created int, cancelled ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.created) != created || !slices.Equal(s.cancelled, cancelled) {
		t.Errorf("%d runs were started and %q cancelled; want %d and %q", len(s.created), s.cancelled, created, cancelled)
	}
}

func task(text string) providers.Request {
	return providers.Request{System: "the rules", Messages: []providers.Message{{Role: providers.User, Text: text}}}
}

func TestARetryContinuesTheInteraction(t *testing.T) {
	s := &service{onPoll: func(w http.ResponseWriter, n int) bool {
		if n == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return n <= 2 && state(w, "in_progress")
	}}
	agent := s.start(t)
	req := task("the task")
	req.Schema, req.TokensLeft, req.MaxOutputTokens, req.Temperature = []byte(`{"type":"object"}`), 5000, 100, 1
	req.Files = []providers.File{{Path: "huge.txt", Content: strings.Repeat("x", maxFile+1)}, {Path: "cart/a.go", Content: "package cart"}}
	first, err := agent.Generate(t.Context(), req)
	if err != nil || first.Text != "answer of i1" {
		t.Fatalf("got %+v, %v", first, err)
	}
	req.Continuation = first.Continuation
	req.Messages = append(req.Messages, providers.Message{Role: providers.Assistant, Text: first.Text}, providers.Message{Role: providers.User, Text: "a test fails"})
	if second, err := agent.Generate(t.Context(), req); err != nil || second.Text != "answer of i2" {
		t.Fatalf("got %+v, %v", second, err)
	}
	s.want(t, 2)
	for i, parts := range [][]string{
		{`"agent":"agent"`, `"background":true`, `"network":"disabled"`, `"target":"/workspace/cart/a.go"`, `"max_total_tokens":"5000"`, "JSON Schema"},
		{`"previous_interaction_id":"i1"`, `"environment":"e1"`, `"input":"a test fails"`, "the rules"},
	} {
		for _, part := range parts {
			if !strings.Contains(s.created[i], part) {
				t.Errorf("no %s in %s", part, s.created[i])
			}
		}
	}
	for _, part := range []string{"huge.txt", "temperature", "max_output_tokens", "response_format"} {
		if strings.Contains(s.created[0], part) {
			t.Errorf("%s was sent", part)
		}
	}
}

func TestAStopCancelsTheRun(t *testing.T) {
	for _, when := range []string{"starting", "working"} {
		ctx, stop := context.WithCancel(t.Context())
		s := &service{
			onCreate: func(http.ResponseWriter) bool {
				if when == "starting" {
					stop()
				}
				return false
			},
			onPoll: func(w http.ResponseWriter, _ int) bool { stop(); return state(w, "in_progress") },
		}
		if _, err := s.start(t).Generate(ctx, task("the task")); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", when, err)
		}
		s.want(t, 1, "i1")
		stop()
	}
}

// suspended returns an agent whose process went away while the first run was working.
func suspended(t *testing.T, text string) (*service, Agent) {
	ctx, suspend := context.WithCancelCause(t.Context())
	defer suspend(nil)
	s := &service{onPoll: func(w http.ResponseWriter, n int) bool {
		suspend(providers.ErrSuspended)
		return n == 1 && state(w, "in_progress")
	}}
	agent := s.start(t)
	if _, err := agent.Generate(ctx, task(text)); err == nil {
		t.Fatal("the run was not interrupted")
	}
	return s, agent
}

func TestAResumedRunIsPickedUp(t *testing.T) {
	s, agent := suspended(t, "FAIL: TestCart (0.01s) at 0xc000012345")
	if resp, err := agent.Generate(t.Context(), task("FAIL: TestCart (1.20s) at 0xc000099999")); err != nil || resp.Text != "answer of i1" {
		t.Errorf("got %+v, %v", resp, err)
	}
	s.want(t, 1)
}

func TestARunForAnotherQuestionIsCancelled(t *testing.T) {
	s, agent := suspended(t, "the old task")
	if resp, err := agent.Generate(t.Context(), task("the new task")); err != nil || resp.Text != "answer of i2" {
		t.Errorf("got %+v, %v", resp, err)
	}
	s.want(t, 2, "i1")
}

func TestAStartInDoubtIsNeverRepeated(t *testing.T) {
	for name, hook := range map[string]func(http.ResponseWriter) bool{
		"server error":    func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusInternalServerError); return true },
		"lost connection": func(http.ResponseWriter) bool { panic(http.ErrAbortHandler) },
		"no id":           func(w http.ResponseWriter) bool { return state(w, "queued") },
	} {
		s := &service{onCreate: hook}
		agent := s.start(t)
		for range 2 {
			_, err := agent.Retrier.Model(agent, agent).Generate(t.Context(), task("the task"))
			if err == nil || !strings.Contains(err.Error(), "may have started") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		s.want(t, 1)
	}
}

func TestARunThatFailsIsNotStartedAgain(t *testing.T) {
	s := &service{onPoll: func(w http.ResponseWriter, _ int) bool { return state(w, "failed") }}
	agent := s.start(t)
	resp, err := agent.Retrier.Model(agent, agent).Generate(t.Context(), task("the task"))
	if err == nil || !strings.Contains(err.Error(), "the sandbox broke") || resp.Usage.InputTokens != 7 || resp.Model != "agent" {
		t.Errorf("got %+v, %v", resp, err)
	}
	s.want(t, 1)

	s = &service{onPoll: func(w http.ResponseWriter, _ int) bool { w.WriteHeader(http.StatusBadGateway); return true }}
	agent = s.start(t)
	if _, err := agent.Retrier.Model(agent, agent).Generate(t.Context(), task("the task")); !errors.Is(err, providers.ErrFailed) {
		t.Errorf("out of touch: got %v", err)
	}
	s.want(t, 1, "i1")
}
