package catalog

import (
	"errors"
	"math"
	"strings"
	"testing"

	"poing/config"
	"poing/providers"
)

// followUp asks again after an answer, with a picture in the first turn.
func followUp(after providers.Response) providers.Request {
	req := question
	req.Messages = []providers.Message{
		{Role: providers.User, Text: "the task", Images: []providers.Image{{MediaType: "image/png", Data: []byte("PICTUR")}}},
		{Role: providers.Assistant, Text: after.Text, Native: after.Native},
		{Role: providers.User, Text: "once more"},
	}
	return req
}

const picture = "UElDVFVS"

func (s *standIn) with(t *testing.T, operator config.Provider, repo config.Fix) (conn Connection, notes *[]string) {
	t.Helper()
	operator.APIBase, notes = s.URL, new([]string)
	conn, err := Open(t.Context(), Options{Operator: operator, Repo: repo, Getenv: getenv(keys), Notify: func(note string) { *notes = append(*notes, note) }})
	if err != nil {
		t.Fatal(err)
	}
	return conn, notes
}

func generate(t *testing.T, conn Connection, req providers.Request) providers.Response {
	t.Helper()
	resp, err := conn.Model.Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func TestReasoningGoesBackOnlyToItsModelAndPicturesOnlyToOneThatSees(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		if p.name == "antigravity" { // Google keeps its conversation
			return
		}
		s := serve(t, service.hello)
		s.fixed["/api/show"] = `{"capabilities":["vision"]}`
		conn := s.open(t, p.name, "m")
		next := followUp(generate(t, conn, question))
		generate(t, conn, next)
		generate(t, s.open(t, p.name, "another"), next)
		wantAll(t, s.calls[1].body, "thought", "hello")
		for i, call := range s.calls[1:] {
			if carried := strings.Contains(call.body, "the-thought") || strings.Contains(call.body, "the+thought0"); carried != (i == 0) {
				t.Errorf("call %d: %s", i, call.body)
			}
		}
		traits, _ := conn.Model.Traits(t.Context())
		if blind := p.name == "deepseek" || p.name == "groq"; traits.Sees == blind || strings.Contains(s.calls[1].body, picture) == blind {
			t.Errorf("Sees is %t, and the request %s", traits.Sees, s.calls[1].body)
		}
	})
}

func TestAStreamThatEndsEarlyIsNotAnAnswer(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		if s, resp, err := ask(t, p.name, service.broken); s != nil && (!errors.Is(err, providers.ErrBrokeOff) || len(s.calls) != 4) {
			t.Errorf("got %+v, %v after %d calls", resp, err, len(s.calls))
		}
	})
}

func TestEffortAndCachingAreAskedFor(t *testing.T) {
	for _, c := range []struct {
		provider, model string
		want            []string
	}{
		{"openai", "m", []string{`"reasoning":{"effort":"high"}`, `"prompt_cache_key":"poing-`, `"store":false`, "reasoning.encrypted_content", `"max_output_tokens":64000`}},
		{"anthropic", "m", []string{`"effort":"high"`, `"thinking":{"type":"adaptive"}`, `"text":"once more","cache_control":{"type":"ephemeral"}`}},
		{"gemini", "m", []string{`"thinkingLevel":"HIGH"`}},
		{"openrouter", "anthropic/claude-x", []string{`"reasoning_effort":"high"`, `"text":"once more","cache_control":{"type":"ephemeral"}`}},
		{"openrouter", "m", []string{"!cache_control"}},
		{"ollama", "m", []string{`"think":"high"`}},
	} {
		s := serve(t, protocols[c.provider].hello)
		s.fixed["/api/show"] = `{"capabilities":["thinking"],"model_info":{"general.architecture":"gptoss"}}`
		conn, _ := s.with(t, config.Provider{Name: c.provider, Model: c.model, ReasoningEffort: "high"}, config.Fix{ReasoningEffort: "low"})
		generate(t, conn, question)
		wantAll(t, s.calls[0].body, c.want...)
	}
}

