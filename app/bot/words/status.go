package words

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/runners"
	"poing/webhook"
)

// Comment is a status comment, and the further comments that its patch needs.
type Comment struct {
	Text        string
	Attachments []string
}

// Refusal answers somebody who may not ask.
func Refusal(req webhook.Request) string {
	if req.Action == webhook.Stop {
		return fmt.Sprintf("Only people with write access can stop Poing, so the request from %s has no effect.", code(req.Sender))
	}
	return fmt.Sprintf("Only people with write access can start Poing, so the request from %s is waiting for a maintainer to comment `%s`.",
		code(req.Sender), req.Command())
}

// Working is the status comment of a run under way.
func Working(doing string) string {
	return "**Working on it.** " + doing + "…\n\n<sub>Comment `/fix stop` to end this run.</sub>"
}

// Result is the status comment of a run that has its result. The aside follows the headline.
func Result(f Facts, aside string) Comment {
	r, o := f.Tested.Result, f.Outcome
	var body string
	switch {
	case f.OnlyAnswers() && answers(r) != "":
		return Comment{Text: text.Paragraphs(answers(r), aside, skipped(f.Task), cost(r)) + hiddenLines(f)}
	case f.Tested.Merge != nil:
		body = text.Paragraphs(mergeAccount(f.Tested), summary(r), observations(onTheMerge(r)))
	case f.Task.OnPull:
		body = text.Paragraphs(occasion(f), summary(r), findings(r, f), answers(r), observations(r))
	case o.Pull != nil && f.Task.Pull == nil: // which holds the evidence; an older one may not take it
		body = summary(r)
	case r.Status == fixer.Clean:
		body = questionBack(r)
	default:
		body = text.Paragraphs(summary(r), observations(r))
	}
	c := Comment{Text: text.Paragraphs(caveats(r.Caveats), markdownStyle.headline(f), aside, body, skipped(f.Task), untouched(f))}
	switch {
	case f.Tested.Deliverable() && !f.Pushed():
		c = withPatch(c, f)
	case r.Status == fixer.Failed && r.Diff != "" && f.Tested.Merge == nil:
		c.Text = text.Paragraphs(c.Text, folded("The last attempt: unverified, it did not pass the checks", fit(diffBlock, f.Redact(r.Diff), roomAfter(c.Text))))
	}
	c.Text = text.Paragraphs(c.Text, nextStep(f), cost(r)) + hiddenLines(f)
	return c
}

// hiddenLines tell later runs which reviews were dealt with, and whether an answer is awaited.
func hiddenLines(f Facts) string {
	r := f.Tested.Result
	delivered := r.Status != fixer.Failed && (f.Pushed() || !f.Tested.Deliverable())
	unfinished := map[string]bool{} // by review
	var here []fixer.Outcome        // a thread's question is in its reply
	for _, o := range r.Findings {
		if o.Origin != fixer.FromThread {
			here = append(here, o)
		}
		review := o.Key
		if o.Key == task.RequestKey && f.Request.Trigger == webhook.ByReview { // the words after its command
			review = task.ReviewKey(f.Request.CommentID)
		} else if o.Origin != fixer.FromReview {
			continue
		}
		unfinished[review] = unfinished[review] || o.Outcome == fixer.NotFixed
	}
	var lines string
	for _, review := range slices.Sorted(maps.Keys(unfinished)) {
		if delivered && !unfinished[review] {
			lines += "\n\n" + strings.TrimSpace(mark.Read.Line(review))
		}
	}
	return lines + questionMark(here...)
}

// answers gives in full the answers, and remarks on unsettled fixes, that have no thread to go to.
func answers(r *fixer.Result) string {
	var all []string
	for _, o := range r.Findings {
		said := o.Remark
		if o.Outcome == fixer.WasAnswered {
			said = o.Note
		}
		if said != "" && o.Origin != fixer.FromThread && len(all) < 3 {
			all = append(all, prose(said))
		}
	}
	return text.Paragraphs(all...)
}

// questionBack is why an issue got no change.
func questionBack(r *fixer.Result) string {
	if len(r.Findings) > 0 && r.Findings[0].Note != "" {
		return prose(r.Findings[0].Note)
	}
	return summary(r)
}

