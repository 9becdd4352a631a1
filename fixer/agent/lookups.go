package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"poing/fixer/plan"
	"poing/fixer/progress"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/tree"
	"poing/runners/sandbox"
)

const (
	maxLookups    = 8 // in one reply
	maxLookupTime = 2 * time.Minute
)

// lookUp serves a reply's look-ups. One that fails is answered with the reason.
func (a *Agent) lookUp(ctx context.Context, t task.Task, lookups []reply.Lookup) error {
	a.lookups++
	a.round = len(a.Excerpts)
	lookups = lookups[:min(len(lookups), maxLookups)]
	budget := min(a.Sizes.Lookup, a.Sizes.Lookup*3/len(lookups))
	type result struct{ Asked, Text string }
	var results []result
	for _, lookup := range lookups {
		asked := strings.Join(strings.Fields(lookup.Kind+" "+lookup.Path+" "+lookup.Query), " ")
		end := a.Report.Begin(progress.Event{Phase: progress.LookingUp, Text: brief.Ends(asked, 160)})
		text, err := a.serve(ctx, t, lookup, max(budget, 300))
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			text = "error: " + err.Error()
		}
		end(progress.Event{Text: brief.Ends(asked, 160)})
		results = append(results, result{asked, text})
	}
	a.say(render("lookups", struct {
		Results []result
		Left    int
	}{results, maxLookupRounds - a.lookups}))
	return nil
}

func (a *Agent) serve(ctx context.Context, t task.Task, lookup reply.Lookup, budget int) (string, error) {
	switch lookup.Kind {
	case "read":
		return a.read(t, strings.TrimPrefix(cmp.Or(lookup.Path, lookup.Query), "./"), lookup.Line, budget)
	case "search":
		return a.Retriever(t.Draft).Search(ctx, lookup.Query, budget)
	case "explain":
		return a.explain(ctx, t, cmp.Or(lookup.Query, lookup.Path), budget)
	case "run":
		return a.runCommand(ctx, t, lookup.Query, budget)
	}
	return "", errors.New("the kinds are read, search, explain and run")
}

func (a *Agent) read(t task.Task, path string, line, budget int) (string, error) {
	excerpt, err := a.Retriever(t.Draft).Read(path, line, budget)
	if err != nil {
		return "", err
	}
	excerpt, fresh := excerpt.Without(a.Excerpts[a.round:])
	if !fresh {
		return "see above", nil
	}
	a.Excerpts = append(a.Excerpts, excerpt)
	return render("source", []retrieve.Excerpt{excerpt}), nil
}

// explain gives a symbol's definition too, which the model would ask for next.
func (a *Agent) explain(ctx context.Context, t task.Task, ref string, budget int) (string, error) {
	e := plan.New(a.TreeOf(t.Draft)).Explain(ref)
	text := e.Summary
	if len(e.RelatedRefs) > 0 {
		text += "\nrelated: " + strings.Join(e.RelatedRefs[:min(len(e.RelatedRefs), 20)], " ")
	}
	if e.Symbol == nil {
		return text, nil
	}
	excerpts, err := a.NewSource(ctx, t, retrieve.Query{Places: []retrieve.Place{{Path: e.Symbol.Path, Line: e.Symbol.Span.Start.Line}}, Budget: budget})
	return text + "\n" + render("source", excerpts), err
}

func (a *Agent) runCommand(ctx context.Context, t task.Task, command string, budget int) (string, error) {
	if a.commands == nil {
		return "", errors.New("commands cannot be run here, since there is no sandbox")
	}
	session, err := a.commands.Open(ctx, tree.Compose(t.Draft.Changes(), a.Guard.Masks())...)
	if err != nil {
		return "", err
	}
	defer session.Close()
	out := brief.NewWriter(1 << 20)
	exit, err := session.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", command}, Stdout: out, Stderr: out, Timeout: maxLookupTime, Untrusted: true})
	ending := fmt.Sprintf("exit status %d %s", exit.Status, exit.Limit)
	if exit.TimedOut {
		ending = "timed out"
	}
	return a.Fit(out.String(), budget) + "\n(" + strings.TrimSpace(ending) + ")", err
}