func TestWhatIsRefusedIsLeftOut(t *testing.T) {
	for _, c := range []struct {
		provider string
		refusal  answer
		want     []string // in the next request
		note     string
	}{
		{"deepseek", refused("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"), []string{`"max_tokens":8192`}, ""},
		{"anthropic", refused("max_tokens: 32000 > 4096, which is the maximum for claude-3-haiku-20240307"), []string{`"max_tokens":4096`}, ""},
		{"openrouter", answer{status: 402, body: `{"error":{"code":402,"message":"This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 8000."}}`}, []string{`"max_tokens":6000`}, ""},
		{"groq", answer{status: 413, body: `{"error":{"code":"rate_limit_exceeded","message":"Request too large on tokens per minute (TPM): Limit 8000, Requested 32020"}}`}, []string{`"max_completion_tokens":`, "!:32000"}, ""},
		{compatible, refused("This model's maximum context length is 8192 tokens. However, you requested 32020 tokens"), []string{`"max_tokens":`, "!:32000"}, ""},
		{"openrouter", answer{status: 400, body: `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"json_schema is not supported\"}}"}}}`}, []string{`"json_object"`, picture}, ""},
		{compatible, refused("Unknown field: stream_options"), []string{`"stream":true`, "!stream_options"}, ""},
		{"openai", refused("Your organization must be verified to stream this model."), []string{`!"stream"`}, ""},
		{"openai", refused("Unsupported parameter: 'reasoning.effort'"), []string{`!"effort"`, "the-thought"}, "refused the reasoning effort low"},
		{"openai", refused("Encrypted content is not supported with this model."), []string{"!encrypted", "hello", `"effort"`}, ""},
		{"anthropic", refused("messages.1.content.0: Invalid `signature` in `thinking` block"), []string{"!the-thought", "hello", `"effort"`}, ""},
		{compatible, answer{status: 500, body: `{"error":{"message":"image input is not supported"}}`}, []string{"!" + picture, "could not be shown"}, "refused the images"},
	} {
		hello := protocols[c.provider].hello
		s := serve(t, hello, c.refusal, hello)
		conn, notes := s.with(t, config.Provider{Name: c.provider, Model: "m"}, config.Fix{ReasoningEffort: "low"})
		next := followUp(generate(t, conn, question))
		for range 2 {
			if resp, err := conn.Model.Generate(t.Context(), next); err != nil || resp.Usage.ModelCalls != 1 {
				t.Fatalf("%s: got %+v, %v", c.refusal.body, resp, err)
			}
		}
		wantAll(t, s.calls[3].body, c.want...)
		if said := strings.Join(*notes, "\n"); len(s.calls) != 4 || !strings.Contains(said, c.note) || c.note == "" && said != "" {
			t.Errorf("%s: %d calls, and the notes %q", c.refusal.body, len(s.calls), said)
		}
	}
}

func TestAServerWithOneAPIIsAskedThere(t *testing.T) {
	missing := answer{status: 404, body: "404 page not found"}
	for _, c := range []struct {
		provider, model string
		refusal, hello  answer
		first, then     string
	}{
		{"openai", "m", missing, chatProtocol.hello, "/responses", "/chat/completions"},
		{"openai", "m", answer{status: 401, body: `{"error":{"message":"Missing scopes: api.responses.write"}}`}, chatProtocol.hello, "/responses", "/chat/completions"},
		{"openai", "m", refused("messages is required"), chatProtocol.hello, "/responses", "/chat/completions"},
		{compatible, "openai/gpt-5.6", answer{status: 501}, chatProtocol.hello, "/responses", "/chat/completions"},
		{compatible, "gpt-oss-120b", missing, responsesProtocol.hello, "/chat/completions", "/responses"},
		{compatible, "m", answer{status: 404, body: `{"error":{"message":"This model is only supported in v1/responses"}}`}, responsesProtocol.hello, "/chat/completions", "/responses"},
	} {
		s := serve(t, c.refusal, c.hello)
		conn := s.open(t, c.provider, c.model)
		for range 2 {
			if resp := generate(t, conn, question); resp.Text != "hello" || resp.Usage.ModelCalls != 1 {
				t.Errorf("got %+v", resp)
			}
		}
		for i, path := range []string{c.first, c.then, c.then} {
			wantAll(t, s.calls[i].dump, "POST "+path)
		}
	}
}

func TestARecitationIsAskedForInOtherWords(t *testing.T) {
	recited := generated(`"candidates":[{"finishReason":"RECITATION"}]`)
	s, resp, err := ask(t, "gemini", recited, geminiProtocol.hello)
	if err != nil || resp.Text != "hello" || resp.Usage.InputTokens != 200 || s.calls[0].body == s.calls[1].body {
		t.Errorf("got %+v, %v", resp, err)
	}
	if s, resp, err = ask(t, "gemini", recited); err != nil || resp.Stop != providers.Refused || len(s.calls) != 3 {
		t.Errorf("got %+v, %v after %d calls", resp, err, len(s.calls))
	}
}

