package bot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

const switchedOff = "Poing is switched off in this repository's poing.json"

func short(sha string) string { return sha[:min(len(sha), 7)] }

// command is what a person types to ask again.
func (r Request) command() string {
	if r.Action == WorkIssue {
		return "/work"
	}
	return "/fix"
}

func refusal(req Request) string {
	if req.Action == Stop {
		return fmt.Sprintf("Only people with write access can stop Poing, so the request from %s has no effect.", code(req.Sender))
	}
	return fmt.Sprintf("Only people with write access can start Poing, so the request from %s is waiting for a maintainer to comment `%s`.",
		code(req.Sender), req.command())
}

func working(doing string) string {
	return "**Working on it.** " + doing + "…\n\n<sub>Comment `/fix stop` to end this run.</sub>"
}

// style writes a headline for a comment or for the history.
type style struct {
	strong, name, text func(string) string
	link               func(text, address string) string
}

var (
	markdownStyle = style{func(s string) string { return "**" + s + "**" }, code, line, link}
	plainStyle    = style{strings.Clone, strings.Clone, func(s string) string { return strings.Join(strings.Fields(s), " ") }, func(text, _ string) string { return text }}
)

// headline says what became of the work, and where it is.
func (j *job) headline(s style) string {
	r, o := j.tested.Result, j.outcome
	verdict := "Fixed"
	if o.Commit == "" || j.diverted() || !j.task.OnPull {
		verdict = "A fix is ready"
	}
	switch {
	case r.Status == fixer.Failed:
		return s.strong("Not fixed.") + " Nothing was pushed."
	case !j.tested.deliverable() && len(r.Findings) == 0:
		return s.strong("Nothing to fix.")
	case !j.tested.deliverable():
		return s.strong("No change made.")
	case r.Status == fixer.Partial:
		verdict = "Partly fixed"
	case r.Status == fixer.Untested:
		verdict = "Changed, but not tested"
	case slices.ContainsFunc(r.Findings, func(o fixer.Outcome) bool { return o.Outcome == fixer.Unconfirmed }):
		verdict = "Changed, for CI to confirm"
	}
	verdict = s.strong(verdict + ".")
	switch {
	case o.Commit == "":
		return fmt.Sprintf("%s Nothing was pushed, because %s", verdict, sentence(s.text(o.Obstacle)))
	case j.task.OnPull && !j.diverted():
		return fmt.Sprintf("%s Pushed %s.", verdict, short(o.Commit))
	case o.Pull == nil:
		text := fmt.Sprintf("%s Pushed %s to %s, but its pull request is yours to open", verdict, short(o.Commit), s.name(o.Branch))
		return strings.TrimSuffix(text+" ("+s.text(o.Obstacle)+")", " ()") + "."
	}
	pull := s.link(fmt.Sprint("#", o.Pull.Number), o.Pull.URL)
	switch {
	case j.diverted():
		return fmt.Sprintf("%s %s is protected, so the change is in %s.", verdict, s.name(j.task.Branch), pull)
	case j.task.Pull != nil:
		return fmt.Sprintf("%s Pushed %s to %s.", verdict, short(o.Commit), pull)
	case o.Pull.Draft:
		return fmt.Sprintf("%s Opened %s as a draft.", verdict, pull)
	}
	return fmt.Sprintf("%s Opened %s.", verdict, pull)
}

// sentence gives a clause its full stop.
func sentence(s string) string {
	if s == "" || strings.ContainsAny(s[len(s)-1:], ".!?") || strings.Contains(s, "\n") {
		return s
	}
	return s + "."
}

