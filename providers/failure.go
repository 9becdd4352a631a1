package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"poing/internal/lazy"
)

var (
	windowPattern  = lazy.Regexp(`(?i)(?:maximum context length is|"n_ctx":|tokens allowed \(|\(TPM\): Limit|(?:too long|context limit): [\d +]+(?:tokens )?(?:>|\\u003e)) ?(\d+)`)
	delayPattern   = lazy.Regexp(`(?i)(?:"retryDelay": ?"|(?:try again|retry) in )((?:[\d.]+(?:ms|[hms]))+)`)
	noQuotaPattern = lazy.Regexp(`(?i)per ?day|daily|limit: 0\b[^.]|"quotaValue": ?"0"`)
)

// Failure reads an error that came inside an HTTP 200.
func (e Endpoint) Failure(body []byte) *Error { return e.failure(http.StatusOK, nil, body) }

func (e Endpoint) failure(status int, header http.Header, body []byte) *Error {
	text := string(body)
	detail, codes := readError(body)
	kind, _, _ := strings.Cut(header.Get("X-Amzn-Errortype"), ":")
	err := e.Errorf(classify(status, append(codes, kind), text), "%s", detail)
	err.Status = status
	err.RetryAfter = retryAfter(header, text)
	if m := windowPattern().FindStringSubmatch(text); m != nil {
		err.Window, _ = strconv.Atoi(m[1])
	}
	if err.NoRoute() {
		err.Advice = "check --model, and that " + e.Address() + " is the right --api-base"
	}
	return err
}

// classify goes by the service's code, then by the status. Its words decide
// only where both are as general as "bad request".
func classify(status int, codes []string, body string) error {
	meant := 0
	for _, code := range codes {
		if cause := causeOf(code); cause != nil {
			return cause
		}
		meant = cmp.Or(meant, statusOf(code))
	}
	if status < 300 { // the error came after the status had been sent
		status = cmp.Or(meant, http.StatusBadGateway)
	}
	switch {
	case status == http.StatusPaymentRequired || mentions(body, "insufficient balance", "credits are depleted", "credit balance is too low"):
		return ErrCredit
	case status == http.StatusRequestEntityTooLarge || mentions(body, "maximum context length", "exceeds the context", "exceed context limit",
		"exceeds the available context", "exceeds the maximum number of tokens", "prompt is too long", "prompt too long", "input is too long",
		"request too large", "longer than the context length"):
		return ErrTooLong
	case status == http.StatusTooManyRequests && noQuotaPattern().MatchString(body):
		return ErrQuota
	case status == http.StatusTooManyRequests:
		return ErrRateLimit
	case status == http.StatusUnauthorized || mentions(body, "api key not valid", "api key expired"):
		return ErrKey
	case status == http.StatusNotFound || mentions(body, "model not exist", "not a valid model", "model identifier is invalid",
		"supported api model names", "unknown agent", "more system memory", "does not support chat", "unable to load model"):
		return ErrUnknownModel
	case status == http.StatusForbidden && !mentions(body, "moderation", "flagged"):
		return ErrKey
	case status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented:
		return ErrBusy
	default:
		return ErrRejected
	}
}

// causeOf knows the codes that have one meaning.
func causeOf(code string) error {
	switch strings.ToLower(code) {
	case "insufficient_quota", "billing_error":
		return ErrCredit
	case "context_length_exceeded", "exceed_context_size_error", "request_too_large":
		return ErrTooLong
	case "invalid_api_key", "api_key_invalid", "authentication_error", "unrecognizedclientexception", "expiredtokenexception":
		return ErrKey
	case "model_not_found", "model_decommissioned", "deploymentnotfound", "resourcenotfoundexception":
		return ErrUnknownModel
	case "overloaded_error", "modelnotreadyexception":
		return ErrBusy
	}
	return nil
}

// statusOf returns the HTTP status that a code stands for, or 0.
func statusOf(code string) int {
	switch strings.ToLower(code) {
	case "rate_limit_error", "rate_limit_exceeded", "too_many_requests", "throttlingexception":
		return http.StatusTooManyRequests
	case "invalid_request_error", "invalid_prompt", "invalid_image", "content_filter", "validationexception":
		return http.StatusBadRequest
	}
	if status, _ := strconv.Atoi(code); status >= 400 && status < 600 {
		return status
	}
	return 0
}

// readError finds the message and the codes, most telling first, in the forms that
// the services use. Anything else, such as a proxy's page, is its own message.
func readError(body []byte) (message string, codes []string) {
	type fields struct {
		Message, Detail, Type string
		Code                  json.RawMessage
		Details               []struct{ Reason string }
		Metadata              struct{ Raw json.RawMessage }
	}
	var outer struct {
		fields
		Error json.RawMessage
	}
	var inner fields
	var flat string
	// Each form takes what fits it and leaves the rest.
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &flat)
	message = cmp.Or(inner.Message, outer.Message, flat, outer.Detail, strings.TrimSpace(string(body)))
	for _, detail := range inner.Details {
		codes = append(codes, detail.Reason)
	}
	codes = append(codes, strings.Trim(string(inner.Code), `"`), inner.Type, strings.Trim(string(outer.Code), `"`))

	// OpenRouter passes on the answer of the model's own service, mostly as a string.
	if raw := inner.Metadata.Raw; len(raw) > 0 && string(raw) != "null" {
		var quoted string
		if json.Unmarshal(raw, &quoted) == nil {
			raw = []byte(quoted)
		}
		reason, more := readError(raw)
		message, codes = message+": "+reason, append(codes, more...)
	}
	return message, codes
}

// holdsError finds the error that some services send inside an HTTP 200. One
// that comes with a status is part of a report on a run.
func holdsError(body []byte) bool {
	var answer struct{ Error, Status, Type json.RawMessage }
	if !bytes.Contains(body, []byte(`"error"`)) || json.Unmarshal(body, &answer) != nil {
		return false
	}
	return string(answer.Type) == `"error"` ||
		strings.Trim(string(answer.Error), `"{}`) != "" && string(answer.Error) != "null" && !bytes.HasPrefix(answer.Status, []byte(`"`))
}

func retryAfter(header http.Header, body string) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	if m := delayPattern().FindStringSubmatch(body); m != nil {
		wait, _ := time.ParseDuration(m[1])
		return wait
	}
	return 0
}
