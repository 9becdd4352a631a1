package post

import (
	"context"
	"slices"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/bot/words"
	"poing/app/github"
)

// Threads answers a pull request's review threads.
type Threads struct {
	Poster
	// Seen holds the node ids of the comments that the run read.
	Seen map[string]bool
	// Untouched gets, by thread, why GitHub would not let it be answered or resolved.
	Untouched map[string]string

	// crossed holds the threads in which a person had said more than the run read, as of some time.
	crossed map[string]bool
	asOf    time.Time
}

// Answer replies in a thread, and resolves it if the reply says so. A thread
// that GitHub will not let it touch does not fail the run.
func (t *Threads) Answer(ctx context.Context, reply words.Reply) error {
	_, err := checkpoint.Remember(ctx, t.Journal, "thread/"+reply.Thread, func() (bool, error) {
		err := t.answer(ctx, reply)
		if github.Refused(err) {
			t.Untouched[reply.Thread] = err.Error()
			return false, checkpoint.Save(ctx, t.Journal, "untouched", t.Untouched)
		}
		return true, err
	})
	return err
}

func (t *Threads) answer(ctx context.Context, reply words.Reply) error {
	// An earlier try may have replied before the thread was crossed, or after.
	marks := []string{reply.Mark.Of(t.RunID), mark.Crossed.Of(t.RunID)}
	if err := t.lookAgain(ctx); err != nil {
		return err
	}
	if t.crossed[reply.Thread] { // resolving it would hide those words, from the next run too
		reply.Text, reply.Mark, reply.Resolve = text.Paragraphs(reply.Text, words.Crossed), mark.Crossed, false
	}
	_, err := checkpoint.Once(ctx, t.Journal, "reply/"+reply.Thread, func() (*github.Comment, error) {
		return t.find(ctx, func() ([]github.Comment, error) { return t.GitHub.ThreadComments(ctx, reply.Thread) }, marks...)
	}, func() (github.Comment, error) {
		if err := t.GitHub.Pace(ctx); err != nil {
			return github.Comment{}, err
		}
		return github.Comment{}, t.GitHub.Reply(ctx, t.Request.Number, reply.Thread, reply.Mark.Of(t.RunID)+reply.Text)
	})
	if err != nil || !reply.Resolve {
		return err
	}
	return t.GitHub.Resolve(ctx, reply.Thread)
}

// lookAgain finds the crossed threads. Many replies take many minutes, so it does so once a minute.
func (t *Threads) lookAgain(ctx context.Context) error {
	if time.Since(t.asOf) < time.Minute {
		return nil
	}
	self, err := t.GitHub.Self(ctx)
	if err != nil {
		return err
	}
	threads, _, err := t.GitHub.Threads(ctx, t.Request.Number)
	if github.Optional(err) != nil {
		return err
	}
	t.crossed, t.asOf = map[string]bool{}, time.Now()
	for _, thread := range threads {
		t.crossed[thread.ID] = slices.ContainsFunc(thread.Comments, func(c github.Comment) bool {
			// The run read a comment as it stood at the request.
			edited := c.Edited.After(c.Created) && c.Edited.After(t.Request.At)
			return (!t.Seen[c.NodeID] || edited) && !c.ByBot && !mark.Ours(c, self) && task.LessCommand(c.Body, self) != ""
		})
	}
	return nil
}
