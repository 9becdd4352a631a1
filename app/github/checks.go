package github

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	gh "github.com/google/go-github/v62/github"
)

// CheckRun is the newest run of one check on a commit.
type CheckRun struct {
	ID, Suite                  int64
	App                        string // its slug
	Name, URL, ExternalID      string
	Failed, Passed, Unfinished bool
	Title, Summary             string
	Annotated                  bool
	// IsJob is set for a job of GitHub Actions, whose log has the same ID.
	IsJob bool
}

// CheckRuns lists the checks on a commit.
func (c *Client) CheckRuns(ctx context.Context, sha string) ([]CheckRun, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		result, resp, err := c.rest.Checks.ListCheckRunsForRef(ctx, c.owner, c.repo, sha, &gh.ListCheckRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return result.CheckRuns, resp, nil
	})
	if err == nil {
		list, err = c.dropSuperseded(ctx, sha, list)
	}
	return convert(list, func(r *gh.CheckRun) CheckRun {
		return CheckRun{
			ID: r.GetID(), Suite: r.GetCheckSuite().GetID(), App: r.GetApp().GetSlug(), Name: r.GetName(), URL: r.GetHTMLURL(), ExternalID: r.GetExternalID(),
			Failed: r.GetConclusion() == "failure" || r.GetConclusion() == "timed_out",
			Passed: r.GetConclusion() == "success", Unfinished: unfinished(r.GetConclusion()),
			Title: r.GetOutput().GetTitle(), Summary: r.GetOutput().GetSummary(), Annotated: r.GetOutput().GetAnnotationsCount() > 0,
			IsJob: r.GetApp().GetSlug() == "github-actions",
		}
	}), wrap("listing the checks", err)
}