func TestSignedReasoningIsJoinedBeforeItGoesBack(t *testing.T) {
	piece := func(field string) string {
		return chunk(`{"reasoning_details":[{"type":"reasoning.text","index":0,` + field + `}]}`)
	}
	s := serve(t, sse(piece(`"text":"a"`), piece(`"text":"b"`), piece(`"signature":"s"`), chunk(`{"content":"hello"}`), "[DONE]"))
	conn := s.open(t, "openrouter", "m")
	generate(t, conn, followUp(generate(t, conn, question)))
	wantAll(t, s.calls[1].body, `"reasoning_details":[{"type":"reasoning.text","index":0,"text":"ab","signature":"s"}]`)
}

func TestCost(t *testing.T) {
	billed := func(usage string) answer {
		return ok(`{"choices":[{"message":{"content":"hello"}}],"usage":{"prompt_tokens":100,"completion_tokens":20,` + usage + `}}`)
	}
	alias := ok(strings.Replace(response("completed", "", ""), `"model":"m"`, `"model":"gpt-4.1"`, 1))
	for _, c := range []struct {
		name, provider, model, price string
		answer                       answer
		micros                       float64
		unknown                      bool
	}{
		{"given", "openai", "m", "2,0.5,10", responsesProtocol.hello, 60*2 + 40*0.5 + 20*10, false},
		{"given, with writes", "anthropic", "m", "$2, $0.5, $10", messagesProtocol.hello, 10*2 + 50*2.5 + 40*0.5 + 20*10, false},
		{"given as free", compatible, "m", "0,0,0", chatProtocol.hello, 0, false},
		{"listed, with writes", "anthropic", "claude-sonnet-4-6", "", messagesProtocol.hello, 10*3 + 50*3.75 + 40*0.3 + 20*15, false},
		{"a default that the catalogue lacks", "anthropic", "claude-sonnet-5-5", "", messagesProtocol.hello, 10*2 + 50*2.5 + 40*0.1 + 20*10, false},
		{"listed under the name that answered", "openai", "m", "", alias, 60*2 + 40*0.5 + 20*8, false},
		{"billed", "openrouter", "m", "", billed(`"cost":0.0005,"cost_details":{"upstream_inference_cost":0.0005}`), 500, false},
		{"billed to the user's own key", "openrouter", "m", "", billed(`"cost":0.0001,"is_byok":true,"cost_details":{"upstream_inference_cost":0.002}`), 2100, false},
		{"not listed", "anthropic", "claude-sonnet-4-6-next", "", messagesProtocol.hello, 0, true},
		{"listed for another provider", compatible, "claude-sonnet-4-6", "", chatProtocol.hello, 0, true},
		{"local", "ollama", "m", "", ollamaProtocol.hello, 0, false},
	} {
		conn, notes := serve(t, c.answer).with(t, config.Provider{Name: c.provider, Model: c.model, Price: c.price}, config.Fix{MaxCost: 1})
		generate(t, conn, question)
		got := generate(t, conn, question).Usage.CostUSD * 1e6
		if math.Abs(got-c.micros) > 1e-6 || (len(*notes) == 1) != c.unknown || (conn.CostNote() != "") != c.unknown {
			t.Errorf("%s: got %g millionths, and the notes %q", c.name, got, *notes)
		}
	}

	conn, _ := serve(t, chatProtocol.unknownModel, chatProtocol.hello).with(t, config.Provider{Name: compatible, Model: "m", Price: "1,1,1"}, config.Fix{FallbackModels: []string{"other"}})
	if cost := generate(t, conn, question).Usage.CostUSD; cost != 0 {
		t.Errorf("a fallback model took the first one's price: %g", cost)
	}
	for _, text := range []string{"3,15", "3,,15", "-1,0,1", "NaN,0,1", "Inf,0,1", "1,2,3,4,5"} {
		if CheckPrice(text) == nil {
			t.Errorf("%q was taken as a price", text)
		}
	}
}

// Without a price, no cap on cost would hold under the default settings.
func TestDefaultModelsHavePrices(t *testing.T) {
	for _, p := range presets {
		if p.model == "" || p.name == "antigravity" || p.name == "openrouter" { // an agent has no rate, and OpenRouter's replies give the cost
			continue
		}
		if _, found := p.listing.Price(p.model); !found {
			t.Errorf("%s has no price for %s", p.name, p.model)
		}
	}
}
