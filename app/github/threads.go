package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
	"github.com/shurcooL/githubv4"
)

// Thread is a review thread.
type Thread struct {
	ID                 string
	Path               string
	Resolved, Outdated bool
	// OnFile is a thread about the whole file, and OnOldSide one that takes in deleted lines.
	OnFile, OnOldSide bool
	// StartLine is 0 for a single line. Line is 0 if the head no longer has it.
	StartLine, Line, OriginalLine int
	Hunk                          string    // of the diff, down to the line
	Comments                      []Comment // less those that are pending or hidden
}

type pageInfo struct {
	HasNextPage bool
	EndCursor   githubv4.String
}

type commentPage struct {
	PageInfo pageInfo
	Nodes    []struct {
		FullDatabaseID json.Number
		ID, URL, Body  string
		State          githubv4.PullRequestReviewCommentState
		DiffHunk       string
		CreatedAt      time.Time
		PublishedAt    time.Time
		LastEditedAt   time.Time
		IsMinimized    bool
		Author         struct {
			Typename string `graphql:"__typename"`
			Login    string
		}
	}
}

func (p commentPage) comments() []Comment {
	var comments []Comment
	for _, n := range p.Nodes {
		if n.State == githubv4.PullRequestReviewCommentStatePending || n.IsMinimized {
			continue
		}
		id, _ := n.FullDatabaseID.Int64() // 0 where GitHub gives none
		comment := Comment{
			ID: id, NodeID: n.ID, URL: n.URL, Body: n.Body, Author: n.Author.Login, ByBot: n.Author.Typename == "Bot",
			Created: n.CreatedAt, Edited: later(n.CreatedAt, n.LastEditedAt), Published: n.PublishedAt,
		}
		if comment.ByBot {
			comment.Author = botLogin(comment.Author)
		}
		comments = append(comments, comment)
	}
	return comments
}

type threadNode struct {
	ID, Path                      string
	IsResolved, IsOutdated        bool
	Line, StartLine, OriginalLine int
	DiffSide, StartDiffSide       githubv4.DiffSide
	SubjectType                   githubv4.PullRequestReviewThreadSubjectType
	Comments                      commentPage `graphql:"comments(first:50)"`
}

// Threads lists a pull request's review threads with all their comments, and
// the head commit that their lines count in. The head is empty if it moved
// between pages.
func (c *Client) Threads(ctx context.Context, number int) (threads []Thread, head string, err error) {
	variables := map[string]any{
		"owner": githubv4.String(c.owner), "name": githubv4.String(c.repo), "number": githubv4.Int(number),
		"after": (*githubv4.String)(nil),
	}
	for first := true; ; first = false {
		var query struct {
			Repository struct {
				PullRequest struct {
					HeadRefOid    string
					ReviewThreads struct {
						PageInfo pageInfo
						Nodes    []threadNode
					} `graphql:"reviewThreads(first:50,after:$after)"`
				} `graphql:"pullRequest(number:$number)"`
			} `graphql:"repository(owner:$owner,name:$name)"`
		}
		if err := c.graphQL.Query(ctx, &query, variables); err != nil {
			return nil, "", wrap("listing the review threads", err)
		}
		pr := query.Repository.PullRequest
		if first {
			head = pr.HeadRefOid
		} else if head != pr.HeadRefOid {
			head = ""
		}
		for _, node := range pr.ReviewThreads.Nodes {
			thread, err := c.thread(ctx, node)
			if err != nil {
				return nil, "", err
			}
			threads = append(threads, thread)
		}
		if !pr.ReviewThreads.PageInfo.HasNextPage {
			return threads, head, nil
		}
		variables["after"] = &pr.ReviewThreads.PageInfo.EndCursor
	}
}

