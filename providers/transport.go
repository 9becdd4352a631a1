package providers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"poing/providers/internal/stream"
)

// maxBody bounds what is read of any answer. A stream spends some hundred bytes on each token.
const maxBody = 128 << 20

// transport reads each answer whole, and turns every failure into an [*Error].
type transport struct{ Endpoint }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	timeout := cmp.Or(t.Timeout, 10*time.Minute)
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	silence := time.AfterFunc(timeout, cancel)
	defer silence.Stop()

	sent := req.Clone(ctx)
	if t.Authorize != nil {
		if err := t.Authorize(sent); err != nil {
			return nil, err
		}
	}
	resp, err := http.DefaultTransport.RoundTrip(sent)
	var body []byte
	if err == nil {
		if t.Reached != nil {
			t.Reached.Store(true)
		}
		body, err = io.ReadAll(watched{io.LimitReader(resp.Body, maxBody), func() { silence.Reset(timeout) }})
		resp.Body.Close()
	}
	switch {
	case err != nil && req.Context().Err() != nil:
		return nil, err
	case err != nil && ctx.Err() != nil:
		return nil, t.Errorf(ErrFailed, "no answer within %s", timeout)
	case err != nil && resp == nil:
		return nil, t.ConnectionFailure(req.URL.Hostname(), err)
	case resp.StatusCode >= 400:
		return nil, t.failure(resp.StatusCode, resp.Header, body)
	case resp.StatusCode >= 300:
		moved := t.Errorf(ErrRejected, "redirected to %s", resp.Header.Get("Location"))
		moved.Advice = "redirects are not followed; if that address is right, give it as --api-base"
		return nil, moved
	case err != nil:
		return nil, t.Errorf(ErrBrokeOff, "the connection broke: %v", err)
	case holdsError(body):
		return nil, t.failure(resp.StatusCode, resp.Header, body)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// watched calls heard after each read.
type watched struct {
	io.Reader
	heard func()
}

func (w watched) Read(p []byte) (int, error) {
	defer w.heard()
	return w.Reader.Read(p)
}

// ConnectionFailure explains a request to host that got no answer at all.
func (e Endpoint) ConnectionFailure(host string, err error) *Error {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted || notTLS:
		return e.Errorf(ErrUnreachable, "%v", err)
	case op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		failure := e.Errorf(ErrUnreachable, "%v", err)
		failure.Reached = e.Reached != nil && e.Reached.Load()
		failure.Local = host == "localhost" || net.ParseIP(host).IsLoopback()
		return failure
	}
	return e.Errorf(ErrBusy, "the connection broke: %v", err)
}

// openingEvents is how many events a service may send before the model has written anything.
const openingEvents = 3

// Events reads and closes an answer that may be streamed. An error among the
// events is the error of the whole.
func (e Endpoint) Events(resp *http.Response) (stream.Body, error) {
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return stream.Body{}, e.Errorf(ErrBrokeOff, "%v", err)
	}
	body, err := stream.Parse(data)
	if err != nil {
		return body, e.Unreadable(err)
	}
	for i, event := range body.Events {
		if holdsError(event) {
			failure := e.Failure(event)
			if errors.Is(failure, ErrBusy) && i > openingEvents {
				failure.Cause = ErrBrokeOff
			}
			return body, failure
		}
	}
	return body, nil
}
