package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/branch"
	"poing/app/bot/convention"
	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/internal/tree"
	"poing/webhook"
)

const (
	maxSubject = 72
	maxTitle   = 250
)

// NewPull is the pull request that a pushed branch needs. It is made for a
// reviewer: what to be wary of, the cause and the change, and what Poing saw for itself.
func NewPull(f Facts) github.NewPull {
	r := f.Tested.Result
	pull := github.NewPull{Title: pullTitle(f), Head: f.Outcome.Branch, Base: f.Task.BaseBranch(), Draft: !r.Ready}
	d := convention.Description{Change: text.Paragraphs(summary(r), list(r.Changes, changedFile)), Evidence: proof(r)}
	switch {
	case f.Diverted():
		purpose := fmt.Sprintf("For #%d. %s is protected, so merge this to bring the change there.", f.Request.Number, code(f.Task.Branch))
		pull.Base, d = f.Task.Branch, convention.Description{Change: text.Paragraphs(purpose, summary(r), findings(r, f)), Evidence: observations(r)}
	case f.Request.Number == 0:
		d = convention.Description{Change: text.Paragraphs(occasion(f), culprit(f), d.Change), Evidence: observations(r)}
	default:
		d.Issue = fmt.Sprintf("Closes #%d", f.Request.Number)
	}
	pull.Body = text.Paragraphs(caveats(r.Caveats), f.Tested.Style.Describe(d), cost(r))
	return pull
}

// MissingEntry says so if a change lacks the changelog entry that the model was asked for.
func MissingEntry(t *branch.Tested, asked fixer.Request) string {
	place := t.Style.Changelog
	if place == "" || !asked.Reproduce || slices.ContainsFunc(t.Result.Changes, func(c tree.Change) bool { return strings.HasPrefix(c.Path, place) }) {
		return ""
	}
	return fmt.Sprintf("The guidelines ask for a changelog entry in %s, and this change has none.", place)
}

// culprit names the commit that broke the default branch.
func culprit(f Facts) string {
	c := f.Tested.Culprit
	if c == nil {
		return ""
	}
	return fmt.Sprintf("They first fail at %s (%s), and not at the commit before it.", c.SHA, line(f.Redact(brief.Line(c.Message))))
}

func pullTitle(f Facts) string {
	title := markdown.Plain(f.Redact(strings.Join(strings.Fields(f.Task.Title), " ")))
	switch subject, _ := splitSummary(f.Tested.Result); {
	case f.Tested.Style.Prefix != "":
		title = styled(f, cmp.Or(subject, title))
	case f.Task.OnPull:
		title = fmt.Sprintf("Fixes for #%d: %s", f.Request.Number, title)
	case f.Request.Number != 0:
		title = fmt.Sprintf("fix(#%d): %s", f.Request.Number, title)
	}
	return brief.Cut(title, maxTitle)
}

func styled(f Facts, subject string) string {
	change := convention.Change{Summary: subject, Paths: tree.Paths(f.Tested.Result.Changes), Repair: f.Request.Trigger == webhook.ByCI}
	if !f.Task.OnPull {
		change.Title, change.Labels = f.Task.Title, f.Task.Labels
	}
	return f.Tested.Style.Subject(change)
}

// PullUpdate is what a later run adds to the description.
func PullUpdate(f Facts) string {
	r := f.Tested.Result
	if f.Tested.Merge != nil {
		return text.Paragraphs("### Update: "+text.Short(f.Outcome.Commit), caveats(r.Caveats), mergeAccount(f.Tested), summary(r))
	}
	seen := proof(r)
	if f.Task.OnPull { // no bug was reported, so there is none to reproduce
		seen = observations(r)
	}
	return text.Paragraphs("### Update: "+text.Short(f.Outcome.Commit), caveats(r.Caveats), summary(r), list(r.Changes, changedFile), seen, cost(r))
}

