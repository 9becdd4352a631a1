package bot

import (
	"context"
	"strings"

	"poing/app/github"
	"poing/fixer"
)

// propose opens the pull request that a pushed branch needs, or adds to the
// description of the one that an earlier run opened.
func (j *job) propose(ctx context.Context) (err error) {
	o, t := j.outcome, j.task
	if o.Commit == "" || t.OnPull && !j.diverted() || o.Pull != nil || o.Obstacle != "" {
		return nil
	}
	defer j.step("Writing the pull request")()
	if t.Pull != nil && !j.diverted() {
		o.Pull, err = t.Pull, j.updatePull(ctx)
	} else {
		o.Pull, err = j.openPull(ctx)
	}
	if github.Refused(err) {
		o.Obstacle, err = j.Redact(err.Error()), nil
	}
	if err != nil {
		o.Pull = nil
		return err
	}
	return j.save(ctx, "outcome", o)
}

// diverted reports whether the commit went to a branch beside a protected one.
func (j *job) diverted() bool { return j.outcome.Commit != "" && j.outcome.Branch != j.task.Branch }

func (j *job) openPull(ctx context.Context) (*github.Pull, error) {
	result := j.tested.Result
	proposal := github.NewPull{
		Title: j.pullTitle(), Body: j.mark(markPull) + j.pullBody(), Head: j.outcome.Branch, Base: j.task.Repository.DefaultBranch,
		Draft: len(result.Caveats) > 0 || result.Status != fixer.Fixed,
	}
	if j.diverted() {
		proposal.Base = j.task.Branch
	}
	find := func() (*github.Pull, error) {
		pulls, err := j.gh.PullsFrom(ctx, proposal.Head)
		return first(pulls, func(p github.Pull) bool {
			return p.Open || strings.HasPrefix(p.Body, strings.TrimSpace(j.mark(markPull)))
		}), err
	}
	pull, err := once(ctx, j, "pull", find, func() (github.Pull, error) {
		pull, err := j.gh.OpenPull(ctx, proposal)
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

// updatePull appends to the description, so that what people wrote there stays.
func (j *job) updatePull(ctx context.Context) error {
	self, err := j.gh.Self(ctx)
	if err != nil || j.task.Pull.Author != self.Login {
		return err
	}
	pull, err := j.gh.Pull(ctx, j.task.Pull.Number)
	markLine := strings.TrimSpace(j.mark(markPull))
	text := paragraphs(pull.Body, markLine, j.pullUpdate())
	if err != nil || strings.Contains(pull.Body, markLine) || len(text) > github.MaxBody {
		return err
	}
	if err := j.save(ctx, "pull/edited", true); err != nil {
		return err
	}
	return j.gh.EditPull(ctx, pull.Number, text)
}

// addCheckRun puts the evidence on the commit, where the token may.
func (j *job) addCheckRun(ctx context.Context) error {
	if j.outcome.Commit == "" {
		return nil
	}
	result := j.tested.Result
	_, err := once(ctx, j, "check", func() (*github.CheckRun, error) {
		runs, err := j.gh.CheckRuns(ctx, j.outcome.Commit)
		return first(runs, func(run github.CheckRun) bool { return run.Name == checkName && run.ExternalID == j.ID }), err
	}, func() (github.CheckRun, error) {
		return github.CheckRun{}, j.gh.AddCheckRun(ctx, github.NewCheckRun{
			Name: checkName, SHA: j.outcome.Commit, ExternalID: j.ID, Title: checkTitle(result), Summary: Describe(result),
			Success: result.Status == fixer.Fixed && len(result.Caveats) == 0,
		})
	})
	if github.Refused(err) {
		j.log.Info("no check run was added", "error", err)
		return j.save(ctx, "check", github.CheckRun{})
	}
	return err
}
