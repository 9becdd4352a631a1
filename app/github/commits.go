package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Commit is a commit as GitHub lists it.
type Commit struct {
	SHA, Message string
	Parents      []string
	Author       string // the login; empty if GitHub knows none for the address
	Committed    time.Time
}

func commit(c *gh.RepositoryCommit) Commit {
	return Commit{
		SHA: c.GetSHA(), Message: c.GetCommit().GetMessage(), Parents: convert(c.Parents, (*gh.Commit).GetSHA),
		Author: c.GetAuthor().GetLogin(), Committed: c.GetCommit().GetCommitter().GetDate().Time,
	}
}

// Commits lists up to n commits, at most 100, from head backwards.
func (c *Client) Commits(ctx context.Context, head string, n int) ([]Commit, error) {
	list, _, err := c.rest.Repositories.ListCommits(ctx, c.owner, c.repo, &gh.CommitsListOptions{SHA: head, ListOptions: gh.ListOptions{PerPage: n}})
	return convert(list, commit), wrap("listing commits", err)
}

// FirstParents lists up to n commits of a branch's own line, from head backwards.
func (c *Client) FirstParents(ctx context.Context, head string, n int) ([]Commit, error) {
	var line []Commit
	known := map[string]Commit{}
	for len(line) < n {
		if _, listed := known[head]; !listed { // merged commits can fill a page
			page, err := c.Commits(ctx, head, 50)
			if err != nil {
				return nil, err
			}
			for _, each := range page {
				known[each.SHA] = each
			}
		}
		next, listed := known[head]
		if listed {
			line = append(line, next)
		}
		if len(next.Parents) == 0 {
			break
		}
		head = next.Parents[0]
	}
	return line, nil
}

// Comparison is what one commit adds to another.
type Comparison struct {
	// MergeBase is where they parted. It is empty if they have nothing in
	// common, or GitHub does not know one of them or will not compare them.
	MergeBase string
	Commits   []Commit // the first ones since, oldest first
	Total     int      // how many there are
}

// Compare says what head adds to base.
func (c *Client) Compare(ctx context.Context, base, head string) (Comparison, error) {
	// 500 is GitHub's answer to a comparison that is too large.
	answer, _, err := c.rest.Repositories.CompareCommits(finalAt(ctx, http.StatusInternalServerError), c.owner, c.repo, base, head, &gh.ListOptions{PerPage: 100})
	if err = wrap("comparing commits", err); Refused(err) || hasStatus(err, http.StatusInternalServerError) {
		return Comparison{}, nil
	} else if err != nil {
		return Comparison{}, err
	}
	return Comparison{MergeBase: answer.GetMergeBaseCommit().GetSHA(), Commits: convert(answer.Commits, commit), Total: answer.GetTotalCommits()}, nil
}

// Push is a move of a branch, by GitHub's own record. Unlike a commit's
// author and date, the one who pushes cannot make it up.
type Push struct {
	After     string
	Timestamp time.Time
	Actor     struct{ Login string }
}

// Pushes lists the latest moves of a branch, newest first. The repository may be a public fork.
func (c *Client) Pushes(ctx context.Context, branch Branch) ([]Push, error) {
	const action = "listing the pushes to a branch"
	query := url.Values{"ref": {"refs/heads/" + branch.Name}, "per_page": {"100"}}
	req, err := c.rest.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/activity?%s", branch.Repository.FullName, query.Encode()), nil)
	if err != nil {
		return nil, wrap(action, err)
	}
	var pushes []Push
	_, err = c.rest.Do(ctx, req, &pushes)
	return pushes, wrap(action, err)
}
