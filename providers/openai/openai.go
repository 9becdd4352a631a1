// Package openai adapts any service that speaks OpenAI's chat completions API.
package openai

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
	"poing/providers/internal/schema"
)

// Format is how the shape of the answer is asked for. A server that refuses one
// is asked with the next.
type Format int

// The formats, strongest first.
const (
	StrictSchema Format = iota
	Schema
	JSONObject
	PlainText
)

// Cap is the field that limits the length of the answer.
type Cap int

// The fields.
const (
	MaxTokens Cap = iota
	MaxCompletionTokens
	NoCap
)

// Dialect is what a server accepts. It starts as a preset and learns from refusals.
type Dialect struct {
	Format Format
	Cap    Cap
}

// defaultWindow holds for current hosted models. A server with less says so
// when a prompt is too long.
const defaultWindow = 128_000

// errOnlyReasoning says that a format kept the model from ever ending its
// reasoning, so that the server filed the answer there.
var errOnlyReasoning = errors.New("the answer holds only reasoning")

// Model is one model of a service.
type Model struct {
	endpoint providers.Endpoint
	client   *sdk.Client

	mu      sync.Mutex
	dialect Dialect
	traits  providers.Traits
}

// New returns the named model or, with no name, the only one that the server has.
func New(endpoint providers.Endpoint, name string, dialect Dialect) *Model {
	return &Model{
		endpoint: endpoint, client: newClient(endpoint), dialect: dialect,
		traits: providers.Traits{Name: name, Window: defaultWindow, Small: providers.IsSmall(providers.Parameters(name), defaultWindow)},
	}
}

func newClient(endpoint providers.Endpoint) *sdk.Client {
	config := sdk.DefaultConfig(endpoint.Key)
	config.BaseURL, config.HTTPClient = endpoint.URL, endpoint.Client()
	return sdk.NewClientWithConfig(config)
}

// Traits implements [providers.Model].
func (m *Model) Traits(ctx context.Context) (providers.Traits, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.traits.Name == "" {
		traits, err := onlyModel(ctx, m.endpoint)
		if err != nil {
			return providers.Traits{}, err
		}
		m.traits = traits
	}
	return m.traits, nil
}

// Generate implements [providers.Model].
func (m *Model) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	traits, err := m.Traits(ctx)
	if err != nil {
		return providers.Response{}, err
	}
	m.mu.Lock()
	dialect := m.dialect
	m.mu.Unlock()
	var usage providers.Usage
	for {
		resp, err := m.complete(ctx, traits.Name, req, dialect)
		usage.Add(resp.Usage)
		resp.Usage = usage
		if next := dialect.after(err, req); next != dialect {
			dialect = next
			continue
		}
		m.learn(dialect, err)
		return resp, err
	}
}

func (m *Model) learn(dialect Dialect, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dialect = dialect
	if failure, ok := errors.AsType[*providers.Error](err); ok && errors.Is(err, providers.ErrTooLong) && failure.Window > 0 {
		m.traits.Window = min(m.traits.Window, failure.Window)
		m.traits.Small = m.traits.Small || providers.IsSmall(0, m.traits.Window)
	}
}

// after returns the dialect to try after err: the same one unless err refuses a part of it.
func (d Dialect) after(err error, req providers.Request) Dialect {
	if errors.Is(err, errOnlyReasoning) {
		d.Format = PlainText
	}
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok || !errors.Is(err, providers.ErrRejected) {
		return d
	}
	capped := req.MaxOutputTokens > 0 && d.Cap != NoCap
	switch {
	case capped && d.Cap == MaxTokens && failure.Mentions("max_completion_tokens"):
		d.Cap = MaxCompletionTokens
	case capped && failure.Mentions("max_tokens", "max_completion_tokens"):
		d.Cap = NoCap
	case req.Schema != nil && d.Format != PlainText && failure.Mentions("format", "schema", "json", "grammar", "structured"):
		d.Format = max(d.Format+1, JSONObject)
	}
	return d
}

