package bot

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"poing/app/bot/mark"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/webhook"
)

const (
	// maxRefusals is how many different people are told in one conversation.
	maxRefusals = 3
	// freeTries is how often in a minute a stranger's access is looked up again.
	freeTries = 3
)

// strangers remembers for a minute who was turned down and where, so that a
// flood of commands costs next to no calls and waits for no lock.
type strangers struct {
	mu    sync.Mutex
	since time.Time
	tries map[string]int           // by repository and login
	told  map[string]*conversation // by subject
}

// conversation is one subject's refusals.
type conversation struct {
	logins  []string   // that are being told, or were
	posting sync.Mutex // two quick commands must not both find room for an answer
}

func (s *strangers) lock() (unlock func()) {
	s.mu.Lock()
	if time.Since(s.since) > time.Minute {
		s.since, s.tries, s.told = time.Now(), map[string]int{}, map[string]*conversation{}
	}
	return s.mu.Unlock
}

func senderIn(req webhook.Request) string {
	return strings.ToLower(req.Repository() + " " + req.Sender)
}

// isFlooding reports whether the sender has just been turned down several times.
func (s *strangers) isFlooding(req webhook.Request) bool {
	defer s.lock()()
	return s.tries[senderIn(req)] >= freeTries
}

// claim counts a refusal, and returns the conversation if the sender may have to be told.
func (s *strangers) claim(req webhook.Request) *conversation {
	defer s.lock()()
	s.tries[senderIn(req)]++
	c := s.told[req.Subject()]
	if c == nil {
		c = &conversation{}
		s.told[req.Subject()] = c
	}
	if slices.Contains(c.logins, req.Sender) || len(c.logins) >= maxRefusals {
		return nil
	}
	c.logins = append(c.logins, req.Sender)
	return c
}

// refuse tells the sender that they may not ask, unless that was said already or Poing is switched off.
func (s *strangers) refuse(ctx context.Context, gh *github.Client, req webhook.Request) error {
	c := s.claim(req)
	if c == nil {
		return nil
	}
	if r, err := fetchRules(ctx, gh, req); err != nil || !r.settings.Enabled {
		return err
	}
	self, err := gh.Self(ctx)
	if err != nil {
		return err
	}
	c.posting.Lock()
	defer c.posting.Unlock()
	markLine := mark.Refusal.Line("to=" + strings.ToLower(req.Sender))
	comments, err := gh.Comments(ctx, req.Number, time.Time{})
	given := slices.DeleteFunc(comments, func(c github.Comment) bool { return !mark.Ours(c, self) || !mark.Refusal.On(c) })
	if err == nil && mark.Find(given, self, markLine) == nil && len(given) < maxRefusals {
		_, err = gh.AddComment(ctx, req.Number, markLine+words.Refusal(req))
	}
	return github.Optional(err) // it may be locked or deleted by now
}
