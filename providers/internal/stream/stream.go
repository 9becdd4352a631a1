// Package stream reads an answer as a list of JSON events, in whichever form it
// came. Nothing shows an answer while it grows: it is streamed only because
// gateways cut a call that stays silent.
package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Body is an answer's events.
type Body struct {
	Events []json.RawMessage
	SSE    bool // they came as server-sent events
	Done   bool // the last was OpenAI's [DONE], which is not in Events
}

// Parse reads server-sent events, lines of JSON, a JSON array, or the single
// value of a server that does not stream. An event that was cut short is left out.
func Parse(data []byte) (Body, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	var body Body
	if bytes.HasPrefix(data, []byte("[")) {
		err := json.Unmarshal(data, &body.Events)
		return body, err
	}
	if !bytes.HasPrefix(data, []byte("{")) {
		return parseSSE(data)
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var event json.RawMessage
		if err := decoder.Decode(&event); errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return body, err
		}
		body.Events = append(body.Events, event)
	}
	return body, nil
}

func parseSSE(data []byte) (Body, error) {
	var body Body
	var event []byte
	next := 0
	for line := range bytes.Lines(data) {
		rest := data[next:]
		next += len(line)
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "", "event":
			body.SSE = true
		case "data":
			body.SSE = true
			if event = append(event, value...); string(bytes.TrimSpace(event)) == "[DONE]" {
				body.Done = true
				return body, nil
			} else if json.Valid(event) {
				body.Events, event = append(body.Events, event), nil
			}
		default:
			if len(bytes.TrimSpace(line)) == 0 && len(bytes.TrimSpace(event)) > 0 {
				return body, fmt.Errorf("an event is not JSON: %.60q", event)
			}
			// Gemini reports a late failure as bare JSON.
			if bytes.HasPrefix(line, []byte("{")) && json.Valid(rest) {
				body.Events = append(body.Events, rest)
				return body, nil
			}
		}
	}
	if !body.SSE {
		return body, fmt.Errorf("it is not JSON: %.60q", data)
	}
	return body, nil
}

// Reframe makes events the body of resp, in the one form that an SDK reads.
func Reframe(resp *http.Response, events []json.RawMessage, frame func(compact []byte) string) {
	var body, compact bytes.Buffer
	for _, event := range events {
		compact.Reset()
		_ = json.Compact(&compact, event) // Parse gives only valid JSON
		body.WriteString(frame(compact.Bytes()) + "\n\n")
	}
	resp.Header.Set("Content-Type", "text/event-stream")
	resp.Body, resp.ContentLength = io.NopCloser(&body), int64(body.Len())
}
