package providers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// The causes of an [Error], for [errors.Is].
var (
	ErrKey          = errors.New("the key was refused")
	ErrUnknownModel = errors.New("the model is not available")
	ErrQuota        = errors.New("the model's quota is used up")
	ErrCredit       = errors.New("the account's quota or credit is used up")
	ErrRateLimit    = errors.New("the rate limit was reached")
	ErrBusy         = errors.New("the service is failing or overloaded")
	ErrBrokeOff     = errors.New("the answer broke off")
	ErrUnreachable  = errors.New("the server cannot be reached")
	ErrTooLong      = errors.New("the prompt is too long for the model")
	ErrRejected     = errors.New("the request was refused")
	ErrFailed       = errors.New("the call did not finish")
)

// ErrNoEmbeddings says that a service turned out to have no embedding model.
// It is not a failure: retrieval stays lexical.
var ErrNoEmbeddings = errors.New("the provider offers no embeddings")

// ErrSuspended, as the cause of a context's end, says that the run will be
// resumed with the same [Memo]. Remote work then goes on; any other end cancels it.
var ErrSuspended = errors.New("the run is suspended")

// Error is a service's failure. It reads as one line: cause, detail, next step.
type Error struct {
	Provider   string
	Cause      error
	Status     int    // of the HTTP answer; 0 if there was none
	Detail     string // the service's own words
	Advice     string
	RetryAfter time.Duration // how long the service asked us to wait
	Window     int           // with ErrTooLong, the model's limit if the service named it
	Reached    bool          // with ErrUnreachable: the address has answered before, so it is right
	Local      bool          // with ErrUnreachable: the server is on this machine
}

func (e *Error) Error() string {
	detail := e.Detail
	if e.Status != 0 {
		detail = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.Status, detail), ": ")
	}
	if detail != "" {
		detail = " (" + oneLine(detail) + ")"
	}
	return fmt.Sprintf("%s: %v%s; %s", e.Provider, e.Cause, detail, e.Advice)
}

func (e *Error) Unwrap() error { return e.Cause }

// isOutage reports whether waiting is all that the failure needs.
func (e *Error) isOutage() bool {
	return isAny(e, ErrRateLimit, ErrBusy) || errors.Is(e, ErrUnreachable) && e.Reached
}

// Mentions reports whether the service's words hold any of the lower-case phrases.
func (e *Error) Mentions(phrases ...string) bool { return mentions(e.Detail, phrases...) }

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if line := []rune(strings.Join(words, " ")); len(line) > 240 {
		return string(line[:240]) + "…"
	}
	return strings.Join(words, " ")
}

var patterns = sync.OnceValue(func() (p struct{ window, delay, noQuota *regexp.Regexp }) {
	p.window = regexp.MustCompile(`(?i)(?:maximum context length is|"n_ctx":|tokens allowed \(|\(TPM\): Limit) ?(\d+)`)
	p.delay = regexp.MustCompile(`(?i)(?:"retryDelay": ?"|(?:try again|retry) in )((?:[\d.]+(?:ms|[hms]))+)`)
	p.noQuota = regexp.MustCompile(`(?i)per ?day|daily|limit: 0\b[^.]|"quotaValue": ?"0"`)
	return p
})

// failure reads an answer that reports an error. The services agree on little
// but the status, so the body is searched as text.
func (e Endpoint) failure(status int, header http.Header, body []byte) *Error {
	text := string(body)
	detail, code := errorMessage(body)
	meant := status
	if status < 300 { // the error came after the status had been sent
		meant = cmp.Or(code, http.StatusBadGateway)
	}
	err := e.Errorf(classify(meant, text), "%s", detail)
	err.Status = status
	err.RetryAfter = retryAfter(header, text)
	if m := patterns().window.FindStringSubmatch(text); m != nil {
		err.Window, _ = strconv.Atoi(m[1])
	}
	if status == http.StatusNotFound && !mentions(detail, "model", "agent") {
		err.Advice = "check --model, and that " + e.Address() + " is the right --api-base"
	}
	return err
}

func classify(status int, body string) error {
	switch {
	case status == http.StatusPaymentRequired || mentions(body, "insufficient_quota", "insufficient balance", "credits are depleted"):
		return ErrCredit
	case status == http.StatusRequestEntityTooLarge || mentions(body, "context_length_exceeded", "exceed_context_size", "maximum context length",
		"exceeds the context", "exceeds the available context", "exceeds the maximum number of tokens", "prompt is too long", "prompt too long", "request too large",
		"longer than the context length"):
		return ErrTooLong
	case status == http.StatusTooManyRequests && patterns().noQuota.MatchString(body):
		return ErrQuota
	case status == http.StatusTooManyRequests:
		return ErrRateLimit
	case status == http.StatusUnauthorized || mentions(body, "api_key_invalid", "api key not valid", "api key expired", "invalid_api_key"):
		return ErrKey
	case status == http.StatusNotFound || mentions(body, "model_not_found", "model not exist", "not a valid model", "model_decommissioned",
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

// errorMessage finds the message, and a status code if one is given, in the
// forms that the services use. Anything else, such as a proxy's page, is its own message.
func errorMessage(body []byte) (message string, code int) {
	var nested struct {
		Error struct {
			Message string
			Code    json.RawMessage
		}
	}
	var flat struct{ Error, Message, Detail string }
	// Each form takes what fits it and leaves the rest.
	_ = json.Unmarshal(body, &nested)
	_ = json.Unmarshal(body, &flat)
	code, _ = strconv.Atoi(strings.Trim(string(nested.Error.Code), `"`))
	return cmp.Or(nested.Error.Message, flat.Message, flat.Error, flat.Detail, strings.TrimSpace(string(body))), code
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
	if m := patterns().delay.FindStringSubmatch(body); m != nil {
		wait, _ := time.ParseDuration(m[1])
		return wait
	}
	return 0
}
