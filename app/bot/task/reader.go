package task

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/mark"
	"poing/app/github"
	"poing/webhook"
)

// maxCalls is how many calls a run makes at once.
const maxCalls = 8

// reader reads a PR or issue for a request, and decides whose words count.
type reader struct {
	gh   *github.Client
	req  webhook.Request
	self github.Identity
	// shown holds people's words that the model gets, for what they point to.
	shown []github.Comment

	mu      sync.Mutex
	writers map[string]bool
}

func newReader(gh *github.Client, req webhook.Request) *reader {
	return &reader{gh: gh, req: req, writers: map[string]bool{}}
}

// identify finds out, in g, who Poing is and what the sender may do.
func (r *reader) identify(ctx context.Context, g *errgroup.Group) {
	g.Go(func() (err error) {
		r.self, err = r.gh.Self(ctx)
		return err
	})
	if r.req.Trigger != webhook.ByTerminal && !r.req.Unattended() {
		g.Go(func() error { return r.lookUp(ctx, []github.Comment{{Author: r.req.Sender}}) })
	}
}

// missing chooses between the failure to read the pull request or issue itself
// and that of the calls made beside it, whose 404 may mean something else.
func (r *reader) missing(kind string, own, others error) error {
	if github.NotFound(own) {
		return Fail("%s has no %s %d, or the token cannot see it.", r.req.Repository(), kind, r.req.Number)
	}
	return cmp.Or(own, others)
}

// checkSender ends a command whose sender has lost write access since it was admitted.
func (r *reader) checkSender() error {
	if r.req.CommentID != 0 && !r.isWriter(r.req.Sender) {
		return Ignore("%s no longer has write access.", r.req.Sender)
	}
	return nil
}

// lookUp asks which of the comments' authors have write access.
func (r *reader) lookUp(ctx context.Context, comments []github.Comment) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxCalls)
	for _, c := range comments {
		login := strings.ToLower(c.Author)
		r.mu.Lock()
		_, asked := r.writers[login]
		if !asked {
			r.writers[login] = false
		}
		r.mu.Unlock()
		if asked || c.ByBot || login == "" {
			continue
		}
		g.Go(func() error {
			writer, err := r.gh.CanWrite(ctx, c.Author)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.writers[login] = writer
			return err
		})
	}
	return g.Wait()
}

func (r *reader) isWriter(login string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writers[strings.ToLower(login)]
}

// trusts reports whether the model may read a comment's author: a writer, the
// PR's or issue's author, or an App, which can only comment where it is installed.
func (r *reader) trusts(c github.Comment) bool {
	return c.ByBot || r.isWriter(c.Author) || c.Author != "" && strings.EqualFold(c.Author, r.req.Author)
}

// unseen reports whether a comment came after the request.
func (r *reader) unseen(c github.Comment) bool {
	// The comments of a review that holds the command are published with it, give or take a second.
	waited := c.Published.After(r.req.At) && c.Author != r.req.Sender
	return r.req.Trigger != webhook.ByTerminal && (c.Created.After(r.req.At) || waited)
}

// altered reports whether a comment no longer reads as it did at the request.
func (r *reader) altered(c github.Comment) bool {
	return r.req.Trigger != webhook.ByTerminal && c.Edited.After(r.req.At)
}

// rewind gives comments the text that they had at the request. One whose
// history lacks that text, or cannot be read, is left altered.
func (r *reader) rewind(ctx context.Context, comments []*github.Comment) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxCalls)
	for _, c := range comments {
		g.Go(func() error { return github.Optional(r.rewindTo(ctx, r.req.At, c)) })
	}
	return g.Wait()
}

func (r *reader) rewindTo(ctx context.Context, at time.Time, c *github.Comment) error {
	revisions, err := r.gh.Revisions(ctx, c.NodeID)
	var then github.Revision
	for _, revision := range revisions {
		if revision.EditedAt.After(at) {
			c.Edited = revision.EditedAt
		} else if revision.EditedAt.After(then.EditedAt) {
			then = revision
		}
	}
	if then.Text != "" && then.DeletedAt.IsZero() {
		c.Body, c.Edited = then.Text, then.EditedAt
	}
	return err
}

// toRewind points to the comments that were there at the request and have changed since.
func (r *reader) toRewind(comments []github.Comment) (changed []*github.Comment) {
	for i, c := range comments {
		if r.altered(c) && !r.unseen(c) && !r.isCommand(c) && !mark.Ours(c, r.self) {
			changed = append(changed, &comments[i])
		}
	}
	return changed
}
