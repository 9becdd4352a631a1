package github

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// shortWait is the longest that a call sleeps for a rate limit. A longer
	// wait is a LimitError, so that the caller can give up its worker.
	shortWait   = 3 * time.Second
	tries       = 4
	callTimeout = time.Minute
	maxAnswer   = 64 << 20
)

// credentials give the token for a call.
type credentials interface {
	token(ctx context.Context) (string, error)
	// discard drops a token that GitHub rejected, and reports whether another can be had.
	discard(token string) bool
	// isSpreading reports whether a token is so new that a refusal of it means nothing yet.
	isSpreading(token string) bool
	accepted(token string)
}

// transport signs calls, keeps to the rate limits and repeats what is safe to repeat.
type transport struct {
	base          http.RoundTripper
	credentials   credentials // an empty token if base signs, or nothing does
	limits        *limits
	rest, graphQL *url.URL
}

// call says how a request is to be treated.
type call struct {
	bucket     string
	writes     bool
	repeatable bool // doing it twice is the same as doing it once
}

type repeatableKey struct{}

// repeatable marks the POST made with the returned context as safe to repeat.
func repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

type finalKey struct{}

// finalAt marks a server error that, for the call made with the returned context, will not pass.
func finalAt(ctx context.Context, status int) context.Context {
	return context.WithValue(ctx, finalKey{}, status)
}

func (t *transport) classify(req *http.Request, body []byte) call {
	c := call{bucket: restBucket, writes: req.Method != http.MethodGet}
	if req.URL.String() == t.graphQL.String() {
		c = call{bucket: graphQLBucket, writes: bytes.HasPrefix(body, []byte(`{"query":"mutation`))}
	}
	c.repeatable = !c.writes || req.Method != http.MethodPost || req.Context().Value(repeatableKey{}) != nil
	return c
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		var err error
		body, err = io.ReadAll(req.Body)
		req.Body.Close()
		if err != nil {
			return nil, err
		}
	}
	if to := origin(req.URL); to != origin(t.rest) && to != origin(t.graphQL) {
		return nil, &Error{Status: http.StatusMisdirectedRequest, Message: "a redirect to " + to + ", which is not the API's address"}
	}
	c := t.classify(req, body)
	if !c.repeatable {
		return t.serve(req, c, body)
	}
	var served *http.Response
	_, err := Retry(req.Context(), tries, 100*time.Millisecond, func() (_ struct{}, err error) {
		served, err = t.serve(req, c, body) //nolint:bodyclose // its body is in memory
		if err == nil && served.StatusCode >= http.StatusInternalServerError && served.StatusCode != req.Context().Value(finalKey{}) {
			err = &Error{Status: served.StatusCode}
		}
		return struct{}{}, err
	})
	if served != nil { // the library reads GitHub's words from it
		return served, nil
	}
	return nil, err
}

// serve gets a request past the rate limits and the check of its token, neither of which lets it have an effect.
func (t *transport) serve(req *http.Request, c call, body []byte) (*http.Response, error) {
	ctx := req.Context()
	for try := 1; ; {
		until := t.limits.until(c)
		if time.Until(until) > shortWait || try > tries {
			return nil, &LimitError{Until: until}
		}
		if err := Sleep(ctx, time.Until(until)); err != nil {
			return nil, err
		}
		token, err := t.credentials.token(ctx)
		if err != nil {
			return nil, err
		}
		resp, answer, err := t.send(req, body, token)
		if err == nil {
			message := complaint(c, resp, answer)
			err = graphQLFailure(c, resp.StatusCode, message)
			unknown := slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, resp.StatusCode) || NotFound(err)
			switch {
			case t.limits.limited(c, resp, message):
				try++
				continue
			case unknown && t.credentials.isSpreading(token):
				_ = Sleep(ctx, spreadTime/10) // the next round sees an ended context
				continue
			case resp.StatusCode == http.StatusUnauthorized && try < tries && t.credentials.discard(token):
				try++
				continue
			case resp.StatusCode < http.StatusBadRequest && err == nil:
				t.credentials.accepted(token)
			}
		}
		if !c.repeatable {
			t.limits.wrote(time.Now())
		}
		if err != nil {
			return nil, err
		}
		return resp, nil
	}
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// send makes one attempt and reads the whole answer, so that one cut short is
// a failed attempt.
func (t *transport) send(req *http.Request, body []byte, token string) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	req = req.Clone(ctx)
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	req.Header.Set("User-Agent", "poing")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	resp.Body.Close()
	if err != nil {
		return nil, nil, err
	}
	if resp.StatusCode == http.StatusOK && bytes.HasPrefix(bytes.TrimSpace(answer), []byte("<")) {
		return nil, nil, &Error{Status: resp.StatusCode, Message: "a web page, so " + t.rest.Redacted() + " is not its API; Enterprise Server's ends in /api/v3"}
	}
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return resp, answer, nil
}

// complaint returns the words of a failure. GraphQL reports its own, rate
// limits included, under status 200.
func complaint(c call, resp *http.Response, answer []byte) string {
	if resp.StatusCode < http.StatusBadRequest && c.bucket != graphQLBucket {
		return ""
	}
	var failure struct {
		Message string
		Errors  []struct{ Type, Message string }
	}
	_ = json.Unmarshal(answer, &failure) // a proxy's error page has no words for us
	words := failure.Message
	for _, e := range failure.Errors {
		words += " " + e.Type + " " + e.Message
	}
	return strings.Join(strings.Fields(words), " ")
}

// graphQLFailure gives a GraphQL error the status that REST would have used.
func graphQLFailure(c call, status int, message string) error {
	switch {
	case c.bucket != graphQLBucket || status == http.StatusOK && message == "":
		return nil
	case status != http.StatusOK:
		return &Error{Status: status, Message: strings.TrimSpace(http.StatusText(status) + " " + message)}
	case strings.HasPrefix(message, "NOT_FOUND"):
		status = http.StatusNotFound
	case strings.Contains(message, "Something went wrong"), strings.HasPrefix(message, "INTERNAL"), strings.HasPrefix(message, "SERVICE_UNAVAILABLE"):
		status = http.StatusBadGateway
	default:
		status = http.StatusUnprocessableEntity
	}
	return &Error{Status: status, Message: message}
}
