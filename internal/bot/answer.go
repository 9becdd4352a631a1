package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer"
	"poing/internal/github"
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

// answer is what is said in one thread.
type answer struct {
	thread, markLine, text string
	resolve                bool
}

// answers returns a reply for each thread that there is news for.
func (j *job) answers() []answer {
	var answers []answer
	result, pushed := j.tested.Result, j.outcome.Commit != ""
	for _, o := range result.Findings {
		switch {
		case o.Origin != fixer.FromThread:
		case o.Outcome == fixer.WasFixed && pushed:
			resolve := j.tested.ResolveThreads && len(result.Caveats) == 0 && result.Status != fixer.Untested && !j.diverted()
			answers = append(answers, answer{o.Key, j.mark(markFixed), j.fixedReply(), resolve})
		case o.Outcome == fixer.WasFixed || j.task.Declined[o.Key]:
		// When a whole run fails, the status comment says so once for all threads.
		case o.Outcome == fixer.WasDeclined || result.Status != fixer.Failed || j.Request.Trigger == ByThreadComment:
			answers = append(answers, answer{o.Key, j.mark(markDeclined), unchangedReply(o, result), false})
		}
	}
	return answers
}

// crossed returns the threads in which a person has said more since the request.
func (j *job) crossed(ctx context.Context) (map[string]bool, error) {
	r, crossed := newReader(j.gh, j.Request), map[string]bool{}
	var err error
	if r.self, err = j.gh.Self(ctx); err != nil {
		return nil, err
	}
	threads, _, err := j.gh.Threads(ctx, j.Request.Number)
	for _, thread := range threads {
		if slices.ContainsFunc(thread.Comments, func(c github.Comment) bool {
			return r.unseen(c) && !c.ByBot && !ours(c, r.self) && r.lessCommand(c.Body) != ""
		}) {
			crossed[thread.ID] = true
		}
	}
	return crossed, optional(err)
}

// manyThreads is where answering takes long enough for the result to be posted first.
const manyThreads = 10

// answerThreads replies in the threads and resolves those that the commit
// answers. A thread that GitHub will not let it touch does not fail the run.
func (j *job) answerThreads(ctx, lasting context.Context) error {
	answers := j.answers()
	if len(answers) == 0 {
		return nil
	}
	defer j.step("Answering " + count(len(answers), "thread"))()
	// The result is posted first where the replies take long.
	announce := func() error {
		_, err := remember(lasting, j, "status/result", func() (bool, error) {
			text, _ := j.resultText(fmt.Sprintf("Replying in %s, as fast as GitHub's limits allow.", count(len(answers), "thread")))
			return true, j.status.show(text)
		})
		return err
	}
	if len(answers) > manyThreads {
		if err := optional(announce()); err != nil {
			return err
		}
	}
	crossed, err := remember(lasting, j, "crossed", func() (map[string]bool, error) { return j.crossed(lasting) })
	if err != nil {
		return err
	}
	for _, a := range answers {
		if err := ctx.Err(); err != nil {
			return err
		}
		if crossed[a.thread] { // resolving it would hide those words, from the next run too
			a = answer{a.thread, j.mark(markCrossed), paragraphs(a.text, crossedReply), false}
		}
		_, err := remember(lasting, j, "thread/"+a.thread, func() (bool, error) {
			err := j.answer(lasting, a)
			if github.Refused(err) {
				j.untouched[a.thread] = err.Error()
				return false, j.save(lasting, "untouched", j.untouched)
			}
			return true, err
		})
		if errors.As(err, new(*github.LimitError)) {
			_ = announce() // the limit may hold for it too
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) answer(ctx context.Context, a answer) error {
	_, err := once(ctx, j, "reply/"+a.thread, func() (*github.Comment, error) {
		comments, err := j.gh.ThreadComments(ctx, a.thread)
		if err != nil {
			return nil, err
		}
		return findMarked(ctx, j.gh, comments, a.markLine)
	}, func() (github.Comment, error) {
		if err := j.gh.Pace(ctx); err != nil {
			return github.Comment{}, err
		}
		return github.Comment{}, j.gh.Reply(ctx, a.thread, a.markLine+a.text)
	})
	if err != nil || !a.resolve {
		return err
	}
	return j.gh.Resolve(ctx, a.thread)
}