func (c *Client) thread(ctx context.Context, n threadNode) (Thread, error) {
	thread := Thread{
		ID: n.ID, Path: n.Path, Resolved: n.IsResolved, Outdated: n.IsOutdated,
		OnFile:    n.SubjectType == githubv4.PullRequestReviewThreadSubjectTypeFile,
		OnOldSide: n.DiffSide == githubv4.DiffSideLeft || n.StartDiffSide == githubv4.DiffSideLeft,
		StartLine: n.StartLine, Line: n.Line, OriginalLine: n.OriginalLine,
		Comments: n.Comments.comments(),
	}
	if len(n.Comments.Nodes) > 0 {
		thread.Hunk = n.Comments.Nodes[0].DiffHunk
	}
	if !n.Comments.PageInfo.HasNextPage {
		return thread, nil
	}
	rest, err := c.commentsAfter(ctx, n.ID, &n.Comments.PageInfo.EndCursor)
	thread.Comments = append(thread.Comments, rest...)
	return thread, err
}

// ThreadComments lists one thread's comments.
func (c *Client) ThreadComments(ctx context.Context, threadID string) ([]Comment, error) {
	return c.commentsAfter(ctx, threadID, nil)
}

func (c *Client) commentsAfter(ctx context.Context, threadID string, after *githubv4.String) ([]Comment, error) {
	var comments []Comment
	for {
		var query struct {
			Node struct {
				Thread struct {
					Comments commentPage `graphql:"comments(first:100,after:$after)"`
				} `graphql:"... on PullRequestReviewThread"`
			} `graphql:"node(id:$id)"`
		}
		if err := c.graphQL.Query(ctx, &query, map[string]any{"id": githubv4.ID(threadID), "after": after}); err != nil {
			return nil, wrap("listing a thread's comments", err)
		}
		page := query.Node.Thread.Comments
		comments = append(comments, page.comments()...)
		if !page.PageInfo.HasNextPage {
			return comments, nil
		}
		after = &page.PageInfo.EndCursor
	}
}

// Reply adds a comment to a pull request's thread, where everyone can see it.
func (c *Client) Reply(ctx context.Context, number int, threadID, text string) error {
	if self, err := c.Self(ctx); err != nil {
		return err
	} else if !IsBot(self.Login) {
		return c.replyAsPerson(ctx, number, threadID, text)
	}
	var mutation struct {
		AddPullRequestReviewThreadReply struct{ ClientMutationID string } `graphql:"addPullRequestReviewThreadReply(input:$input)"`
	}
	input := githubv4.AddPullRequestReviewThreadReplyInput{PullRequestReviewThreadID: threadID, Body: githubv4.String(*body(text))}
	return wrap("replying in a thread", c.graphQL.Mutate(ctx, &mutation, input, nil))
}

// replyAsPerson goes through REST. If the person has begun a review, GraphQL
// would put the reply into it unseen, where REST refuses.
func (c *Client) replyAsPerson(ctx context.Context, number int, threadID, text string) error {
	const action = "replying in a thread"
	comments, err := c.ThreadComments(ctx, threadID)
	if err != nil {
		return err
	} else if len(comments) == 0 {
		return wrap(action, &Error{Status: http.StatusGone, Message: "the thread has no comment left"})
	}
	path := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", c.owner, c.repo, number, comments[0].ID)
	req, err := c.rest.NewRequest(http.MethodPost, path, gh.IssueComment{Body: body(text)})
	if err == nil {
		_, err = c.rest.Do(ctx, req, nil)
	}
	if err = wrap(action, err); Refused(err) && strings.Contains(err.Error(), "pending review") {
		return fmt.Errorf("%w; submit or discard your pending review, and ask again", err)
	}
	return err
}

// Resolve marks a thread as resolved.
func (c *Client) Resolve(ctx context.Context, threadID string) error {
	var mutation struct {
		ResolveReviewThread struct{ ClientMutationID string } `graphql:"resolveReviewThread(input:$input)"`
	}
	input := githubv4.ResolveReviewThreadInput{ThreadID: threadID}
	return wrap("resolving a thread", c.graphQL.Mutate(repeatable(ctx), &mutation, input, nil))
}
