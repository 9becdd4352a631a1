package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Check is a check run. One with a Log is an Actions job, whose id it shares.
type Check struct {
	ID          int64
	Name        string
	HeadSHA     string
	Conclusion  string // empty while it runs
	Title       string
	Summary     string
	Annotations []Annotation
	Log         string
	ExternalID  string
	App         string // its slug; by default Actions, or "ci" if there is no Log
	// Workflow, if set, makes the check part of a new run of that workflow, and
	// so of a new suite. GitHub goes on listing the checks of earlier suites.
	Workflow string
	Step     string // the one that failed

	suite       int64
	logLink     string
	logLinkEnds time.Time
}

// Annotation is a check's remark on some lines.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"` // notice, warning or failure
	Title     string `json:"title"`
	Message   string `json:"message"`
}

// AddCheck reports a check run from some CI. One that has ended ends its suite too.
func (r *Repo) AddCheck(c Check) {
	defer r.s.act()()
	if c.Log != "" || c.Workflow != "" {
		c.App = cmp.Or(c.App, "github-actions")
	}
	c.ID, c.App = r.s.nextID(), cmp.Or(c.App, "ci")
	if c.suite = r.checkAppID(&c); c.Workflow != "" {
		c.suite = r.s.nextID()
	}
	r.checks = append(r.checks, &c)
	if c.Conclusion == "" {
		return
	}
	r.emit("check_suite", "completed", Maintainer, func() obj {
		return obj{"check_suite": obj{"id": c.suite, "head_sha": c.HeadSHA, "status": "completed", "conclusion": c.Conclusion, "app": r.checkJSON(&c)["app"], "head_commit": r.headCommitJSON(&c)}}
	})
	if c.Workflow != "" {
		r.emit("workflow_run", "completed", Maintainer, func() obj {
			return obj{"workflow_run": with(r.workflowRunJSON(&c), obj{"head_commit": r.headCommitJSON(&c)}), "workflow": nil}
		})
	}
}

// Checks returns all check runs, oldest first.
func (r *Repo) Checks() []Check {
	defer r.s.look()()
	return copies(r.checks)
}

func (r *Repo) check(id int64) *Check {
	return first(r.checks, func(c *Check) bool { return c.ID == id })
}

func (c *Check) status() string {
	if c.Conclusion == "" {
		return "in_progress"
	}
	return "completed"
}

func (r *Repo) checkAppID(c *Check) int64 {
	return cmp.Or(map[string]int64{r.s.app.Slug: r.s.app.ID, "github-actions": actionsAppID}[c.App], 1)
}

func (r *Repo) headCommitJSON(c *Check) obj {
	head := r.log("-1", c.HeadSHA)[0]
	return obj{"id": head.sha, "tree_id": head.tree, "message": head.message}
}

// workflowRunJSON names no pull request, as for a fork's.
func (r *Repo) workflowRunJSON(c *Check) obj {
	return obj{
		"id": c.suite, "check_suite_id": c.suite, "name": c.Workflow, "workflow_id": r.s.userID(c.Workflow), "event": "push",
		"head_sha": c.HeadSHA, "status": c.status(), "conclusion": orNull(c.Conclusion), "run_attempt": 1, "pull_requests": []obj{},
	}
}

func listWorkflowRuns(q *request) *reply {
	runs := filter(q.repo.checks, func(c *Check) bool { return c.Workflow != "" && c.HeadSHA == q.query("head_sha") })
	return ok(obj{"total_count": len(runs), "workflow_runs": page(q, runs, q.repo.workflowRunJSON)})
}

func (r *Repo) checkJSON(c *Check) obj {
	return obj{
		"id": c.ID, "node_id": nodeID("CR", c.ID), "name": c.Name, "head_sha": c.HeadSHA, "status": c.status(), "conclusion": orNull(c.Conclusion),
		"external_id": c.ExternalID, "check_suite": obj{"id": c.suite}, "html_url": fmt.Sprintf("%s/runs/%d", r.url(), c.ID),
		"app":    obj{"id": r.checkAppID(c), "slug": c.App, "name": c.App, "owner": r.s.userJSON(Owner)},
		"output": obj{"title": orNull(c.Title), "summary": orNull(c.Summary), "annotations_count": len(c.Annotations)},
	}
}

