package bot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"poing/app/bot/branch"
	"poing/app/bot/checkpoint"
	"poing/app/bot/post"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/workspace"
	"poing/providers"
)

// delivery takes one commit from the fixer to GitHub.
type delivery struct {
	run *handling
	*words.Facts
	post    post.Poster // whose journal holds this commit's checkpoints
	merging bool
}

// maxRedos is how often the work follows a branch that keeps moving.
const maxRedos = 3

// fixAndPush has the findings fixed on top of head, and pushes the change. If
// the branch moves meanwhile, the change is made again on top and tested again.
func (d delivery) fixAndPush(ctx, lasting context.Context, head string) (err error) {
	isNew := d.Task.New
	if d.Tested != nil {
		head, isNew = d.Tested.Head, d.Tested.New
	}
	d.Outcome, err = checkpoint.Remember(lasting, d.post.Journal, "outcome", func() (*branch.Outcome, error) {
		for {
			if d.Tested == nil || d.Tested.Incomplete || d.Tested.Head != head {
				if err := d.fix(ctx, lasting, head, isNew); err != nil {
					return nil, err
				}
			}
			done, err := d.push(ctx, lasting)
			if !errors.Is(err, workspace.ErrMoved) {
				return done, err
			}
			var obstacle string
			if head, obstacle, err = d.follow(ctx); err != nil {
				return nil, err
			} else if obstacle != "" {
				return &branch.Outcome{Obstacle: obstacle}, nil
			}
			isNew, d.Tested.New = false, false
		}
	})
	return err
}

// fix runs the fixer on a commit, and saves what it tested.
func (d delivery) fix(ctx, lasting context.Context, head string, isNew bool) error {
	work, next, err := d.prepare(ctx, head)
	if err != nil {
		return err
	}
	if next.Result != nil { // a merge that needs no fixer
		d.Tested = next
		return checkpoint.Save(lasting, d.post.Journal, "tested", next)
	}
	defer work.Checkout.Close()
	if previous := d.Tested; previous.Deliverable() {
		work.Request.Redo, next.Redos = previous.Result, previous.Redos+1
	}
	next.Result, err = d.run.Fix(ctx, work.Work)
	next.Result.Notes = slices.Concat(d.Task.Notes, next.Result.Notes, work.notes)
	next.New, next.At, next.Incomplete = isNew, time.Now().UTC().Truncate(time.Second), err != nil
	if work.Request.Redo == nil {
		next.Result.Usage.Add(d.spentBefore())
	}
	if d.Request.Mention {
		keepOnlyTheAnswer(next.Result)
	}
	if err != nil && work.Request.Redo != nil {
		d.Tested.Result.Usage = next.Result.Usage // the earlier change is still the one to hand over
	} else {
		d.Tested = next
	}
	if err != nil {
		return d.run.explain(ctx, err)
	}
	if next.Deliverable() {
		next.Awaits = d.awaits(next.Result)
		if entry := words.MissingEntry(next, work.Request); entry != "" {
			next.Result.Notes = append(next.Result.Notes, entry)
		}
		if err := d.run.branch.KeepPatch(lasting, next, work.merged); err != nil {
			return err
		}
		next.Culprit = d.run.bisect(ctx, rules{files: work.Request.Rules, settings: work.Config})
	}
	return checkpoint.Save(lasting, d.post.Journal, "tested", d.Tested)
}

// spentBefore is what the run used for a merge, before this commit.
func (d delivery) spentBefore() providers.Usage {
	if merge := d.run.merged.Tested; merge != nil && !d.merging {
		return merge.Result.Usage
	}
	return providers.Usage{}
}

// keepOnlyTheAnswer drops any change if a mention turned out to be a question.
// Where other findings were fixed, it asked for that, and the answer only says so.
func keepOnlyTheAnswer(r *fixer.Result) {
	if slices.ContainsFunc(r.Findings, func(o fixer.Outcome) bool { return o.Key != task.RequestKey && o.Outcome == fixer.WasFixed }) {
		return
	}
	if i := slices.IndexFunc(r.Findings, func(o fixer.Outcome) bool { return o.Key == task.RequestKey && o.Outcome == fixer.WasAnswered }); i >= 0 {
		*r = fixer.Result{Status: fixer.Clean, Findings: r.Findings[i : i+1], Attempts: r.Attempts, Model: r.Model, Usage: r.Usage}
	}
}

