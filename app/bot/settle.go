package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/post"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/tree"
	"poing/webhook"
)

// awaits says what CI on a result's commit will settle. Only an App hears of
// it. What the commit beneath still awaits is passed on, since CI settles only a head.
func (d delivery) awaits(r *fixer.Result) mark.Awaits {
	beneath := d.Task.Awaited || !d.merging && d.run.merged.Pushed() && d.run.merged.Tested.Awaits != mark.AwaitsNothing
	switch {
	case d.run.App == nil:
	case r.AwaitsCI, r.Ready && beneath:
		return mark.AwaitsOnlyCI
	case beneath, slices.ContainsFunc(r.Findings, func(o fixer.Outcome) bool { return o.AwaitsCI }):
		return mark.AwaitsMore
	}
	return mark.AwaitsNothing
}

// lookAtCI is the notice that follows a push which awaits CI, in case that has
// ended before the run had left its marks.
func lookAtCI(f words.Facts) []webhook.Request {
	if !f.Pushed() || f.Tested.Awaits == mark.AwaitsNothing {
		return nil
	}
	req := webhook.Request{
		Action: webhook.Notice, Trigger: webhook.ByCI, NoFailure: true, OwnCommit: true, Head: f.Outcome.Commit, Branch: f.Outcome.Branch,
		Installation: f.Request.Installation, Owner: f.Request.Owner, Repo: f.Request.Repo, Private: f.Request.Private,
		DefaultBranch: f.Task.Repository.DefaultBranch, Sender: f.Request.Sender, At: time.Now().UTC(),
	}
	req.Identity = fmt.Sprintf("%s/notice/after/%s", req.Subject(), f.RunID)
	return []webhook.Request{req}
}

// settle does what a run left undone until CI had passed. The check run comes
// last, because it is the record that something is left.
func (h *handling) settle(ctx context.Context) error {
	t, s := h.facts.Task, h.facts.Task.Settlement
	defer checkpoint.Step(h.Journal, "Settling "+text.Short(t.Head))()
	pull, err := h.gh.Pull(ctx, t.Pull.Number) // a resumed run may have read it long ago
	if err != nil {
		return err
	} else if !pull.Open || pull.Head.SHA != t.Head {
		return task.Ignore("The branch has moved on from %s.", text.Short(t.Head))
	}
	if s.Lacks != "" {
		check := words.UnreadCheckRun(t, h.ID)
		return cmp.Or(h.post.CheckRun(ctx, check), task.Ignore("%s.", check.Title))
	}
	var reworked []string
	for _, c := range s.AllCommits() {
		if was, err := h.reworked(ctx, c); err != nil {
			return err
		} else if was {
			reworked = append(reworked, c.Commit)
		}
	}
	threads := post.Threads{Poster: h.post, Seen: t.Seen, Untouched: h.facts.Untouched}
	for _, thread := range s.Threads {
		if err := threads.Answer(ctx, words.SettledReply(t, thread, slices.Contains(reworked, thread.Commit))); err != nil {
			return err
		}
	}
	if s.Ready && len(reworked) == 0 {
		if err := h.post.MarkReady(ctx, pull, words.SettledUpdate(t)); github.Refused(err) {
			h.post.Log.Warn("the pull request was left a draft", "error", err)
		} else if err != nil {
			return err
		}
	}
	return h.post.CheckRun(ctx, words.SettledCheckRun(t, reworked))
}

// reworked reports whether a later commit took back any line of one that awaited CI,
// which is one way to make CI pass.
func (h *handling) reworked(ctx context.Context, c task.AwaitingCommit) (bool, error) {
	head := h.facts.Task.Head
	if c.Commit == head {
		return false, nil
	}
	fix, err := h.branch.Changes(ctx, c.Parent, c.Commit)
	if err != nil {
		return false, err
	}
	later, err := h.branch.Changes(ctx, c.Commit, head)
	made := changedLines(fix)
	for line := range changedLines(tree.Reverse(later)) {
		if made[line] {
			return true, err
		}
	}
	return false, err
}

type changedLine struct {
	path, text string
	added      bool
}

func changedLines(changes []tree.Change) map[changedLine]bool {
	lines := map[changedLine]bool{}
	for _, c := range changes {
		for _, hunk := range patch.Hunks(c.Before.Content, c.After.Content) {
			for i, line := range slices.Concat(hunk.Added, hunk.Removed) {
				if strings.TrimSpace(line) != "" {
					lines[changedLine{c.Path, line, i < len(hunk.Added)}] = true
				}
			}
		}
	}
	return lines
}
