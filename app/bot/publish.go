package bot

import (
	"context"
	"errors"
	"fmt"

	"poing/app/bot/checkpoint"
	"poing/app/bot/post"
	"poing/app/bot/text"
	"poing/app/bot/words"
	"poing/app/github"
)

// publish gives a pushed commit its pull request and its check run.
func (d delivery) publish(ctx context.Context) error {
	if !d.Pushed() {
		return nil
	}
	if err := d.propose(ctx); err != nil {
		return err
	}
	return d.post.CheckRun(ctx, words.CheckRun(*d.Facts))
}

// propose opens the pull request that a pushed branch needs, or adds to the
// description of the one that an earlier run opened.
func (d delivery) propose(ctx context.Context) (err error) {
	o, t := d.Outcome, d.Task
	if t.OnPull && !t.Own && !d.Diverted() || o.Pull != nil || o.Obstacle != "" {
		return nil
	}
	defer checkpoint.Step(d.post.Journal, "Writing the pull request")()
	if t.Pull != nil && !d.Diverted() {
		o.Pull, err = t.Pull, d.post.UpdatePull(ctx, t.Pull.Number, words.PullUpdate(*d.Facts))
	} else {
		o.Pull, err = d.post.OpenPull(ctx, words.NewPull(*d.Facts))
	}
	if github.Refused(err) {
		o.Obstacle, err = d.Redact(err.Error()), nil
	}
	if err != nil {
		o.Pull = nil
		return err
	}
	return checkpoint.Save(ctx, d.post.Journal, "outcome", o)
}

// manyThreads is where answering takes long enough for the result to be posted first.
const manyThreads = 10

// answerThreads replies in the threads and resolves those that the commit settles.
func (d delivery) answerThreads(ctx, lasting context.Context) error {
	replies := words.Replies(*d.Facts)
	if len(replies) == 0 {
		return nil
	}
	defer checkpoint.Step(d.post.Journal, "Answering "+text.Count(len(replies), "thread"))()
	announce := func() error {
		_, err := checkpoint.Remember(lasting, d.post.Journal, "status/result", func() (bool, error) {
			aside := fmt.Sprintf("Replying in %s, as fast as GitHub's limits allow.", text.Count(len(replies), "thread"))
			return true, d.run.status.Show(words.Result(*d.Facts, aside).Text)
		})
		return err
	}
	if len(replies) > manyThreads {
		if err := github.Optional(announce()); err != nil {
			return err
		}
	}
	threads := post.Threads{Poster: d.post, Seen: d.Task.Seen, Untouched: d.Untouched}
	for _, reply := range replies {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := threads.Answer(lasting, reply)
		if errors.As(err, new(*github.LimitError)) {
			_ = announce() // the limit may hold for it too
		}
		if err != nil {
			return err
		}
	}
	return nil
}
