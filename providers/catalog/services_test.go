package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	"poing/config"
	"poing/fixer/reply"
	"poing/providers"
)

func init() { backoff = time.Millisecond }

// An answer is one HTTP response in a service's published form.
type answer struct {
	status int
	body   string
	header http.Header
}

func ok(body string) answer { return answer{status: http.StatusOK, body: body} }

// A protocol holds what a service sends in each situation. A situation that it
// does not have is left empty. Every message reports 100 tokens in and 20 out.
type protocol struct {
	keyHeader                     string
	cached, written               int
	hello, empty, cutOff, refusal answer
	wrongKey, unknownModel        answer
	noQuota, rateLimit, tooLong   answer
	busy, errorIn200, broken      answer
}

func chat(message, finish string) answer {
	return ok(`{"model":"m","choices":[{"message":` + message + `,"finish_reason":"` + finish + `"}],` +
		`"usage":{"prompt_tokens":100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":40}}}`)
}

var chatProtocol = protocol{
	keyHeader: "Authorization", cached: 40,
	hello: sse(chatEvents...), broken: sse(chatEvents[:4]...),
	empty:        chat(`{"content":null}`, "stop"),
	cutOff:       chat(`{"content":"{\"summary\":\"\"}"}`, "length"),
	refusal:      chat(`{"content":null,"refusal":"I will not"}`, "stop"),
	wrongKey:     answer{status: 401, body: `{"error":{"message":"Incorrect API key provided: $KEY.\nSee the docs.","code":"invalid_api_key"}}`},
	unknownModel: answer{status: 404, body: `{"error":{"message":"The model m does not exist","code":"model_not_found"}}`},
	noQuota:      answer{status: 429, body: `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota"}}`},
	rateLimit:    answer{429, `{"error":{"message":"Rate limit reached"}}`, http.Header{"Retry-After": {"0.1"}}},
	tooLong:      answer{status: 400, body: `{"error":{"message":"This model's maximum context length is 8192 tokens.","code":"context_length_exceeded"}}`},
	busy:         answer{status: 502, body: "<html>\n<h1>Bad Gateway</h1>\n</html>"},
	errorIn200:   ok(`{"error":{"code":502,"message":"Provider returned error"}}`),
}

func generated(candidate string) answer {
	return ok(`{"modelVersion":"m",` + candidate +
		`,"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":40,"candidatesTokenCount":5,"thoughtsTokenCount":15}}`)
}

var geminiProtocol = protocol{
	keyHeader: "X-Goog-Api-Key", cached: 40,
	hello: sse(geminiEvents...), broken: sse(geminiEvents[:3]...),
	empty:   generated(`"candidates":[{"finishReason":"STOP"}]`),
	cutOff:  generated(`"candidates":[{"content":{"parts":[{"text":"{}"}]},"finishReason":"MAX_TOKENS"}]`),
	refusal: generated(`"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}`),
	wrongKey: answer{status: 400, body: `{"error":{"code":400,"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT",
		"details":[{"reason":"API_KEY_INVALID"}]}}`},
	unknownModel: answer{status: 404, body: `{"error":{"code":404,"message":"models/m is not found for API version v1beta","status":"NOT_FOUND"}}`},
	noQuota: answer{status: 429, body: `{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED",
		"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]},{"retryDelay": "1s"}]}}`},
	rateLimit: answer{status: 429, body: `{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED",
		"details":[{"violations":[{"quotaId":"GenerateRequestsPerMinutePerProjectPerModel"}]},{"retryDelay": "0.1s"}]}}`},
	tooLong:    answer{status: 400, body: `{"error":{"code":400,"message":"The input token count exceeds the maximum number of tokens allowed (1048576)."}}`},
	busy:       answer{status: 503, body: `{"error":{"code":503,"message":"The model is overloaded.","status":"UNAVAILABLE"}}`},
	errorIn200: generated(`"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]`),
}

func interaction(status, steps string) answer {
	return ok(`{"id":"i1","environment_id":"e1","status":"` + status + `","steps":[` + steps + `],` +
		`"usage":{"total_input_tokens":100,"total_cached_tokens":40,"total_output_tokens":5,"total_thought_tokens":15,"total_tokens":120}}`)
}

var agentProtocol = protocol{
	keyHeader: "X-Goog-Api-Key", cached: 40,
	hello:    interaction("completed", `{"type":"model_output","content":[{"type":"text","text":"hello"}]}`),
	empty:    interaction("completed", ""),
	cutOff:   interaction("incomplete", ""),
	wrongKey: geminiProtocol.wrongKey, unknownModel: geminiProtocol.unknownModel,
	noQuota: geminiProtocol.noQuota, rateLimit: geminiProtocol.rateLimit, tooLong: geminiProtocol.tooLong,
}