// maxOutage is how long a run waits, in all, for the model's service.
const maxOutage = 2 * time.Hour

// explain turns the fixer's error into a pause or the run's end.
func (h *handling) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.As(err, new(*github.LimitError)) || h.App != nil && errors.Is(err, syscall.ENOSPC) {
		return err
	}
	outage, down := errors.AsType[*providers.OutageError](err)
	if _, ofModel := errors.AsType[*providers.Error](err); !down && ofModel && h.App != nil {
		return task.Fail("%s\n\nThe model's keys and flags are set on the server, so this may be for its operator.", err)
	} else if !down {
		return task.Fail("%s", err)
	}
	since, saveErr := checkpoint.Remember(ctx, h.Journal, "outage", func() (time.Time, error) { return time.Now(), nil })
	// Each try starts with a checkout, so they grow rarer as the outage lasts.
	until := time.Now().Add(max(time.Until(outage.Until), time.Since(since)/4))
	if saveErr != nil {
		return saveErr
	} else if until.Sub(since) > maxOutage {
		return task.Fail("The model's service was still down after %s: %s", time.Since(since).Round(time.Minute), err)
	}
	if !h.Request.Unattended() {
		_ = h.status.Show(words.Working("Waiting for the model's service, which is down")) // only progress
	}
	return &PauseError{Until: until, Reason: "The model's service is down: " + h.Redact(err.Error())}
}

// push pushes the tested change, if there is one that may be pushed.
func (d delivery) push(ctx, lasting context.Context) (*branch.Outcome, error) {
	if !d.Tested.Deliverable() {
		return &branch.Outcome{}, nil
	}
	if why := d.Tested.Result.HandOver; why != "" && destination(d.Task) == fixer.ToPersonsPR {
		return &branch.Outcome{Obstacle: "it could not be tested: " + why}, nil
	}
	if d.Tested.Result.NeedsPermission { // green CI may merge an update with nobody looking
		return &branch.Outcome{Obstacle: "the fix changes tests, and nobody has asked for that"}, nil
	}
	self, err := d.run.gh.Self(lasting)
	if err == nil && d.run.App == nil && len(d.Tested.Pushes) == 0 {
		err = findStop(ctx, d.run.gh, d.Request, self)
	}
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256([]byte(d.RunID))
	return d.run.branch.Push(lasting, branch.Push{
		Tested: d.Tested, Message: words.CommitMessage(*d.Facts, self), Journal: d.post.Journal, Stopped: ctx.Err,
		Beside: fmt.Sprintf("poing/pr-%d-%x", d.Request.Number, id[:3]),
	})
}

// follow returns the commit that a branch has moved to, or why the work does not go on there.
func (d delivery) follow(ctx context.Context) (head, obstacle string, err error) {
	switch head, err = d.run.branch.Head(ctx); {
	case err != nil:
		return "", "", err
	case head == "":
		return "", "the branch was deleted meanwhile", nil
	case head == d.Tested.Head && d.Tested.New:
		return head, "", nil
	case head == d.Tested.Head: // GitHub updates a fork's pull request a moment after the branch
		return "", "", fmt.Errorf("pushing to %s: %w", d.Task.Branch, workspace.ErrMoved)
	case d.Request.Unattended():
		return "", "", task.Ignore("The branch moved on during the run.")
	case d.Tested.Redos == maxRedos:
		return "", "the branch kept moving", nil
	case !d.Task.OnPull:
		return head, "", nil
	}
	late, err := task.FindLatePush(ctx, d.run.gh, d.Request, *d.Task.Pull, head, true)
	if late != nil && late.ByStranger {
		obstacle = fmt.Sprintf("%s, and has no write access. Look at that commit, then comment `/fix` again", late)
	} else if late != nil {
		d.Task.Notes = append(d.Task.Notes, late.String()+", and this run worked on top of it.")
	}
	return head, obstacle, err
}
