package fixer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/brief"
	"poing/providers"
)

// batch is the findings that one proposer works on, and what it is to be told next.
type batch struct {
	findings []*finding
	review   bool

	last       task.Fate
	objections []string
	proposed   *task.Draft // the proposer's latest
	dispute    string      // its reason for standing by that
	unsettled  bool        // a review's edits have not passed
	trouble    string      // why the model could not go on
}

func (b *batch) tell(fate task.Fate, objections ...string) { b.last, b.objections = fate, objections }

// newBatch takes as many waiting findings as fit one prompt.
func (r *record) newBatch(room task.Capacity, review bool) *batch {
	b := &batch{review: review}
	said, count := 0, 0
	for _, f := range r.waiting() {
		if f.step == nil && f.Origin != FromConflict { // these all go with the first batch: they may block the rest
			if said, count = said+providers.EstimateTokens(f.Text), count+1; count > room.Findings || count > 1 && said > room.Tokens {
				continue
			}
		}
		f.asked, b.findings = true, append(b.findings, f)
	}
	b.objections = r.current.Refusals
	return b
}

// task says how a batch stands in the current draft.
func (r *record) task(b *batch) task.Task {
	a := r.current
	t := task.Task{
		Review: b.review, Draft: a.Draft, Last: b.last, Objections: b.objections,
		Checks: task.Checks{Planner: a.Planner, Worse: len(a.New) > 0, Errors: a.Errors},
	}
	for _, f := range b.findings {
		t.Items = append(t.Items, task.Item{
			Finding: f.Finding, ID: f.id, Trouble: f.note,
			Open: r.open(a, f), HasEdit: len(a.EditsFor(f.id)) > 0, MayDecline: f.closed == "" && r.mayClose(f),
		})
	}
	for _, check := range r.checks {
		result := task.Result{Check: check}
		switch at := slices.IndexFunc(a.Runs, func(run gate.Run) bool { return run.Before.Check == check }); {
		case at >= 0 && a.Runs[at].Ran():
			result.Tally = verify.Count(a.Runs[at].After).String()
		case a.Ran:
			continue
		case at >= 0:
			result.Tally = verify.CountBefore(a.Runs[at]).String()
		}
		t.Checks.Results = append(t.Checks.Results, result)
	}
	owners, givenUp := map[string]string{}, r.givenUp()
	for _, f := range r.findings {
		if f.step != nil {
			for _, key := range f.step.Keys {
				owners[key] = f.id
			}
		}
	}
	for _, step := range a.Steps {
		shown := task.Step{Step: step}
		for _, key := range step.Keys {
			if id := owners[key]; id != "" && !slices.Contains(shown.Findings, id) {
				shown.Findings = append(shown.Findings, id)
			}
		}
		if !givenUp[step.Keys[0]] {
			t.Checks.Steps = append(t.Checks.Steps, shown)
		}
	}
	return t
}

// mayClose reports whether words can settle a finding. They cannot if its edit is
// going to be delivered, and a failing check can only be unrelated to what a person asked.
func (r *record) mayClose(f *finding) bool {
	return (f.step == nil || r.hasPerson()) && f.Origin != FromConflict && !r.fixed(r.best, f)
}

func (r *record) hasPerson() bool { return slices.ContainsFunc(r.findings, (*finding).FromPerson) }

// note records a proposal's words, and reports whether they closed a finding.
func (r *record) note(b *batch, p task.Proposal) (closed bool) {
	r.addNotes(p.Notes...)
	for _, f := range b.findings {
		if f.shown = f.shown || slices.Contains(p.Shown, f.id); slices.Contains(p.Edited, f.id) {
			f.closed, f.note = "", ""
		}
		if text, ok := remarkOn(f, p.Failed); ok {
			f.note = text
		}
		if text, ok := remarkOn(f, p.Declined); ok && r.mayClose(f) {
			f.closed, f.note, closed = WasDeclined, cmp.Or(text, "The model gave no reason."), true
		}
		// A thread may hold both a question and a change; then the edit is what counts.
		if text, _ := remarkOn(f, p.Answered); text != "" && f.step == nil && r.mayClose(f) {
			if f.note = text; !slices.Contains(p.Edited, f.id) && len(r.current.EditsFor(f.id)) == 0 {
				f.closed, closed = WasAnswered, true
			}
		}
	}
	return closed
}

func remarkOn(f *finding, remarks []task.Remark) (string, bool) {
	at := slices.IndexFunc(remarks, func(r task.Remark) bool { return r.Finding == f.id })
	if at < 0 {
		return "", false
	}
	return brief.Ends(strings.TrimSpace(remarks[at].Text), 8000), true
}

