package providers

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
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

// NoRoute reports whether the server lacks the path that was asked for, and not just the model.
func (e *Error) NoRoute() bool {
	return e.Status == http.StatusMethodNotAllowed || e.Status == http.StatusNotImplemented ||
		e.Status == http.StatusNotFound && !e.Mentions("model", "agent", "deployment")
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