func proof(r *fixer.Result) string {
	var remarks []string
	if len(r.Reproduction) == 0 {
		remarks = append(remarks, "There is no reproduction: no test was seen to fail without this change and pass with it.")
		for _, o := range r.Findings {
			if o.Origin == fixer.FromIssue && o.Outcome == fixer.WasFixed {
				remarks = append(remarks, doubt(o))
			}
		}
	}
	return text.Paragraphs(strings.TrimSpace(strings.Join(remarks, " ")), answers(r), observations(r))
}

func changedFile(c tree.Change) string {
	switch {
	case !c.After.Exists:
		return code(c.Path) + " (deleted)"
	case !c.Before.Exists:
		return code(c.Path) + " (new)"
	}
	added, removed := 0, 0
	for _, hunk := range patch.Hunks(c.Before.Content, c.After.Content) {
		added, removed = added+len(hunk.Added), removed+len(hunk.Removed)
	}
	return fmt.Sprintf("%s (+%d −%d)", code(c.Path), added, removed)
}

// splitSummary returns the summary's first line, if that can be a subject, and the rest.
func splitSummary(r *fixer.Result) (subject, rest string) {
	account := markdown.Plain(strings.TrimSpace(brief.Cut(r.Summary, maxProse)))
	subject, rest, _ = strings.Cut(account, "\n")
	if subject = strings.TrimSuffix(subject, "."); len(subject) > maxSubject {
		return "", account
	}
	return subject, strings.TrimSpace(rest)
}

// CommitMessage ends in the run's id. Caveats are left out, since they do not stay true.
func CommitMessage(f Facts, self github.Identity) string {
	subject, rest := splitSummary(f.Tested.Result)
	switch m := f.Tested.Merge; {
	case m != nil:
		subject, rest = markdown.Plain(fmt.Sprintf("Merge branch '%s' into %s", m.Branch, f.Task.Branch)), text.Paragraphs(subject, rest)
	case f.Task.OnPull || f.Task.Pull != nil:
		subject = styled(f, cmp.Or(subject, fmt.Sprintf("Address the feedback on #%d", f.Request.Number)))
	case f.Tested.Style.Prefix != "":
		subject = pullTitle(f)
	default:
		subject, rest = pullTitle(f), text.Paragraphs(subject, rest)
	}
	var trailers string
	if f.Tested.Style.Signoff {
		trailers += fmt.Sprintf("Signed-off-by: %s <%s>\n", self.Login, self.Email)
	}
	if f.Request.Unattended() {
		trailers += mark.TriggerTrailer + string(f.Request.Trigger) + "\n"
	}
	return text.Paragraphs(subject, rest, trailers+mark.RunTrailer+f.RunID) + "\n"
}

// CheckRun is the evidence for the pushed commit.
func CheckRun(f Facts) github.NewCheckRun {
	r := f.Tested.Result
	check := github.NewCheckRun{Name: mark.Check, SHA: f.Outcome.Commit, Summary: Describe(r), Conclusion: github.Neutral}
	check.ExternalID = f.Tested.Awaits.ExternalID(f.RunID)
	switch {
	case r.Ready && r.Status == fixer.Untested:
		check.Title, check.Conclusion = "There are no tests, and the other checks pass", github.Success
	case r.Ready:
		check.Title, check.Conclusion = "Tested before it was pushed", github.Success
	case r.AwaitsCI:
		check.Title = "The tests that reach the change pass; the rest is left to CI"
	case r.HandOver != "":
		check.Title = "This change could not be tested"
	case r.Status == fixer.Untested:
		check.Title = "No check covers this change"
	case len(r.Caveats) > 0:
		check.Title = "Tested, with " + text.Count(len(r.Caveats), "caveat")
	case r.Status == fixer.Partial:
		check.Title = "Tested; some findings remain"
	default:
		check.Title = "The checks pass, but do not show all of this change to be right"
	}
	return check
}
