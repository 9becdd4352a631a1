package bot

import (
	"cmp"
	"fmt"
	"strings"

	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/markdown"
)

const (
	maxSubject = 72
	maxTitle   = 250
	runTrailer = "Poing-Run: "
)

func (j *job) pullTitle() string {
	title := markdown.Plain(j.Redact(strings.Join(strings.Fields(j.task.Title), " ")))
	if j.task.OnPull {
		return brief.Cut(fmt.Sprintf("Fixes for #%d: %s", j.Request.Number, title), maxTitle)
	}
	return brief.Cut(fmt.Sprintf("fix(#%d): %s", j.Request.Number, title), maxTitle)
}

// pullBody is made for a reviewer: what to be wary of, the cause and the
// change, and what Poing saw for itself.
func (j *job) pullBody() string {
	r := j.tested.Result
	if j.diverted() {
		purpose := fmt.Sprintf("Asked for in #%d. %s is protected, so merge this to bring the change there.", j.Request.Number, code(j.task.Branch))
		return paragraphs(caveats(r), purpose, summary(r), findings(r, j.task.Links), evidence(r), cost(r))
	}
	return paragraphs(caveats(r), proof(r), fmt.Sprintf("Closes #%d", j.Request.Number), cost(r))
}

// pullUpdate is what a later run adds to the description.
func (j *job) pullUpdate() string {
	r := j.tested.Result
	return paragraphs("### Update: "+short(j.outcome.Commit), caveats(r), proof(r), cost(r))
}

func proof(r *fixer.Result) string {
	reproduction := ""
	if len(r.Reproduction) == 0 {
		reproduction = "There is no reproduction: no test was seen to fail without this change and pass with it."
	}
	return paragraphs(summary(r), list(r.Changes, changedFile), reproduction, evidence(r))
}

func changedFile(c patch.Change) string {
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

// commitMessage ends in the run's id.
func (j *job) commitMessage() string {
	r := j.tested.Result
	account := markdown.Plain(strings.TrimSpace(brief.Cut(r.Summary, maxProse)))
	subject, rest, _ := strings.Cut(account, "\n")
	switch subject = strings.TrimSuffix(subject, "."); {
	case !j.task.OnPull && j.task.Pull == nil:
		subject, rest = j.pullTitle(), account
	case len(subject) > maxSubject:
		subject, rest = "", account
	}
	subject = cmp.Or(subject, fmt.Sprintf("Address the feedback on #%d", j.Request.Number))
	var warnings []string
	for _, caveat := range r.Caveats[:min(len(r.Caveats), maxItems)] {
		warnings = append(warnings, "Caveat: "+markdown.Plain(brief.Cut(caveat, maxItemText)))
	}
	return paragraphs(subject, strings.TrimSpace(rest), strings.Join(warnings, "\n"), runTrailer+j.ID) + "\n"
}
