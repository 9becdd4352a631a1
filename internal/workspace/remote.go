package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"poing/internal/netguard"
)

// Remote is where a repository is served over HTTP or HTTPS.
type Remote struct {
	URL string
	// Token is asked before each exchange; nil sends no credentials.
	Token func(ctx context.Context) (string, error)
	// Expire, if set, is called when the server turns the token down. The
	// exchange is then tried once more, with what Token returns next.
	Expire func()

	foreign bool   // a repository named the host, so it must be a public one
	left    *int64 // the bytes that git may still download, if several exchanges share the limit
}

// timeout is shorter for a host that a repository names.
func (r Remote) timeout() time.Duration {
	if r.foreign {
		return fetchTimeout / 4
	}
	return fetchTimeout
}

// foreignTransport is replaced by tests, whose servers are all on this machine.
var foreignTransport http.RoundTripper = netguard.Transport{}

// connection is a remote and the credentials for one exchange with it.
type connection struct {
	url  *url.URL
	auth *githttp.BasicAuth // or nil
	next http.RoundTripper
}

func (r Remote) exchange(ctx context.Context, do func(connection) error) error {
	address, err := url.Parse(strings.TrimSuffix(r.URL, "/"))
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return fmt.Errorf("%w: its address is not an HTTP one", ErrUnsupported)
	}
	try := func() error {
		c := connection{url: address, next: http.DefaultTransport}
		if r.foreign {
			c.next = foreignTransport
		}
		if r.Token != nil {
			token, err := r.Token(ctx)
			if err != nil {
				return err
			}
			c.auth = &githttp.BasicAuth{Username: "x-access-token", Password: token}
		}
		return do(c)
	}
	err = try()
	if errors.Is(err, transport.ErrAuthenticationRequired) && r.Expire != nil {
		r.Expire()
		err = try()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // go-git's wrappers hide it from errors.Is
	}
	return err
}

// RoundTrip gives the token to the remote's own host, and to none that a redirect or a link leads to.
func (c connection) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.auth != nil && req.URL.Scheme == c.url.Scheme && req.URL.Host == c.url.Host && req.Header.Get("Authorization") == "" {
		req = req.Clone(req.Context())
		c.auth.SetAuth(req)
	}
	return c.next.RoundTrip(req)
}

// request makes a GET, or with a body a POST. Any answer but a success is one of go-git's errors.
func (c connection) request(ctx context.Context, address string, header http.Header, body []byte) (*http.Response, error) {
	method := http.MethodGet
	if len(body) > 0 {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	response, err := (&http.Client{Transport: c, CheckRedirect: keepMethod}).Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the address, which may be a signed one
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		response.Request.URL.RawQuery = ""
		response.Body = http.MaxBytesReader(nil, response.Body, 1<<16)
		defer response.Body.Close()
		return nil, githttp.NewErr(response)
	}
	return response, nil
}

// keepMethod repeats a POST at its new address, where Go would turn it into a GET.
func keepMethod(req *http.Request, via []*http.Request) (err error) {
	if len(via) > 5 {
		return errors.New("too many redirects")
	}
	if first := via[0]; first.Method == http.MethodPost {
		req.Method, req.ContentLength = first.Method, first.ContentLength
		req.Header.Set("Content-Type", first.Header.Get("Content-Type"))
		req.Body, err = first.GetBody()
	}
	return err
}

// resolve returns the commit of a full ref or HEAD. It is one request of
// protocol v2, where git ls-remote would have every ref listed.
func (r Remote) resolve(ctx context.Context, ref string) (sha string, err error) {
	var query bytes.Buffer
	lines := pktline.NewEncoder(&query)
	_ = lines.EncodeString("command=ls-refs\n") // to memory
	query.WriteString("0001")
	if err := errors.Join(lines.EncodeString("ref-prefix "+ref+"\n"), lines.Flush()); err != nil {
		return "", err
	}
	header := http.Header{"Git-Protocol": {"version=2"}, "Content-Type": {"application/x-git-upload-pack-request"}, "User-Agent": {"git/poing"}}
	err = r.exchange(ctx, func(c connection) error {
		response, err := c.request(ctx, c.url.String()+commandPath, header, query.Bytes())
		if err != nil {
			return err
		}
		defer response.Body.Close()
		for answer := pktline.NewScanner(response.Body); answer.Scan(); {
			id, name, _ := strings.Cut(strings.TrimSpace(string(answer.Bytes())), " ")
			switch {
			case id == "":
				return ErrNoRef
			case name == ref:
				sha = id
				return nil
			}
		}
		return errors.New("the server's list of refs was cut short")
	})
	return sha, err
}
