package github

import (
	"context"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
	"github.com/shurcooL/githubv4"
)

// Pull is a pull request.
type Pull struct {
	Number                   int
	Title, Body, Author, URL string
	Open, Merged, Draft      bool
	Base, Head               Branch
	// MaintainersCanEdit is a fork's leave to push to its branch.
	MaintainersCanEdit bool
	NodeID             string
	Created            time.Time
	// Mergeable is nil in a list, and while GitHub is still working it out.
	Mergeable *bool
}

// Branch is a branch and its newest commit.
type Branch struct {
	Name, SHA  string
	Repository Repository // zero for a fork that was deleted
}

// FromFork reports whether the branch lives in another repository.
func (p Pull) FromFork() bool { return p.Head.Repository.FullName != p.Base.Repository.FullName }

// State is "open", "merged" or "closed".
func (p Pull) State() string {
	switch {
	case p.Open:
		return "open"
	case p.Merged:
		return "merged"
	}
	return "closed"
}

func pull(p *gh.PullRequest) Pull {
	branch := func(b *gh.PullRequestBranch) Branch {
		return Branch{Name: b.GetRef(), SHA: b.GetSHA(), Repository: repository(b.GetRepo())}
	}
	return Pull{
		Number: p.GetNumber(), Title: p.GetTitle(), Body: p.GetBody(), Author: p.GetUser().GetLogin(), URL: p.GetHTMLURL(),
		Open: p.GetState() == "open", Merged: !p.GetMergedAt().IsZero() || p.GetMerged(), Draft: p.GetDraft(),
		Base: branch(p.GetBase()), Head: branch(p.GetHead()), MaintainersCanEdit: p.GetMaintainerCanModify(),
		NodeID: p.GetNodeID(), Created: p.GetCreatedAt().Time, Mergeable: p.Mergeable,
	}
}

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	p, _, err := c.rest.PullRequests.Get(ctx, c.owner, c.repo, number)
	if err != nil {
		return Pull{}, wrap("reading the pull request", err)
	}
	return pull(p), nil
}

// PullsFrom lists the pull requests, open or not, from a branch of this repository.
func (c *Client) PullsFrom(ctx context.Context, branch string) ([]Pull, error) {
	return c.pulls(ctx, gh.PullRequestListOptions{Head: c.owner + ":" + branch, State: "all"})
}

// OpenPulls lists the pull requests that are open.
func (c *Client) OpenPulls(ctx context.Context) ([]Pull, error) {
	return c.pulls(ctx, gh.PullRequestListOptions{State: "open"})
}

func (c *Client) pulls(ctx context.Context, options gh.PullRequestListOptions) ([]Pull, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		options.ListOptions = page
		return c.rest.PullRequests.List(ctx, c.owner, c.repo, &options)
	})
	return convert(list, pull), wrap("listing pull requests", err)
}

// Conflicting lists, of the 100 open pull requests against a branch that were
// last updated, those that conflict with it, with only their number, author and
// head. It reports whether GitHub is still working some of them out.
func (c *Client) Conflicting(ctx context.Context, base string) (pulls []Pull, pending bool, err error) {
	var query struct {
		Repository struct {
			PullRequests struct {
				Nodes []struct {
					Number     int
					HeadRefOid string
					Mergeable  githubv4.MergeableState
					Author     struct{ Login string }
				}
			} `graphql:"pullRequests(first:100,states:OPEN,baseRefName:$base,orderBy:{field:UPDATED_AT,direction:DESC})"`
		} `graphql:"repository(owner:$owner,name:$name)"`
	}
	err = c.graphQL.Query(ctx, &query, map[string]any{"owner": githubv4.String(c.owner), "name": githubv4.String(c.repo), "base": githubv4.String(base)})
	for _, p := range query.Repository.PullRequests.Nodes {
		if p.Mergeable == githubv4.MergeableStateConflicting {
			pulls = append(pulls, Pull{Number: p.Number, Author: p.Author.Login, Head: Branch{SHA: p.HeadRefOid}})
		}
		pending = pending || p.Mergeable == githubv4.MergeableStateUnknown
	}
	return pulls, pending, wrap("looking for merge conflicts", err)
}

// NewPull is a pull request to open.
type NewPull struct {
	Title, Body, Head, Base string
	Draft                   bool
}

// OpenPull opens a pull request. Where the plan has no drafts, it opens a normal one.
func (c *Client) OpenPull(ctx context.Context, p NewPull) (Pull, error) {
	opened, _, err := c.rest.PullRequests.Create(ctx, c.owner, c.repo, &gh.NewPullRequest{
		Title: &p.Title, Body: body(p.Body), Head: &p.Head, Base: &p.Base, Draft: &p.Draft,
	})
	err = wrap("opening the pull request", err)
	if p.Draft && hasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(strings.ToLower(err.Error()), "draft pull requests") {
		p.Draft = false
		return c.OpenPull(ctx, p)
	}
	if err != nil {
		return Pull{}, err
	}
	return pull(opened), nil
}

// EditPull replaces a pull request's description.
func (c *Client) EditPull(ctx context.Context, number int, text string) error {
	_, _, err := c.rest.PullRequests.Edit(ctx, c.owner, c.repo, number, &gh.PullRequest{Body: body(text)})
	return wrap("editing the pull request", err)
}

// MarkReady takes a pull request out of draft. That needs the right to write contents.
func (c *Client) MarkReady(ctx context.Context, p Pull) error {
	var mutation struct {
		MarkPullRequestReadyForReview struct{ ClientMutationID string } `graphql:"markPullRequestReadyForReview(input:$input)"`
	}
	input := githubv4.MarkPullRequestReadyForReviewInput{PullRequestID: p.NodeID}
	return wrap("marking the pull request ready", c.graphQL.Mutate(repeatable(ctx), &mutation, input, nil))
}

// Review is a submitted review. Only [Client.Revisions] tells whether it was edited.
type Review struct {
	Comment
	RequestsChanges, Approves, Dismissed bool
}

// Reviews lists a pull request's submitted reviews, oldest first.
func (c *Client) Reviews(ctx context.Context, number int) ([]Review, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.rest.PullRequests.ListReviews(ctx, c.owner, c.repo, number, &page)
	})
	var reviews []Review
	for _, r := range list {
		if at := r.GetSubmittedAt().Time; at != (time.Time{}) {
			reviews = append(reviews, Review{
				Comment: Comment{
					ID: r.GetID(), NodeID: r.GetNodeID(), URL: r.GetHTMLURL(), Body: r.GetBody(), Author: r.GetUser().GetLogin(),
					ByBot: r.GetUser().GetType() == "Bot", Created: at, Edited: at,
				},
				RequestsChanges: r.GetState() == "CHANGES_REQUESTED",
				Approves:        r.GetState() == "APPROVED",
				Dismissed:       r.GetState() == "DISMISSED",
			})
		}
	}
	return reviews, wrap("listing the reviews", err)
}
