package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/internal/brief"
	"poing/providers"
)

const (
	// maxMisses is the allowance for replies that cannot be read or applied.
	maxMisses = 3
	// maxLookupRounds is how often the model may ask for more before it edits.
	maxLookupRounds = 8
)

// errNoProposal ends a conversation in which the model has no more to offer.
var errNoProposal = errors.New("no proposal")

// conversation is the model's work on one batch. It only grows at its end, so
// that prompt caches hit, until it outgrows the window and starts afresh.
type conversation struct {
	*run
	batch  []*finding
	review bool
	size   sizes

	start        *verdict // the state that the opening shows
	opening      string
	messages     []providers.Message
	continuation string
	excerpts     []retrieve.Excerpt // the source that has been shown
	round        int                // where those of the latest look-ups start
	proposal     draft              // the last one
	setAside     *draft             // a draft that was taken back, which the model may yet build on
	tried        map[string]bool
	failures     []string // a small model's failed attempts, a line each

	misses, lookups int
	reviewFailed    bool
	objection       string // to the last reply, if it was not usable
	trouble         string // why the model could not go on
}

// propose talks with the model until it gives edits that apply.
func (c *conversation) propose(ctx context.Context) (draft, error) {
	for {
		response, err := c.ask(ctx)
		if err != nil {
			return draft{}, err
		}
		if response.Stop == providers.Refused {
			c.trouble = "the model refused: " + brief.Ends(response.Text, 300)
			return draft{}, errNoProposal
		}
		answer, objection := c.parse(response.Text)
		if response.Stop == providers.CutOff {
			objection = reply.ErrCutOff
		}
		if objection == nil && len(answer.Edits) == 0 && len(answer.Lookups) > 0 && c.lookups < maxLookupRounds {
			if err := c.lookUp(ctx, answer.Lookups); err != nil {
				return draft{}, err
			}
			continue
		}
		if objection == nil {
			var d draft
			if d, objection = c.take(answer); objection == nil || errors.Is(objection, errNoProposal) {
				return d, objection
			}
		}
		c.objection = brief.Ends(brief.Line(objection.Error()), 300)
		c.emit(Event{Phase: Editing, Done: true, Text: "reply not usable: " + c.objection, Detail: objection.Error()})
		if c.misses++; c.misses > maxMisses {
			c.trouble = "the model's replies could not be used: " + c.objection
			return draft{}, errNoProposal
		}
		c.say(render("objection", brief.Ends(objection.Error(), 6000)))
	}
}

// take applies a reply to the current draft. Its error is an objection for the
// model, or errNoProposal.
func (c *conversation) take(answer reply.Reply) (draft, error) {
	edits, err := c.attribute(answer.Edits)
	if err != nil {
		return draft{}, err
	}
	if len(edits) == 0 {
		return c.takeDeclines(answer)
	}
	key := fmt.Sprint(edits)
	if c.tried[key] {
		if c.declinesAnew(answer.Declined) { // it sent its whole answer again, with the missing part
			return c.takeDeclines(answer)
		}
		if c.traits.Small { // it samples anew each time
			return draft{}, errors.New("that edit has been tried already; change something else")
		}
		c.trouble = "the model repeated the same edit: " + cmp.Or(c.objection, c.whyUnfinished())
		return draft{}, errNoProposal
	}
	c.tried[key] = true

	from := c.current.draft
	d, err := from.with(edits)
	if err != nil && c.setAside != nil {
		if other, otherErr := c.setAside.with(edits); otherErr == nil {
			d, err = other, nil
		}
	}
	if refusals := (patch.Refusals{}); errors.As(err, &refusals) {
		return d, c.withHolders(refusals)
	}
	if len(d.set.Changes()) == 0 && len(c.batch) == 0 { // a review that takes its edits back
		return c.takeDeclines(answer)
	}
	if patch.Diff(d.set.Changes()) == patch.Diff(from.set.Changes()) || len(d.set.Changes()) == 0 && len(answer.Declined) == 0 {
		if !c.decline(answer.Declined) || len(c.left(c.current)) > 0 {
			return d, errors.New("those edits change nothing")
		}
		return d, errNoProposal
	}
	c.decline(answer.Declined)
	for _, f := range c.batch {
		if slices.ContainsFunc(edits, func(e patch.Edit) bool { return slices.Contains(e.Findings, f.id) }) &&
			!slices.ContainsFunc(answer.Declined, func(d reply.Decline) bool { return d.Finding == f.id }) {
			f.declined = ""
		}
	}
	if answer.Summary != "" {
		d.summary = c.start.summary
		d = d.saying(brief.Ends(answer.Summary, 2000))
	}
	c.attempts++
	c.proposal, c.setAside, c.reviewFailed, c.objection = d, nil, c.review, ""
	return d, nil
}

// attribute settles which findings each edit answers.
func (c *conversation) attribute(edits []patch.Edit) ([]patch.Edit, error) {
	said := slices.DeleteFunc(slices.Clone(c.batch), func(f *finding) bool { return f.step != nil })
	if people := slices.DeleteFunc(slices.Clone(said), func(f *finding) bool { return !f.fromPerson() }); len(people) > 0 {
		said = people
	}
	known := ids(c.batch)
	tagged := false
	for i, edit := range edits {
		edit.Path, edit.To = strings.TrimPrefix(edit.Path, "./"), strings.TrimPrefix(edit.To, "./")
		// An edit cannot answer what its author was never shown.
		edit.Findings = slices.DeleteFunc(edit.Findings, func(id string) bool { return !slices.Contains(known, id) })
		if len(edit.Findings) == 0 && len(said) == 1 {
			edit.Findings = []string{said[0].id}
		}
		tagged = tagged || len(edit.Findings) > 0
		edits[i] = edit
	}
	if len(edits) > 0 && !tagged && len(said) > 1 && len(said) == len(c.batch) && len(c.current.edits) == len(c.start.edits) {
		return nil, errors.New(`no edit says which finding it answers; give each its "findings"`)
	}
	return edits, nil
}

func ids(findings []*finding) []string {
	ids := make([]string, len(findings))
	for i, f := range findings {
		ids[i] = f.id
	}
	return ids
}
