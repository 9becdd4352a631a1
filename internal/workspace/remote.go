package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// Remote is where a repository is served over HTTP or HTTPS.
type Remote struct {
	URL string
	// Token is asked before each exchange; nil sends no credentials.
	Token func(ctx context.Context) (string, error)
	// Expire, if set, is called when the server turns the token down. The
	// exchange is then tried once more, with what Token returns next.
	Expire func()
}

func (r Remote) exchange(ctx context.Context, do func(*transport.Endpoint, transport.AuthMethod) error) error {
	try := func() error {
		endpoint, err := transport.NewEndpoint(r.URL)
		if err != nil || endpoint.Protocol != "https" && endpoint.Protocol != "http" {
			return fmt.Errorf("%w: its address is not an HTTP one", ErrUnsupported)
		}
		if r.Token == nil {
			return do(endpoint, nil)
		}
		token, err := r.Token(ctx)
		if err != nil {
			return err
		}
		return do(endpoint, &githttp.BasicAuth{Username: "x-access-token", Password: token})
	}
	err := try()
	if errors.Is(err, transport.ErrAuthenticationRequired) && r.Expire != nil {
		r.Expire()
		err = try()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // go-git's wrappers hide it from errors.Is
	}
	return err
}

// demultiplex takes the data out of a response that may also carry messages.
func demultiplex(asked *capability.List, response io.Reader) io.Reader {
	switch {
	case asked.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	case asked.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response)
	}
	return response
}
