package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// ErrNoRef is a branch or other ref that the remote does not have.
var ErrNoRef = errors.New("no such branch")

const (
	fetchTimeout = 20 * time.Minute
	maxHaves     = 32 // commits offered to the server as bases for its deltas
)

// Fetch brings one commit, without its history, and returns its id. It takes a
// commit id, a branch's name, a full ref or HEAD. A commit id that is cached
// already costs no network.
func (r *Repo) Fetch(ctx context.Context, refOrSHA string) (string, error) {
	if commit, err := r.commitAt(refOrSHA); err == nil {
		return commit.Hash.String(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var id plumbing.Hash
	err := r.remote.exchange(ctx, func(endpoint *transport.Endpoint, auth transport.AuthMethod) error {
		session, err := githttp.DefaultClient.NewUploadPackSession(endpoint, auth)
		if err != nil {
			return err
		}
		defer session.Close()
		refs, err := session.AdvertisedReferencesContext(ctx)
		if errors.Is(err, transport.ErrEmptyRemoteRepository) {
			return ErrNoRef
		}
		if err != nil {
			return err
		}
		if id = resolveRef(refs, refOrSHA); id.IsZero() {
			return ErrNoRef
		}
		return r.download(ctx, session, refs.Capabilities, id)
	})
	if err != nil {
		return "", fmt.Errorf("fetching %s: %w", refOrSHA, err)
	}
	return id.String(), nil
}

// maxWalk is how many commits Meet fetches.
const maxWalk = 30

// Meet walks back from some commits, all at one pace, and returns the first
// commit that is among goals or that two of the walks reach. Each step is a
// fetch, so it soon gives up and returns "".
func (r *Repo) Meet(ctx context.Context, from, goals []string) (string, error) {
	const goal = -1
	reachedBy := map[string]int{}
	for _, sha := range goals {
		reachedBy[sha] = goal
	}
	var queue []string
	meets := func(sha string, walk int) bool {
		other, reached := reachedBy[sha]
		if !reached {
			reachedBy[sha], queue = walk, append(queue, sha)
		}
		return reached && other != walk
	}
	for walk, sha := range from {
		if meets(sha, walk) {
			return sha, nil
		}
	}
	for i := 0; i < min(len(queue), maxWalk); i++ {
		if _, err := r.Fetch(ctx, queue[i]); err != nil {
			return "", err
		}
		commit, err := r.commitAt(queue[i])
		if err != nil {
			return "", err
		}
		for _, parent := range commit.ParentHashes {
			if meets(parent.String(), reachedBy[queue[i]]) {
				return parent.String(), nil
			}
		}
	}
	return "", nil
}

func resolveRef(refs *packp.AdvRefs, name string) plumbing.Hash {
	switch {
	case plumbing.IsHash(name):
		return plumbing.NewHash(name)
	case name == "HEAD" && refs.Head != nil:
		return *refs.Head
	case strings.HasPrefix(name, "refs/"):
		return refs.References[name]
	}
	return refs.References["refs/heads/"+name]
}

func (r *Repo) download(ctx context.Context, session transport.UploadPackSession, offered *capability.List, id plumbing.Hash) error {
	unlock, err := r.lockObjects(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := r.commitAt(id.String()); err == nil {
		return nil // whoever held the lock fetched it
	}
	tips := r.store.tips()
	if err := r.store.open().HasEncodedObject(id); err != nil && !errors.Is(err, plumbing.ErrObjectNotFound) {
		tips = nil // a pack's index cannot be read
	}
	if len(tips) == 0 { // new, or damaged
		if err := r.store.remove(); err != nil {
			return err
		}
		if err := os.MkdirAll(r.store.tipsDir(), 0o700); err != nil {
			return err
		}
	}
	err = r.receive(ctx, session, offered, id, tips[:min(len(tips), maxHaves)])
	if errors.Is(err, errThinPack) && ctx.Err() == nil {
		err = r.receive(ctx, session, offered, id, nil)
	}
	if err != nil {
		return err
	}
	return r.store.addTip(id)
}

var errThinPack = errors.New("completing a thin pack")

// receive speaks to the transport itself, since go-git's Remote negotiates by
// walking history, which is not here, and never asks for thin packs.
func (r *Repo) receive(ctx context.Context, session transport.UploadPackSession, offered *capability.List, id plumbing.Hash, bases []cachedTip) error {
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = []plumbing.Hash{id}
	request.Depth = packp.DepthCommits(1)
	asked := []capability.Capability{capability.Shallow, capability.NoProgress}
	for _, base := range bases {
		request.Haves = append(request.Haves, base.id)
		request.Shallows = append(request.Shallows, base.id)
	}
	var storage storer.Storer = r.store.open()
	if len(bases) > 0 {
		asked = append(asked, capability.ThinPack)
		// With its PackfileWriter hidden, go-git finds a delta's base among
		// the stored objects, and writes the new ones loose.
		storage = struct{ storer.Storer }{storage}
	}
	for _, c := range asked {
		if err := request.Capabilities.Set(c); err != nil {
			return err
		}
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer response.Close()
	pack := &io.LimitedReader{R: demultiplex(request.Capabilities, response), N: maxPackSize}
	err = packfile.UpdateObjectStorage(storage, pack)
	switch {
	case pack.N == 0:
		return fmt.Errorf("%w: one commit of it is over %d GB to download", ErrUnsupported, maxPackSize>>30)
	case err != nil && len(bases) > 0:
		return fmt.Errorf("%w: %w", errThinPack, err)
	}
	return err
}
