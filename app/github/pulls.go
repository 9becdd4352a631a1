package github

import (
	"context"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Pull is a pull request.
type Pull struct {
	Number                   int
	Title, Body, Author, URL string
	Open, Merged, Draft      bool
	Base, Head               Branch
	// MaintainersCanEdit is a fork's leave to push to its branch.
	MaintainersCanEdit bool
}

// Branch is a branch and its newest commit.
type Branch struct {
	Name, SHA  string
	Repository Repository // zero for a fork that was deleted
}

// FromFork reports whether the branch lives in another repository.
func (p Pull) FromFork() bool { return p.Head.Repository.FullName != p.Base.Repository.FullName }

func pull(p *gh.PullRequest) Pull {
	branch := func(b *gh.PullRequestBranch) Branch {
		return Branch{Name: b.GetRef(), SHA: b.GetSHA(), Repository: repository(b.GetRepo())}
	}
	return Pull{
		Number: p.GetNumber(), Title: p.GetTitle(), Body: p.GetBody(), Author: p.GetUser().GetLogin(), URL: p.GetHTMLURL(),
		Open: p.GetState() == "open", Merged: !p.GetMergedAt().IsZero() || p.GetMerged(), Draft: p.GetDraft(),
		Base: branch(p.GetBase()), Head: branch(p.GetHead()), MaintainersCanEdit: p.GetMaintainerCanModify(),
	}
}

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	p, _, err := c.rest.PullRequests.Get(ctx, c.owner, c.repo, number)
	return pull(p), wrap("reading the pull request", err)
}

// PullsFrom lists the pull requests, open or not, from a branch of this repository.
func (c *Client) PullsFrom(ctx context.Context, branch string) ([]Pull, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return c.rest.PullRequests.List(ctx, c.owner, c.repo, &gh.PullRequestListOptions{Head: c.owner + ":" + branch, State: "all", ListOptions: page})
	})
	return convert(list, pull), wrap("listing the branch's pull requests", err)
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
	return pull(opened), err
}

// EditPull replaces a pull request's description.
func (c *Client) EditPull(ctx context.Context, number int, text string) error {
	_, _, err := c.rest.PullRequests.Edit(ctx, c.owner, c.repo, number, &gh.PullRequest{Body: body(text)})
	return wrap("editing the pull request", err)
}

// Review is a submitted review. Only [Client.Revisions] tells whether it was edited.
type Review struct {
	Comment
	RequestsChanges bool
	// Withdraws is set for an approval, or a review that was dismissed.
	Withdraws bool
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
				Withdraws:       r.GetState() == "APPROVED" || r.GetState() == "DISMISSED",
			})
		}
	}
	return reviews, wrap("listing the reviews", err)
}
