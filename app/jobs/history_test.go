package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"poing/app/bot"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/providers"
)

func TestHistoryHoldsNoSecretsAndIsBounded(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.timeline = 2 * maxText
		p := s.open().work(handler{handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
			for range 3 {
				run.Journal.Record(fixer.Event{Text: "hunter2", Prompt: "hunter2" + strings.Repeat("é", maxText)})
			}
			return bot.Report{Status: "fixed", Message: "hunter2", Result: &fixer.Result{
				Diff: "+hunter2", Summary: "hunter2", Findings: []fixer.Outcome{{Title: "hunter2"}},
				Caveats: []string{"hunter2"}, Checks: []fixer.CheckReport{{After: &fixer.Tally{Cause: "hunter2"}}},
				Changes: []patch.Change{{Path: "whole file"}}, Edits: []patch.Edit{{Find: "hunter2"}},
			}}, nil
		}})
		req := request("shop#1", "a")
		req.Title, req.Body, req.Instructions = "hunter2", "hunter2", "hunter2"
		run := p.await(p.send(req), "fixed")
		if result := run.Report.Result; result.Diff != "+[hidden]" || result.Changes != nil {
			s.Errorf("%+v", result)
		}
		if p.count(`runs WHERE request || report || message LIKE '%hunter2%'`)+p.count(`events WHERE event LIKE '%hunter2%'`) > 0 {
			s.Error("the secret is stored")
		}
		events, err := p.Timeline(s.Context(), run)
		if err != nil || len(events) != 3 {
			s.Fatalf("%d events: %v", len(events), err)
		}
		if prompt := events[0].Prompt; len(prompt) > maxText+100 || !strings.HasSuffix(prompt, "were not kept]") || events[2].Prompt != "" || events[2].Text == "" {
			s.Errorf("prompts of %d and %d bytes", len(prompt), len(events[2].Prompt))
		}
	})
}

func budgetOf(t testing.TB, run bot.Run) bot.Budget {
	left, err := run.Budget()
	if err != nil {
		t.Error(err)
	}
	return left
}

func TestDailyTokens(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.DailyTokens = 1000
		left := make(chan int, 1)
		p := s.open().work(handler{handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
			left <- *budgetOf(s, run).Tokens
			run.Journal.Record(fixer.Event{Usage: providers.Usage{InputTokens: 400, OutputTokens: 100}})
			// The result knows of more than the timeline; none is counted twice.
			return bot.Report{Status: "failed", Result: &fixer.Result{Usage: providers.Usage{InputTokens: 600}}}, nil
		}})
		check := func(subject string, want int) {
			s.Helper()
			run := p.await(p.ask(subject, subject), "failed")
			if got := <-left; got != want || run.Tokens != 600 {
				s.Errorf("%s had %d tokens left, want %d; it spent %d", subject, got, want, run.Tokens)
			}
		}
		check("shop#1", 1000)
		check("shop#2", 400)
		check("shop#3", 0)
		check("blog#1", 1000)
		p.exec(`UPDATE totals SET day = day - 10`)
		check("shop#4", 1000)
		if today, err := p.Summarize(s.Context(), "acme/shop", 1); err != nil || today.Tokens != 600 || today.Unpriced != 600 {
			s.Errorf("%+v: %v", today, err)
		}
	})
}

func TestNoBudgetIsNoLimit(t *testing.T) {
	t.Parallel()
	h, calls := stepper()
	newScene(t, "").open().work(h).ask("shop#1", "a")
	if left := budgetOf(t, next(t, calls, "a").Run); left != (bot.Budget{}) {
		t.Errorf("%+v is left", left)
	}
}

func (p *process) listed(filter Filter, limit int) (identities []string, last int64) {
	p.t.Helper()
	runs, err := p.List(context.Background(), filter, limit)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, run := range runs {
		identities, last = append(identities, run.Request.Identity), run.Seq
	}
	return identities, last
}

