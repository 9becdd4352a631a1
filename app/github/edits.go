package github

import (
	"context"
	"time"

	"github.com/shurcooL/githubv4"
)

// Revision is one of the texts that a comment has had.
type Revision struct {
	// Text is the whole comment, whatever the field's name suggests.
	Text      string `graphql:"diff"`
	EditedAt  time.Time
	DeletedAt time.Time // when somebody took the text out of the history
}

// Revisions lists a comment's or review's texts, in no promised order. One
// that was never edited has none.
func (c *Client) Revisions(ctx context.Context, nodeID string) ([]Revision, error) {
	var revisions []Revision
	variables := map[string]any{"id": githubv4.ID(nodeID), "after": (*githubv4.String)(nil)}
	for {
		var query struct {
			Node struct {
				Comment struct {
					Edits struct {
						PageInfo pageInfo
						Nodes    []Revision
					} `graphql:"userContentEdits(first:100,after:$after)"`
				} `graphql:"... on Comment"`
			} `graphql:"node(id:$id)"`
		}
		if err := c.graphQL.Query(ctx, &query, variables); err != nil {
			return nil, wrap("reading a comment's edits", err)
		}
		page := query.Node.Comment.Edits
		if revisions = append(revisions, page.Nodes...); !page.PageInfo.HasNextPage {
			return revisions, nil
		}
		variables["after"] = &page.PageInfo.EndCursor
	}
}
