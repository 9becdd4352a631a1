package providers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"poing/internal/redact"
)

// maxBody bounds what is read of any answer.
const maxBody = 64 << 20

// Endpoint is one service, and the key that goes to it alone.
type Endpoint struct {
	Provider string
	URL      string
	Key      string
	KeyName  string        // the variable that holds Key, for messages
	Timeout  time.Duration // of one request; 0 means ten minutes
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
		ErrKey:          "set " + cmp.Or(e.KeyName, "the credentials in --api-base") + " to a valid key for this service",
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
	unreadable := e.Errorf(ErrFailed, "unreadable answer: %v", err)
	unreadable.Advice = "check that " + e.Address() + " is the right --api-base for this provider"
	return unreadable
}

// Call sends in, or a GET if in is nil, and decodes the JSON answer into out.
func (e Endpoint) Call(ctx context.Context, path string, in, out any) error {
	method, body := http.MethodGet, &bytes.Buffer{}
	if in != nil {
		method = http.MethodPost
		if err := json.NewEncoder(body).Encode(in); err != nil {
			return fmt.Errorf("encoding the request: %w", err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, e.URL+path, body)
	if err != nil {
		return fmt.Errorf("building the request: %w", err)
	}
	req.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	resp, err := e.Client().Do(req)
	if err != nil {
		return e.Explain(ctx, err)
	}
	defer resp.Body.Close()
	return e.Explain(ctx, json.NewDecoder(resp.Body).Decode(out))
}

type transport struct{ Endpoint }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	timeout := cmp.Or(t.Timeout, 10*time.Minute)
	ctx, cancel := context.WithTimeout(req.Context(), timeout)
	defer cancel()
	resp, err := http.DefaultTransport.RoundTrip(req.WithContext(ctx))
	var body []byte
	if err == nil {
		if t.Reached != nil {
			t.Reached.Store(true)
		}
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody))
		resp.Body.Close()
	}
	switch {
	case err != nil && req.Context().Err() != nil:
		return nil, err
	case err != nil && ctx.Err() != nil:
		return nil, t.Errorf(ErrFailed, "no answer within %s", timeout)
	case err != nil && neverConnected(err):
		failure := t.Errorf(ErrUnreachable, "%v", err)
		failure.Reached = t.Reached != nil && t.Reached.Load()
		failure.Local = req.URL.Hostname() == "localhost" || net.ParseIP(req.URL.Hostname()).IsLoopback()
		return nil, failure
	case err != nil:
		return nil, t.Errorf(ErrBusy, "the connection broke: %v", err)
	case resp.StatusCode >= 300 && resp.StatusCode < 400:
		moved := t.Errorf(ErrRejected, "redirected to %s", resp.Header.Get("Location"))
		moved.Advice = "redirects are not followed; if that address is right, give it as --api-base"
		return nil, moved
	case resp.StatusCode >= 400 || holdsError(body):
		return nil, t.failure(resp.StatusCode, resp.Header, body)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func neverConnected(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || op != nil && (op.Op == "dial" || op.Op == "proxyconnect")
}

// holdsError finds the error that some services send inside an HTTP 200. One
// that comes with a status is part of a report on an agent's run.
func holdsError(body []byte) bool {
	var answer struct{ Error, Status json.RawMessage }
	if !bytes.Contains(body, []byte(`"error"`)) || json.Unmarshal(body, &answer) != nil {
		return false
	}
	return strings.Trim(string(answer.Error), `"{}`) != "" && string(answer.Error) != "null" && !bytes.HasPrefix(answer.Status, []byte(`"`))
}
