// Package ask calls a model within a run's budget, and turns its replies into
// proposals. Both proposers that use a model go through it.
package ask

import (
	"cmp"
	"context"
	"fmt"

	"poing/fixer/progress"
	"poing/fixer/reply"
	"poing/fixer/task"
	"poing/providers"
)

// defaultWindow is assumed of a model that does not say.
const defaultWindow = 64_000

// Client is one run's use of a model.
type Client struct {
	Model     providers.Model
	MaxTokens int
	MaxCost   float64 // US dollars; 0 is no limit
	Report    *progress.Reporter

	Traits   providers.Traits // set by LoadTraits
	Usage    providers.Usage
	Answerer string // the model that answered last, which may be a fallback
}

// LoadTraits asks what the model can take. After a prompt that was too long,
// the service may have named its real limit.
func (c *Client) LoadTraits(ctx context.Context) (err error) {
	c.Traits, err = c.Model.Traits(ctx)
	c.Traits.Window = cmp.Or(c.Traits.Window, defaultWindow)
	return err
}

// Ask sends req if the budget allows it, and if the window leaves room tokens
// for the answer. Its error is then a [*task.LimitError] or [providers.ErrTooLong].
func (c *Client) Ask(ctx context.Context, req providers.Request, room int) (providers.Response, error) {
	if err := c.allow(providers.EstimateTokens(req.Text()), room); err != nil {
		return providers.Response{}, err
	}
	req.TokensLeft = c.MaxTokens - c.Usage.Tokens()
	prompt := req.Messages[len(req.Messages)-1].Text
	if len(req.Messages) == 1 {
		prompt = req.System + "\n" + prompt
	}
	end := c.Report.Begin(progress.Event{Phase: progress.Asking, Text: "asking " + c.Traits.Name, Prompt: prompt})
	response, err := c.Model.Generate(ctx, req)
	c.Usage.Add(response.Usage)
	if err != nil {
		end(progress.Event{Text: c.Traits.Name + " gave no answer", Detail: err.Error(), Usage: response.Usage})
		return response, err
	}
	c.Answerer = cmp.Or(response.Model, c.Traits.Name)
	end(progress.Event{
		Text:  fmt.Sprintf("%s answered (%d tokens in, %d out)", c.Answerer, response.Usage.InputTokens, response.Usage.OutputTokens),
		Reply: reply.Visible(response.Text), Usage: response.Usage,
	})
	return response, nil
}

func (c *Client) allow(need, room int) error {
	used := c.Usage
	switch {
	case used.Tokens()+need > c.MaxTokens:
		return &task.LimitError{Reason: fmt.Sprintf("the next call would pass the budget of %d tokens (max_tokens), of which %d are used", c.MaxTokens, used.Tokens())}
	// The next call is taken to cost what the earlier ones did.
	case c.MaxCost > 0 && used.CostUSD+used.CostUSD/float64(max(used.ModelCalls, 1)) > c.MaxCost:
		return &task.LimitError{Reason: fmt.Sprintf("the next call would pass the budget of %s (max_cost), of which %s is spent", providers.Dollars(c.MaxCost), providers.Dollars(used.CostUSD))}
	case need+room > c.Traits.Window:
		return fmt.Errorf("%w: it needs about %d tokens, and %s takes %d; choose a model with a larger window", providers.ErrTooLong, need+room, c.Traits.Name, c.Traits.Window)
	}
	return nil
}
