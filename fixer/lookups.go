package fixer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/fixer/plan"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/internal/brief"
	"poing/internal/redact"
	"poing/providers"
	"poing/runners/sandbox"
)

const (
	maxLookups    = 8 // in one reply
	maxLookupTime = 2 * time.Minute
)

// lookUp serves a reply's look-ups. One that fails is answered with the reason.
func (c *conversation) lookUp(ctx context.Context, lookups []reply.Lookup) error {
	c.lookups++
	c.round = len(c.excerpts)
	lookups = lookups[:min(len(lookups), maxLookups)]
	budget := min(c.size.lookup, c.size.lookup*3/len(lookups))
	type result struct{ Asked, Text string }
	var results []result
	for _, lookup := range lookups {
		asked := strings.Join(strings.Fields(lookup.Kind+" "+lookup.Path+" "+lookup.Query), " ")
		end := c.begin(Event{Phase: LookingUp, Text: brief.Ends(asked, 160)})
		text, err := c.serve(ctx, lookup, max(budget, 300))
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			text = "error: " + err.Error()
		}
		end(Event{Text: brief.Ends(asked, 160)})
		results = append(results, result{asked, text})
	}
	c.say(render("lookups", struct {
		Results []result
		Left    int
	}{results, maxLookupRounds - c.lookups}))
	return nil
}

func (c *conversation) serve(ctx context.Context, lookup reply.Lookup, budget int) (string, error) {
	switch lookup.Kind {
	case "read":
		return c.read(strings.TrimPrefix(cmp.Or(lookup.Path, lookup.Query), "./"), lookup.Line, budget)
	case "search":
		return c.retriever().Search(ctx, lookup.Query, budget)
	case "explain":
		return c.explain(ctx, cmp.Or(lookup.Query, lookup.Path), budget)
	case "run":
		return c.runCommand(ctx, lookup.Query, budget)
	}
	return "", errors.New("the kinds are read, search, explain and run")
}

func (c *conversation) read(path string, line, budget int) (string, error) {
	excerpt, err := c.retriever().Read(path, line, budget)
	if err != nil {
		return "", err
	}
	excerpt, fresh := excerpt.Without(c.excerpts[c.round:])
	if !fresh {
		return "see above", nil
	}
	c.excerpts = append(c.excerpts, excerpt)
	return render("source", []retrieve.Excerpt{excerpt}), nil
}

// explain gives a symbol's definition too, which the model would ask for next.
func (c *conversation) explain(ctx context.Context, ref string, budget int) (string, error) {
	e := plan.New(c.site.Workspace).Explain(ref)
	text := e.Summary
	if len(e.RelatedRefs) > 0 {
		text += "\nrelated: " + strings.Join(e.RelatedRefs[:min(len(e.RelatedRefs), 20)], " ")
	}
	if e.Symbol == nil {
		return text, nil
	}
	excerpts, err := c.newSource(ctx, retrieve.Query{Places: []retrieve.Place{{Path: e.Symbol.Path, Line: e.Symbol.Span.Start.Line}}, Budget: budget})
	return text + "\n" + render("source", excerpts), err
}

func (c *conversation) runCommand(ctx context.Context, command string, budget int) (string, error) {
	if c.site.Lookups == nil {
		return "", errors.New("commands cannot be run here, since there is no sandbox")
	}
	if err := c.base.wait(); err != nil { // for the dependencies
		return "", err
	}
	session, err := c.site.Lookups.OpenCopy(ctx)
	if err != nil {
		return "", err
	}
	defer session.Close()
	files, err := c.site.Workspace.Files()
	if secrets := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !redact.SecretFile(path) }); err == nil && len(secrets) > 0 {
		var exit sandbox.Exit
		if exit, err = session.Run(ctx, sandbox.Command{Args: append([]string{"rm", "-f", "--"}, secrets...)}); err == nil && exit.Status != 0 {
			err = errors.New("the repository's secret files could not be hidden")
		}
	}
	if err != nil {
		return "", err
	}
	var out bytes.Buffer // the sandbox caps what a command may print
	exit, err := session.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", command}, Stdout: &out, Stderr: &out, Timeout: min(maxLookupTime, c.Config.TestTimeout)})
	ending := fmt.Sprintf("exit status %d %s", exit.Status, exit.Limit)
	if exit.TimedOut {
		ending = "timed out"
	}
	return brief.Ends(c.redact(out.String()), budget*providers.BytesPerToken) + "\n(" + strings.TrimSpace(ending) + ")", err
}
