package openai

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
	"poing/providers/internal/dialect"
)

// response keeps its output raw: the SDK's items lose the encrypted reasoning.
type response struct {
	Model      string
	Status     sdk.ResponseStatus
	Output     []json.RawMessage
	Incomplete sdk.ResponseIncompleteDetails `json:"incomplete_details"`
	Error      json.RawMessage               `json:"error"`
	Usage      struct {
		Input   int                            `json:"input_tokens"`
		Output  int                            `json:"output_tokens"`
		Details sdk.ResponseInputTokensDetails `json:"input_tokens_details"`
		bill
	}
}

func (s Service) respond(ctx context.Context, req dialect.Request) (providers.Response, error) {
	body, err := s.Stream(ctx, "/responses", newResponseRequest(req))
	if err != nil {
		return providers.Response{}, err
	}
	answer, err := lastResponse(body.Events)
	if err != nil {
		return providers.Response{}, s.Unreadable(err)
	}
	usage := answer.Usage
	resp := providers.Response{Model: answer.Model, Usage: providers.Usage{
		ModelCalls: 1, InputTokens: usage.Input, OutputTokens: usage.Output,
		CachedTokens: usage.Details.CachedTokens, CacheWriteTokens: usage.Details.CacheWriteTokens, CostUSD: usage.dollars(),
	}}
	text, refusal, err := answer.message()
	switch resp.Text = text; {
	case err != nil:
		return resp, s.Unreadable(err)
	case answer.Status == sdk.ResponseStatusFailed:
		failure := s.Failure(fmt.Appendf(nil, `{"error":%s}`, answer.Error))
		if usage.Output > 0 && errors.Is(failure, providers.ErrBusy) {
			failure.Cause = providers.ErrBrokeOff
		} else if resp.Usage.Tokens() == 0 {
			resp.Usage = providers.Usage{}
		}
		return resp, failure
	case refusal != "":
		resp.Stop, resp.Text = providers.Refused, refusal
	case answer.Incomplete.Reason == "content_filter":
		resp.Stop, resp.Text = providers.Refused, filtered
	case answer.Status == sdk.ResponseStatusIncomplete:
		resp.Stop = providers.CutOff
	case answer.Status == sdk.ResponseStatusCompleted || answer.Status == "" && text != "":
		resp.Stop = providers.Done
		resp.Native, err = json.Marshal(turn{Output: answer.Output})
	default:
		return resp, s.Errorf(providers.ErrBrokeOff, "the response is %s", cmp.Or(answer.Status, "missing"))
	}
	return resp, err
}

// lastResponse returns the response as the stream last had it, or the one that came whole.
func lastResponse(events []json.RawMessage) (response, error) {
	var last response
	var finished []json.RawMessage
	for _, raw := range events {
		var event struct {
			Type           sdk.ResponseStreamEventType
			Response, Item json.RawMessage
		}
		err := json.Unmarshal(raw, &event)
		switch {
		case event.Type == sdk.ResponseStreamEventOutputItemDone:
			finished = append(finished, event.Item)
		case event.Response != nil:
			err = json.Unmarshal(event.Response, &last)
		case event.Type == "":
			err = json.Unmarshal(raw, &last)
		}
		if err != nil {
			return last, err
		}
	}
	if len(last.Output) == 0 { // some gateways do not repeat the items at the end
		last.Output = finished
	}
	return last, nil
}

// message returns the last message, since those before it are commentary.
func (r response) message() (text, refusal string, err error) {
	for _, raw := range r.Output {
		var item sdk.ResponseOutputItem
		if err := json.Unmarshal(raw, &item); err != nil {
			return "", "", err
		}
		if item.Type != "message" {
			continue
		}
		text = ""
		for _, part := range item.Content {
			text, refusal = text+part.Text, refusal+part.Refusal
		}
	}
	return text, refusal, nil
}

// newResponseRequest asks the service to keep nothing, so each request holds all earlier turns.
func newResponseRequest(req dialect.Request) sdk.CreateResponseRequest {
	d := req.Dialect
	request := sdk.CreateResponseRequest{Model: req.Model, MaxOutputTokens: req.MaxOutputTokens, Store: new(false), Stream: !d.NoStream}
	if !d.NoReplay {
		request.Include = []sdk.ResponseInclude{sdk.ResponseIncludeReasoningEncryptedContent}
	}
	if !d.NoCacheKey { // the same for all turns of a conversation
		request.PromptCacheKey = fmt.Sprintf("poing-%.12x", sha256.Sum256([]byte(req.Messages[0].Text)))
	}
	if d.Effort != "" {
		request.Reasoning = &sdk.ResponseReasoning{Effort: d.Effort}
	}
	if req.Schema != nil {
		request.Text = &sdk.ResponseTextConfig{Format: &sdk.ResponseTextFormat{Type: "json_schema", Name: "reply", Schema: req.Schema, Strict: d.Format == dialect.StrictSchema}}
	} else if req.JSON {
		request.Text = &sdk.ResponseTextConfig{Format: &sdk.ResponseTextFormat{Type: "json_object"}}
	}

	var input []any
	if req.JSON { // JSON mode wants the word in the input itself
		input = append(input, sdk.ResponseInputMessage{Role: sdk.ChatMessageRoleSystem, Content: req.System})
	} else {
		request.Instructions = req.System
	}
	for _, message := range req.Messages {
		output := turnOf(message).Output
		for _, item := range output {
			input = append(input, item)
		}
		if len(output) == 0 {
			input = append(input, sdk.ResponseInputMessage{Role: string(message.Role), Content: responseContent(message)})
		}
	}
	request.Input = input
	return request
}

func responseContent(message providers.Message) any {
	if len(message.Images) == 0 {
		return message.Text
	}
	var parts []any
	for _, image := range message.Images {
		parts = append(parts, sdk.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: dataURL(image)})
	}
	return append(parts, sdk.ResponseInputText{Type: "input_text", Text: message.Text})
}