func createCheck(q *request) *reply {
	in := input[struct {
		Name, Conclusion string
		HeadSHA          string `json:"head_sha"`
		ExternalID       string `json:"external_id"`
		Output           struct {
			Title, Summary string
			Annotations    []Annotation
		}
	}](q)
	switch {
	case q.who.account == "":
		return failure(http.StatusForbidden, "You must authenticate via a GitHub App.")
	case q.repo.resolve(in.HeadSHA) == "":
		return unprocessable("No commit found for SHA: " + in.HeadSHA)
	case len(in.Output.Summary) > 65535:
		return invalid("CheckRun", "summary exceeds 65535 bytes")
	}
	c := &Check{
		ID: q.nextID(), App: strings.TrimSuffix(q.who.login, "[bot]"), Name: in.Name, HeadSHA: in.HeadSHA, Conclusion: in.Conclusion,
		ExternalID: in.ExternalID, Title: in.Output.Title, Summary: in.Output.Summary, Annotations: in.Output.Annotations,
	}
	q.repo.checks = append(q.repo.checks, c)
	return created(q.repo.checkJSON(c))
}

func listChecks(q *request) *reply {
	sha := q.repo.resolve(q.param("ref"))
	if sha == "" {
		return unprocessable("No commit found for SHA: " + q.param("ref"))
	}
	var checks []*Check
	for _, c := range slices.Backward(q.repo.checks) {
		rerun := first(checks, func(later *Check) bool { return later.Name == c.Name && later.App == c.App && later.suite == c.suite }) != nil
		if c.HeadSHA == sha && !rerun {
			checks = append(checks, c)
		}
	}
	return ok(obj{"total_count": len(checks), "check_runs": page(q, checks, q.repo.checkJSON)})
}

func listAnnotations(q *request) *reply {
	c := q.repo.check(q.id("check_run_id"))
	if c == nil {
		return notFound()
	}
	return ok(page(q, c.Annotations, func(a Annotation) obj {
		return obj{
			"path": a.Path, "start_line": a.StartLine, "end_line": max(a.EndLine, a.StartLine),
			"annotation_level": cmp.Or(a.Level, "failure"), "title": a.Title, "message": a.Message,
		}
	}))
}

func getJob(q *request) *reply {
	c := q.repo.check(q.id("job_id"))
	if c == nil || c.App != "github-actions" {
		return notFound()
	}
	return ok(c.jobJSON())
}

func listJobs(q *request) *reply {
	jobs := filter(q.repo.checks, func(c *Check) bool { return c.suite == q.id("run_id") })
	return ok(obj{"total_count": len(jobs), "jobs": page(q, jobs, (*Check).jobJSON)})
}

func (c *Check) jobJSON() obj {
	steps := []obj{}
	if c.Step != "" {
		steps = append(steps, obj{"name": c.Step, "number": 1, "status": "completed", "conclusion": c.Conclusion})
	}
	return obj{"id": c.ID, "name": c.Name, "workflow_name": orNull(c.Workflow), "status": c.status(), "conclusion": orNull(c.Conclusion), "steps": steps}
}

// RunURL is the page of the workflow's run that a check is a job of.
func (r *Repo) RunURL(c Check) string { return fmt.Sprintf("%s/actions/runs/%d", r.url(), c.suite) }

// getJobLog redirects to a link that is good for a minute and takes no token.
func getJobLog(q *request) *reply {
	c := q.repo.check(q.id("job_id"))
	if c == nil || c.Log == "" {
		return notFound()
	}
	c.logLink, c.logLinkEnds = cmp.Or(c.logLink, randomText(32)), time.Now().Add(time.Minute)
	q.header.Set("Location", q.URL+"/_logs/"+c.logLink)
	return &reply{status: http.StatusFound}
}

func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	defer s.look()()
	if r.Header.Get("Authorization") != "" {
		s.violate("a job's log", errors.New("the token was sent on to the log's host"))
	}
	for _, repo := range s.repos {
		if c := first(repo.checks, func(c *Check) bool { return c.logLink == r.PathValue("job") }); c != nil && time.Now().Before(c.logLinkEnds) {
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, c.Log)
			return
		}
	}
	http.NotFound(w, r)
}
