package web

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"poing/app/bot"
	"poing/app/jobs"
	"poing/fixer"
)

const pageSize = 50

// statuses are the choices of the filter.
var statuses = []jobs.Status{
	jobs.Running, jobs.Queued, jobs.Paused, jobs.Received,
	jobs.Status(fixer.Fixed), jobs.Status(fixer.Partial), jobs.Status(fixer.Untested), bot.StatusHandedOver,
	jobs.Status(fixer.Clean), jobs.Status(fixer.Failed), bot.StatusVerified, bot.StatusRejected, bot.StatusAnswered, bot.StatusSettled,
	jobs.Errored, jobs.Stopped, jobs.Ignored,
}

// choice is the repository that a page is about, or "" for all, and those on offer.
type choice struct {
	Repository   string
	Repositories []jobs.Repository
}

func (s *site) choose(r *http.Request) (c choice, err error) {
	c.Repository = r.FormValue("repository")
	c.Repositories, err = s.Runs.Repositories(r.Context())
	if c.Repository != "" && !slices.ContainsFunc(c.Repositories, func(r jobs.Repository) bool { return r.Name == c.Repository }) {
		c.Repositories = append(c.Repositories, jobs.Repository{Name: c.Repository})
	}
	return c, err
}

type runsView struct {
	choice
	Filter                   jobs.Filter
	Statuses                 []jobs.Status
	Runs                     []jobs.Run
	Running, Waiting, Paused int
	Today                    jobs.Summary
	TokenBudget              int     // only with one repository chosen
	CostBudget               float64 // only with none
	Newest, Older            string
	InstallURL               string
}

func (s *site) runsPage(w http.ResponseWriter, r *http.Request) {
	if s.Setup.pending() {
		http.Redirect(w, r, "/setup", http.StatusSeeOther)
		return
	}
	view, err := s.listRuns(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if view.Repository == "" {
		view.CostBudget = s.DailyCost
	} else {
		view.TokenBudget = s.DailyTokens
	}
	if len(view.Repositories) == 0 {
		view.InstallURL = s.InstallURL(r.Context())
	}
	for _, repository := range view.Repositories {
		if n := repository.Unfinished; view.Repository == "" || view.Repository == repository.Name {
			view.Running += n[jobs.Running]
			view.Waiting += n[jobs.Received] + n[jobs.Admitting] + n[jobs.Queued]
			view.Paused += n[jobs.Paused]
		}
	}
	// Ages change by themselves, so the list is always sent anew.
	s.render(w, r, http.StatusOK, "runs", page{Title: "Runs", Live: "list", Data: view})
}

func (s *site) listRuns(r *http.Request) (view runsView, err error) {
	if view.choice, err = s.choose(r); err != nil {
		return view, err
	}
	filter := jobs.Filter{Repository: view.Repository, Status: jobs.Status(r.FormValue("status")), Search: strings.TrimSpace(r.FormValue("q"))}
	filter.Before, _ = strconv.ParseInt(r.FormValue("before"), 10, 64) // anything else is the first page
	view.Filter, view.Statuses = filter, statuses
	if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
		view.Statuses = append(slices.Clip(statuses), filter.Status)
	}
	if view.Runs, err = s.Runs.List(r.Context(), filter, pageSize+1); err != nil {
		return view, err
	}
	if len(view.Runs) > pageSize {
		view.Runs = view.Runs[:pageSize]
		view.Older = pageURL(filter, view.Runs[pageSize-1].Seq)
	}
	if filter.Before > 0 {
		view.Newest = pageURL(filter, 0)
	}
	view.Today, err = s.Runs.Summarize(r.Context(), view.Repository, 1)
	return view, err
}

func pageURL(filter jobs.Filter, before int64) string {
	query := url.Values{}
	if filter.Repository != "" {
		query.Set("repository", filter.Repository)
	}
	if filter.Status != "" {
		query.Set("status", string(filter.Status))
	}
	if filter.Search != "" {
		query.Set("q", filter.Search)
	}
	if before > 0 {
		query.Set("before", strconv.FormatInt(before, 10))
	}
	return "/?" + query.Encode()
}
