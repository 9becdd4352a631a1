package catalog

import (
	"errors"
	"strings"
	"testing"

	"poing/providers"
)

func refused(message string) answer {
	return answer{status: 400, body: `{"error":{"message":"` + message + `"}}`}
}

func TestEachServiceIsAskedInItsOwnWay(t *testing.T) {
	req := question
	req.MaxOutputTokens, req.Temperature = 777, 0.5
	for provider, parts := range map[string][]string{
		"openai":    {"POST /responses", `"stream":true`, `"strict":true`, `{"type":"null"}`, `"max_output_tokens":777`, "!temperature"},
		"anthropic": {"POST /v1/messages", "Anthropic-Version: 2023-06-01", `"stream":true`, `"format":{"type":"json_schema","schema":{"type":"object","properties":{"summary"`, `"max_tokens":777`, "!thinking"},
		"groq":      {"POST /chat/completions", `"stream":true`, `"include_usage":true`, `"strict":true`, `"max_completion_tokens":777`},
		"deepseek":  {`"response_format":{"type":"json_object"}`, "matches this JSON Schema", `"max_tokens":777`},
		compatible:  {`"strict":false`, `!{"type":"null"}`, `"max_tokens":777`},
		"gemini":    {"POST /v1beta/models/m:streamGenerateContent", `"required":["summary","lookups"`, `"propertyOrdering":["op","path","find"`, `"role":"model"`, `"maxOutputTokens":777`, "!temperature"},
		"ollama":    {`"stream":true,"truncate":false,"shift":false`, `"num_ctx":8192,"num_predict":777,"temperature":0.5`, `"format":{`, `!"think"`},
	} {
		s := serve(t, protocols[provider].hello)
		if _, err := s.open(t, provider, "m").Model.Generate(t.Context(), req); err != nil {
			t.Fatal(err)
		}
		wantAll(t, s.calls[0].dump, parts...)
	}
}

func TestARefusedFormatOrCapStepsDownOnce(t *testing.T) {
	s := serve(t, refused("This response_format type is unavailable now"), refused("json_object is not supported"),
		refused("Unsupported parameter: max_tokens. Use max_completion_tokens instead."), chatProtocol.hello)
	model := s.open(t, compatible, "m").Model
	req := question
	req.MaxOutputTokens = 777
	for range 2 {
		if resp, err := model.Generate(t.Context(), req); err != nil || resp.Usage.ModelCalls != 1 {
			t.Fatalf("got %+v, %v", resp, err)
		}
	}
	if len(s.calls) != 5 {
		t.Fatalf("%d calls", len(s.calls))
	}
	wantAll(t, s.calls[1].body, `"json_object"`, "matches this JSON Schema")
	wantAll(t, s.calls[4].body, "!response_format", "matches this JSON Schema", `"max_completion_tokens":777`)

	if s, _, err := ask(t, compatible, refused("roles must alternate")); !errors.Is(err, providers.ErrRejected) || len(s.calls) != 1 {
		t.Errorf("another refusal: got %v after %d calls", err, len(s.calls))
	}
}

