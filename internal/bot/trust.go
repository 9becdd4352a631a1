package bot

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"poing/internal/github"
	"poing/internal/markdown"
)

// maxCalls is how many calls a run makes at once.
const maxCalls = 8

// reader reads a PR or issue for a request, and decides whose words count. It
// writes nothing.
type reader struct {
	gh   *github.Client
	req  Request
	self github.Identity

	mu      sync.Mutex
	writers map[string]bool
}

func newReader(gh *github.Client, req Request) *reader {
	return &reader{gh: gh, req: req, writers: map[string]bool{}}
}

// identify finds out, in g, who Poing is and what the sender may do.
func (r *reader) identify(ctx context.Context, g *errgroup.Group) {
	g.Go(func() (err error) {
		r.self, err = r.gh.Self(ctx)
		return err
	})
	if r.req.Trigger != ByTerminal {
		g.Go(func() error { return r.lookUp(ctx, []github.Comment{{Author: r.req.Sender}}) })
	}
}

// checkSender ends a command whose sender has lost write access since it was admitted.
func (r *reader) checkSender() error {
	if r.req.CommentID != 0 && !r.isWriter(r.req.Sender) {
		return ignored("%s no longer has write access.", r.req.Sender)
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
	return r.req.Trigger != ByTerminal && c.Created.After(r.req.At)
}

// altered reports whether a comment no longer reads as it did at the request.
func (r *reader) altered(c github.Comment) bool {
	return r.req.Trigger != ByTerminal && c.Edited.After(r.req.At)
}

// maxComment is the most of one comment that the model is shown.
const maxComment = 16_000

// transcript is a conversation as the model reads it.
type transcript struct{ all, writers []string }

func (r *reader) add(t *transcript, c github.Comment, text string) {
	if text = markdown.Cut(markdown.Visible(text), maxComment); text == "" {
		return
	}
	role := ""
	switch {
	case ours(c, r.self):
		c.Author, role, text = "Poing", " (you, in an earlier run)", markdown.Cut(text, 1000)
	case r.isWriter(c.Author) || c.Author == r.req.Sender && r.req.Trigger == ByTerminal:
		role, t.writers = " (maintainer)", append(t.writers, text)
	case strings.EqualFold(c.Author, r.req.Author):
		role = " (author)"
	}
	t.all = append(t.all, fmt.Sprintf("%s%s: %s", c.Author, role, text))
}

// maxTranscript is the most of one conversation that the model is shown.
const maxTranscript = 40_000

// text keeps the first comment and as many of the latest as fit.
func (t *transcript) text() string {
	size := 0
	for i := len(t.all) - 1; i > 0; i-- {
		if size += len(t.all[i]); size+len(t.all[0]) > maxTranscript {
			return paragraphs(t.all[0], fmt.Sprintf("(%s left out)", count(i, "comment")), paragraphs(t.all[i+1:]...))
		}
	}
	return paragraphs(t.all...)
}

func (t *transcript) writerText() string { return paragraphs(t.writers...) }