// statement makes a sentence of one of the fixer's clauses.
func statement(s string) string {
	// A first word that is a path or a name keeps its spelling.
	if word, _, _ := strings.Cut(s, " "); word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.HasPrefix(s, "go ") {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return prose(sentence(s))
}

// resultText is the status comment of a run that has its result.
func (j *job) resultText(aside string) (text string, attachments []string) {
	r, o := j.tested.Result, j.outcome
	var body, patch string
	switch {
	case j.task.OnPull:
		body = paragraphs(summary(r), findings(r, j.task.Links), evidence(r))
	case o.Pull != nil && j.task.Pull == nil: // which holds the evidence; an older one may not take it
		body = summary(r)
	case r.Status == fixer.Clean:
		body = issueAnswer(r)
	default:
		body = paragraphs(summary(r), evidence(r))
	}
	text = paragraphs(caveats(r), j.headline(markdownStyle), aside, body, j.skippedText(), j.untouchedText())
	switch {
	case j.tested.deliverable() && o.Commit == "":
		patch, attachments = j.handOver(roomAfter(text))
	case r.Status == fixer.Failed && r.Diff != "":
		patch = folded("The last attempt: unverified, it did not pass the checks", fit(diffBlock, j.Redact(r.Diff), roomAfter(text)))
	}
	return paragraphs(text, patch, j.nextStep(), cost(r)), attachments
}

// issueAnswer is the answer to an issue that needed no change, or the question back.
func issueAnswer(r *fixer.Result) string {
	if o := first(r.Findings, func(o fixer.Outcome) bool { return o.Origin == fixer.FromIssue }); o != nil && o.Note != "" {
		return prose(o.Note)
	}
	return summary(r)
}

func (j *job) nextStep() string {
	r := j.tested.Result
	switch {
	case r.Status == fixer.Failed && r.Usage.ModelCalls > 0:
		return fmt.Sprintf("To try again with a hint, comment `%s` followed by it.", j.Request.command())
	case r.Status == fixer.Clean && len(r.Findings) == 0:
		return "To ask for a change, comment `/fix` followed by what you want."
	case r.Status == fixer.Clean && !j.task.OnPull:
		return "If the code should change, add the details and comment `/work`."
	}
	return ""
}

func (why skipReason) String() string {
	return map[skipReason]string{
		byStranger:  "its author has no write access; a maintainer's `/fix` there takes it in",
		editedSince: "edited after the request; ask again to include it",
		answered:    "fixed by an earlier run; reply there if it needs more",
		noDetail:    "it fails, but shows no cause; paste the error after `/fix`",
		tooMany:     "it fails, but one run reads only the first " + count(maxCIFailures, "failure"),
	}[why]
}

func (j *job) skippedText() string {
	return list(j.task.Skipped, func(s skipped) string {
		return fmt.Sprintf("**Skipped:** %s — %s.", link(code(s.Place), s.URL), s.Why)
	})
}

func (j *job) untouchedText() string {
	if len(j.untouched) == 0 {
		return ""
	}
	return sentence(fmt.Sprintf("%s could not be answered or resolved: %s", count(len(j.untouched), "thread"), line(slices.Min(slices.Collect(maps.Values(j.untouched))))))
}

// lastWords is the status comment at the end of a run. The status and the
// cause are empty for one that went all the way.
func (j *job) lastWords(status, cause string) (text string, attachments []string) {
	if j.outcome != nil {
		if status == "" {
			return j.resultText("")
		}
		return j.resultText(sentence("The run ended before it had answered everything: " + line(cause)))
	}
	pushed := "Nothing was pushed."
	if j.tested != nil && len(j.tested.Pushes) > 0 && status != StatusStopped {
		pushed = fmt.Sprintf("GitHub did not confirm the push of %s, so look at the branch.", short(j.tested.Pushes[len(j.tested.Pushes)-1].Commit))
	}
	switch status {
	case StatusIgnored:
		return "**Nothing to do.** " + line(cause), nil
	case StatusStopped:
		return fmt.Sprintf("**Stopped** by %s. %s", code(strings.TrimPrefix(cause, "stopped by ")), pushed), nil
	}
	text = paragraphs("**Could not finish.** "+pushed, markdown.Block("text", brief.Cut(markdown.Printable(cause), maxProse)))
	if j.tested.deliverable() {
		var patch string
		text = paragraphs(caveats(j.tested.Result), text, "A change was ready.", evidence(j.tested.Result))
		patch, attachments = j.handOver(roomAfter(text))
		text = paragraphs(text, patch)
	}
	return paragraphs(text, fmt.Sprintf("Once that is mended, comment `%s` to try again.", j.Request.command())), attachments
}

func (j *job) fixedReply() string {
	o, r := j.outcome, j.tested.Result
	switch {
	case j.diverted() && o.Pull != nil:
		return fmt.Sprintf("A fix is in %s, waiting in #%d because this branch is protected.", short(o.Commit), o.Pull.Number)
	case j.diverted():
		return fmt.Sprintf("A fix is in %s, on %s because this branch is protected.", short(o.Commit), code(o.Branch))
	case len(r.Caveats) > 0:
		return fmt.Sprintf("Changed in %s, and left open for you to check: %s", short(o.Commit), sentence(line(r.Caveats[0])))
	}
	return fmt.Sprintf("Fixed in %s.", short(o.Commit))
}

const crossedReply = "The newest comments here came after the request and were not read, so this thread stays open."

func unchangedReply(o fixer.Outcome, r *fixer.Result) string {
	lead := "Not fixed."
	if o.Outcome == fixer.WasDeclined {
		lead = "No change made."
	}
	return paragraphs(lead, statement(cmp.Or(o.Note, r.Reason)))
}

func checkTitle(r *fixer.Result) string {
	switch {
	case r.Status == fixer.Untested:
		return "No check covers this change"
	case len(r.Caveats) > 0:
		return "Tested, with " + count(len(r.Caveats), "caveat")
	case r.Status == fixer.Partial:
		return "Tested; some findings remain"
	}
	return "Tested before it was pushed"
}
