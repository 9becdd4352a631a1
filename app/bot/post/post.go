// Package post writes a run's comments, replies, pull request and check run to
// GitHub, each once however often the run is handled. The texts come from package words.
package post

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/github"
	"poing/webhook"
)

// Poster writes for one run.
type Poster struct {
	GitHub  *github.Client
	Journal checkpoint.Journal
	Log     *slog.Logger
	RunID   string
	Request webhook.Request

	part string // tells the commits of one run apart
}

// Under returns a poster for another commit of the same run.
func (p Poster) Under(prefix string) Poster {
	p.Journal, p.part = checkpoint.Under(prefix, p.Journal), p.part+prefix
	return p
}

// find returns the comment of ours, among those listed, that starts with one of some lines.
func (p Poster) find(ctx context.Context, list func() ([]github.Comment, error), lines ...string) (*github.Comment, error) {
	comments, err := list()
	if err != nil {
		return nil, err
	}
	self, err := p.GitHub.Self(ctx)
	return mark.Find(comments, self, lines...), err
}

// comment adds to the conversation, once for each key. It reports whether this
// call posted it; an earlier one may have had other text.
func (p Poster) comment(ctx context.Context, key, markLine, text string) (c github.Comment, posted bool, err error) {
	c, err = checkpoint.Once(ctx, p.Journal, key, func() (*github.Comment, error) {
		return p.find(ctx, func() ([]github.Comment, error) {
			return p.GitHub.Comments(ctx, p.Request.Number, p.Request.At.Add(-time.Hour)) // clocks differ
		}, markLine)
	}, func() (github.Comment, error) {
		added, err := p.GitHub.AddComment(ctx, p.Request.Number, markLine+text)
		posted = err == nil
		return github.Comment{ID: added.ID, URL: added.URL}, err
	})
	return c, posted, err
}

// Attach posts the comments that hold a large patch.
func (p Poster) Attach(ctx context.Context, attachments []string) error {
	for i, text := range attachments {
		markLine := mark.Part.Line(fmt.Sprintf("%d run=%s", i+1, p.RunID))
		if _, _, err := p.comment(ctx, fmt.Sprint("part/", i), markLine, text); err != nil {
			return err
		}
	}
	return nil
}

// CheckRun puts the evidence on a commit, where the token may.
func (p Poster) CheckRun(ctx context.Context, check github.NewCheckRun) error {
	check.ExternalID = cmp.Or(check.ExternalID, p.RunID)
	_, err := checkpoint.Once(ctx, p.Journal, "check", func() (*github.CheckRun, error) {
		runs, err := p.GitHub.CheckRuns(ctx, check.SHA)
		return first(runs, func(run github.CheckRun) bool { return run.Name == check.Name && run.ExternalID == check.ExternalID }), err
	}, func() (github.CheckRun, error) {
		return github.CheckRun{}, p.GitHub.AddCheckRun(ctx, check)
	})
	if github.Refused(err) {
		p.Log.Info("no check run was added", "error", err)
		return checkpoint.Save(ctx, p.Journal, "check", github.CheckRun{})
	}
	return err
}

// first returns the first item that matches, or nil.
func first[T any](items []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}
