package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"poing/fixer/reply"
	"poing/internal/brief"
	"poing/providers"
)

// An agent's sandbox takes this much inline, in bytes.
const (
	maxAgentFile  = 900 << 10
	maxAgentFiles = 1800 << 10
)

// say adds a turn of ours to the conversation.
func (c *conversation) say(text string) {
	if c.traits.Small {
		c.messages, text = nil, c.smallTurn(text)
	}
	c.messages = append(c.messages, providers.Message{Role: providers.User, Text: c.redact(text)})
}

// ask sends the conversation, within the window and the run's budget.
func (c *conversation) ask(ctx context.Context) (providers.Response, error) {
	for shrunk := 0; ; shrunk++ {
		req := c.request()
		need := providers.EstimateTokens(req.Text())
		if c.usage.Tokens()+need > c.Config.MaxTokens {
			return providers.Response{}, &giveUp{fmt.Sprintf("the next call would pass the budget of %d tokens (max_tokens), of which %d are used", c.Config.MaxTokens, c.usage.Tokens())}
		}
		var response providers.Response
		var err error
		if need+c.size.answer > c.traits.Window {
			err = fmt.Errorf("%w: it needs about %d tokens, and %s takes %d; choose a model with a larger window", providers.ErrTooLong, need+c.size.answer, c.traits.Name, c.traits.Window)
		} else {
			response, err = c.generate(ctx, req)
		}
		if !errors.Is(err, providers.ErrTooLong) || shrunk == 3 {
			return response, err
		}
		if err := c.shrink(ctx); err != nil {
			return response, err
		}
	}
}

func (c *conversation) generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	prompt := c.messages[len(c.messages)-1].Text
	if len(c.messages) == 1 {
		prompt = req.System + "\n" + prompt
	}
	end := c.begin(Event{Phase: Asking, Text: "asking " + c.traits.Name, Prompt: prompt})
	response, err := c.Model.Generate(ctx, req)
	c.usage.Add(response.Usage)
	if err != nil {
		end(Event{Text: c.traits.Name + " gave no answer", Detail: err.Error(), Usage: response.Usage})
		return response, err
	}
	c.model, c.continuation = cmp.Or(response.Model, c.traits.Name), response.Continuation
	visible := reply.Visible(response.Text)
	end(Event{Text: fmt.Sprintf("%s answered (%d tokens in, %d out)", c.model, response.Usage.InputTokens, response.Usage.OutputTokens), Reply: visible, Usage: response.Usage})
	if response.Stop == providers.CutOff {
		visible = brief.Ends(visible, 600)
	}
	c.messages = append(c.messages, providers.Message{Role: providers.Assistant, Text: cmp.Or(visible, "(nothing)")})
	return response, nil
}

func (c *conversation) request() providers.Request {
	req := providers.Request{
		Messages:     c.messages,
		Continuation: c.continuation,
		TokensLeft:   c.Config.MaxTokens - c.usage.Tokens(),
		Temperature:  0.2,
	}
	if c.traits.Small {
		c.simplify(&req)
		return req
	}
	req.Schema = reply.Schema
	req.System = render("system", systemData{CanRun: c.site.Lookups != nil, Pushed: c.req.Destination != ToWorkTree, Agent: c.traits.TakesFiles})
	if c.traits.TakesFiles && c.continuation == "" {
		req.Files = c.agentFiles()
	}
	return req
}

// agentFiles returns, whole, the files that the prompt shows parts of.
func (c *conversation) agentFiles() []providers.File {
	var files []providers.File
	room := maxAgentFiles
	for _, excerpt := range c.excerpts {
		if slices.ContainsFunc(files, func(f providers.File) bool { return f.Path == excerpt.Path }) {
			continue
		}
		if content, err := c.site.Workspace.ReadFile(excerpt.Path); err == nil && len(content) <= min(room, maxAgentFile) {
			files, room = append(files, providers.File{Path: excerpt.Path, Content: c.redact(string(content))}), room-len(content)
		}
	}
	return files
}

// shrink starts the conversation afresh from the current draft. If it was
// already at its start, it also shows less.
func (c *conversation) shrink(ctx context.Context) error {
	if err := c.loadTraits(ctx); err != nil { // the service may have named its real limit
		return err
	}
	if len(c.messages) == 1 {
		s, fit := &c.size, sizesFor(c.traits)
		s.steps, s.answer = max(s.steps/2, 1), fit.answer
		s.said, s.source, s.diff, s.guidelines = min(s.said/2, fit.said), min(s.source/2, fit.source), min(s.diff/2, fit.diff), min(s.guidelines/2, fit.guidelines)
	}
	c.continuation = ""
	return c.open(ctx)
}
