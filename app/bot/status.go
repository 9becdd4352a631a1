package bot

import (
	"context"
	"fmt"
	"sync"
	"time"

	"poing/app/github"
	"poing/fixer"
)

// The time between edits grows from the first to the last, so that a short run
// looks alive and a long one costs few calls.
const (
	firstEditGap = time.Second
	lastEditGap  = 30 * time.Second
)

// statusComment is a run's one comment. Progress is posted in the background,
// so the run never waits for it and does not depend on it.
type statusComment struct {
	job *job
	ctx context.Context

	mu      sync.Mutex
	latest  string
	changed chan struct{} // nil until the first progress
	closing chan struct{}
	posting sync.WaitGroup

	// Only one goroutine at a time writes: the background one, or the run's after close.
	comment  github.Comment
	replaced int // how often somebody deleted it
}

// progress shows text soon, unless newer text comes first.
func (s *statusComment) progress(text string) {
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

func (s *statusComment) post(changed, closing <-chan struct{}) {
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
			s.job.log.Warn("the status comment was not updated", "error", err)
		}
		select {
		case <-closing:
			return
		case <-time.After(gap):
		}
	}
}

// close drops the progress that is not posted yet, and waits for a post under way.
func (s *statusComment) close() {
	s.mu.Lock()
	if s.changed != nil {
		close(s.closing)
		s.changed = nil
	}
	s.mu.Unlock()
	s.posting.Wait()
}

// show posts text now.
func (s *statusComment) show(text string) error {
	s.close()
	return s.write(text)
}

// finish posts the last text, and brings back a comment that somebody deleted.
func (s *statusComment) finish(text string) error {
	err := s.show(doneLine + text)
	if github.NotFound(err) && s.comment.ID != 0 {
		s.comment, s.replaced = github.Comment{}, s.replaced+1
		return s.write(doneLine + text)
	}
	return err
}

func (s *statusComment) write(text string) error {
	j, markLine := s.job, s.job.mark(markStatus)
	if s.comment.ID == 0 {
		comment, posted, err := j.comment(s.ctx, fmt.Sprint("status/", s.replaced), markLine, text)
		if err != nil {
			return err
		}
		if s.comment = comment; posted {
			return nil
		}
	}
	// A worker that has lost the run must not write over its successor.
	if err := j.save(s.ctx, "status/edited", true); err != nil {
		return err
	}
	return j.gh.EditComment(s.ctx, s.comment.ID, markLine+text)
}

// activities follows the fixer's steps, which overlap.
type activities struct {
	mu      sync.Mutex
	running map[fixer.Phase]int // the attempt, by phase
}

// after says what the run is mainly doing after an event, or "" between steps.
func (a *activities) after(event fixer.Event) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running == nil {
		a.running = map[fixer.Phase]int{}
	}
	if !event.Done {
		a.running[event.Phase] = event.Attempt
	} else if event.Elapsed > 0 { // without a time it is only a remark
		delete(a.running, event.Phase)
	}
	for _, step := range []struct {
		phase fixer.Phase
		words string
	}{
		{fixer.Verifying, "Testing the change"},
		{fixer.Asking, "Writing a change"},
		{fixer.Baseline, "Running the checks on the untouched code"},
		{fixer.Installing, "Installing the dependencies"},
	} {
		if attempt, running := a.running[step.phase]; attempt > 1 {
			return fmt.Sprintf("%s (attempt %d)", step.words, attempt)
		} else if running {
			return step.words
		}
	}
	return ""
}
