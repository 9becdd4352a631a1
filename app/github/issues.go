package github

import (
	"context"
	"time"

	"poing/internal/brief"

	gh "github.com/google/go-github/v62/github"
	"github.com/shurcooL/githubv4"
)

// MaxBody is the most bytes that are posted as one body; GitHub takes 65,536 characters.
const MaxBody = 60_000

func body(text string) *string { return gh.String(brief.Cut(text, MaxBody)) }

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	Title, Body, Author, URL string
	Open, IsPull             bool
	NodeID                   string
	Labels                   []string
}

// Issue reads an issue.
func (c *Client) Issue(ctx context.Context, number int) (Issue, error) {
	i, _, err := c.rest.Issues.Get(ctx, c.owner, c.repo, number)
	if err != nil {
		return Issue{}, wrap("reading the issue", err)
	}
	return Issue{
		Title: i.GetTitle(), Body: i.GetBody(), Author: i.GetUser().GetLogin(), URL: i.GetHTMLURL(),
		Open: i.GetState() == "open", IsPull: i.IsPullRequest(), NodeID: i.GetNodeID(), Labels: convert(i.Labels, (*gh.Label).GetName),
	}, nil
}

// Comment is something that somebody wrote, in a conversation or a thread.
type Comment struct {
	ID        int64
	NodeID    string
	URL, Body string
	Author    string // empty if the account is gone
	ByBot     bool
	Created   time.Time
	Edited    time.Time // not before Created
	// Published is later than Created for a comment that waited in a pending review.
	Published time.Time
}

func issueComment(c *gh.IssueComment) Comment {
	comment := Comment{
		ID: c.GetID(), URL: c.GetHTMLURL(), Body: c.GetBody(), Author: c.GetUser().GetLogin(), ByBot: c.GetUser().GetType() == "Bot",
		NodeID: c.GetNodeID(), Created: c.GetCreatedAt().Time,
	}
	comment.Edited = later(comment.Created, c.GetUpdatedAt().Time)
	return comment
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Comments lists a conversation, oldest first. With a time, it lists only what
// was written or edited since.
func (c *Client) Comments(ctx context.Context, number int, since time.Time) ([]Comment, error) {
	options := &gh.IssueListCommentsOptions{}
	if !since.IsZero() {
		since = since.UTC()
		options.Since = &since
	}
	list, err := all(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		options.ListOptions = page
		return c.rest.Issues.ListComments(ctx, c.owner, c.repo, number, options)
	})
	return convert(list, issueComment), wrap("listing the comments", err)
}

func convert[From, To any](list []From, f func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

// AddComment adds to a conversation.
func (c *Client) AddComment(ctx context.Context, number int, text string) (Comment, error) {
	added, _, err := c.rest.Issues.CreateComment(ctx, c.owner, c.repo, number, &gh.IssueComment{Body: body(text)})
	return issueComment(added), wrap("posting a comment", err)
}

// EditComment replaces the text of a comment in a conversation.
func (c *Client) EditComment(ctx context.Context, id int64, text string) error {
	_, _, err := c.rest.Issues.EditComment(ctx, c.owner, c.repo, id, &gh.IssueComment{Body: body(text)})
	return wrap("editing a comment", err)
}

// seen is the reaction that says a request was taken up.
const seen = "eyes"

// ReactToIssue shows that an issue was seen.
func (c *Client) ReactToIssue(ctx context.Context, number int) error {
	_, _, err := c.rest.Reactions.CreateIssueReaction(repeatable(ctx), c.owner, c.repo, number, seen)
	return wrap("reacting", err)
}

// ReactToComment shows that a comment in a conversation was seen.
func (c *Client) ReactToComment(ctx context.Context, id int64) error {
	_, _, err := c.rest.Reactions.CreateIssueCommentReaction(repeatable(ctx), c.owner, c.repo, id, seen)
	return wrap("reacting", err)
}

// ReactToThreadComment shows that a comment in a review thread was seen.
func (c *Client) ReactToThreadComment(ctx context.Context, id int64) error {
	_, _, err := c.rest.Reactions.CreatePullRequestCommentReaction(repeatable(ctx), c.owner, c.repo, id, seen)
	return wrap("reacting", err)
}

// ReactToReview shows that a review was seen. REST has no call for it.
func (c *Client) ReactToReview(ctx context.Context, nodeID string) error {
	var mutation struct {
		AddReaction struct{ ClientMutationID string } `graphql:"addReaction(input:$input)"`
	}
	input := githubv4.AddReactionInput{SubjectID: nodeID, Content: githubv4.ReactionContentEyes}
	return wrap("reacting", c.graphQL.Mutate(repeatable(ctx), &mutation, input, nil))
}
