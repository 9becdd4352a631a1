package providers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"poing/internal/redact"
	"poing/providers/internal/stream"
)

// Endpoint is one service, and the key that goes to it alone.
type Endpoint struct {
	Provider string
	URL      string
	Key      string
	KeyName  string        // the variable that holds Key, for messages
	Timeout  time.Duration // of silence; 0 means ten minutes
	// Authorize adds a cloud's credentials to each request, and KeyAdvice says
	// what to do when they are refused. Both are optional.
	Authorize func(*http.Request) error
	KeyAdvice string
	// Reached is set once the address has answered. Only then is a failed
	// connection an outage, and not a typing error. It may be nil.
	Reached *atomic.Bool
}

// Address is URL without any password.
func (e Endpoint) Address() string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return "the address given"
	}
	u.User = nil
	return u.String()
}

// Errorf returns an error with the usual next step for its cause.
func (e Endpoint) Errorf(cause error, format string, args ...any) *Error {
	advice := map[error]string{
		ErrKey:          cmp.Or(e.KeyAdvice, "set "+cmp.Or(e.KeyName, "the credentials in --api-base")+" to a valid key for this service"),
		ErrUnknownModel: "name one that the service offers with --model or in poing.json",
		ErrQuota:        "wait until it resets, raise it with the provider, or set fallback_models",
		ErrCredit:       "add credit or raise the limit with the provider, or choose another --provider",
		ErrRateLimit:    "try again later, or set fallback_models",
		ErrBusy:         "try again later, or set fallback_models",
		ErrBrokeOff:     "try again, or set fallback_models",
		ErrUnreachable:  "check that it is running at " + e.Address() + ", or name another address with --api-base",
		ErrTooLong:      "ask for less at once, or choose a --model with a larger context",
		ErrRejected:     "check --model and --api-base",
		ErrFailed:       "try again, or choose another --model",
	}[cause]
	// Some services quote the key that they refuse.
	return &Error{Provider: e.Provider, Cause: cause, Detail: redact.New(e.Key).String(fmt.Sprintf(format, args...)), Advice: advice}
}

// Client returns the client for an SDK to use. Whatever is not a good answer
// comes out of it as an [*Error], so failures are read once for all services.
// It follows no redirect, which would carry the key and the code elsewhere.
func (e Endpoint) Client() *http.Client { return &http.Client{Transport: transport{e}} }

// Explain takes an SDK's wrapping off an error from [Endpoint.Client]. What did
// not come from there is the SDK failing to read an answer.
func (e Endpoint) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return e.Unreadable(err)
}

// Unreadable is the error for an answer that is not in the service's form.
func (e Endpoint) Unreadable(err error) error {
	unreadable := e.Errorf(ErrFailed, "unreadable answer: %v", err)
	unreadable.Advice = "check that " + e.Address() + " is the right --api-base for this provider"
	return unreadable
}

// Call sends in, or a GET if in is nil, and decodes the JSON answer into out.
func (e Endpoint) Call(ctx context.Context, path string, in, out any) error {
	resp, err := e.send(ctx, path, in)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return e.Explain(ctx, json.NewDecoder(resp.Body).Decode(out))
}

// Stream sends in, and returns the answer's [Endpoint.Events].
func (e Endpoint) Stream(ctx context.Context, path string, in any) (stream.Body, error) {
	resp, err := e.send(ctx, path, in) // Events closes it.
	if err != nil {
		return stream.Body{}, err
	}
	return e.Events(resp)
}

func (e Endpoint) send(ctx context.Context, path string, in any) (*http.Response, error) {
	method, body := http.MethodGet, &bytes.Buffer{}
	if in != nil {
		method = http.MethodPost
		if err := json.NewEncoder(body).Encode(in); err != nil {
			return nil, fmt.Errorf("encoding the request: %w", err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, e.URL+path, body)
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	req.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	resp, err := e.Client().Do(req)
	return resp, e.Explain(ctx, err)
}
