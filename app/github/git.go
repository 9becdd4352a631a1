package github

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"poing/fixer/patch"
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

// Comparison is what one commit adds to another.
type Comparison struct {
	// MergeBase is where they parted. It is empty if they have nothing in
	// common, or GitHub does not know one of them or will not compare them.
	MergeBase string
	Messages  []string // of the first commits since
	Complete  bool     // Messages has them all
}

// Compare says what head adds to base.
func (c *Client) Compare(ctx context.Context, base, head string) (Comparison, error) {
	answer, _, err := c.rest.Repositories.CompareCommits(ctx, c.owner, c.repo, base, head, &gh.ListOptions{PerPage: 100})
	if err = wrap("comparing commits", err); Refused(err) {
		return Comparison{}, nil
	} else if err != nil {
		return Comparison{}, err
	}
	return Comparison{
		MergeBase: answer.GetMergeBaseCommit().GetSHA(),
		Messages:  convert(answer.Commits, func(c *gh.RepositoryCommit) string { return c.GetCommit().GetMessage() }),
		Complete:  len(answer.Commits) == answer.GetTotalCommits(),
	}, nil
}

// NewCommit is a commit for GitHub to make and sign.
type NewCommit struct {
	Parent, ParentTree string
	Changes            []patch.Change
	Tree               string // what the changes must come to
	Message            string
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
		blob, _, err := c.rest.Git.CreateBlob(ctx, c.owner, c.repo, &gh.Blob{
			Content: gh.String(base64.StdEncoding.EncodeToString(change.After.Content)), Encoding: gh.String("base64"),
		})
		if err != nil {
			return "", wrap("uploading "+change.Path, err)
		}
		entries[i].SHA = blob.SHA
	}
	tree, _, err := c.rest.Git.CreateTree(ctx, c.owner, c.repo, n.ParentTree, entries)
	if err != nil {
		return "", wrap("making the tree", err)
	}
	if tree.GetSHA() != n.Tree {
		return "", &Error{Status: http.StatusConflict, Message: fmt.Sprintf("tree %s, which is not the tested %s", tree.GetSHA(), n.Tree)}
	}
	// Naming an author or a committer would stop GitHub from signing.
	commit, _, err := c.rest.Git.CreateCommit(ctx, c.owner, c.repo, &gh.Commit{
		Message: &n.Message, Tree: &gh.Tree{SHA: tree.SHA}, Parents: []*gh.Commit{{SHA: &n.Parent}},
	}, nil)
	if err != nil {
		return "", wrap("making the commit", err)
	}
	if !commit.GetVerification().GetVerified() {
		return "", &Error{Status: http.StatusConflict, Message: "the branch is protected by a rule on signatures, and commits made with this token are not signed"}
	}
	return commit.GetSHA(), nil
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
