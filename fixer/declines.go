package fixer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/reply"
	"poing/internal/brief"
)

// takeDeclines handles a reply with no edits.
func (c *conversation) takeDeclines(answer reply.Reply) (draft, error) {
	// Giving up on edits that were never seen to pass is a failure, not a finding that needs no change.
	if left := c.left(c.best); len(left) == 1 && left[0].step == nil && len(c.current.answers(left[0])) > 0 {
		if at := slices.IndexFunc(answer.Declined, func(d reply.Decline) bool { return d.Finding == left[0].id }); at >= 0 {
			c.trouble = c.whyUnfinished() + " The model gave up: " + brief.Ends(answer.Declined[at].Reason, 1000)
			return draft{}, errNoProposal
		}
	}
	if c.decline(answer.Declined) && c.current != c.best {
		// What was declined may be all that held the draft back.
		if c.current.early && len(c.current.fresh) == 0 {
			return c.current.draft, nil
		}
		c.promote(c.current, false)
	}
	c.reviewFailed = false
	left := c.left(c.best)
	switch {
	case !slices.ContainsFunc(left, func(f *finding) bool { return f.shown }):
		if len(left) > 0 {
			return draft{}, errors.New(c.listFindings(left) + "These remain")
		}
		if c.best.message() == "" {
			c.best.draft = c.best.saying(brief.Ends(answer.Summary, 2000))
		}
		return draft{}, errNoProposal
	case len(answer.Lookups) > 0:
		return draft{}, errors.New("no look-ups are left; answer with edits, or decline")
	case !c.mayDeclineChecks() && !slices.ContainsFunc(left, func(f *finding) bool { return f.step == nil }):
		return draft{}, fmt.Errorf("it has no edits, and %s cannot be declined: the checks have to pass", some(ids(left)))
	}
	return draft{}, fmt.Errorf(`it has no edit that works for %s; give edits, or a reason under "declined"`, some(ids(left)))
}

// decline records the reasons that are allowed, and reports whether any was.
func (c *conversation) decline(declines []reply.Decline) bool {
	found := false
	for _, d := range declines {
		for _, f := range c.batch {
			if f.id == d.Finding && c.mayDecline(f) {
				f.declined, found = cmp.Or(brief.Ends(strings.TrimSpace(d.Reason), 4000), "The model gave no reason."), true
			}
		}
	}
	return found
}

// declinesAnew reports whether declines would close a finding that is open.
func (c *conversation) declinesAnew(declines []reply.Decline) bool {
	return slices.ContainsFunc(c.batch, func(f *finding) bool {
		return f.declined == "" && c.mayDecline(f) && slices.ContainsFunc(declines, func(d reply.Decline) bool { return d.Finding == f.id })
	})
}

// mayDecline is false for a finding whose edit is going to be delivered.
func (c *conversation) mayDecline(f *finding) bool {
	return (f.step == nil || c.mayDeclineChecks()) && !c.fixed(c.best, f)
}

// mayDeclineChecks reports whether a failing check can be called unrelated,
// which it can only be to something that a person asked for.
func (c *conversation) mayDeclineChecks() bool {
	return slices.ContainsFunc(c.findings, (*finding).fromPerson)
}
