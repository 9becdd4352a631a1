package words

import (
	"fmt"

	"poing/app/bot/mark"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
)

// awaitingReply is for a thread that only CI keeps open.
func awaitingReply(f Facts, o fixer.Outcome) string {
	reply := fmt.Sprintf("Changed in %s. %s", text.Short(f.Outcome.Commit), seen(o))
	rest := "The suite is too slow to run whole, so I ran only the tests that reach the change."
	if !f.Tested.ResolveThreads {
		return text.Paragraphs(reply, rest)
	}
	return text.Paragraphs(reply, rest+" I will resolve this when CI has passed.", mark.Awaiting.Line(f.Outcome.Commit))
}

// CIPassed names the checks that settle a task's head.
func CIPassed(t *task.Task) string {
	var checks []string
	for _, c := range t.Settlement.Tests {
		checks = append(checks, c.Name)
	}
	return fmt.Sprintf("CI passed on %s (%s).", text.Short(t.Head), names(checks, 3))
}

// SettledReply follows an awaitingReply.
func SettledReply(t *task.Task, thread task.AwaitingThread, reworked bool) Reply {
	if reworked {
		why := fmt.Sprintf(" That commit changes lines of %s again, so I left this open for you to check.", text.Short(thread.Commit))
		return Reply{thread.ID, CIPassed(t) + why, mark.Fixed, false}
	}
	return Reply{thread.ID, "Fixed: " + CIPassed(t), mark.Fixed, true}
}

// SettledUpdate is what the description gains when its draft is marked ready.
func SettledUpdate(t *task.Task) string {
	return text.Paragraphs("### Update: ready for review", CIPassed(t)+" That lifts the warning about the tests that Poing did not run.")
}

// SettledCheckRun takes the place of the one that awaited CI. The reworked commits had lines taken back.
func SettledCheckRun(t *task.Task, reworked []string) github.NewCheckRun {
	before := t.Settlement.Check
	doubts := list(reworked, func(sha string) string {
		return fmt.Sprintf("Lines of %s were changed again before CI passed, so check that its fix still stands.", text.Short(sha))
	})
	check := github.NewCheckRun{
		Name: mark.Check, SHA: t.Head, Title: "Tested before it was pushed, and then by CI", Conclusion: github.Success,
		Summary: text.Paragraphs(CIPassed(t), folded("The report from before CI ended", before.Summary)),
	}
	if mark.AwaitsOf(before) == mark.AwaitsMore || doubts != "" {
		check.Title, check.Conclusion = "CI passed; other doubts remain", github.Neutral
		check.Summary = text.Paragraphs(CIPassed(t), doubts, before.Summary)
	}
	return check
}

// UnreadCheckRun says why CI settles nothing. It goes on awaiting CI, for when the permission is given.
func UnreadCheckRun(t *task.Task, run string) github.NewCheckRun {
	before := t.Settlement.Check
	return github.NewCheckRun{
		Name: mark.Check, SHA: t.Head, ExternalID: mark.AwaitsOf(before).ExternalID(run), Summary: before.Summary, Conclusion: github.Neutral,
		Title: fmt.Sprintf("Poing cannot tell whether CI passed: the App needs read access to %s", t.Settlement.Lacks),
	}
}
