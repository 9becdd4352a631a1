// Package ollama adapts Ollama's native API, which alone can set the size of
// the context and forbid cutting the prompt.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"poing/internal/lazy"
	"poing/providers"
	"poing/providers/internal/schema"
)

const (
	// Ollama reloads the model whenever the context changes, so the context
	// starts roomy, doubles when it must and never shrinks.
	firstContext = 8 << 10
	// defaultLimit keeps the context's memory within an ordinary machine's.
	defaultLimit = 32 << 10
	// These end a model that has begun to repeat itself.
	answerTokens   = 4 << 10
	thinkingTokens = 8 << 10
)

// Model is an installed model.
type Model struct {
	endpoint providers.Endpoint
	name     string
	limit    int
	effort   string
	info     lazy.Value[info]

	mu      sync.Mutex
	context int
	kept    int // of a prompt that the server cut; 0 if it has cut none
}

// New returns the named model or, with no name, the best one installed. Its
// context stays within limit tokens; 0 is the default limit.
func New(endpoint providers.Endpoint, name string, limit int, effort string) *Model {
	return &Model{endpoint: endpoint, name: name, limit: cmp.Or(limit, defaultLimit), effort: effort}
}

// Traits implements [providers.Model].
func (m *Model) Traits(ctx context.Context) (providers.Traits, error) {
	info, err := m.describe(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept >= providers.MinContext {
		info.Window = min(info.Window, m.kept)
		info.Small = info.Small || providers.IsSmall(0, info.Window)
	}
	return info.Traits, err
}

func (m *Model) describe(ctx context.Context) (info, error) {
	return m.info.Get(func() (info, error) { return describe(ctx, m.endpoint, m.name, m.limit) })
}

// contextFor returns a context that holds so many tokens, as far as the window allows.
func (m *Model) contextFor(tokens, window int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.context = max(m.context, firstContext)
	for m.context < min(tokens, window) {
		m.context *= 2
	}
	return min(m.context, window)
}

type message struct {
	Role     string   `json:"role"`
	Content  string   `json:"content"`
	Thinking string   `json:"thinking,omitempty"`
	Images   [][]byte `json:"images,omitempty"`
}

type chatRequest struct {
	Model    string          `json:"model"`
	Messages []message       `json:"messages"`
	Format   json.RawMessage `json:"format,omitempty"`
	Think    any             `json:"think,omitempty"` // true, or a level
	Stream   bool            `json:"stream"`
	// These two must be sent as false: each is true by default.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Options  struct {
		Context     int     `json:"num_ctx"`
		Predict     int     `json:"num_predict"`
		Temperature float64 `json:"temperature"`
	} `json:"options"`
}

// Generate implements [providers.Model].
func (m *Model) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	info, err := m.describe(ctx)
	if err != nil {
		return providers.Response{}, err
	}
	chat := chatRequest{Model: info.Name, Format: req.Schema, Think: m.think(info), Stream: true}
	if req.System != "" {
		chat.Messages = append(chat.Messages, message{Role: "system", Content: req.System})
	}
	for _, turn := range req.Messages {
		said := message{Role: string(turn.Role), Content: turn.Text}
		_ = json.Unmarshal(turn.Native, &said.Thinking) // without it, the text stands alone
		for _, image := range turn.Images {
			if info.Sees { // a fallback model may not
				said.Images = append(said.Images, image.Data)
			}
		}
		chat.Messages = append(chat.Messages, said)
	}
	chat.Options.Temperature = req.Temperature
	chat.Options.Predict = cmp.Or(req.MaxOutputTokens, answerTokens)
	if info.thinks {
		chat.Options.Predict += thinkingTokens
	}

	var usage providers.Usage
	for need := providers.EstimateTokens(req.Text()) + chat.Options.Predict; ; need = 2 * chat.Options.Context {
		chat.Options.Context = m.contextFor(need, info.Window)
		resp, err := m.chat(ctx, chat)
		usage.Add(resp.Usage)
		if read := resp.Usage.InputTokens; err == nil && providers.WasCut(req.Text(), read) {
			return providers.Response{Usage: usage}, m.cut(read)
		}
		if err == nil && resp.Native != nil && strings.TrimSpace(resp.Text) == "" && chat.Format != nil {
			// The schema kept the model from ever ending its thoughts.
			chat.Format = nil
			chat.Messages[len(chat.Messages)-1].Content += schema.Instruction(req.Schema)
			resp, err = m.chat(ctx, chat)
			usage.Add(resp.Usage)
		}
		resp.Usage = usage
		failure, ok := errors.AsType[*providers.Error](err)
		if !ok || !errors.Is(err, providers.ErrTooLong) {
			return resp, err
		}
		// Otherwise the estimate was low, as it is for digits or rare scripts.
		if chat.Options.Context == info.Window {
			failure.Window = info.Window
			return resp, err
		}
	}
}

