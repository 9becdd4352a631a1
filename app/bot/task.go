package bot

import (
	"context"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

// task is what a run is to do, as it stood when the run began.
type task struct {
	OnPull     bool
	Title, URL string
	Repository github.Repository
	// Rules is the default branch's commit, which holds the settings and the guidelines.
	Rules string

	Findings   []fixer.Finding
	Background string
	Failures   fixer.Failures
	Links      map[string]string // to the findings, by key
	// Declined holds the threads whose last word is Poing's reason for leaving them.
	Declined map[string]bool
	// Seen holds the node ids of the threads' comments that were there at the request.
	Seen    map[string]bool
	Skipped []skipped

	// Head is the commit to work on. Branch is where the work goes; it is at
	// Head unless it is New.
	Head, Branch string
	New          bool
	// Pull is the branch's pull request, if it has one, and History what that adds to its base.
	Pull    *github.Pull
	History github.Comparison
}

// skipped is something that was not shown to the model.
type skipped struct {
	Place, URL string
	Why        skipReason
}

type skipReason int

const (
	byStranger skipReason = iota
	editedSince
	answered
	noDetail
	tooMany
)

func (t *task) add(f fixer.Finding, url string) {
	t.Findings = append(t.Findings, f)
	if t.Links == nil {
		t.Links = map[string]string{}
	}
	t.Links[f.Key] = url
}

// gather reads the task from GitHub.
func (j *job) gather(ctx context.Context) (*task, error) {
	defer j.step("Reading " + j.Request.Subject())()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if j.Request.Trigger != ByTerminal {
		j.status.progress(working("Reading the discussion"))
	}
	t, err := newReader(j.gh, j.Request).task(ctx)
	if err != nil {
		return nil, err
	}
	if !t.OnPull {
		if err := j.chooseBranch(ctx, t); err != nil {
			return nil, err
		}
	}
	t.Background = j.Redact(t.Background)
	for i := range t.Findings {
		f := &t.Findings[i]
		f.Title, f.Text, f.WriterText = j.Redact(f.Title), j.Redact(f.Text), j.Redact(f.WriterText)
	}
	return t, nil
}

func (r *reader) task(ctx context.Context) (*task, error) {
	if r.req.Action == FixPR {
		return r.pullTask(ctx)
	}
	return r.issueTask(ctx)
}

// Findings returns the work that a request asks for, to be done in another
// tree, and a line about each thing that it skipped. It writes nothing to
// GitHub. A suggestion is applied by its line numbers, so it is kept only where
// atHead says that the tree's file is as the given commit has it.
func Findings(ctx context.Context, gh *github.Client, req Request, atHead func(commit, path string) bool) (work fixer.Request, notes []string, err error) {
	t, err := newReader(gh, req).task(ctx)
	if err != nil {
		return work, nil, err
	}
	for i, f := range t.Findings {
		if f.Suggestion != nil && !atHead(t.Head, f.Path) {
			t.Findings[i].Suggestion = nil
		}
	}
	for _, s := range t.Skipped {
		notes = append(notes, "skipped "+s.Place+": "+s.Why.String())
	}
	return fixer.Request{Findings: t.Findings, Background: t.Background, Reproduce: !t.OnPull}, notes, nil
}

// describeSubject tells the model what a PR is about.
func describeSubject(title, body string) string {
	return paragraphs("The pull request: "+markdown.Printable(title), brief.Cut(markdown.Visible(body), 3000))
}
