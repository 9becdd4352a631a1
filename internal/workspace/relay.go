package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// relay passes one git command's requests on to a remote. Git then holds no
// token and reaches no other address, what it downloads is counted, and a
// failure is an error with a type and not a line of its output.
type relay struct {
	remote connection
	key    string // keeps out the machine's other users

	mu   sync.Mutex // git makes one request at a time
	base string     // follows a redirect, as git would
	left *int64
	err  error
}

const relayKeyHeader = "Poing-Relay"

// relayed calls do with the settings under which git's "origin" is the remote.
// If the remote failed, that is the error, and it is a [remoteError].
func (r Remote) relayed(ctx context.Context, do func(config []string) error) error {
	return r.exchange(ctx, func(c connection) error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		relay := &relay{remote: c, key: rand.Text(), base: c.url.String(), left: cmp.Or(r.left, new(maxPackSize))}
		server := http.Server{Handler: relay, ReadHeaderTimeout: time.Minute}
		go func() { _ = server.Serve(listener) }() // it ends with Close
		err = do([]string{"remote.origin.url=http://" + listener.Addr().String(), "http.extraHeader=" + relayKeyHeader + ": " + relay.key})
		_ = server.Close()
		relay.mu.Lock()
		defer relay.mu.Unlock()
		if err != nil && relay.err != nil {
			return remoteError{relay.err}
		}
		return err
	})
}

// remoteError is a failure that says nothing against the cache.
type remoteError struct{ error }

func (e remoteError) Unwrap() error { return e.error }

const (
	greetingPath = "/info/refs?service=git-upload-pack"
	commandPath  = "/git-upload-pack"
)

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if subtle.ConstantTimeCompare([]byte(req.Header.Get(relayKeyHeader)), []byte(r.key)) != 1 ||
		req.RequestURI != greetingPath && req.RequestURI != commandPath {
		http.NotFound(w, req)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil { // curl asks again when a connection breaks
		if err := r.forward(w, req); req.Context().Err() == nil { // else git hung up, and says why
			r.err = err
		}
	}
	if r.err != nil {
		panic(http.ErrAbortHandler)
	}
}

func (r *relay) forward(w http.ResponseWriter, req *http.Request) error {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	header := req.Header.Clone()
	header.Del(relayKeyHeader)
	header.Del("Accept-Encoding") // so that the bytes counted are the bytes stored
	response, err := r.remote.request(req.Context(), r.base+req.RequestURI, header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if base, ok := strings.CutSuffix(response.Request.URL.String(), greetingPath); ok {
		r.base = base
	}
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	n, err := io.Copy(w, io.LimitReader(response.Body, *r.left))
	if *r.left -= n; *r.left == 0 {
		return fmt.Errorf("%w: it is over %d GB to download", ErrUnsupported, maxPackSize>>30)
	}
	return err
}
