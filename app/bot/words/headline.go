package words

import (
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/text"
	"poing/fixer"
	"poing/runners"
)

// style writes a headline for a comment or for the history.
type style struct {
	strong, name, text func(string) string
	link               func(text, address string) string
}

var (
	markdownStyle = style{func(s string) string { return "**" + s + "**" }, code, line, link}
	plainStyle    = style{strings.Clone, strings.Clone, func(s string) string { return strings.Join(strings.Fields(s), " ") }, func(text, _ string) string { return text }}
)

// Headline says in plain text what became of the work, and where it is.
func Headline(f Facts) string { return plainStyle.headline(f) }

func (s style) headline(f Facts) string {
	r, o := f.Tested.Result, f.Outcome
	switch {
	case r.Status == fixer.Failed && f.Tested.Merge != nil:
		return s.strong("The merge conflicts are not resolved.") + " Nothing was pushed."
	case r.Status == fixer.Failed:
		return s.strong("Not fixed.") + " " + nothingPushed(f)
	case f.OnlyAnswers():
		return s.strong("Answered.")
	case !f.Tested.Deliverable() && len(r.Findings) == 0:
		if i := slices.IndexFunc(r.Checks, func(c fixer.CheckReport) bool { return c.Before.Status == runners.NotRun && !c.Optional }); i >= 0 {
			return s.strong("Nothing was found to fix, but " + s.name(r.Checks[i].Name) + " could not run.")
		}
		return s.strong("Nothing to fix.")
	case !f.Tested.Deliverable():
		return s.strong("No change made.")
	}
	verdict := s.strong(verdict(f) + ".")
	switch {
	case o.Commit == "":
		return fmt.Sprintf("%s Nothing was pushed, because %s", verdict, sentence(s.text(f.Redact(o.Obstacle))))
	case f.Task.OnPull && !f.Diverted():
		return fmt.Sprintf("%s Pushed %s.", verdict, text.Short(o.Commit))
	case o.Pull == nil:
		pushed := fmt.Sprintf("%s Pushed %s to %s, but its pull request is yours to open", verdict, text.Short(o.Commit), s.name(o.Branch))
		return strings.TrimSuffix(pushed+" ("+s.text(f.Redact(o.Obstacle))+")", " ()") + "."
	}
	pull := s.link(fmt.Sprint("#", o.Pull.Number), o.Pull.URL)
	switch {
	case f.Diverted():
		return fmt.Sprintf("%s %s is protected, so the change is in %s.", verdict, s.name(f.Task.Branch), pull)
	case f.Task.Pull != nil:
		return fmt.Sprintf("%s Pushed %s to %s.", verdict, text.Short(o.Commit), pull)
	case o.Pull.Draft:
		return fmt.Sprintf("%s Opened %s as a draft.", verdict, pull)
	}
	return fmt.Sprintf("%s Opened %s.", verdict, pull)
}

// verdict sums up a change that passed the gate.
func verdict(f Facts) string {
	r := f.Tested.Result
	switch {
	case r.Status == fixer.Untested && r.Ready:
		return "Changed; there are no tests, and the other checks pass"
	case r.Status == fixer.Untested || r.HandOver != "":
		return "Changed, but not tested"
	case r.NeedsPermission:
		return "A fix awaits your approval"
	case f.Tested.Merge != nil:
		return "Resolved " + text.Count(len(f.Tested.Merge.Conflicts), "merge conflict")
	case r.Status == fixer.Partial:
		return "Partly fixed"
	case r.AwaitsCI, slices.ContainsFunc(r.Findings, func(o fixer.Outcome) bool { return o.Outcome == fixer.Unconfirmed }):
		return "Changed, for CI to confirm"
	case !r.Ready:
		return "Changed, for you to check"
	case !f.Pushed() || f.Diverted() || !f.Task.OnPull:
		return "A fix is ready"
	}
	return "Fixed"
}
