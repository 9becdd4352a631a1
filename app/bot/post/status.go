package post

import (
	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"

	"context"
	"fmt"
	"sync"
	"time"

	"poing/app/github"
)

// The time between edits grows from the first to the last, so that a short run
// looks alive and a long one costs few calls.
const (
	firstEditGap = time.Second
	lastEditGap  = 30 * time.Second
)

// Status is a run's one comment. Progress is posted in the background,
// so the run never waits for it and does not depend on it.
type Status struct {
	poster   Poster
	ctx      context.Context
	markLine string

	mu      sync.Mutex
	latest  string
	changed chan struct{} // nil until the first progress
	closing chan struct{}
	posting sync.WaitGroup

	// Only one goroutine at a time writes: the background one, or the run's after close.
	comment  github.Comment
	replaced int // how often somebody deleted it
}

// Status returns the run's status comment, which is written under ctx. The caller closes it.
func (p Poster) Status(ctx context.Context) *Status {
	return &Status{poster: p, ctx: ctx, markLine: mark.Status.Of(p.RunID)}
}

// Reuse makes the status comment one that all runs with this mark share, so that they add no further ones.
func (s *Status) Reuse(m mark.Mark) error {
	p := s.poster
	s.markLine = m.Line("latest")
	earlier, err := p.find(s.ctx, func() ([]github.Comment, error) { return p.GitHub.Comments(s.ctx, p.Request.Number, time.Time{}) }, s.markLine)
	if earlier != nil {
		s.comment = *earlier
	}
	return err
}

// Progress shows text soon, unless newer text comes first.
func (s *Status) Progress(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == text {
		return
	}
	s.latest = text
	if s.changed == nil {
		s.changed, s.closing = make(chan struct{}, 1), make(chan struct{})
		changed, closing := s.changed, s.closing
		s.posting.Go(func() { s.post(changed, closing) })
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Status) post(changed, closing <-chan struct{}) {
	for gap := firstEditGap; ; gap = min(2*gap, lastEditGap) {
		select {
		case <-closing:
			return
		case <-changed:
		}
		s.mu.Lock()
		text := s.latest
		s.mu.Unlock()
		if err := s.write(text); err != nil && s.ctx.Err() == nil {
			s.poster.Log.Warn("the status comment was not updated", "error", err)
		}
		select {
		case <-closing:
			return
		case <-time.After(gap):
		}
	}
}

// Close drops the progress that is not posted yet, and waits for a post under way.
func (s *Status) Close() {
	s.mu.Lock()
	if s.changed != nil {
		close(s.closing)
		s.changed = nil
	}
	s.mu.Unlock()
	s.posting.Wait()
}

// Show posts text now.
func (s *Status) Show(text string) error {
	s.Close()
	return s.write(text)
}

// Finish posts the last text, and brings back a comment that somebody deleted.
func (s *Status) Finish(text string) error {
	err := s.Show(mark.Done + text)
	if github.NotFound(err) && s.comment.ID != 0 {
		s.comment, s.replaced = github.Comment{}, s.replaced+1
		return s.write(mark.Done + text)
	}
	return err
}

func (s *Status) write(text string) error {
	p, markLine := s.poster, s.markLine
	if s.comment.ID == 0 {
		comment, posted, err := p.comment(s.ctx, fmt.Sprint("status/", s.replaced), markLine, text)
		if err != nil {
			return err
		}
		if s.comment = comment; posted {
			return nil
		}
	}
	// A worker that has lost the run must not write over its successor.
	if err := checkpoint.Save(s.ctx, p.Journal, "status/edited", true); err != nil {
		return err
	}
	return p.GitHub.EditComment(s.ctx, s.comment.ID, markLine+text)
}
