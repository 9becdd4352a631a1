package post

import (
	"context"
	"strings"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
)

// OpenPull opens a pull request, or returns the one that its branch has.
func (p Poster) OpenPull(ctx context.Context, proposal github.NewPull) (*github.Pull, error) {
	markLine := mark.Pull.Of(p.RunID)
	proposal.Body = markLine + proposal.Body
	find := func() (*github.Pull, error) {
		pulls, err := p.GitHub.PullsFrom(ctx, proposal.Head)
		return first(pulls, func(p github.Pull) bool { return p.Open || strings.HasPrefix(p.Body, strings.TrimSpace(markLine)) }), err
	}
	pull, err := checkpoint.Once(ctx, p.Journal, "pull", find, func() (github.Pull, error) {
		pull, err := p.GitHub.OpenPull(ctx, proposal)
		if github.Refused(err) { // somebody may have been quicker
			if found, _ := find(); found != nil {
				return *found, nil
			}
		}
		return pull, err
	})
	if err != nil {
		return nil, err
	}
	return &pull, nil
}

// UpdatePull appends to the description of a pull request that Poing's account
// opened, so that what people wrote there stays.
func (p Poster) UpdatePull(ctx context.Context, number int, update string) error {
	self, err := p.GitHub.Self(ctx)
	if err != nil {
		return err
	}
	pull, err := p.GitHub.Pull(ctx, number)
	markLine := strings.TrimSpace(mark.Pull.Of(p.part + p.RunID))
	body := text.Paragraphs(pull.Body, markLine, update)
	if err != nil || pull.Author != self.Login || strings.Contains(pull.Body, markLine) || len(body) > github.MaxBody {
		return err
	}
	if err := checkpoint.Save(ctx, p.Journal, "pull/edited", true); err != nil {
		return err
	}
	return p.GitHub.EditPull(ctx, number, body)
}

// MarkReady adds to a draft's description, and takes it out of draft.
func (p Poster) MarkReady(ctx context.Context, pull github.Pull, update string) error {
	_, err := checkpoint.Remember(ctx, p.Journal, "pull/ready", func() (bool, error) {
		if err := p.UpdatePull(ctx, pull.Number, update); err != nil || !pull.Draft {
			return true, err
		}
		return true, p.GitHub.MarkReady(ctx, pull)
	})
	return err
}
