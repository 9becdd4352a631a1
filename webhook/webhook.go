// Package webhook verifies GitHub's deliveries and turns each into a request
// for the bot, or ignores it.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-github/v62/github"
)

// maxPayload is the most that GitHub ever sends.
const maxPayload = 25 << 20

// Handler answers deliveries. It calls accept for each trigger and reports
// success only once accept has returned, so accept must store the request.
// While secret returns nothing, every delivery is refused.
func Handler(secret, slug func() string, accept func(context.Context, Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		payload, status, err := verified(w, r, secret())
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		req, ok, err := Parse(github.WebHookType(r), payload, slug())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if !ok {
			fmt.Fprintln(w, "ignored")
			return
		}
		if err := accept(r.Context(), req); err != nil {
			http.Error(w, "the request could not be stored: see the server's log, then redeliver it", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, "accepted")
	})
}

// verified returns the body of a delivery that GitHub signed, or the status
// with which to refuse it.
func verified(w http.ResponseWriter, r *http.Request, secret string) ([]byte, int, error) {
	signature := r.Header.Get(github.SHA256SignatureHeader)
	errTooLarge := errors.New("the payload is larger than GitHub's 25 MB")
	switch {
	case secret == "":
		return nil, http.StatusServiceUnavailable, errors.New("no webhook secret is set: finish the set-up, or set POING_WEBHOOK_SECRET")
	case !strings.HasPrefix(signature, "sha256="):
		return nil, http.StatusUnauthorized, errors.New("the delivery has no SHA-256 signature: set a webhook secret in the App's settings")
	case r.ContentLength > maxPayload:
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayload))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	} else if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("reading the payload: %w", err)
	}
	if github.ValidateSignature(signature, payload, []byte(secret)) != nil {
		return nil, http.StatusUnauthorized, errors.New("the signature does not match: the App's webhook secret and the server's differ")
	}
	return payload, 0, nil
}
