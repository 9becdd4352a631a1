package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"poing/app/jobs"
	"poing/fixer/evidence"
	"poing/providers"
)

// periods are the choices of the overview, in days.
var periods = []int{1, 7, 30, jobs.MaxPeriod}

const defaultPeriod = 30

type overview struct {
	jobs.Summary
	choice
	Period             int
	Periods            []int
	Runs               int
	Outcomes, Levels   []tally
	RunsPlot, CostPlot plot
}

// tally is one row of a breakdown.
type tally struct {
	Name, Meaning string
	Runs          int
	Bar           bar
}

func (s *site) overviewPage(w http.ResponseWriter, r *http.Request) {
	view := overview{Periods: periods}
	if view.Period, _ = strconv.Atoi(r.FormValue("days")); !slices.Contains(periods, view.Period) {
		view.Period = defaultPeriod
	}
	var err error
	if view.choice, err = s.choose(r); err == nil {
		view.Summary, err = s.Runs.Summarize(r.Context(), view.Repository, view.Period)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	view.Outcomes, view.Runs = breakdown(view.Results, nil)
	view.Levels, _ = breakdown(view.Evidence, evidenceMeans)
	view.RunsPlot, view.CostPlot = plotRuns(view.Days), plotCost(view.Days)
	s.render(w, r, http.StatusOK, "overview", page{Title: "Overview", Live: "list", Data: view})
}

var evidenceMeans = map[evidence.Level]string{
	evidence.Proven:      "A test fails without the change and passes with it",
	evidence.Exercised:   "A passing test runs the changed lines",
	evidence.Inert:       "Only comments, documents or formatting changed",
	evidence.Unexercised: "No passing test runs some of the changed code",
	evidence.Unknown:     "It was not measured",
}

// breakdown lists counts, the largest first, and returns their sum.
func breakdown[K ~string](counts map[K]int, meanings map[K]string) (rows []tally, sum int) {
	for _, n := range counts {
		sum += n
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, tally{string(name), meanings[name], counts[name], bar{Width: max(100*float64(counts[name])/float64(sum), 1)}})
	}
	slices.SortStableFunc(rows, func(a, b tally) int { return cmp.Compare(b.Runs, a.Runs) })
	return rows, sum
}

// plot is a chart with a column for each day. Lengths are in per cent.
type plot struct {
	Label, Top, First, Last string
	Columns                 []column
}

type column struct {
	Title    string
	X, Width float64
	Parts    []part // from the bottom up
}

type part struct {
	Tone      string
	Y, Height float64
}

// newPlot stacks each day's amounts by tone, and scales them to the highest day.
func newPlot(days []jobs.Day, format func(float64) string, amounts func(jobs.Day) (byTone map[string]float64, words string)) plot {
	const date = "2 Jan"
	p := plot{First: days[0].Date.Format(date), Last: days[len(days)-1].Date.Format(date)}
	slot, top := 100/float64(len(days)), 0.0
	for i, day := range days {
		byTone, words := amounts(day)
		c := column{Title: day.Date.Format(date) + ": " + words, X: (float64(i) + 0.12) * slot, Width: 0.76 * slot}
		sum := 0.0
		for _, tone := range []string{"good", "warn", "bad", "quiet", "busy"} {
			if amount := byTone[tone]; amount > 0 {
				sum += amount
				c.Parts = append(c.Parts, part{tone, sum, amount})
			}
		}
		p.Columns, top = append(p.Columns, c), max(top, sum)
	}
	for _, c := range p.Columns {
		for i, unscaled := range c.Parts {
			c.Parts[i] = part{unscaled.Tone, 100 - 100*unscaled.Y/top, 100 * unscaled.Height / top}
		}
	}
	p.Top = format(top)
	return p
}

func plotRuns(days []jobs.Day) plot {
	p := newPlot(days, func(runs float64) string { return number(int(runs)) }, func(day jobs.Day) (map[string]float64, string) {
		byTone := map[string]float64{}
		var words []string
		rows, _ := breakdown(day.Results, nil)
		for _, row := range rows {
			byTone[tone(row.Name)] += float64(row.Runs)
			words = append(words, fmt.Sprint(number(row.Runs), " ", row.Name))
		}
		return byTone, cmp.Or(strings.Join(words, ", "), "no runs")
	})
	p.Label = "Runs each day"
	return p
}

func plotCost(days []jobs.Day) plot {
	p := newPlot(days, providers.Dollars, func(day jobs.Day) (map[string]float64, string) {
		if day.Cost == 0 {
			return nil, "no known cost"
		}
		return map[string]float64{"busy": day.Cost}, providers.Dollars(day.Cost)
	})
	p.Label = "Cost each day"
	return p
}