func TestADescribedAnswerCostsNoSchema(t *testing.T) {
	req := question
	req.Described = true
	for provider, parts := range map[string][]string{
		"openai":    {`"json_object"`, "!properties"},
		"anthropic": {"!properties"},
		"deepseek":  {`"json_object"`, "!properties"},
		"gemini":    {"application/json", "!properties"},
		"ollama":    {`"format":{`}, // a grammar, which is not input
	} {
		s := serve(t, protocols[provider].hello)
		if _, err := s.open(t, provider, "m").Model.Generate(t.Context(), req); err != nil {
			t.Fatal(err)
		}
		wantAll(t, s.calls[0].body, parts...)
	}

	s := serve(t, refused("'response_format.type' must be 'json_schema' or 'text'"), chatProtocol.hello)
	if _, err := s.open(t, compatible, "m").Model.Generate(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	wantAll(t, s.calls[1].body, `"json_schema"`)
}

func TestTheWindowIsLearntFromARefusal(t *testing.T) {
	model := serve(t, chatProtocol.tooLong).open(t, compatible, "m").Model
	_, _ = model.Generate(t.Context(), question)
	if traits, err := model.Traits(t.Context()); err != nil || traits.Window != 8192 || !traits.Small {
		t.Errorf("got %+v, %v", traits, err)
	}
}

func TestAServerThatCountsNothingStillUsesUpTheBudget(t *testing.T) {
	_, resp, err := ask(t, compatible, ok(`{"choices":[{"message":{"content":[{"type":"text","text":"hello"}]}}],"error":null}`))
	if err != nil || resp.Text != "hello" || resp.Usage.InputTokens == 0 || resp.Usage.OutputTokens == 0 {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func TestSeveralModelsAreNotGuessedAmong(t *testing.T) {
	s := serve(t)
	s.fixed["/models"] = `{"data":[{"id":"one"},{"id":"two"}]}`
	_, err := s.open(t, compatible, "").Model.Traits(t.Context())
	if err == nil {
		t.Fatal("a model was picked")
	}
	wantAll(t, err.Error(), "one, two", "--model")
}

func TestOllamaPicksTheBestLocalModel(t *testing.T) {
	s := serve(t)
	s.fixed["/api/tags"] = `{"models":[
		{"name":"llama3.1:8b","details":{"parameter_size":"8.0B"}},
		{"name":"smollm2:360m","details":{"parameter_size":"361.82M"}},
		{"name":"qwen2.5-coder:7b","details":{"parameter_size":"7.6B"}},
		{"name":"qwen2.5-coder:14b-base","details":{"parameter_size":"14.8B"}},
		{"name":"qwen3-embedding:30b","details":{"parameter_size":"30B"}},
		{"name":"far:latest","remote_host":"https://example.test","details":{"parameter_size":"480B"}}]}`
	s.fixed["/api/show"] = `{"model_info":{"general.architecture":"qwen2","qwen2.context_length":131072,"general.parameter_count":7615616512}}`
	traits, err := s.open(t, "ollama", "").Model.Traits(t.Context())
	if want := (providers.Traits{Name: "qwen2.5-coder:7b", Window: 32768, Small: true}); err != nil || traits != want {
		t.Errorf("got %+v, %v", traits, err)
	}

	s.fixed["/api/tags"] = `{"models":[{"name":"all-minilm"}]}`
	if _, err := s.open(t, "ollama", "").Model.Traits(t.Context()); err == nil || !strings.Contains(err.Error(), "ollama pull") {
		t.Errorf("with none installed: got %v", err)
	}

	s.fixed["/api/show"] = `{"remote_host":"https://example.test"}`
	if _, err := s.open(t, "ollama", "far").Model.Generate(t.Context(), question); err == nil || len(s.calls) > 0 {
		t.Errorf("a prompt went to a model in the cloud: %v", err)
	}
}

func TestOllamaContextGrowsInStepsAndNeverShrinks(t *testing.T) {
	hello := ollamaProtocol.hello
	cutByOldServer := ok(`{"message":{"content":"hello"},"done":true,"prompt_eval_count":32768}`)
	s := serve(t, hello, hello, hello, hello, ollamaProtocol.tooLong, hello, cutByOldServer)
	s.fixed["/api/show"] = `{"model_info":{"general.architecture":"x","x.context_length":131072}}`
	model := s.open(t, "ollama", "m").Model
	var err error
	for _, size := range []int{100, 9_000, 20_000, 100, 100, 100} {
		_, err = model.Generate(t.Context(), providers.Request{Messages: []providers.Message{{Role: providers.User, Text: strings.Repeat("x", size)}}})
	}
	for i, context := range []string{"8192", "8192", "16384", "16384", "16384", "32768", "32768"} {
		wantAll(t, s.calls[i].body[len(s.calls[i].body)-100:], `"num_ctx":`+context)
	}
	if !errors.Is(err, providers.ErrTooLong) {
		t.Errorf("a prompt that was cut gave %v", err)
	}
}

func TestOllamaIsAskedAgainWhenASchemaLeavesOnlyThoughts(t *testing.T) {
	s, resp, err := ask(t, "ollama", ok(`{"message":{"thinking":"{}"},"done":true}`), ollamaProtocol.hello)
	if err != nil || resp.Text != "hello" || resp.Usage.ModelCalls != 2 {
		t.Fatalf("got %+v, %v", resp, err)
	}
	wantAll(t, s.calls[1].body, `!"format"`, "matches this JSON Schema")
}

func TestOllamaLeavesRoomForThinking(t *testing.T) {
	s := serve(t, ollamaProtocol.hello)
	s.fixed["/api/show"] = `{"capabilities":["completion","thinking"],"model_info":{"general.architecture":"x","x.context_length":131072}}`
	if _, err := s.open(t, "ollama", "deepseek-r1:latest").Model.Generate(t.Context(), question); err != nil {
		t.Fatal(err)
	}
	wantAll(t, s.calls[0].body, `"think":true`, `"num_ctx":16384,"num_predict":12288`)
}
