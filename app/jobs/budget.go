package jobs

import (
	"fmt"
	"math"

	"poing/app/bot"
)

// Money is stored in millionths of a dollar, so that sums are exact.
func micros(dollars float64) int64 { return int64(math.Round(dollars * 1e6)) }
func dollars(micros int64) float64 { return float64(micros) / 1e6 }

// budgetLeft reads what the run may still spend today. It waits its turn among
// the writes, so that it sees each charge that was recorded before it.
func (l *lease) budgetLeft() (left bot.Budget, err error) {
	const today = `SELECT coalesce(max(amount), 0) FROM totals WHERE repository = $1 AND measure = $2 AND day = $3`
	opts := l.q.opts
	err = l.q.write(func(b *batch) error {
		if opts.DailyTokens > 0 {
			spent, err := column[int](b.row(today, l.repository, tokensSpent, day(b.now)))
			if err != nil {
				return err
			}
			left.Tokens = new(max(opts.DailyTokens-spent, 0))
		}
		if opts.DailyCost > 0 {
			spent, err := column[int64](b.row(today, allRepositories, moneySpent, day(b.now)))
			if err != nil {
				return err
			}
			left.Dollars = new(max(opts.DailyCost-dollars(spent), 0))
		}
		return nil
	})
	if err != nil {
		return bot.Budget{}, fmt.Errorf("reading the day's budget: %w", err)
	}
	return left, nil
}

// charge adds to what the run, and its repository today, have spent.
func (l *lease) charge(b *batch, tokens int, cost int64) error {
	tokens, cost = max(tokens, 0), max(cost, 0)
	if tokens == 0 && cost == 0 {
		return nil
	}
	if err := b.do(`UPDATE runs SET tokens = tokens + $2, cost = cost + $3 WHERE seq = $1`, l.seq, tokens, cost); err != nil {
		return err
	}
	return b.count(l.repository, b.now, spending(tokens, cost)...)
}

func spending(tokens int, cost int64) []total {
	price := total{measure: moneySpent, amount: cost}
	if cost == 0 {
		price = total{measure: tokensUnpriced, amount: int64(tokens)}
	}
	return []total{{measure: tokensSpent, amount: int64(tokens)}, price}
}
