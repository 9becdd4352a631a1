package jobs

import (
	"context"
	"fmt"
	"testing"
	"time"

	"poing/app/bot"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/providers"
	"poing/webhook"
)

func TestSummary(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		reports := make(chan bot.Report, 1)
		p := s.open()
		// finish works a request that was made some minutes ago.
		finish := func(subject string, minutes, pull int, levels ...evidence.Level) {
			report := bot.Report{Status: "failed", Result: &fixer.Result{Usage: providers.Usage{InputTokens: 100, CostUSD: 0.25}}}
			for _, level := range levels {
				report.Status, report.Commit, report.URL = "fixed", "abc", fmt.Sprint("https://example.invalid/pull/a/pull/", pull)
				report.Result.Findings = append(report.Result.Findings, fixer.Outcome{Outcome: fixer.WasFixed, Evidence: level})
			}
			id := p.ask(subject, fmt.Sprint(subject, minutes))
			p.exec(`UPDATE runs SET created_at = created_at - $2 WHERE id = $1`, id, minutes*60_000)
			reports <- report
			p.work(handler{handle: func(context.Context, bot.Run) (bot.Report, error) { return <-reports, nil }}).await(id, Status(report.Status))
			p.drain()
		}
		merge := func(subject string) {
			req := request(subject, "")
			req.Action = webhook.Merged
			s.must(p.Accept(s.Context(), req))
		}
		finish("shop#1", 2, 1, evidence.Proven, evidence.Inert)
		p.exec(`UPDATE totals SET day = day - 7`)
		finish("shop#1", 10, 1, evidence.Proven, evidence.Unexercised)
		merge("shop#1")
		merge("shop#1")
		merge("shop#9") // not one of Poing's
		merge("blog#5") // before the run ends
		finish("blog#4", 300, 5, evidence.Exercised)
		finish("blog#6", 1, 0)

		for _, test := range []struct {
			repository string
			days       int
			want       string
		}{
			{"", 8, "map[failed:1 fixed:3] map[exercised:1 proven:1 unexercised:1] 2 merged, 3 in 10m0s, 400 tokens, $1; first map[fixed:1] $0.25"},
			{"", 7, "map[failed:1 fixed:2] map[exercised:1 unexercised:1] 2 merged, 2 in 10m0s, 300 tokens, $0.75; first map[] $0"},
			{"acme/blog", 1, "map[failed:1 fixed:1] map[exercised:1] 1 merged, 1 in 5h0m0s, 200 tokens, $0.5; first map[failed:1 fixed:1] $0.5"},
			{"acme/none", 30, "map[] map[] 0 merged, 0 in 0s, 0 tokens, $0; first map[] $0"},
		} {
			sum, err := p.Summarize(s.Context(), test.repository, test.days)
			s.must(err)
			got := fmt.Sprintf("%v %v %d merged, %d in %v, %d tokens, $%v; first %v $%v", sum.Results, sum.Evidence, sum.Merged,
				sum.Fixes, sum.TimeToFix.Truncate(time.Minute), sum.Tokens, sum.Cost, sum.Days[0].Results, sum.Days[0].Cost)
			if got != test.want || p.count(`runs`) != 4 {
				s.Errorf("%q for %d days:\n got %s\nwant %s", test.repository, test.days, got, test.want)
			}
		}
	})
}

func TestDailyCostIsSharedByAllRepositories(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.DailyCost = 1
		h, calls := stepper()
		p := s.open().work(h)
		for i, want := range []float64{1, 0.25, 0, 1} {
			if i == 3 {
				p.exec(`UPDATE totals SET day = day - 1`)
			}
			subject := fmt.Sprintf("repo%d#1", i)
			id := p.ask(subject, subject)
			c := next(s, calls, subject)
			left := *budgetOf(s, c.Run).Dollars
			c.Journal.Record(fixer.Event{Usage: providers.Usage{InputTokens: 1, CostUSD: 0.75}})
			c.end <- nil
			if run := p.await(id, "fixed"); left != want || run.Cost != 0.75 {
				s.Errorf("run %d had $%v left, want $%v; it cost $%v", i, left, want, run.Cost)
			}
		}
	})
}