func TestList(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		a, b := request("shop#1", "a"), request("blog#12", "b")
		a.Title = "Rund 100% für ÜBERGRÖSSEN"
		b.Title = `Escape a_b in C:\2 (see 1)`
		p.send(a)
		p.send(b)
		if err := p.Cancel(s.Context(), p.ask("shop#2", "c"), "mona"); err != nil {
			s.Fatal(err)
		}
		_, second := p.listed(Filter{}, 2)
		for filter, want := range map[Filter][]string{
			{}:                        {"c", "b", "a"},
			{Before: second}:          {"a"},
			{Repository: "acme/shop"}: {"c", "a"},
			{Status: Received}:        {"b", "a"},
			{Repository: "acme/shop", Status: Stopped}: {"c"},
			{Search: " übergr  RUND "}:                 {"a"},
			{Search: "%"}:                              {"a"},
			{Search: "_"}:                              {"b"},
			{Search: `\`}:                              {"b"},
			{Search: "#1"}:                             {"a"},
			{Search: "2"}:                              {"c", "b"},
			{Search: "2", Repository: "acme/shop", Status: Stopped}: {"c"},
			{Search: "99999999999999999999 \x00"}:                   nil,
			{Search: "#9999999999"}:                                 nil,
			{Repository: "' OR ''='\x00\xff"}:                       nil,
		} {
			if got, _ := p.listed(filter, 10); !slices.Equal(got, want) {
				s.Errorf("%+v lists %v, want %v", filter, got, want)
			}
		}
	})
}

func TestPrune(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.history, s.limits.timelines = 3, 150
		p := s.open()
		for _, run := range []struct {
			repo, identity string
			days           int // since it finished; 0 is unfinished
		}{{"shop", "unfinished", 0}, {"shop", "surplus", 8}, {"shop", "recent", 1}, {"gone", "old", 91}, {"shop", "kept", 30}, {"shop", "newest", 1}} {
			p.ask(run.repo+"#1", run.identity)
			p.exec(`INSERT INTO events (run, at, event) SELECT seq, 1, '{}' FROM runs WHERE identity = $1`, run.identity)
			p.exec(`UPDATE runs SET timeline_bytes = 100, created_at = 1`)
			if run.days > 0 {
				p.exec(`UPDATE runs SET status = 'fixed', finished_at = $2 WHERE identity = $1`, run.identity, time.Now().AddDate(0, 0, -run.days).UnixMilli())
			}
		}
		if err := p.prune(s.Context()); err != nil {
			s.Fatal(err)
		}
		if got, _ := p.listed(Filter{}, 10); !slices.Equal(got, []string{"newest", "kept", "recent", "unfinished"}) {
			s.Errorf("kept %v", got)
		}
		wanted := p.count(`events JOIN runs ON run = runs.seq WHERE identity IN ('newest', 'unfinished')`)
		if wanted != 2 || p.count(`events`) != 2 || p.count(`repositories`) != 1 {
			s.Errorf("%d timelines, %d repositories", p.count(`events`), p.count(`repositories`))
		}
	})
}

func TestMetricsCountAndNameNobody(t *testing.T) {
	t.Parallel()
	p := newScene(t, "").open().work(handler{handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
		run.Journal.Record(fixer.Event{Usage: providers.Usage{ModelCalls: 1, InputTokens: 70, CachedTokens: 30, OutputTokens: 5}})
		run.Journal.Record(fixer.Event{Usage: providers.Usage{OutputTokens: 1, CostUSD: 0.5}})
		return fixed, nil
	}})
	p.await(p.ask("shop#1", "a"), "fixed")
	p.ask("shop#1", "a")
	p.drain()
	families, err := p.opts.Metrics.(prometheus.Gatherer).Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = metric.GetCounter().GetValue()
		}
	}
	for name, want := range map[string]float64{
		"poing_requests_total accepted": 1, "poing_requests_total duplicate": 1, "poing_runs_total fixed": 1,
		"poing_tokens_total input": 40, "poing_tokens_total cached": 30, "poing_tokens_total output": 6,
		"poing_cost_dollars_total": 0.5, "poing_unpriced_tokens_total": 75,
	} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
	if text := fmt.Sprint(families); strings.Contains(text, "acme") || strings.Contains(text, "shop") || strings.Contains(text, "mona") {
		t.Error(text)
	}
}
