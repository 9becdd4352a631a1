package openai

import (
	"context"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
	"poing/providers/internal/dialect"
)

// chatRequest is the SDK's, with the fields that other services add to a message.
type chatRequest struct {
	sdk.ChatCompletionRequest
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string, or []chatPart
	reasoning
}

type chatPart struct {
	sdk.ChatMessagePart
	CacheControl struct {
		Type string `json:"type"`
	} `json:"cache_control,omitzero"`
}

func (s Service) chat(ctx context.Context, req dialect.Request) (providers.Response, error) {
	body, err := s.Stream(ctx, "/chat/completions", newChatRequest(req))
	if err != nil {
		return providers.Response{}, err
	}
	var answer completion
	for _, event := range body.Events {
		if err := answer.add(event); err != nil {
			return providers.Response{}, s.Unreadable(err)
		}
	}
	resp := providers.Response{Model: answer.model, Text: answer.text.String(), Usage: answer.usage.counted()}
	switch reason, read := answer.finish, resp.Usage.InputTokens; {
	case !answer.begun:
		return resp, s.Errorf(providers.ErrBrokeOff, "it holds no message")
	case body.SSE && !body.Done && reason == "":
		return resp, s.Errorf(providers.ErrBrokeOff, "the stream ended early")
	case answer.fingerprint == "fp_ollama" && (isContextSize(read) || providers.WasCut(req.Text(), read)):
		return resp, s.cutByOllama(read)
	case answer.refusal != "":
		resp.Stop, resp.Text = providers.Refused, answer.refusal
	case reason == sdk.FinishReasonContentFilter:
		resp.Stop, resp.Text = providers.Refused, filtered
	case reason == "error" || reason == "abort" || reason == "insufficient_system_resource":
		return resp, s.Errorf(providers.ErrBrokeOff, "%s", reason)
	case strings.Contains(string(reason), "length") || reason == "max_tokens":
		resp.Stop = providers.CutOff
	case strings.TrimSpace(resp.Text) == "" && answer.thought() && (req.Schema != nil || req.JSON):
		return resp, dialect.ErrOnlyReasoning
	default:
		resp.Stop = providers.Done
		resp.Native, err = answer.native()
	}
	return resp, err
}

// ollamaWindow is Ollama's default context on most machines.
const ollamaWindow = 4096

// cutByOllama reports that Ollama's /v1 dropped part of the prompt, which it does
// without a word: what is left either fills a context exactly, or is far too little.
func (s Service) cutByOllama(read int) error {
	cut := s.Errorf(providers.ErrTooLong, "Ollama kept only %d tokens of it", read)
	cut.Window, cut.Advice = ollamaWindow, "use --provider ollama, which sizes the context"
	if isContextSize(read) || read >= ollamaWindow/2 { // less is what was left of whole messages
		cut.Window = read
	}
	return cut
}

func isContextSize(tokens int) bool { return tokens >= providers.MinContext && tokens&(tokens-1) == 0 }

// newChatRequest leaves the temperature out, since reasoning models refuse it.
func newChatRequest(req dialect.Request) chatRequest {
	d := req.Dialect
	request := chatRequest{ChatCompletionRequest: sdk.ChatCompletionRequest{Model: req.Model, Stream: !d.NoStream, ReasoningEffort: d.Effort}}
	if request.Stream && !d.NoStreamUsage {
		request.StreamOptions = &sdk.StreamOptions{IncludeUsage: true}
	}
	// The SDK knows which of OpenAI's models refuse the older field.
	older := sdk.NewReasoningValidator().Validate(sdk.ChatCompletionRequest{Model: req.Model, MaxTokens: 1}) == nil
	if d.Cap == dialect.MaxTokens && older {
		request.MaxTokens = req.MaxOutputTokens //nolint:staticcheck // Only OpenAI has retired it; many servers know no other.
	} else {
		request.MaxCompletionTokens = req.MaxOutputTokens
	}
	if req.Schema != nil {
		format := &sdk.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: req.Schema, Strict: d.Format == dialect.StrictSchema}
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONSchema, JSONSchema: format}
	} else if req.JSON {
		request.ResponseFormat = &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
	}

	if req.System != "" {
		request.Messages = append(request.Messages, chatMessage{Role: sdk.ChatMessageRoleSystem, Content: req.System})
	}
	for i, message := range req.Messages {
		content := chatContent(message, d.MarksCache && i == len(req.Messages)-1)
		request.Messages = append(request.Messages, chatMessage{string(message.Role), content, turnOf(message).reasoning})
	}
	return request
}

// chatContent is a plain string where that will do, since some servers take nothing else.
func chatContent(message providers.Message, endsCache bool) any {
	if len(message.Images) == 0 && !endsCache {
		return message.Text
	}
	var parts []chatPart
	for _, image := range message.Images {
		parts = append(parts, chatPart{ChatMessagePart: sdk.ChatMessagePart{Type: sdk.ChatMessagePartTypeImageURL, ImageURL: &sdk.ChatMessageImageURL{URL: dataURL(image)}}})
	}
	text := chatPart{ChatMessagePart: sdk.ChatMessagePart{Type: sdk.ChatMessagePartTypeText, Text: message.Text}}
	if endsCache {
		text.CacheControl.Type = "ephemeral"
	}
	return append(parts, text)
}
