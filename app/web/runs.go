package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"poing/app/jobs"
	"poing/fixer"
)

const pageSize = 50

// statuses are the choices of the filter.
var statuses = []jobs.Status{
	jobs.Running, jobs.Queued, jobs.Paused, jobs.Received,
	jobs.Status(fixer.Fixed), jobs.Status(fixer.Partial), jobs.Status(fixer.Untested), jobs.Status(fixer.Clean), jobs.Status(fixer.Failed),
	jobs.Errored, jobs.Stopped, jobs.Ignored,
}

type runsView struct {
	Filter                   jobs.Filter
	Statuses                 []jobs.Status
	Repositories             []jobs.Repository
	Runs                     []jobs.Run
	Running, Waiting, Paused int
	Tokens, Budget           int // today's; Budget only with one repository chosen
	Newest, Older            string
	InstallURL               string
}

func (s *site) runsPage(w http.ResponseWriter, r *http.Request) {
	if s.Setup.pending() {
		http.Redirect(w, r, "/setup", http.StatusSeeOther)
		return
	}
	view := runsView{Statuses: statuses, InstallURL: s.InstallURL()}
	view.Filter = jobs.Filter{Repository: r.FormValue("repository"), Status: jobs.Status(r.FormValue("status"))}
	view.Filter.Before, _ = strconv.ParseInt(r.FormValue("before"), 10, 64) // anything else is the first page
	var err error
	if view.Runs, err = s.Runs.List(r.Context(), view.Filter, pageSize+1); err == nil {
		view.Repositories, err = s.Runs.Repositories(r.Context())
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if len(view.Runs) > pageSize {
		view.Runs = view.Runs[:pageSize]
		view.Older = pageURL(view.Filter, view.Runs[pageSize-1].Seq)
	}
	if view.Filter.Before > 0 {
		view.Newest = pageURL(view.Filter, 0)
	}
	chosen := view.Filter.Repository
	if chosen != "" {
		view.Budget = s.DailyTokens
		if !slices.ContainsFunc(view.Repositories, func(r jobs.Repository) bool { return r.Name == chosen }) {
			view.Repositories = append(view.Repositories, jobs.Repository{Name: chosen})
		}
	}
	for _, repository := range view.Repositories {
		if n := repository.Unfinished; chosen == "" || chosen == repository.Name {
			view.Running += n[jobs.Running]
			view.Waiting += n[jobs.Received] + n[jobs.Admitting] + n[jobs.Queued]
			view.Paused += n[jobs.Paused]
			view.Tokens += repository.TokensToday
		}
	}
	// Ages change by themselves, so the list is always sent anew.
	s.render(w, r, http.StatusOK, "runs", page{Title: "Runs", Live: "list", Data: view})
}

func pageURL(filter jobs.Filter, before int64) string {
	query := url.Values{}
	if filter.Repository != "" {
		query.Set("repository", filter.Repository)
	}
	if filter.Status != "" {
		query.Set("status", string(filter.Status))
	}
	if before > 0 {
		query.Set("before", strconv.FormatInt(before, 10))
	}
	return "/?" + query.Encode()
}

type runView struct {
	jobs.Run
	timeline
	SubjectURL, CommitURL string
}

func (s *site) runPage(w http.ResponseWriter, r *http.Request) {
	run, err := s.Runs.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if r.Header.Get("Poing-Live") == run.Revision {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	events, err := s.Runs.Timeline(r.Context(), run)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	repository := s.GitHubURL + "/" + url.PathEscape(run.Request.Owner) + "/" + url.PathEscape(run.Request.Repo)
	view := runView{
		Run: run, timeline: newTimeline(run, events),
		SubjectURL: fmt.Sprintf("%s/issues/%d", repository, run.Request.Number), // GitHub forwards a pull request's
		CommitURL:  repository + "/commit/" + url.PathEscape(run.Report.Commit),
	}
	p := page{Title: run.Request.Subject() + " · " + string(run.Status), Data: view}
	if !run.Status.Final() {
		p.Live = run.Revision
	}
	s.render(w, r, http.StatusOK, "run", p)
}

func (s *site) cancel(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if err := s.Runs.Cancel(r.Context(), id, "the operator"); err != nil {
		s.fail(w, r, err)
		return
	}
	http.Redirect(w, r, "/runs/"+url.PathEscape(id), http.StatusSeeOther)
}

func (s *site) retry(w http.ResponseWriter, r *http.Request) {
	id, err := s.Runs.Retry(r.Context(), r.PathValue("id"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	http.Redirect(w, r, "/runs/"+id, http.StatusSeeOther)
}
