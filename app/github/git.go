package github

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	gh "github.com/google/go-github/v62/github"

	"poing/internal/tree"
)

// BranchHead returns a branch's newest commit, or "" if there is no such branch.
func (c *Client) BranchHead(ctx context.Context, branch string) (string, error) {
	ref, _, err := c.rest.Git.GetRef(ctx, c.owner, c.repo, "heads/"+branch)
	// An empty repository answers 409.
	if err = wrap("reading the branch "+branch, err); NotFound(err) || hasStatus(err, http.StatusConflict) {
		return "", nil
	}
	return ref.GetObject().GetSHA(), err
}

// Branches lists the branches whose names start with prefix.
func (c *Client) Branches(ctx context.Context, prefix string) ([]Branch, error) {
	refs, _, err := c.rest.Git.ListMatchingRefs(ctx, c.owner, c.repo, &gh.ReferenceListOptions{Ref: "heads/" + prefix}) // not paged
	if err = wrap("listing branches", err); hasStatus(err, http.StatusConflict) {
		return nil, nil
	}
	return convert(refs, func(ref *gh.Reference) Branch {
		return Branch{Name: strings.TrimPrefix(ref.GetRef(), "refs/heads/"), SHA: ref.GetObject().GetSHA()}
	}), err
}

// NewCommit is a commit for GitHub to make and sign.
type NewCommit struct {
	Parents    []string
	ParentTree string        // the first one's
	Changes    []tree.Change // in the bytes that git stores
	Tree       string        // what the changes must come to
	Message    string
}

// SignCommit has GitHub make a commit, on no branch yet, and returns its id.
// It is refused unless GitHub arrives at the same tree and signs it.
func (c *Client) SignCommit(ctx context.Context, n NewCommit) (string, error) {
	ctx = repeatable(ctx) // a spare object harms nobody
	entries := make([]*gh.TreeEntry, len(n.Changes))
	for i, change := range n.Changes {
		entries[i] = &gh.TreeEntry{Path: &change.Path, Type: gh.String("blob"), Mode: gh.String("100644")}
		if !change.After.Exists {
			continue
		}
		if change.After.Executable {
			entries[i].Mode = gh.String("100755")
		}
		// Text goes in with the tree, since each upload counts against the limit on writes.
		if content := change.After.Content; len(content) > 0 && len(content) < 256<<10 && utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
			entries[i].Content = gh.String(string(content))
			continue
		}
		blob, _, err := c.rest.Git.CreateBlob(ctx, c.owner, c.repo, &gh.Blob{
			Content: gh.String(base64.StdEncoding.EncodeToString(change.After.Content)), Encoding: gh.String("base64"),
		})
		if err != nil {
			return "", wrap("uploading "+change.Path, err)
		}
		entries[i].SHA = blob.SHA
	}
	made, _, err := c.rest.Git.CreateTree(ctx, c.owner, c.repo, n.ParentTree, entries)
	if err != nil {
		return "", wrap("making the tree", err)
	}
	if made.GetSHA() != n.Tree {
		return "", &Error{Status: http.StatusConflict, Message: fmt.Sprintf("tree %s, which is not the tested %s", made.GetSHA(), n.Tree)}
	}
	// Naming an author or a committer would stop GitHub from signing.
	signed, _, err := c.rest.Git.CreateCommit(ctx, c.owner, c.repo, &gh.Commit{
		Message: &n.Message, Tree: &gh.Tree{SHA: made.SHA}, Parents: convert(n.Parents, func(sha string) *gh.Commit { return &gh.Commit{SHA: &sha} }),
	}, nil)
	if err != nil {
		return "", wrap("making the commit", err)
	}
	if !signed.GetVerification().GetVerified() {
		return "", &Error{Status: http.StatusConflict, Message: "commits made with this token are not signed"}
	}
	return signed.GetSHA(), nil
}

// MoveBranch creates a branch at a commit, or moves it forward to one.
func (c *Client) MoveBranch(ctx context.Context, branch, sha string, create bool) error {
	ref := &gh.Reference{Ref: gh.String("refs/heads/" + branch), Object: &gh.GitObject{SHA: &sha}}
	var err error
	if create {
		_, _, err = c.rest.Git.CreateRef(ctx, c.owner, c.repo, ref)
	} else {
		_, _, err = c.rest.Git.UpdateRef(ctx, c.owner, c.repo, ref, false)
	}
	return wrap("moving the branch "+branch, err)
}
