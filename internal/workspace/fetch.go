package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
	ids, err := r.fetch(ctx, []string{refOrSHA})
	if err != nil {
		return "", err
	}
	return ids[0].String(), nil
}

// FetchAll is like Fetch for several commits, which it brings in one exchange.
func (r *Repo) FetchAll(ctx context.Context, refsOrSHAs ...string) error {
	_, err := r.fetch(ctx, refsOrSHAs)
	return err
}

// Has reports whether a commit is cached.
func (r *Repo) Has(sha string) bool {
	_, err := r.commitAt(sha)
	return err == nil
}

func (r *Repo) fetch(ctx context.Context, names []string) ([]plumbing.Hash, error) {
	ids, cached := make([]plumbing.Hash, len(names)), true
	for i, name := range names {
		ids[i], cached = plumbing.NewHash(name), cached && r.Has(name)
	}
	if cached {
		return ids, nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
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
		for i, name := range names {
			if ids[i] = resolveRef(refs, name); ids[i].IsZero() {
				return ErrNoRef
			}
		}
		return r.download(ctx, session, refs.Capabilities, ids)
	})
	switch {
	case err == nil:
		return ids, nil
	case errors.Is(err, ErrNoRef):
		return nil, fmt.Errorf("fetching %s: %w", strings.Join(names, ", "), err)
	case errors.Is(err, transport.ErrAuthorizationFailed) || errors.Is(err, transport.ErrRepositoryNotFound):
		return nil, fmt.Errorf("fetching with git, for which the token must be able to read the repository's contents: %w", err)
	}
	return nil, fmt.Errorf("fetching with git: %w", err)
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

// download stores those of some commits that are not cached.
func (r *Repo) download(ctx context.Context, session transport.UploadPackSession, offered *capability.List, ids []plumbing.Hash) error {
	unlock, err := r.lockObjects(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Whoever held the lock may have fetched them.
	wants := slices.DeleteFunc(slices.Clone(ids), func(id plumbing.Hash) bool { return r.Has(id.String()) })
	if len(wants) == 0 {
		return nil
	}
	tips := r.store.tips()
	if len(tips) == 0 || !r.store.packsAreSound() { // new, or damaged
		wants, tips = ids, nil
		if err := r.store.remove(); err != nil {
			return err
		}
		if err := os.MkdirAll(r.store.tipsDir(), 0o700); err != nil {
			return err
		}
	}
	err = r.receive(ctx, session, offered, wants, tips[:min(len(tips), maxHaves)])
	if errors.Is(err, errThinPack) && ctx.Err() == nil {
		err = r.receive(ctx, session, offered, wants, nil)
	}
	for _, id := range wants {
		if err == nil {
			err = r.store.addTip(id)
		}
	}
	return err
}

var errThinPack = errors.New("completing a thin pack")

// receive speaks to the transport itself, since go-git's Remote negotiates by
// walking history, which is not here, and never asks for thin packs.
func (r *Repo) receive(ctx context.Context, session transport.UploadPackSession, offered *capability.List, wants []plumbing.Hash, bases []cachedTip) error {
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = slices.Clone(wants) // go-git sorts them
	request.Depth = packp.DepthCommits(1)
	asked := []capability.Capability{capability.Shallow, capability.NoProgress}
	for _, base := range bases {
		request.Haves = append(request.Haves, base.id)
		request.Shallows = append(request.Shallows, base.id)
	}
	if len(bases) > 0 {
		asked = append(asked, capability.ThinPack)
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
	data := &io.LimitedReader{R: demultiplex(request.Capabilities, response), N: maxPackSize}
	var storage storer.Storer = r.store.storage()
	if len(bases) > 0 {
		// With its PackfileWriter hidden, go-git finds a delta's base among
		// the stored objects, and writes the new ones loose.
		storage = struct{ storer.Storer }{storage}
	}
	err = packfile.UpdateObjectStorage(storage, data)
	switch {
	case data.N == 0:
		return fmt.Errorf("%w: one commit of it is over %d GB to download", ErrUnsupported, maxPackSize>>30)
	case err != nil && len(bases) > 0:
		return fmt.Errorf("%w: %w", errThinPack, err)
	}
	return err
}
