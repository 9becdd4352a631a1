package catalog

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

// This file holds the streamed answers, and the protocols that came with them.

// sse names each event by its type, if it has one. It begins with more
// keep-alive lines than the OpenAI SDK takes.
func sse(events ...string) answer {
	body := strings.Repeat(": waiting\n\n", 400)
	for _, event := range events {
		var head struct{ Type string }
		if _ = json.Unmarshal([]byte(event), &head); head.Type != "" {
			body += "event: " + head.Type + "\r\n"
		}
		body += "data: " + event + "\r\n\r\n"
	}
	return answer{http.StatusOK, body, http.Header{"Content-Type": {"text/event-stream"}}}
}

func chunk(delta string) string {
	return `{"model":"m","choices":[{"delta":` + delta + `}],"usage":null}`
}

var chatEvents = []string{
	chunk(`{"role":"assistant","content":null,"reasoning_content":"the-"}`), chunk(`{"reasoning_content":"thought"}`),
	chunk(`{"content":"hel"}`), chunk(`{"content":"lo"}`), `{"choices":[{"delta":{},"finish_reason":"stop"}]}`,
	`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":40}}}`, "[DONE]",
}

var geminiEvents = []string{
	`{"candidates":[{"content":{"parts":[{"text":"hmm","thought":true}]}}]}`,
	`{"candidates":[{"content":{"parts":[{"text":"hel"}]}}],"usageMetadata":{"promptTokenCount":100}}`,
	`{"candidates":[{"content":{"parts":[{"text":"lo"}]}}]}`,
	generated(`"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"the+thought0"}]},"finishReason":"STOP"}]`).body,
}

var ollamaLines = []string{
	`{"message":{"content":"","thinking":"the-thought"},"done":false}`, `{"message":{"content":"hel"},"done":false}`, `{"message":{"content":"lo"},"done":false}`,
	`{"message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":100,"eval_count":20}`,
}

func response(status, content, more string) string {
	return `{"model":"m","status":"` + status + `","error":null,"output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"the-thought"},` +
		`{"type":"message","id":"msg_1","role":"assistant","phase":"final_answer","content":[` + content + `]}]` + more +
		`,"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":40},"output_tokens":20}}`
}

var responseEvents = []string{
	`{"type":"response.created","response":{"status":"in_progress","output":[],"error":null,"usage":null}}`,
	`{"type":"response.output_text.delta","delta":"hello"}`,
	`{"type":"response.completed","response":` + response("completed", `{"type":"output_text","text":"hello"}`, "") + `}`,
}

var responsesProtocol = protocol{
	keyHeader: "Authorization", cached: 40,
	hello: sse(responseEvents...), broken: sse(responseEvents[:2]...),
	empty:    ok(response("completed", "", "")),
	cutOff:   ok(response("incomplete", `{"type":"output_text","text":"{}"}`, `,"incomplete_details":{"reason":"max_output_tokens"}`)),
	refusal:  ok(response("completed", `{"type":"refusal","refusal":"I will not"}`, "")),
	wrongKey: chatProtocol.wrongKey, unknownModel: chatProtocol.unknownModel, noQuota: chatProtocol.noQuota, rateLimit: chatProtocol.rateLimit, busy: chatProtocol.busy,
	tooLong:    sse(responseEvents[0], `{"type":"error","code":"context_length_exceeded","message":"Adjust your input."}`),
	errorIn200: sse(responseEvents[0], `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Sorry"}}}`),
}

func message(content, stop string) string {
	return `{"type":"message","role":"assistant","model":"m","content":[` + content + `],"stop_reason":` + stop +
		`,"usage":{"input_tokens":10,"cache_creation_input_tokens":50,"cache_read_input_tokens":40,"output_tokens":20}}`
}

var messageEvents = []string{
	`{"type":"message_start","message":` + message("", "null") + `}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`, `{"type":"ping"}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hmm"}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"the-thought"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
	`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"hello"}}`,
	`{"type":"content_block_stop","index":1}`,
	`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":20}}`, `{"type":"message_stop"}`,
}

func claudeError(status int, kind, text string) answer {
	return answer{status: status, body: fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, text)}
}

var messagesProtocol = protocol{
	keyHeader: "X-Api-Key", cached: 40, written: 50,
	hello: sse(messageEvents...), broken: sse(messageEvents[:8]...),
	empty:        ok(message("", `"end_turn"`)),
	cutOff:       ok(message(`{"type":"text","text":"{}"}`, `"max_tokens"`)),
	refusal:      ok(message("", `"refusal"`)),
	wrongKey:     claudeError(401, "authentication_error", "invalid x-api-key"),
	unknownModel: claudeError(404, "not_found_error", "model: m"),
	noQuota:      claudeError(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
	rateLimit:    answer{429, claudeError(429, "rate_limit_error", "Slow down").body, http.Header{"Retry-After": {"0.1"}}},
	tooLong:      claudeError(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
	busy:         claudeError(529, "overloaded_error", "Overloaded"),
	errorIn200:   sse(messageEvents[0], claudeError(0, "overloaded_error", "Overloaded").body),
}

// onBedrock frames Claude's events as Bedrock does. One that is not JSON names an exception.
func onBedrock(events ...string) answer {
	var body bytes.Buffer
	for _, event := range events {
		var m eventstream.Message
		if json.Valid([]byte(event)) {
			m.Headers.Set(":message-type", eventstream.StringValue("event"))
			m.Headers.Set(":event-type", eventstream.StringValue("chunk"))
			m.Payload = fmt.Appendf(nil, `{"bytes":%q}`, base64.StdEncoding.EncodeToString([]byte(event)))
		} else {
			m.Headers.Set(":message-type", eventstream.StringValue("exception"))
			m.Headers.Set(":exception-type", eventstream.StringValue(event))
			m.Payload = []byte(`{"message":"Not now"}`)
		}
		_ = eventstream.NewEncoder().Encode(&body, m)
	}
	return answer{http.StatusOK, body.String(), http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}}
}
