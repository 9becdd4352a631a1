package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/runners/recipe"
)

const (
	maxCIFailures  = 10
	maxAnnotations = 20
)

// ciResults is what the hosted CI says of a commit.
type ciResults struct {
	// failures has a finding for each. Only the first few are read; the others have no text.
	failures []ciFailure
	passed   bool
	awaited  bool // by Poing, which left tests to it
}

type ciFailure struct {
	fixer.Finding
	url   string
	steps []recipe.Step
}

// ciList is what GitHub lists for a commit.
type ciList struct {
	checks          []github.CheckRun // and then the statuses
	own             github.CheckRun   // which Poing gave it, and checks lacks
	statusesRefused bool
}

func (r *reader) listCI(ctx context.Context, sha string) (ci ciList, err error) {
	var checks, statuses []github.CheckRun
	var lists errgroup.Group
	lists.Go(func() (err error) {
		checks, err = r.gh.CheckRuns(ctx, sha)
		return github.Optional(err)
	})
	lists.Go(func() (err error) {
		statuses, err = r.gh.Statuses(ctx, sha)
		ci.statusesRefused = github.Refused(err)
		return github.Optional(err)
	})
	err = lists.Wait()
	if i := slices.IndexFunc(checks, func(run github.CheckRun) bool {
		return run.Name == mark.Check && strings.EqualFold(run.App+"[bot]", r.self.Login)
	}); i >= 0 {
		ci.own = checks[i]
	}
	checks = slices.DeleteFunc(checks, func(run github.CheckRun) bool {
		return strings.EqualFold(run.Name, mark.Check) || run.Name == mark.VerifyCheck
	})
	slices.SortFunc(checks, func(a, b github.CheckRun) int { return cmp.Compare(a.Name, b.Name) })
	ci.checks = slices.Concat(checks, statuses)
	return ci, err
}

// allPassed reports whether CI has finished, with no failure.
func allPassed(checks []github.CheckRun) bool {
	return slices.ContainsFunc(checks, func(run github.CheckRun) bool { return run.Passed }) &&
		!slices.ContainsFunc(checks, func(run github.CheckRun) bool { return run.Failed || run.Unfinished })
}

func (r *reader) readCI(ctx context.Context, sha string) (ciResults, error) {
	ci, err := r.listCI(ctx, sha)
	if err != nil {
		return ciResults{}, err
	}
	passed := allPassed(ci.checks)
	checks := slices.DeleteFunc(ci.checks, func(run github.CheckRun) bool { return !run.Failed })
	failures := make([]ciFailure, len(checks))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxCalls)
	for i, run := range checks {
		failures[i] = ciFailure{fixer.Finding{Key: fmt.Sprint("ci-", i), Origin: fixer.FromCI, Title: "CI: " + markdown.Visible(run.Name)}, run.URL, nil}
		if i < maxCIFailures {
			g.Go(func() error { return r.readFailure(ctx, run, &failures[i]) })
		}
	}
	return ciResults{failures, passed, mark.AwaitsOf(ci.own) != mark.AwaitsNothing}, g.Wait()
}

// addAsFindings adds each failure once, since a matrix fails the same way many
// times. One that gives nothing to go on is listed, so that it is not taken for fixed.
func (ci ciResults) addAsFindings(t *Task) {
	seen := map[string]bool{}
	for i, f := range ci.failures {
		t.FailedSteps = append(t.FailedSteps, f.steps...)
		switch {
		case i >= maxCIFailures:
			t.skip(f.Title, f.url, TooManyFailures)
		case f.Text == "":
			t.skip(f.Title, f.url, NoDetail)
		case !seen[f.Text]:
			seen[f.Text] = true
			t.add(f.Finding, f.url)
		}
	}
}

// addAsBackground is for a run that nobody asked for. Its findings are only the
// checks that fail in the sandbox too, so a flaky test or a lost runner changes no code.
// That cannot hold where the suite is too slow for the sandbox.
func (ci ciResults) addAsBackground(t *Task) error {
	if ci.passed {
		return Ignore("CI has passed on this commit since.")
	}
	if ci.awaited {
		ci.addAsFindings(t)
		t.Background = text.Paragraphs(t.Background, "The last commit is yours. Only a part of the suite was run on it, and CI now fails. "+
			"If that commit is the cause, repair it and keep what it fixed. Decline a failure that is flaky, infrastructural or unrelated to this pull request.")
		return nil
	}
	var read Task
	ci.addAsFindings(&read)
	t.FailedSteps = read.FailedSteps
	for _, f := range read.Findings[:min(len(read.Findings), 2)] {
		t.Background = text.Paragraphs(t.Background, f.Title, brief.Ends(f.Text, 4000))
	}
	return nil
}

func (r *reader) jobLog(ctx context.Context, job int64) (log string, err error) {
	err = r.gh.ReadJobLog(ctx, job, func(full io.Reader) (err error) {
		log, err = failingPart(full)
		return err
	})
	return log, err
}

func (r *reader) readFailure(ctx context.Context, run github.CheckRun, f *ciFailure) error {
	var notes []string
	if run.Annotated {
		annotations, err := r.gh.Failures(ctx, run.ID)
		if github.Optional(err) != nil {
			return err
		}
		for _, a := range annotations[:min(len(annotations), maxAnnotations)] {
			notes = append(notes, text.Location(a.Path, a.Line)+": "+brief.Cut(markdown.Printable(a.Message), 1000))
		}
		if len(annotations) > 0 {
			f.Path, f.Line = annotations[0].Path, annotations[0].Line
		}
	}
	log := ""
	if run.IsJob {
		workflow, steps, err := r.gh.FailedSteps(ctx, run.ID)
		if github.Optional(err) != nil {
			return err
		}
		for _, step := range steps {
			f.steps = append(f.steps, recipe.Step{Workflow: workflow, Job: run.Name, Name: step})
		}
		log, err = r.jobLog(ctx, run.ID)
		// Logs expire, and need a permission of their own.
		if _, limited := errors.AsType[*github.LimitError](err); limited {
			return err
		}
	}
	if log != "" {
		log = "From the step that failed:\n" + markdown.Block("", log)
	}
	f.Text = text.Paragraphs(markdown.Visible(run.Title), brief.Cut(markdown.Visible(run.Summary), 2000), strings.Join(notes, "\n"), log)
	return nil
}
