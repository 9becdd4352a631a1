package fixer

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"poing/fixer/patch"
	"poing/runners"
)

// job is a check, and how much of it to run.
type job struct {
	check runners.Check
	scope runners.Scope
}

func whole(checks []runners.Check) []job {
	jobs := make([]job, len(checks))
	for i, check := range checks {
		jobs[i].check = check
	}
	return jobs
}

// rewriteError voids a run: what was tested is no longer what would be delivered.
type rewriteError struct{ path string }

func (e *rewriteError) Error() string {
	return e.path + " was rewritten while the checks ran, so their result says nothing of the change"
}

// executeOn runs jobs on the untouched tree plus changes.
func (r *run) executeOn(ctx context.Context, phase Phase, changes []patch.Change, jobs []job) ([]runners.Result, error) {
	if err := r.site.Workspace.Apply(changes); err != nil {
		return nil, err
	}
	return r.execute(ctx, phase, jobs, changes)
}

// execute runs jobs, in one session, on a tree that holds changes.
func (r *run) execute(ctx context.Context, phase Phase, jobs []job, changes []patch.Change) ([]runners.Result, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	session, err := r.site.Executor.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var results []runners.Result
	for _, job := range jobs {
		end := r.begin(Event{Phase: phase, Text: "running " + job.check.Command})
		result, err := r.suite.Run(ctx, session, r.site.Workspace, job.check, job.scope)
		if err != nil {
			return nil, fmt.Errorf("running %s: %w", job.check.Name, err)
		}
		end(Event{Text: outcome(result), Detail: result.Output})
		results = append(results, result)
		for _, change := range changes {
			if now, err := fs.ReadFile(session.Root().FS, change.Path); (err == nil) != change.After.Exists || !bytes.Equal(now, change.After.Content) {
				return results, &rewriteError{change.Path}
			}
		}
	}
	return results, nil
}

func tally(result runners.Result) Tally {
	t := Tally{Status: result.Status, Cause: result.Cause}
	for _, test := range result.Tests {
		switch test.Status {
		case runners.Passed:
			t.Passed++
		case runners.Failed:
			t.Failed++
		default:
			t.Skipped++
		}
	}
	return t
}

// String gives a tally in a few words.
func (t Tally) String() string {
	var counts []string
	for i, n := range []int{t.Passed, t.Failed, t.Skipped} {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, []string{" passed", " failed", " skipped"}[i]))
		}
	}
	// The counts speak for themselves unless the status says something else.
	if len(counts) == 0 || t.Status != runners.Passed && (t.Status != runners.Failed || t.Failed == 0) {
		status := strings.ReplaceAll(string(t.Status), "-", " ")
		if len(counts) > 0 {
			return fmt.Sprintf("%s (%s)", status, strings.Join(counts, ", "))
		}
		return status
	}
	return strings.Join(counts, ", ")
}

func outcome(result runners.Result) string { return result.Check.Name + ": " + tally(result).String() }

func failedTests(result runners.Result) []runners.Test {
	var failed []runners.Test
	for _, test := range result.Tests {
		if test.Status == runners.Failed {
			failed = append(failed, test)
		}
	}
	return failed
}
