package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/progress"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/textfile"
	"poing/providers"
)

const (
	maxLookups    = 12 // in one reply
	maxLookupTime = 2 * time.Minute
	leastLookup   = 400 // tokens for a look-up, however much the earlier ones took
)

// lookupsData is the answer to a reply's look-ups.
type lookupsData struct {
	Tried    bool   // edits are in place that have not been submitted
	Wrote    string // the files that the reply's commands brought into the patch
	Results  []lookupResult
	Unserved int
	Last     bool // the budget leaves no room for more
}

type lookupResult struct {
	Asked string
	retrieve.Found
}

// explore tries a reply's edits and serves its look-ups. Its error is an objection.
func (a *Agent) explore(ctx context.Context, t task.Task, answer reply.Reply) error {
	if a.warned {
		return errors.New("the budget leaves no room for look-ups; submit edits, or decline")
	}
	tr, err := a.try(ctx, t, answer)
	if err != nil {
		return err
	}
	data := lookupsData{Tried: tr.said.Edits != nil, Unserved: max(len(answer.Lookups)-maxLookups, 0)}
	if fresh := tr.draft.Edits[min(len(a.trial.draft.Edits), len(tr.draft.Edits)):]; len(fresh) > 0 {
		clear(a.asked)
		data.Wrote = brief.List(outputsOf(fresh), 10)
	}
	if !slices.ContainsFunc(answer.Lookups, func(l reply.Lookup) bool { return a.asked[l] < 2 }) {
		return errors.New("those look-ups have been answered twice; go on from what they said")
	}
	a.trial, a.replies.Misses = tr, max(a.replies.Misses-1, 0) // a long conversation may slip now and then

	left := 2 * a.Sizes.Lookup
	for _, lookup := range answer.Lookups[:min(len(answer.Lookups), maxLookups)] {
		result := a.lookUp(ctx, lookup, max(min(a.Sizes.Lookup, left), leastLookup))
		left -= providers.EstimateTokens(render("source", result.Source) + result.Text)
		data.Results = append(data.Results, result)
	}
	data.Last = a.nearlySpent(ctx, 2*a.Sizes.Lookup-left)
	a.warned = data.Last
	a.say(render("lookups", data))
	return nil
}

func outputsOf(edits []patch.Edit) (paths []string) {
	for _, edit := range edits {
		if edit.Op == patch.Run {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

// lookUp serves one look-up. One that fails is answered with the reason.
func (a *Agent) lookUp(ctx context.Context, lookup reply.Lookup, budget int) lookupResult {
	asked := a.Report.Redact(strings.Join(strings.Fields(lookup.Kind+" "+lookup.Path+" "+lookup.Query), " "))
	end := a.Report.Begin(progress.Event{Phase: progress.LookingUp, Text: brief.Ends(asked, 160)})
	defer end(progress.Event{Text: brief.Ends(asked, 160)})
	found, err := a.serve(ctx, lookup, budget)
	if err != nil {
		found = retrieve.Found{Text: "error: " + err.Error()}
	}
	// A model that asks twice has not found the lines, and gets them again.
	if fresh, skipped := a.seen.Fresh(found.Source); skipped && a.asked[lookup] == 0 {
		if found.Source = fresh; lookup.Kind != "search" { // which lists its lines in any case
			found.Text = "Lines that you have seen, and that have not changed, are left out.\n" + found.Text
		}
	}
	a.asked[lookup]++
	return lookupResult{brief.Start(asked, 80), found}
}

func (a *Agent) serve(ctx context.Context, lookup reply.Lookup, budget int) (retrieve.Found, error) {
	r := a.Retriever(a.trial.draft)
	switch {
	case lookup.Kind == "run":
		text, err := a.runLookup(ctx, lookup.Query, budget)
		return retrieve.Found{Text: text}, err
	case lookup.Kind == "search":
		return r.Find(ctx, lookup.Query, lookup.Path, budget)
	case lookup.Kind == "explain":
		return a.explain(r, lookup.Query, budget)
	case lookup.Query != "" && lookup.End == 0 && !strings.Contains(lookup.Query, "/"):
		return r.Definitions(ctx, lookup.Query, lookup.Path, budget)
	case lookup.Line == 0 && lookup.End == 0 && a.asked[lookup] == 0:
		return r.File(cmp.Or(lookup.Path, lookup.Query), a.topic, budget)
	}
	return r.Lines(cmp.Or(lookup.Path, lookup.Query), lookup.Line, lookup.End, budget)
}

// explain gives a symbol's definition too, which the model would ask for next.
func (a *Agent) explain(r *retrieve.Retriever, ref string, budget int) (found retrieve.Found, err error) {
	e := plan.New(a.TreeOf(a.trial.draft)).Explain(ref)
	if s := e.Symbol; s != nil {
		found, err = r.Lines(s.Path, s.Span.Start.Line, s.Span.End.Line, budget)
	}
	if found.Text += e.Summary; len(e.RelatedRefs) > 0 {
		found.Text += "\nrelated: " + strings.Join(e.RelatedRefs[:min(len(e.RelatedRefs), 20)], " ")
	}
	return found, err
}

func (a *Agent) runLookup(ctx context.Context, command string, budget int) (string, error) {
	if a.work == nil {
		return "", errNoCommands
	}
	edits := a.trial.draft.Set
	o, err := a.work.run(ctx, edits, command, maxLookupTime)
	if err != nil {
		a.work.close()
		return "", err
	}
	text := a.describe(o, min(budget, a.Sizes.Lookup/2))
	if o.TimedOut {
		text += fmt.Sprintf("\nA look-up may run for %.0f minutes, and output that a pipe still held is lost. Submitted edits get the checks' own time.", maxLookupTime.Minutes())
	}
	undone, created := a.work.keep(edits, o.wrote)
	if undone != nil {
		text += fmt.Sprintf("\nIt changed %s, which has been undone. To have that in the patch, give the command as an edit with \"op\": \"run\".", brief.List(undone, 5))
	} else if created != nil {
		text += fmt.Sprintf("\nIt created %s, which is not in the patch.", brief.List(created, 5))
	}
	return text, nil
}

// describe gives a command's output within a budget, and how it ended.
func (a *Agent) describe(o outcome, budget int) string {
	ending := strings.TrimSpace(fmt.Sprintf("exit status %d %s", o.Status, o.Limit))
	if o.TimedOut {
		ending = "timed out"
	}
	output := textfile.Shorten(strings.ReplaceAll(a.Report.Redact(o.output), "\x00", ""))
	if limit := budget * providers.BytesPerToken; len(output) > limit {
		output, ending = brief.Ends(output, limit), ending+"; the middle of the output is left out, so filter it to see that"
	}
	return strings.TrimLeft(strings.TrimRight(output, "\n")+"\n("+ending+")", "\n")
}

// nearlySpent reports whether the run's tokens, money or time leave room for
// little more than a submission and its repair, after a turn of some tokens.
func (a *Agent) nearlySpent(ctx context.Context, turn int) bool {
	const calls = 3
	c := a.client
	next := providers.EstimateTokens(providers.Request{Messages: a.messages}.Text()) + turn
	price := c.Usage.CostUSD / float64(max(c.Usage.Tokens(), 1))
	deadline, limited := ctx.Deadline()
	return c.Usage.Tokens()+calls*next > c.MaxTokens ||
		c.MaxCost > 0 && c.Usage.CostUSD+calls*float64(next)*price > c.MaxCost ||
		limited && time.Until(deadline) < deadline.Sub(a.started)/4
}
