package bot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

const (
	// checkName is the name of Poing's own check run, and of the example workflow's job.
	checkName      = "Poing"
	maxCIFailures  = 10
	maxAnnotations = 20
	logLines       = 80
	logLineBytes   = 400
)

type ciFailure struct {
	fixer.Finding
	url string
}

// failingCI returns a finding for each check and commit status that failed on
// a commit. Only the first few are read; the others have no text.
func (r *reader) failingCI(ctx context.Context, sha string) ([]ciFailure, error) {
	var checks, statuses []github.CheckRun
	var lists errgroup.Group
	lists.Go(func() (err error) {
		checks, err = r.gh.CheckRuns(ctx, sha)
		return optional(err)
	})
	lists.Go(func() (err error) {
		statuses, err = r.gh.FailedStatuses(ctx, sha)
		return optional(err)
	})
	if err := lists.Wait(); err != nil {
		return nil, err
	}
	checks = slices.DeleteFunc(checks, func(run github.CheckRun) bool { return !run.Failed || strings.EqualFold(run.Name, checkName) })
	slices.SortFunc(checks, func(a, b github.CheckRun) int { return cmp.Compare(a.Name, b.Name) })
	failures := make([]ciFailure, len(checks)+len(statuses))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxCalls)
	for i, run := range append(checks, statuses...) {
		failures[i] = ciFailure{fixer.Finding{Key: fmt.Sprint("ci-", i), Origin: fixer.FromCI, Title: "CI: " + markdown.Visible(run.Name)}, run.URL}
		if i < maxCIFailures {
			g.Go(func() error { return r.readFailure(ctx, run, &failures[i]) })
		}
	}
	return failures, g.Wait()
}

// optional forgives the refusal of a call that a run can do without.
func optional(err error) error {
	if github.Refused(err) {
		return nil
	}
	return err
}

// addFailures adds each failure once, since a matrix fails the same way many
// times. One that gives nothing to go on is listed, so that it is not taken for fixed.
func (t *task) addFailures(failures []ciFailure) {
	seen := map[string]bool{}
	for i, f := range failures {
		switch {
		case i >= maxCIFailures:
			t.Skipped = append(t.Skipped, skipped{f.Title, f.url, tooMany})
		case f.Text == "":
			t.Skipped = append(t.Skipped, skipped{f.Title, f.url, noDetail})
		case !seen[f.Text]:
			seen[f.Text] = true
			t.add(f.Finding, f.url)
		}
	}
}

func (r *reader) readFailure(ctx context.Context, run github.CheckRun, f *ciFailure) error {
	var notes []string
	if run.Annotated {
		annotations, err := r.gh.Failures(ctx, run.ID)
		if optional(err) != nil {
			return err
		}
		for _, a := range annotations[:min(len(annotations), maxAnnotations)] {
			notes = append(notes, location(a.Path, a.Line)+": "+brief.Cut(markdown.Printable(a.Message), 1000))
		}
		if len(annotations) > 0 {
			f.Path, f.Line = annotations[0].Path, annotations[0].Line
		}
	}
	log := ""
	if run.IsJob {
		err := r.gh.ReadJobLog(ctx, run.ID, func(full io.Reader) (err error) {
			log, err = failingPart(full)
			return err
		})
		// Logs expire, and need a permission of their own.
		if _, limited := errors.AsType[*github.LimitError](err); limited {
			return err
		}
	}
	if log != "" {
		log = "The end of the step that failed:\n" + markdown.Block("", log)
	}
	f.Text = paragraphs(markdown.Visible(run.Title), brief.Cut(markdown.Visible(run.Summary), 2000), strings.Join(notes, "\n"), log)
	return nil
}

// failingPart returns, from an Actions log, the command and the last lines of
// the first step that failed. A log that marks no error gives its own end.
func failingPart(log io.Reader) (string, error) {
	var command string
	var tail []string
	failed, inHeader := false, false
	lines := bufio.NewReader(log)
	for {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		next, startsStep := strings.CutPrefix(line, "##[group]Run ")
		if failed && (startsStep || line == "Post job cleanup.") {
			break
		}
		switch {
		case startsStep:
			command, tail, inHeader = "$ "+next+"\n", nil, true
		case line == "##[endgroup]":
			inHeader = false
		case inHeader && !strings.HasPrefix(line, "##[error]"): // the step's script and environment
		default:
			failed = failed || strings.HasPrefix(line, "##[error]")
			tail = append(tail[max(0, len(tail)-logLines+1):], strings.TrimPrefix(line, "##[group]"))
		}
	}
	return strings.TrimSpace(command + strings.Join(tail, "\n")), nil
}

// readLine returns the start of a log's next line, less its time and colours.
func readLine(lines *bufio.Reader) (string, error) {
	raw, more, err := lines.ReadLine()
	line := strings.TrimPrefix(string(raw), "\ufeff")
	for more && err == nil {
		_, more, err = lines.ReadLine()
	}
	stamp, rest, _ := strings.Cut(line, " ")
	if _, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		line = rest
	}
	return brief.Cut(markdown.Printable(line), logLineBytes), err
}
