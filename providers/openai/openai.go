// Package openai adapts any service that speaks OpenAI's Responses API or its
// chat completions.
package openai

import (
	"context"
	"encoding/base64"
	"encoding/json"

	sdk "github.com/sashabaranov/go-openai"

	"poing/internal/lazy"
	"poing/providers"
	"poing/providers/internal/dialect"
)

// DefaultWindow holds for current hosted models. A server with less says so
// when a prompt is too long.
const DefaultWindow = 128_000

// Service is a server of OpenAI's kind. Its requests are the SDK's, but answers
// are read here: the SDK gives up on a stream after 300 keep-alive lines, cannot
// read a server that ignores "stream", and drops reasoning and cost.
type Service struct{ providers.Endpoint }

// Send is a [dialect.Send].
func (s Service) Send(ctx context.Context, req dialect.Request) (providers.Response, error) {
	if req.Dialect.API == dialect.Responses {
		return s.respond(ctx, req)
	}
	return s.chat(ctx, req)
}

var ownPattern = lazy.Regexp(`(?i)(?:^|[/.])(?:gpt-\d|o\d(?:$|-)|codex)`)

// APIFor returns the API to try first on a server that may be anything. Only
// OpenAI's own models carry reasoning through Responses. Servers of open models
// translate it to chat completions, and some lose the schema on the way.
func APIFor(model string) dialect.API {
	if ownPattern().MatchString(model) {
		return dialect.Responses
	}
	return dialect.Chat
}

func newClient(endpoint providers.Endpoint) *sdk.Client {
	config := sdk.DefaultConfig(endpoint.Key)
	config.BaseURL, config.HTTPClient = endpoint.URL, endpoint.Client()
	return sdk.NewClientWithConfig(config)
}

// turn is a [providers.Message.Native]: the output of a response, or a chat's reasoning.
type turn struct {
	Output []json.RawMessage `json:"output,omitempty"`
	reasoning
}

func turnOf(message providers.Message) (t turn) {
	_ = json.Unmarshal(message.Native, &t) // without it, the text stands alone
	return t
}

func dataURL(image providers.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

const filtered = "blocked by the service's content filter"
