package fixer

import (
	"context"
	"slices"

	"poing/providers"
)

// sizes is how much of each thing goes into a prompt; texts are in tokens.
type sizes struct {
	findings, steps                        int
	said, source, diff, guidelines, lookup int
	answer                                 int // kept free for the reply
}

// defaultWindow is assumed of a model that does not say.
const defaultWindow = 64_000

func sizesFor(traits providers.Traits) sizes {
	w := traits.Window
	if traits.Small {
		return sizes{findings: 1, steps: 1, said: min(w/6, 2000), source: min(w/3, 3000), diff: min(w/8, 1500), guidelines: min(w/20, 400), answer: min(w/4, 1500)}
	}
	return sizes{findings: 20, steps: 12, said: min(w/5, 16_000), source: min(w/4, 12_000), diff: min(w/6, 12_000),
		guidelines: min(w/20, 1500), lookup: min(w/16, 4000), answer: min(w/6, 16_000)}
}

func (r *run) loadTraits(ctx context.Context) (err error) {
	r.traits, err = r.Model.Traits(ctx)
	if r.traits.Window == 0 {
		r.traits.Window = defaultWindow
	}
	return err
}

// nextBatch starts a conversation on as many open findings as fit one prompt,
// or returns nil if the model has nothing left to do.
func (r *run) nextBatch(ctx context.Context) (*conversation, error) {
	if r.Model == nil {
		if r.toReview {
			r.note("The uncommitted changes were not reviewed, since no model is set up.")
		}
		return nil, nil
	}
	waiting := slices.DeleteFunc(slices.Clone(r.findings), func(f *finding) bool {
		return f.asked || !r.open(r.best, f) && !r.open(r.current, f) && r.current.passed()
	})
	if len(waiting) == 0 && !r.toReview {
		return nil, nil
	}
	if r.traits.Window == 0 {
		if err := r.loadTraits(ctx); err != nil {
			return nil, err
		}
	}
	c := &conversation{run: r, size: sizesFor(r.traits), review: r.toReview, start: r.current, tried: map[string]bool{}}
	r.toReview = false
	said, count := 0, 0
	for _, f := range waiting {
		if f.step == nil { // failing checks all go with the first batch: they may block the rest
			if said, count = said+providers.EstimateTokens(f.Text), count+1; count > c.size.findings || count > 1 && said > c.size.said {
				continue
			}
		}
		f.asked, c.batch = true, append(c.batch, f)
	}
	return c, c.open(ctx)
}

// standing is where a batch stands after an attempt.
type standing int

const (
	settled standing = iota
	ahead            // what is left was never shown to the model
	behind
)

func (c *conversation) assess(v *verdict) standing {
	// The baseline may have ended only now, with failures of its own.
	for _, f := range c.findings {
		if f.step != nil && !f.asked {
			f.asked, c.batch = true, append(c.batch, f)
		}
	}
	left := c.left(v)
	switch {
	case !v.passed() || c.losesGround(v) || slices.ContainsFunc(left, func(f *finding) bool { return f.shown }):
		return behind
	case len(left) > 0:
		return ahead
	}
	if c.review {
		c.promote(v, true)
		c.reviewFailed = false
	}
	return settled
}

// left returns the batch's findings that are open in v.
func (c *conversation) left(v *verdict) []*finding {
	return slices.DeleteFunc(slices.Clone(c.batch), func(f *finding) bool { return !c.run.open(v, f) })
}

// close ends the batch; the next one starts from what is known to be good.
func (c *conversation) close() {
	left := c.left(c.best)
	for _, f := range left {
		f.dropped = true
		if f.trouble = c.trouble; f.trouble == "" {
			f.trouble = c.whyUnfinished()
		}
	}
	switch {
	case c.trouble != "" && (len(left) > 0 || c.review):
		c.reason = c.trouble
	case c.reviewFailed && len(left) == 0:
		c.reason = c.whyUnfinished()
	}
	c.current = c.best
}