// dropSuperseded keeps each check's runs in its newest suite. GitHub also lists those of
// earlier suites, and two workflows, two events or a matrix's jobs may use the same name.
func (c *Client) dropSuperseded(ctx context.Context, sha string, runs []*gh.CheckRun) ([]*gh.CheckRun, error) {
	workflows := map[int64]string{} // with the event, by suite
	newest := func() []*gh.CheckRun {
		suites := map[[3]string]int64{}
		return slices.DeleteFunc(slices.Clone(runs), func(r *gh.CheckRun) bool {
			key := [3]string{r.GetApp().GetSlug(), workflows[r.GetCheckSuite().GetID()], r.GetName()}
			if _, seen := suites[key]; !seen {
				suites[key] = r.GetCheckSuite().GetID()
			}
			return suites[key] != r.GetCheckSuite().GetID()
		})
	}
	slices.SortFunc(runs, func(a, b *gh.CheckRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	if len(newest()) == len(runs) {
		return runs, nil
	}
	list, err := c.WorkflowRuns(ctx, sha)
	for _, run := range list {
		workflows[run.Suite] = run.kind
	}
	return newest(), Optional(err)
}

// unfinished reports whether a conclusion leaves open what the check would have found.
func unfinished(conclusion string) bool {
	return slices.Contains([]string{"", "cancelled", "action_required", "stale", "startup_failure"}, conclusion)
}

// WorkflowRun is a run of GitHub Actions.
type WorkflowRun struct {
	Name       string
	Suite      int64
	Unfinished bool
	Superseded bool // by a later run of the same kind

	kind string // the workflow and the event
}

// WorkflowRuns lists the runs on a commit, newest first.
func (c *Client) WorkflowRuns(ctx context.Context, sha string) ([]WorkflowRun, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		result, resp, err := c.rest.Actions.ListRepositoryWorkflowRuns(ctx, c.owner, c.repo, &gh.ListWorkflowRunsOptions{HeadSHA: sha, ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return result.WorkflowRuns, resp, nil
	})
	slices.SortFunc(list, func(a, b *gh.WorkflowRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	seen := map[string]bool{}
	return convert(list, func(r *gh.WorkflowRun) WorkflowRun {
		run := WorkflowRun{Name: r.GetName(), Suite: r.GetCheckSuiteID(), Unfinished: unfinished(r.GetConclusion()), kind: fmt.Sprint(r.GetWorkflowID(), " ", r.GetEvent())}
		run.Superseded, seen[run.kind] = seen[run.kind], true
		return run
	}), wrap("listing the workflow runs", err)
}

// Statuses lists the commit statuses, which is how a CI that
// is no App reports. They come as check runs that have only a title.
func (c *Client) Statuses(ctx context.Context, sha string) ([]CheckRun, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		combined, resp, err := c.rest.Repositories.GetCombinedStatus(ctx, c.owner, c.repo, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, resp, nil
	})
	return convert(list, func(s *gh.RepoStatus) CheckRun {
		return CheckRun{
			ID: s.GetID(), Name: s.GetContext(), URL: s.GetTargetURL(), Title: s.GetDescription(),
			Failed: s.GetState() == "failure" || s.GetState() == "error", Passed: s.GetState() == "success", Unfinished: s.GetState() == "pending",
		}
	}), wrap("listing the commit statuses", err)
}

// Annotation is a remark that a check places in a file.
type Annotation struct {
	Path, Message string
	Line, EndLine int
}

// Failures lists a check's annotations that are failures.
func (c *Client) Failures(ctx context.Context, checkID int64) ([]Annotation, error) {
	list, err := all(func(page gh.ListOptions) ([]*gh.CheckRunAnnotation, *gh.Response, error) {
		return c.rest.Checks.ListCheckRunAnnotations(ctx, c.owner, c.repo, checkID, &page)
	})
	var failures []Annotation
	for _, a := range list {
		// Actions puts a step's exit status under this path.
		if a.GetAnnotationLevel() == "failure" && a.GetPath() != ".github" {
			failures = append(failures, Annotation{Path: a.GetPath(), Line: a.GetStartLine(), Message: a.GetMessage()})
		}
	}
	return failures, wrap("listing a check's annotations", err)
}

// FailedSteps returns the workflow of an Actions job, and the names of its steps that failed.
func (c *Client) FailedSteps(ctx context.Context, jobID int64) (workflow string, steps []string, err error) {
	job, _, err := c.rest.Actions.GetWorkflowJobByID(ctx, c.owner, c.repo, jobID)
	if err != nil {
		return "", nil, wrap("reading a job's steps", err)
	}
	for _, step := range job.Steps {
		if step.GetConclusion() == "failure" {
			steps = append(steps, step.GetName())
		}
	}
	return job.GetWorkflowName(), steps, nil
}

// FailedJob returns the first job that failed in a run of a workflow, or 0.
func (c *Client) FailedJob(ctx context.Context, runID int64) (int64, error) {
	jobs, _, err := c.rest.Actions.ListWorkflowJobs(ctx, c.owner, c.repo, runID, &gh.ListWorkflowJobsOptions{ListOptions: gh.ListOptions{PerPage: 100}})
	if err != nil {
		return 0, wrap("listing a run's jobs", err)
	}
	for _, job := range jobs.Jobs {
		if job.GetConclusion() == "failure" {
			return job.GetID(), nil
		}
	}
	return 0, nil
}

// maxLog is how much of a job's log is read.
const maxLog = 128 << 20

// ReadJobLog hands the log of an Actions job to read.
func (c *Client) ReadJobLog(ctx context.Context, jobID int64, read func(io.Reader) error) error {
	const action = "reading a job's log"
	address, _, err := c.rest.Actions.GetWorkflowJobLogs(ctx, c.owner, c.repo, jobID, 1)
	if err != nil {
		return wrap(action, err)
	}
	return wrap(action, download(ctx, address.String(), func(log io.Reader) error { return read(io.LimitReader(log, maxLog)) }))
}

// Conclusion is how a check ended.
type Conclusion string

// The conclusions that Poing gives.
const (
	Success Conclusion = "success"
	Neutral Conclusion = "neutral"
	Failure Conclusion = "failure"
)

// NewCheckRun is a finished check to show on a commit.
type NewCheckRun struct {
	Name, SHA, ExternalID string
	Title, Summary        string
	Conclusion            Conclusion
	Warnings              []Annotation
}

// maxAnnotations is the most that GitHub takes in one call.
const maxAnnotations = 50

// AddCheckRun shows a check on a commit, with its first warnings. Only an App or a workflow may.
func (c *Client) AddCheckRun(ctx context.Context, r NewCheckRun) error {
	warnings := convert(r.Warnings[:min(len(r.Warnings), maxAnnotations)], func(a Annotation) *gh.CheckRunAnnotation {
		return &gh.CheckRunAnnotation{Path: &a.Path, StartLine: &a.Line, EndLine: &a.EndLine, AnnotationLevel: gh.String("warning"), Message: &a.Message}
	})
	_, _, err := c.rest.Checks.CreateCheckRun(ctx, c.owner, c.repo, gh.CreateCheckRunOptions{
		Name: r.Name, HeadSHA: r.SHA, ExternalID: &r.ExternalID, Status: gh.String("completed"), Conclusion: gh.String(string(r.Conclusion)),
		Output: &gh.CheckRunOutput{Title: &r.Title, Summary: body(r.Summary), Annotations: warnings},
	})
	return wrap("adding the check run", err)
}
