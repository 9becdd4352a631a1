package web

import (
	"fmt"
	"net/http"
	"net/url"

	"poing/app/jobs"
)

type runView struct {
	jobs.Run
	timeline
	Retries               []jobs.Run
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
	retries, err := s.Runs.List(r.Context(), jobs.Filter{RetryOf: run.ID}, pageSize)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	// Whatever the stop interrupted may have left its own words.
	if run.Status == jobs.Stopped && run.StoppedBy != "" && !run.Started.IsZero() {
		run.Message = "Stopped by " + run.StoppedBy + "."
	}
	repository := s.GitHubURL + "/" + url.PathEscape(run.Request.Owner) + "/" + url.PathEscape(run.Request.Repo)
	view := runView{
		Run: run, timeline: newTimeline(run, events), Retries: retries,
		SubjectURL: fmt.Sprintf("%s/issues/%d", repository, run.Request.Number), // GitHub forwards a pull request's
		CommitURL:  repository + "/commit/" + url.PathEscape(run.Report.Commit),
	}
	if run.Request.Number == 0 {
		view.SubjectURL = repository + "/tree/" + (&url.URL{Path: run.Request.Branch}).EscapedPath()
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
