// Package anthropic adapts Anthropic's Messages API, wherever Claude is hosted.
package anthropic

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"

	"poing/providers"
	"poing/providers/internal/dialect"
	"poing/providers/internal/stream"
)

// DefaultWindow is the least that a current Claude model has.
const DefaultWindow = 200_000

// Service is the Messages API at one address.
type Service struct {
	endpoint providers.Endpoint
	messages sdk.MessageService
}

// New returns Anthropic's own service, or a gateway to it.
func New(endpoint providers.Endpoint) Service {
	return newService(endpoint, option.WithBaseURL(endpoint.URL), option.WithAPIKey(endpoint.Key))
}

// newService builds no whole client, which would take keys and an address from
// the environment, and bring all of the SDK's other services into the program.
func newService(endpoint providers.Endpoint, host ...option.RequestOption) Service {
	return Service{endpoint, sdk.NewMessageService(
		option.WithMiddleware(asEvents(endpoint)), option.Join(host...),
		option.WithHTTPClient(endpoint.Client()), option.WithMaxRetries(0),
	)}
}

// asEvents hands the SDK a stream that holds no error, even if the message came whole.
func asEvents(endpoint providers.Endpoint) option.Middleware {
	return func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		resp, err := next(req)
		if err != nil {
			return nil, err
		}
		body, err := endpoint.Events(resp)
		if err != nil {
			return nil, err
		}
		stream.Reframe(resp, body.Events, func(event []byte) string {
			var head struct{ Type string }
			if _ = json.Unmarshal(event, &head); !body.SSE {
				return fmt.Sprintf("event: message_start\ndata: {\"type\":\"message_start\",\"message\":%s}", event)
			}
			return fmt.Sprintf("event: %s\ndata: %s", head.Type, event)
		})
		return resp, nil
	}
}

// Send is a [dialect.Send].
func (s Service) Send(ctx context.Context, req dialect.Request) (providers.Response, error) {
	events := s.messages.NewStreaming(ctx, newParams(req))
	defer events.Close()
	var message sdk.Message
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return providers.Response{}, s.endpoint.Unreadable(err)
		}
	}
	if err := events.Err(); err != nil {
		return providers.Response{}, s.endpoint.Explain(ctx, err)
	}
	return s.read(message)
}

func (s Service) read(message sdk.Message) (resp providers.Response, err error) {
	usage := message.Usage
	resp = providers.Response{Model: message.Model, Usage: providers.Usage{
		ModelCalls: 1, InputTokens: int(usage.InputTokens + usage.CacheCreationInputTokens + usage.CacheReadInputTokens),
		CachedTokens: int(usage.CacheReadInputTokens), CacheWriteTokens: int(usage.CacheCreationInputTokens), OutputTokens: int(usage.OutputTokens),
	}}
	var turn []json.RawMessage
	for _, block := range message.Content {
		// The service writes empty text blocks, but refuses them.
		if resp.Text += block.Text; block.Type != "text" || strings.TrimSpace(block.Text) != "" {
			raw, err := json.Marshal(block.ToParam())
			if err != nil {
				return resp, s.endpoint.Unreadable(err)
			}
			turn = append(turn, raw)
		}
	}
	switch reason := message.StopReason; reason {
	case sdk.StopReasonEndTurn, sdk.StopReasonStopSequence:
		resp.Stop = providers.Done
		resp.Native, err = json.Marshal(turn)
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		resp.Stop = providers.CutOff
	case sdk.StopReasonRefusal:
		resp.Stop, resp.Text = providers.Refused, cmp.Or(message.StopDetails.Explanation, "the model declined to answer")
	default:
		return resp, s.endpoint.Errorf(providers.ErrBrokeOff, "%s", cmp.Or(reason, "the stream ended early"))
	}
	return resp, err
}

func newParams(req dialect.Request) sdk.MessageNewParams {
	d := req.Dialect
	params := sdk.MessageNewParams{Model: req.Model, MaxTokens: int64(req.MaxOutputTokens)}
	if d.Effort != "" {
		params.OutputConfig.Effort = sdk.OutputConfigEffort(d.Effort)
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
	}
	if req.Schema != nil { // the SDK's map would lose the order of the properties
		format := fmt.Appendf(nil, `{"type":"json_schema","schema":%s}`, req.Schema)
		params.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](json.RawMessage(format))
	}
	// The marks are on blocks, which every host takes. The system prompt's serves other runs too.
	var mark sdk.CacheControlEphemeralParam
	if d.MarksCache {
		mark = sdk.NewCacheControlEphemeralParam()
	}
	if req.System != "" {
		params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: mark}}
	}
	for i, message := range req.Messages {
		text := sdk.NewTextBlock(message.Text)
		if i == len(req.Messages)-1 {
			text.OfText.CacheControl = mark
		}
		params.Messages = append(params.Messages, sdk.MessageParam{Role: sdk.MessageParamRole(message.Role), Content: blocks(message, text)})
	}
	return params
}

// blocks returns a turn as it was sent, or else its images and its text.
func blocks(message providers.Message, text sdk.ContentBlockParamUnion) (list []sdk.ContentBlockParamUnion) {
	var turn []json.RawMessage
	if json.Unmarshal(message.Native, &turn) == nil && len(turn) > 0 {
		for _, raw := range turn {
			list = append(list, param.Override[sdk.ContentBlockParamUnion](raw))
		}
		return list
	}
	for _, image := range message.Images {
		list = append(list, sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)))
	}
	return append(list, text)
}
