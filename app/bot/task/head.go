package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/webhook"
)

// MaxUnattended is how many pushes in a row Poing makes by itself.
const MaxUnattended = 3

// checkHead ends a run that may not work on the commit that a pull request is at now.
func (r *reader) checkHead(ctx context.Context, t *Task) error {
	moved := r.req.Head != "" && r.req.Head != t.Head
	switch {
	case r.req.Unattended() && moved:
		return Ignore("The branch has moved on from %s.", text.Short(r.req.Head))
	case r.req.Unattended() && r.req.Action == webhook.FixPR && !t.Pull.FromFork() && t.Branch == t.Repository.DefaultBranch:
		return Ignore("This pull request comes from the default branch, to which Poing does not push unasked.")
	case r.req.Unattended() || r.req.Trigger == webhook.ByTerminal:
		return nil
	}
	late, err := FindLatePush(ctx, r.gh, r.req, *t.Pull, t.Head, moved)
	if late == nil {
		return err
	} else if late.ByStranger {
		return Ignore("%s, and has no write access. Look at that commit, then comment `%s` again.", late, r.req.Command())
	}
	t.Notes = append(t.Notes, late.String()+", and this run worked on top of it.")
	return nil
}

// countUnattended looks back to the last commit that a person made or asked for.
// Other bots' commits are passed over, so that two of them cannot keep each other going.
// The base's commits do not count.
func (r *reader) countUnattended(ctx context.Context, t *Task) error {
	const far = 30
	line, err := r.gh.FirstParents(ctx, t.Head, min(cmp.Or(t.History.Total, far), far))
	for _, c := range line {
		if strings.Contains(c.Message, mark.TriggerTrailer) {
			t.Unattended++
		} else if strings.Contains(c.Message, mark.RunTrailer) || c.Author != "" && !github.IsBot(c.Author) {
			break
		}
	}
	if t.Unattended >= MaxUnattended {
		return Ignore("Poing has pushed here %d times in a row by itself, and waits for a person.", MaxUnattended)
	}
	return err
}

// LatePush is a commit that reached a fork after the request, so that whoever asked has not seen it.
type LatePush struct {
	SHA, By    string
	ByStranger bool
}

func (p *LatePush) String() string {
	return fmt.Sprintf("`%s` pushed %s after the request", p.By, text.Short(p.SHA))
}

// FindLatePush returns the push that brought a fork's branch to head after the
// request, a stranger's before any other, or nil. With moved, there is known to be one.
func FindLatePush(ctx context.Context, gh *github.Client, req webhook.Request, pull github.Pull, head string, moved bool) (*LatePush, error) {
	if !pull.FromFork() || pull.Head.Repository.FullName == "" {
		return nil, nil
	}
	pushes, err := gh.Pushes(ctx, pull.Head)
	if github.Optional(err) != nil {
		return nil, err
	}
	at := slices.IndexFunc(pushes, func(p github.Push) bool { return p.After == head })
	var late []LatePush
	if at >= 0 {
		for i, p := range pushes[at:] {
			if p.Timestamp.After(req.At) || i == 0 && moved {
				late = append(late, LatePush{SHA: p.After, By: cmp.Or(p.Actor.Login, pull.Author)})
			}
		}
	} else { // the record is not ours to read, or lags
		commits, err := gh.Commits(ctx, head, 1)
		if github.Optional(err) != nil {
			return nil, err
		}
		if moved || len(pushes) > 0 || len(commits) > 0 && commits[0].Committed.After(req.At) {
			late = []LatePush{{SHA: head, By: pull.Author}}
		}
	}
	self, err := gh.Self(ctx)
	late = slices.DeleteFunc(late, func(p LatePush) bool { return strings.EqualFold(p.By, self.Login) })
	if err != nil || len(late) == 0 {
		return nil, err
	}
	for _, p := range late {
		if writer, err := gh.CanWrite(ctx, p.By); err != nil {
			return nil, err
		} else if !writer {
			p.ByStranger = true
			return &p, nil
		}
	}
	return &late[0], nil
}