// hear takes in a model's proposal. It returns the draft to verify, or that the
// batch is done; with neither, the model is to be told that it said too little.
func (r *record) hear(b *batch, p task.Proposal) (draft *task.Draft, done bool) {
	if p.Draft != nil {
		r.note(b, p)
		b.proposed, b.unsettled, b.dispute = p.Draft, b.review, ""
		return p.Draft, false
	}
	if p.Dispute != "" && b.proposed != nil {
		r.note(b, p)
		if again := b.dispute != ""; again {
			return nil, true
		}
		if b.dispute = p.Dispute; b.last == task.TakenBack {
			return b.proposed, false
		}
		return &r.current.Draft, false
	}
	left := r.left(b, r.best)
	// Giving up on edits that were never seen to pass is a failure, not a finding that needs no change.
	if len(left) == 1 && left[0].step == nil && len(r.current.EditsFor(left[0].id)) > 0 {
		if reason, ok := remarkOn(left[0], p.Declined); ok {
			b.trouble = r.whyUnfinished() + " The model gave up: " + brief.Ends(reason, 1000)
			return nil, true
		}
	}
	closed := r.note(b, p)
	if b.proposed == nil && len(p.Declined) > 0 && slices.ContainsFunc(left, func(f *finding) bool { return f.Origin == FromConflict }) {
		b.proposed = &r.current.Draft // the merge is said to be right as it stands
		return b.proposed, false
	}
	if closed && r.current != r.best {
		// What was declined may be all that held the draft back.
		if r.current.Early && len(r.current.New) == 0 {
			return &r.current.Draft, false
		}
		r.promote(r.current, false)
	}
	b.unsettled = false
	if left = r.left(b, r.best); len(left) == 0 {
		if r.best.Message() == "" {
			r.best.Draft = r.best.Saying(p.Summary)
		}
		return nil, true
	}
	b.tell(task.Unusable, r.objectTo(left))
	return nil, false
}

func (r *record) objectTo(left []*finding) string {
	var ids []string
	for _, f := range left {
		ids = append(ids, f.id)
	}
	switch {
	case !slices.ContainsFunc(left, func(f *finding) bool { return f.shown }):
		return "These remain"
	case !r.hasPerson() && !slices.ContainsFunc(left, func(f *finding) bool { return f.step == nil }):
		return fmt.Sprintf("it has no edits, and %s cannot be declined: the checks have to pass", brief.List(ids, 5))
	}
	return fmt.Sprintf(`it has no edit that works for %s; give edits, or a reason under "declined"`, brief.List(ids, 5))
}

// standing is where a batch stands after an attempt.
type standing int

const (
	settled standing = iota
	ahead            // what is left was never shown to the model
	behind
)

func (r *record) assess(b *batch, a *attempt) standing {
	// The baseline may have ended only now, with failures of its own.
	for _, f := range r.findings {
		if f.step != nil && !f.asked {
			f.asked, b.findings = true, append(b.findings, f)
		}
	}
	b.tell(r.fateOf(a), a.Refusals...)
	left := r.left(b, a)
	switch {
	case !a.Passed() || r.losesGround(a) || slices.ContainsFunc(left, func(f *finding) bool { return f.shown }):
		return behind
	case len(left) > 0:
		return ahead
	}
	if r.promote(a, true); b.review {
		b.unsettled = false
	}
	return settled
}

// left returns the batch's findings that are open in a.
func (r *record) left(b *batch, a *attempt) []*finding {
	return slices.DeleteFunc(slices.Clone(b.findings), func(f *finding) bool { return !r.open(a, f) })
}

// close ends a batch; the next one starts from what is known to be good.
func (r *record) close(b *batch) {
	left, why := r.left(b, r.best), cmp.Or(b.trouble, r.whyUnfinished())
	if b.trouble != "" && r.refused != nil && !strings.Contains(why, r.whyUnfinished()) {
		why += "; " + r.whyUnfinished()
	}
	if b.dispute != "" {
		why += " The model disputes this: " + b.dispute
	}
	for _, f := range left {
		f.dropped, f.note = true, why
	}
	if (b.trouble != "" || b.dispute != "") && len(left) > 0 || b.unsettled || b.trouble != "" && b.review {
		r.reason = why
	}
	r.rewind(position{r.best, r.best})
}

// noModel records what was left for want of a model.
func (r *record) noModel(review bool) {
	why := "it takes a model, and whoever runs Poing here has set none up"
	if r.destination == ToWorkTree {
		why = "it takes a model, and none is set up: set a provider's key or start Ollama, or choose one with --provider"
	}
	if review {
		r.addNotes("The uncommitted changes were not reviewed, since no model is set up.")
	}
	if slices.ContainsFunc(r.findings, func(f *finding) bool { return r.open(r.best, f) }) {
		r.reason = why
	}
}

func (r *record) whyUnfinished() string {
	switch a := r.refused; {
	case a != nil && a.Why() != "":
		return "no attempt passed the gate. " + a.Why()
	case a != nil && len(a.Steps) > 0:
		return "the checks still fail: " + gate.Describe(a.Steps[0].Diagnostic)
	}
	return "the model gave no edit that fixes what is left"
}
