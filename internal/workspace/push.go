package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// ErrMoved means that a branch is not where a push expected it.
var ErrMoved = errors.New("the branch has moved")

// RefusedError is a push that the server will not take.
type RefusedError struct {
	Message string // the server's own words
}

func (e *RefusedError) Error() string { return "the push was refused: " + e.Message }

const pushTimeout = 5 * time.Minute

// Push moves a branch from expectedHead, or from nowhere if that is empty, to
// a commit that Commit or CommitMerge made. It never forces: it returns ErrMoved if the branch
// is elsewhere, and nil if it is at the commit already. After any error but
// that and *RefusedError the push may have happened, and can be repeated.
func (r *Repo) Push(ctx context.Context, remote Remote, branch, sha, expectedHead string) error {
	commit, err := r.commitAt(sha)
	if err != nil {
		return err
	}
	if len(commit.ParentHashes) == 0 || expectedHead != "" && commit.ParentHashes[0].String() != expectedHead {
		return fmt.Errorf("commit %s does not follow %s", sha, expectedHead)
	}
	command := &packp.Command{Name: plumbing.NewBranchReferenceName(branch), Old: plumbing.NewHash(expectedHead), New: commit.Hash}
	if command.Name.Validate() != nil {
		return &RefusedError{Message: fmt.Sprintf("%q is not a valid name for a branch", branch)}
	}
	packed, err := r.packCommit(commit)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	err = remote.exchange(ctx, func(c connection) error {
		endpoint, err := transport.NewEndpoint(c.url.String())
		if err != nil {
			return err
		}
		var auth transport.AuthMethod
		if c.auth != nil {
			auth = c.auth
		}
		session, err := githttp.DefaultClient.NewReceivePackSession(endpoint, auth)
		if err != nil {
			return err
		}
		defer session.Close()
		return sendPack(ctx, session, command, packed)
	})
	if errors.Is(err, transport.ErrAuthorizationFailed) || errors.Is(err, transport.ErrRepositoryNotFound) {
		return &RefusedError{Message: strings.TrimSpace(err.Error())}
	}
	if err != nil {
		return fmt.Errorf("pushing to %s: %w", branch, err)
	}
	return nil
}

func sendPack(ctx context.Context, session transport.ReceivePackSession, command *packp.Command, packed []byte) error {
	// look returns the server's capabilities if the push is still to be made.
	look := func() (*capability.List, error) {
		refs, err := session.AdvertisedReferencesContext(ctx)
		if err != nil {
			return nil, err
		}
		switch refs.References[command.Name.String()] {
		case command.New:
			return nil, nil
		case command.Old:
			return refs.Capabilities, nil
		}
		return nil, ErrMoved
	}
	offered, err := look()
	if offered == nil {
		return err
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(offered)
	request.Commands = []*packp.Command{command}
	request.Packfile = io.NopCloser(bytes.NewReader(packed))
	var said strings.Builder
	if offered.Supports(capability.Sideband64k) {
		request.Progress = &said
		if err := request.Capabilities.Set(capability.Sideband64k); err != nil {
			return err
		}
	}
	report, refusal := session.ReceivePack(ctx, request)
	switch {
	case report == nil && refusal == nil:
		return errors.New("the server gave no report")
	case report == nil || refusal == nil:
		return refusal
	}
	// The server compares heads too, and words a lost race as any other refusal.
	if offered, err := look(); offered == nil {
		return err
	}
	return &RefusedError{Message: strings.TrimSpace(said.String() + "\n" + refusal.Error())}
}

// packCommit packs what a commit has and none of its parents, which the server has.
func (r *Repo) packCommit(commit *object.Commit) ([]byte, error) {
	var added map[plumbing.Hash]bool
	for _, id := range commit.ParentHashes {
		parent, err := r.commitAt(id.String())
		if err != nil {
			return nil, err
		}
		differs := map[plumbing.Hash]bool{commit.Hash: true, commit.TreeHash: true}
		err = diffTrees(r.store, parent.TreeHash, commit.TreeHash, func(_ string, _, e object.TreeEntry) error {
			if e.Mode != filemode.Empty && e.Mode != filemode.Submodule && (added == nil || added[e.Hash]) {
				differs[e.Hash] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		added = differs
	}
	const noDeltas = 0 // go-git's search for them is slow, and holds every object in memory
	var packed bytes.Buffer
	if _, err := packfile.NewEncoder(&packed, r.store.storage(), false).Encode(slices.Collect(maps.Keys(added)), noDeltas); err != nil {
		return nil, fmt.Errorf("packing the commit: %w", err)
	}
	return packed.Bytes(), nil
}
