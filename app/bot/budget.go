package bot

import (
	"context"
	"math"

	"poing/app/bot/task"
	"poing/config"
	fixertask "poing/fixer/task"
	"poing/providers"
)

// Budget is what is left for the day. A nil field is no limit.
type Budget struct {
	Tokens  *int     // the repository's
	Dollars *float64 // the server's
}

// usedUp says what has run out, if anything.
func (b Budget) usedUp() string {
	switch {
	case b.Tokens != nil && *b.Tokens <= 0:
		return "this repository has used up its tokens for the day"
	case b.Dollars != nil && *b.Dollars <= 0:
		return "the server has used up its money for the day"
	}
	return ""
}

func (r Run) budgetLeft() (Budget, error) {
	if r.Budget == nil {
		return Budget{}, nil
	}
	return r.Budget()
}

// limit keeps a run within what is left of the day's budgets, and of its own.
func (h *handling) limit(settings *config.Fix, spent providers.Usage) error {
	left, err := h.budgetLeft()
	if err != nil {
		return err
	} else if why := left.usedUp(); why != "" {
		return task.Fail("No model was asked, since %s. Ask again tomorrow, or have the server's operator raise the budget.", why)
	}
	if settings.MaxTokens = max(settings.MaxTokens-spent.Tokens(), 1); settings.MaxCost > 0 {
		settings.MaxCost = max(settings.MaxCost-spent.CostUSD, math.SmallestNonzeroFloat64) // 0 is no limit
	}
	if left.Tokens != nil {
		settings.MaxTokens = min(settings.MaxTokens, *left.Tokens)
	}
	if left.Dollars != nil {
		CapCost(settings, *left.Dollars)
	}
	return nil
}

// CapCost lowers what a run may cost to some dollars; 0 is no cap.
func CapCost(settings *config.Fix, dollars float64) {
	if dollars > 0 && (settings.MaxCost == 0 || dollars < settings.MaxCost) {
		settings.MaxCost = dollars
	}
}

// Metered returns a model that looks at the day's budget before each call,
// since other runs spend from it meanwhile. It returns nil for nil.
func (w Work) Metered(model providers.Model) providers.Model {
	if model == nil || w.budget == nil {
		return model
	}
	return metered{model, w.budget}
}

type metered struct {
	providers.Model
	budget func() (Budget, error)
}

func (m metered) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	left, err := m.budget()
	if err != nil {
		return providers.Response{}, err
	} else if why := left.usedUp(); why != "" {
		return providers.Response{}, &fixertask.LimitError{Reason: why}
	}
	return m.Model.Generate(ctx, req)
}