func nextStep(f Facts) string {
	r := f.Tested.Result
	switch {
	case r.Status == fixer.Failed && r.Diff != "":
		return fmt.Sprintf("To try again with a hint, comment `%s` followed by it.", f.Request.Command())
	case f.Tested.Merge != nil && f.Tested.Deliverable() && (!f.Pushed() || f.Diverted()) && len(f.Task.Findings) > 0:
		return "Once the merge is on the branch, comment `/fix` again for the other findings."
	case f.Tested.Merge != nil && !f.Pushed():
	case r.Status == fixer.Clean && len(r.Findings) == 0:
		return "To ask for a change, comment `/fix` followed by what you want."
	case r.Status == fixer.Clean && !f.Task.OnPull:
		return "If the code should change, add the details and comment `/work`."
	case r.NeedsPermission:
		return "If the tests should change like that, you can instead comment `/fix update the tests` to have a fix pushed."
	case !f.Pushed():
	case f.Request.Unattended() && f.Task.Unattended+1 == task.MaxUnattended:
		return fmt.Sprintf("That makes %d pushes in a row that nobody asked for, so the next one waits for a person's commit or `/fix`.", task.MaxUnattended)
	case f.Task.IsUpdate() && !f.Diverted():
		return capital(strings.TrimSuffix(f.Task.Pull.Author, "[bot]")) + " stops updating a branch once anyone else has pushed to it. Asking it to rebase or recreate this one discards this commit."
	}
	return ""
}

func skipped(t *task.Task) string {
	return list(t.Skipped, func(s task.Skipped) string {
		return fmt.Sprintf("**Skipped:** %s — %s.", link(code(s.Place), s.URL), s.Why)
	})
}

func untouched(f Facts) string {
	if len(f.Untouched) == 0 {
		return ""
	}
	why := slices.Min(slices.Collect(maps.Values(f.Untouched)))
	return sentence(fmt.Sprintf("%s could not be answered or resolved: %s", text.Count(len(f.Untouched), "thread"), line(why)))
}

// Last is the status comment at the end of a run. The zero ending is that of one that went all the way.
func Last(f Facts, end task.Ending) Comment {
	c := last(f, end)
	c.Text = text.Paragraphs(mergedBefore(f), c.Text)
	return c
}

func last(f Facts, end task.Ending) Comment {
	if f.Outcome != nil {
		if end.Status == "" {
			return Result(f, "")
		}
		return Result(f, sentence("The run ended before it had answered everything: "+line(end.Cause)))
	}
	pushed := nothingPushed(f)
	if f.Tested != nil && len(f.Tested.Pushes) > 0 && end.Status != task.Stopped {
		pushed = fmt.Sprintf("GitHub did not confirm the push of %s, so look at the branch.", text.Short(f.Tested.Pushes[len(f.Tested.Pushes)-1].Commit))
	}
	switch end.Status {
	case task.Ignored:
		return Comment{Text: "**Nothing to do.** " + line(end.Cause)}
	case task.Asked:
		return Comment{Text: line(end.Cause) + "\n\n" + mark.Question}
	case task.Stopped:
		by := strings.TrimPrefix(end.Cause, "stopped by ")
		if !strings.Contains(by, " ") { // a login, not "the operator"
			by = code(by)
		}
		return Comment{Text: fmt.Sprintf("**Stopped** by %s. %s", by, pushed)}
	}
	c := Comment{Text: text.Paragraphs("**Could not finish.** "+pushed, markdown.Block("text", brief.Cut(markdown.Printable(end.Cause), maxProse)))}
	if f.Tested.Deliverable() {
		c.Text = text.Paragraphs(caveats(f.Tested.Result.Caveats), c.Text, "A change was ready.", observations(f.Tested.Result))
		c = withPatch(c, f)
	}
	again := "`" + f.Request.Command() + "`"
	if f.Request.Instructions != "" {
		again += " with the same words"
	}
	c.Text = text.Paragraphs(c.Text, "Once that is put right, comment "+again+" to try again.")
	return c
}

// occasion says why a run that nobody asked for has something to say.
func occasion(f Facts) string {
	r := f.Tested.Result
	broken := repaired(r)
	if !f.Task.IsUpdate() || len(broken) == 0 {
		if f.Request.Trigger != webhook.ByCI {
			return ""
		} else if f.Task.Awaited {
			return "CI failed on " + text.Short(f.Tested.Head) + ", for which Poing had run only a part of the suite."
		}
		return "CI failed on " + text.Short(f.Tested.Head) + ", and so did the checks in Poing's sandbox."
	}
	passed, all := 0, true
	for _, check := range r.Checks {
		if check.After != nil && check.After.Status == runners.Passed && len(check.Selected) == 0 {
			passed += check.After.Passed
		} else if check.Kind == runners.Tests {
			all = false
		}
	}
	now, named := "that passes again", testNames(r, broken)
	if named != code(broken[0]) {
		now = "those pass again"
	}
	if all && passed > 1 {
		now = "all " + text.Count(passed, "test") + " pass"
	}
	change := "commit"
	if !f.Pushed() {
		change = "patch"
	}
	return fmt.Sprintf("This update broke %s. With this %s %s.", named, change, now)
}