func ollamaChat(text, reason string) answer {
	return ok(fmt.Sprintf(`{"message":{"content":%q},"done":true,"done_reason":%q,"prompt_eval_count":100,"eval_count":20}`, text, reason))
}

var ollamaProtocol = protocol{
	hello: ok(strings.Join(ollamaLines, "\n")), empty: ollamaChat("", "stop"), cutOff: ollamaChat("{}", "length"),
	unknownModel: answer{status: 404, body: `{"error":"model 'm' not found"}`},
	tooLong:      answer{status: 400, body: `{"error":"the input length exceeds the context length"}`},
	busy:         answer{status: 503, body: `{"error":"server busy, please try again"}`},
	errorIn200:   ok(`{"error":"model runner has unexpectedly stopped"}`),
}

var protocols = map[string]protocol{
	"gemini": geminiProtocol, "antigravity": agentProtocol, "ollama": ollamaProtocol,
	"openai": responsesProtocol, azure: responsesProtocol, "bedrock": responsesProtocol, "anthropic": messagesProtocol, "vertex": geminiProtocol,
	"deepseek": chatProtocol, "groq": chatProtocol, "openrouter": chatProtocol, compatible: chatProtocol,
}

// A call is a request that a stand-in received.
type call struct {
	header http.Header
	body   string // compact
	dump   string // all of it
}

// A standIn gives its answers in turn, and then the last again. Requests for
// the paths in fixed are answered from there, and not counted as calls.
type standIn struct {
	*httptest.Server
	mu      sync.Mutex
	fixed   map[string]string
	answers []answer
	calls   []call
	all     strings.Builder
}

func serve(t *testing.T, answers ...answer) *standIn {
	s := &standIn{answers: answers, fixed: map[string]string{
		"/api/show": `{"model_info":{"general.architecture":"x","x.context_length":8192}}`,
		"/api/tags": `{"models":[{"name":"m"},{"name":"all-minilm"}]}`,
		"/models":   `{"data":[{"id":"m"},{"id":"all-minilm"}]}`,
	}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	data, _ := io.ReadAll(r.Body)
	var body bytes.Buffer
	_ = json.Compact(&body, data)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.all.Write(dump)
	w.Header().Set("Content-Type", "application/json")
	if fixed, found := s.fixed[r.URL.Path]; found {
		_, _ = io.WriteString(w, fixed)
		return
	}
	a := s.answers[min(len(s.calls), len(s.answers)-1)]
	s.calls = append(s.calls, call{r.Header, body.String(), string(dump)})
	for name, values := range a.header {
		w.Header()[name] = values
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, strings.ReplaceAll(a.body, "$KEY", r.Header.Get("Authorization")))
}

// keys holds a different key for every provider.
var keys = map[string]string{
	"GEMINI_API_KEY": "secret-of-gemini", "OPENAI_API_KEY": "secret-of-openai", "DEEPSEEK_API_KEY": "secret-of-deepseek",
	"GROQ_API_KEY": "secret-of-groq", "OPENROUTER_API_KEY": "secret-of-openrouter", "AI_API_KEY": "secret-of-own-server",
	"ANTHROPIC_API_KEY": "secret-of-anthropic", "AZURE_OPENAI_API_KEY": "secret-of-azure", "AWS_BEARER_TOKEN_BEDROCK": "secret-of-bedrock",
}

func getenv(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func (s *standIn) open(t *testing.T, provider, model string, fallbacks ...string) Connection {
	t.Helper()
	conn, err := Open(t.Context(), Options{
		Operator: config.Provider{Name: provider, Model: model, APIBase: s.URL},
		Repo:     config.Fix{FallbackModels: fallbacks},
		Getenv:   getenv(keys),
	})
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

var question = providers.Request{
	System:   "the rules",
	Messages: []providers.Message{{Role: providers.User, Text: "the task"}, {Role: providers.Assistant}, {Role: providers.User, Text: "once more"}},
	Schema:   reply.Schema,
}

// ask puts the question to a provider whose service gives the answers. A
// situation that the service does not have gives a nil stand-in.
func ask(t *testing.T, provider string, answers ...answer) (*standIn, providers.Response, error) {
	t.Helper()
	if answers[0].status == 0 {
		return nil, providers.Response{}, nil
	}
	s := serve(t, answers...)
	resp, err := s.open(t, provider, "m").Model.Generate(t.Context(), question)
	return s, resp, err
}

// forEachProvider fails for a provider that was added without a protocol here.
func forEachProvider(t *testing.T, test func(t *testing.T, p preset, service protocol)) {
	useMadeUpClouds(t)
	for _, p := range presets {
		t.Run(p.name, func(t *testing.T) {
			service, found := protocols[p.name]
			if !found {
				t.Fatal("the suite does not know this provider")
			}
			test(t, p, service)
		})
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %s in %.1500s", part, text)
		}
	}
}
