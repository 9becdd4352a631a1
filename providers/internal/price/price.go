// Package price turns tokens into dollars. It never guesses a model's price.
package price

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"poing/providers"
)

// Price is in US dollars per million tokens.
type Price struct{ In, Cached, Out, CacheWrite float64 }

// writeFactor is what Anthropic and OpenAI charge for input that they write to
// the cache. No other service reports such tokens.
const writeFactor = 1.25

// Parse reads IN,CACHED,OUT, and the price of a cache write if that follows.
func Parse(text string) (Price, error) {
	wrong := errors.New("give the dollars per million tokens as IN,CACHED,OUT, such as 3,0.30,15")
	var n []float64
	for field := range strings.SplitSeq(text, ",") {
		dollars, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(field), "$"), 64)
		if err != nil || dollars < 0 || math.IsNaN(dollars) || dollars > 1e6 {
			return Price{}, wrong
		}
		n = append(n, dollars)
	}
	if len(n) == 3 {
		n = append(n, n[0]*writeFactor)
	}
	if len(n) != 4 {
		return Price{}, wrong
	}
	return Price{In: n[0], Cached: n[1], Out: n[2], CacheWrite: n[3]}, nil
}

// Of returns the cost of u.
func (p Price) Of(u providers.Usage) float64 {
	fresh := max(u.InputTokens-u.CachedTokens-u.CacheWriteTokens, 0)
	return (float64(fresh)*p.In + float64(u.CachedTokens)*p.Cached + float64(u.CacheWriteTokens)*p.CacheWrite + float64(u.OutputTokens)*p.Out) / 1e6
}

// Model fills in the cost of each answer: from Given, the service's own figure
// or the catalogue, in that order.
type Model struct {
	providers.Model
	Name    string
	Given   *Price // by the operator; may be nil
	Listing Listing
	Unknown func(model string) // hears of each answer that has no price
}

// Generate implements [providers.Model].
func (m Model) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	resp, err := m.Model.Generate(ctx, req)
	switch usage := &resp.Usage; {
	case m.Given != nil:
		usage.CostUSD = m.Given.Of(*usage)
	case usage.CostUSD > 0 || usage.Tokens() == 0:
	default:
		// An alias is priced as the model that it stands for.
		if listed, found := m.Listing.Price(resp.Model, m.Name); found {
			usage.CostUSD = listed.Of(*usage)
		} else {
			m.Unknown(resp.Model)
		}
	}
	return resp, err
}