// think asks for the effort where the model has levels. Only gpt-oss does.
func (m *Model) think(info info) any {
	switch {
	case !info.thinks:
		return nil
	case m.effort == "" || info.architecture != "gptoss":
		return true
	case m.effort == "max":
		return "high"
	}
	return m.effort
}

// cut notes that the server's real context is smaller than it was told or says.
func (m *Model) cut(read int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kept = read
	err := m.endpoint.Errorf(providers.ErrTooLong, "Ollama read only %d tokens of it", read)
	err.Advice = "update Ollama, give it more memory, or choose a --model with a larger context"
	return err
}

func (m *Model) chat(ctx context.Context, chat chatRequest) (providers.Response, error) {
	var answer struct {
		Message      message `json:"message"`
		Done         bool    `json:"done"`
		DoneReason   string  `json:"done_reason"`
		PromptTokens int     `json:"prompt_eval_count"`
		CachedTokens int     `json:"prompt_eval_cached_count"`
		AnswerTokens int     `json:"eval_count"`
	}
	body, err := m.endpoint.Stream(ctx, "/api/chat", chat)
	if err != nil {
		return providers.Response{}, advise(err, m.endpoint, chat.Model)
	}
	var text, thinking strings.Builder
	for _, event := range body.Events { // the last has the counts
		answer.Message = message{}
		if err := json.Unmarshal(event, &answer); err != nil {
			return providers.Response{}, m.endpoint.Unreadable(err)
		}
		text.WriteString(answer.Message.Content)
		thinking.WriteString(answer.Message.Thinking)
	}
	resp := providers.Response{
		Text: text.String(), Stop: providers.Done, Model: chat.Model,
		Usage: providers.Usage{ModelCalls: 1, InputTokens: answer.PromptTokens, CachedTokens: answer.CachedTokens, OutputTokens: answer.AnswerTokens},
	}
	if answer.PromptTokens >= chat.Options.Context-1 { // an older server cuts although told not to
		return resp, m.endpoint.Errorf(providers.ErrTooLong, "it fills the context of %d tokens", chat.Options.Context)
	}
	if answer.DoneReason == "length" || !answer.Done {
		resp.Stop = providers.CutOff
	} else if thinking.Len() > 0 {
		resp.Native, err = json.Marshal(thinking.String())
	}
	return resp, err
}

// advise puts Ollama's own commands into the next step.
func advise(err error, endpoint providers.Endpoint, model string) error {
	failure, ok := errors.AsType[*providers.Error](err)
	switch {
	case !ok:
	case errors.Is(err, providers.ErrUnreachable):
		failure.Advice = "start it with `ollama serve`, or set OLLAMA_HOST or --api-base if it is not at " + endpoint.Address()
	case failure.Mentions("memory"):
		failure.Advice = "choose a smaller --model, or lower OLLAMA_CONTEXT_LENGTH"
	case errors.Is(err, providers.ErrUnknownModel) && failure.Mentions("model") && failure.Mentions("not found"):
		failure.Advice = "run `ollama pull " + model + "`, or name one from `ollama list`"
	}
	return err
}