func (m *Model) complete(ctx context.Context, name string, req providers.Request, dialect Dialect) (providers.Response, error) {
	request, err := newRequest(name, req, dialect)
	if err != nil {
		return providers.Response{}, err
	}
	answer, err := m.client.CreateChatCompletion(ctx, request)
	if err != nil {
		return providers.Response{}, m.endpoint.Explain(ctx, err)
	}
	resp := providers.Response{
		Model: cmp.Or(answer.Model, name),
		Usage: providers.Usage{ModelCalls: 1, InputTokens: answer.Usage.PromptTokens, OutputTokens: answer.Usage.CompletionTokens},
	}
	if details := answer.Usage.PromptTokensDetails; details != nil {
		resp.Usage.CachedTokens = details.CachedTokens
	}
	if len(answer.Choices) == 0 {
		return resp, m.endpoint.Errorf(providers.ErrBrokeOff, "it holds no message")
	}
	choice := answer.Choices[0]
	resp.Text = choice.Message.Content
	for _, part := range choice.Message.MultiContent {
		resp.Text += part.Text
	}
	if resp.Usage.Tokens() == 0 { // a budget must hold where the server counts nothing
		resp.Usage.InputTokens, resp.Usage.OutputTokens = providers.EstimateTokens(req.Text()), providers.EstimateTokens(resp.Text)
	}
	switch reason := choice.FinishReason; {
	case cutByOllama(answer, req):
		cut := m.endpoint.Errorf(providers.ErrTooLong, "Ollama kept only %d tokens of it", answer.Usage.PromptTokens)
		cut.Window, cut.Advice = ollamaWindow, "use --provider ollama, which sizes the context"
		if isContextSize(answer.Usage.PromptTokens) {
			cut.Window = answer.Usage.PromptTokens
		}
		return resp, cut
	case choice.Message.Refusal != "":
		resp.Stop, resp.Text = providers.Refused, choice.Message.Refusal
	case reason == sdk.FinishReasonContentFilter:
		resp.Stop, resp.Text = providers.Refused, "blocked by the service's content filter"
	case reason == "error" || reason == "abort" || reason == "insufficient_system_resource":
		return resp, m.endpoint.Errorf(providers.ErrBrokeOff, "%s", reason)
	case strings.Contains(string(reason), "length") || reason == "max_tokens":
		resp.Stop = providers.CutOff
	case strings.TrimSpace(resp.Text) == "" && choice.Message.ReasoningContent != "" && req.Schema != nil && dialect.Format != PlainText:
		return resp, errOnlyReasoning
	default:
		resp.Stop = providers.Done
	}
	return resp, nil
}

// cutByOllama notices that Ollama's /v1 dropped part of the prompt, which it does
// without a word: what is left either fills a context exactly, or has fewer
// tokens than the prompt has words.
func cutByOllama(answer sdk.ChatCompletionResponse, req providers.Request) bool {
	kept := answer.Usage.PromptTokens
	return answer.SystemFingerprint == "fp_ollama" && kept > 0 && (isContextSize(kept) || providers.WasCut(req.Text(), kept))
}

// ollamaWindow is Ollama's default context on most machines.
const ollamaWindow = 4096

func isContextSize(tokens int) bool { return tokens >= 512 && tokens&(tokens-1) == 0 }

// newRequest leaves the temperature out, since reasoning models refuse it.
func newRequest(name string, req providers.Request, dialect Dialect) (sdk.ChatCompletionRequest, error) {
	request := sdk.ChatCompletionRequest{Model: name}
	// The SDK knows which of OpenAI's models refuse the older field.
	older := sdk.NewReasoningValidator().Validate(sdk.ChatCompletionRequest{Model: name, MaxTokens: 1}) == nil
	if dialect.Cap == MaxTokens && older {
		request.MaxTokens = req.MaxOutputTokens //nolint:staticcheck // Only OpenAI has retired it; many servers know no other.
	} else if dialect.Cap != NoCap {
		request.MaxCompletionTokens = req.MaxOutputTokens
	}

	switch {
	case req.Schema == nil:
	case dialect.Format <= Schema:
		format := &sdk.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: req.Schema, Strict: dialect.Format == StrictSchema}
		if format.Strict {
			strict, err := schema.Strict(req.Schema)
			if err != nil {
				return request, err
			}
			format.Schema = strict
		}
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONSchema, JSONSchema: format}
	case dialect.Format == JSONObject:
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
		fallthrough
	default:
		req.System += schema.Instruction(req.Schema)
	}

	if req.System != "" {
		request.Messages = append(request.Messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleSystem, Content: req.System})
	}
	for _, message := range req.Messages {
		request.Messages = append(request.Messages, sdk.ChatCompletionMessage{Role: string(message.Role), Content: message.Text})
	}
	return request, nil
}
