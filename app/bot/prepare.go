package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/branch"
	"poing/app/bot/convention"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/tree"
	"poing/internal/workspace"
)

// prepared is work on a checkout, and what the report is to say about how it was set up.
type prepared struct {
	Work
	notes []string
	// base is where Request.Work leads from, or "" if that is not known.
	base   string
	merged *workspace.Merge
}

// checkOut makes a commit ready for the fixer or the verifier. The caller closes the checkout.
func (h *handling) checkOut(ctx context.Context, head string, r rules, merged *workspace.Merge) (prepared, error) {
	c, err := h.branch.CheckOut(ctx, head, merged)
	if err != nil {
		return prepared{}, err
	}
	p := prepared{notes: slices.Concat(c.Missing(), r.warnings), base: c.MergeBase, merged: merged, Work: Work{
		Request:  fixer.Request{Rules: r.files, Work: c.Work, Background: strings.Join(c.Missing(), " ")},
		Checkout: c.Checkout, Trusted: c.Trusted, Config: r.settings, Repository: h.Request.Repository(), Journal: h.Journal, Observe: h.observe,
		FailedSteps: h.facts.Task.FailedSteps, Aside: h.cleanup.Go, budget: h.Budget,
	}}
	if head != h.facts.Task.Rules {
		p.CheckOutDefault = h.branch.CheckOutDefault
	}
	return p, nil
}

// prepare says what the fixer is to do on a commit, and starts the record of its result.
func (d delivery) prepare(ctx context.Context, head string) (p prepared, next *branch.Tested, err error) {
	h, t := d.run, d.Task
	next = &branch.Tested{Format: branch.Format, Head: head}
	var merged *workspace.Merge
	var merge *fixer.Merge
	if d.merging {
		if merged, merge, err = d.prepareMerge(ctx, next); err != nil || next.Result != nil {
			return p, next, err
		}
	}
	var commits []github.Commit
	var sample errgroup.Group
	if t.Rules != "" {
		sample.Go(func() (err error) {
			commits, err = h.gh.Commits(ctx, t.Rules, convention.Sample)
			return github.Optional(err)
		})
	}
	r, err := h.rules(ctx)
	if err = cmp.Or(err, sample.Wait()); err == nil {
		err = h.limit(&r.settings, d.spentBefore())
	}
	if err != nil {
		return p, nil, err
	}
	next.ResolveThreads, next.Style = r.settings.ResolveThreads, convention.Learn(r.files, commits, r.settings)
	if p, err = h.checkOut(ctx, head, r, merged); err != nil {
		return p, nil, err
	}
	p.Journal = d.post.Journal
	p.Request.Background, p.Request.Destination, p.Request.Merge = text.Paragraphs(t.Background, p.Request.Background), destination(t), merge
	if !d.merging {
		if err := d.addFindings(ctx, &p, next); err != nil {
			return p, nil, errors.Join(err, p.Checkout.Close())
		}
	}
	return p, next, nil
}

// addFindings says what is to be fixed, and what the model should know about it.
func (d delivery) addFindings(ctx context.Context, p *prepared, next *branch.Tested) (err error) {
	t, request := d.Task, &p.Request
	if request.Findings, err = d.findingsAt(ctx, next.Head); err != nil {
		return err
	}
	if request.Images = t.Images; t.IsUpdate() {
		err = d.prepareUpdate(ctx, p)
	}
	request.Reproduce = slices.ContainsFunc(request.Findings, func(f fixer.Finding) bool { return f.Origin == fixer.FromIssue })
	if place := next.Style.Changelog; place != "" && request.Reproduce {
		request.Background = text.Paragraphs(request.Background, "The repository's guidelines ask for a changelog entry with a change. Add one in "+place+", in the style of those there.")
	}
	if p.base != "" {
		request.Failures = t.Failures
	} else if t.Failures != fixer.NoFailures {
		p.notes = append(p.notes, "The pull request's merge base was not found, so checks that it broke were not looked for.")
	}
	return err
}

func destination(t *task.Task) fixer.Destination {
	if t.Pull != nil && !t.Own {
		return fixer.ToPersonsPR
	}
	return fixer.ToNewPR
}

// findingsAt returns the findings with their lines as they stand in a newer
// commit. A suggestion for a file that has changed is left to the model.
func (d delivery) findingsAt(ctx context.Context, head string) ([]fixer.Finding, error) {
	findings := slices.Clone(d.Task.Findings)
	if head == d.Task.Head {
		return findings, nil
	}
	changes, err := d.run.branch.Changes(ctx, d.Task.Head, head)
	for i := range findings {
		f := &findings[i]
		if at := slices.IndexFunc(changes, func(c tree.Change) bool { return c.Path == f.Path }); at >= 0 && f.Line > 0 {
			f.Suggestion, f.StartLine, f.Line = nil, 0, patch.MoveLine(changes[at].Before.Content, changes[at].After.Content, f.Line)
		}
	}
	return findings, err
}
