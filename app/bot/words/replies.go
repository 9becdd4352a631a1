package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/internal/lazy"
	"poing/webhook"
)

// Reply is what is said in one thread.
type Reply struct {
	Thread, Text string
	Mark         mark.Mark
	Resolve      bool
}

// Crossed follows a reply beneath words that the run has not read.
const Crossed = "Comments here were added or edited after the request, and those words were not read, so this thread stays open."

// Replies returns a reply for each thread that there is news for.
func Replies(f Facts) []Reply {
	var replies []Reply
	r := f.Tested.Result
	for _, o := range r.Findings {
		switch {
		case o.Origin != fixer.FromThread:
		case o.Outcome == fixer.WasFixed && f.Pushed():
			replies = append(replies, Reply{o.Key, text.Paragraphs(fixedReply(f, o), prose(o.Remark)), mark.Fixed, f.Tested.ResolveThreads && o.Settled && !f.Diverted()})
		case o.Outcome == fixer.WasFixed || f.Task.Declined[o.Key]:
		// When a whole run fails, the status comment says so once for all threads.
		case o.Outcome != fixer.NotFixed || r.Status != fixer.Failed || f.Request.Trigger == webhook.ByThreadComment:
			replies = append(replies, Reply{o.Key, unchangedReply(o, r), mark.Declined, false})
		}
	}
	return replies
}

func fixedReply(f Facts, o fixer.Outcome) string {
	commit := text.Short(f.Outcome.Commit)
	switch {
	case f.Diverted() && f.Outcome.Pull != nil:
		return fmt.Sprintf("A fix is in %s, waiting in #%d because this branch is protected.", commit, f.Outcome.Pull.Number)
	case f.Diverted():
		return fmt.Sprintf("A fix is in %s, on %s because this branch is protected.", commit, code(f.Outcome.Branch))
	case o.Settled && confirmed(f, o):
		return text.Paragraphs(fmt.Sprintf("Confirmed, and fixed in %s. %s", commit, seen(o)), prose(o.Note))
	case o.Settled: // its note answers any question in the thread
		return text.Paragraphs(strings.TrimSpace(fmt.Sprintf("Fixed in %s. %s", commit, seen(o))), prose(o.Note))
	case o.AwaitsCI && f.Tested.Awaits != mark.AwaitsNothing:
		return awaitingReply(f, o)
	case o.Evidence == evidence.Unexercised && len(o.Caveats) == 0:
		return fmt.Sprintf("Changed in %s. No test runs these lines, so I left this open.", commit)
	}
	why := cmp.Or(append(slices.Clone(o.Caveats), o.Note)...)
	return strings.TrimSpace(fmt.Sprintf("Changed in %s, and left open for you to check. %s", commit, line(capital(sentence(why)))))
}

// confirmed reports whether a test bore a review App's claim out.
func confirmed(f Facts, o fixer.Outcome) bool {
	return o.Evidence == evidence.Proven && slices.ContainsFunc(f.Task.Findings, func(each fixer.Finding) bool { return each.ByApp && each.Key == o.Key })
}

// seen says in a sentence what the runs showed of a finding's edits, if anything.
func seen(o fixer.Outcome) string {
	subject, s := "A check", "s"
	if o.Evidence == evidence.Exercised {
		subject = "A test"
	}
	if len(o.Tests) > 0 {
		subject = names(o.Tests, 2)
	}
	passes := "passes"
	if len(o.Tests) > 1 {
		s, passes = "", "pass"
	}
	switch o.Evidence {
	case evidence.Proven:
		return fmt.Sprintf("%s fail%s without this and %s with it.", subject, s, passes)
	case evidence.Exercised:
		return fmt.Sprintf("%s run%s the changed lines and %s.", subject, s, passes)
	case evidence.Inert:
		return "Only comments, documents or formatting changed."
	case evidence.Unexercised:
		return "No test runs these lines."
	}
	return ""
}

func unchangedReply(o fixer.Outcome, r *fixer.Result) string {
	reason := statement(cmp.Or(o.Note, r.Reason))
	switch o.Outcome {
	case fixer.WasAnswered:
		return reason + questionMark(o)
	case fixer.WasDeclined:
		return text.Paragraphs("No change made.", reason) + questionMark(o)
	}
	return text.Paragraphs("Not fixed.", reason)
}

var (
	codeText = lazy.Regexp("(?s)```.*?```|`[^`]*`")
	asking   = lazy.Regexp(`\?(?:\s|$)`)
)

// questionMark is the hidden line by which a writer's next comment counts as an answer, if the model asked something.
func questionMark(outcomes ...fixer.Outcome) string {
	for _, o := range outcomes {
		if (o.Outcome == fixer.WasDeclined || o.Outcome == fixer.WasAnswered) && asking().MatchString(codeText().ReplaceAllString(o.Note, "")) {
			return "\n\n" + strings.TrimSpace(mark.Question)
		}
	}
	return ""
}
