package webhook

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The events by which people ask for something.

func readComment(p *payload) (Request, bool) {
	on := p.Issue
	onPull := on.PullRequest != nil
	// An answer follows a question, on an issue or on Poing's own pull request.
	mayAnswer := on.Comments > 0 && (!onPull || p.isOwn(on))
	return p.words(ByComment, on, onPull, p.Comment, mayAnswer)
}

func readThreadComment(p *payload) (Request, bool) {
	return p.words(ByThreadComment, p.PullRequest, true, p.Comment, p.Comment.InReplyTo != 0 && p.isOwn(p.PullRequest))
}

func readReview(p *payload) (Request, bool) {
	return p.words(ByReview, p.PullRequest, true, p.Review, strings.EqualFold(p.Review.State, "changes_requested") && p.isOwn(p.PullRequest))
}

// isOwn reports whether a pull request may be Poing's. A workflow does not know its name yet.
func (p *payload) isOwn(pull subject) bool {
	return pull.User.isBot() && (p.slug == "" || strings.EqualFold(pull.User.Login, p.slug+"[bot]"))
}

// words makes a request of a comment that holds a command, or that is feedback without one.
func (p *payload) words(trigger Trigger, on subject, onPull bool, c comment, isFeedback bool) (Request, bool) {
	command, commanded := ParseCommand(c.Body, p.slug)
	switch {
	case c.User.isBot() || !commanded && (!isFeedback || on.State == "closed"):
		return Request{}, false
	case !commanded && trigger == ByReview:
		command = Command{Action: FixPR, Preface: c.Body}
	case !commanded:
		command = Command{Action: FixPR, Instructions: c.Body}
	case onPull && command.Action == WorkIssue && command.Instructions != "": // "work out why this fails"
		command.Action, command.Mention, command.Instructions = FixPR, true, "work "+command.Instructions
	case command.Mention && command.Preface+command.Instructions == "" && trigger == ByComment:
		command = Command{Action: Help}
	}
	req := p.request(trigger, on)
	req.Action, req.Feedback, req.Mention = command.Action, !commanded, command.Mention
	switch {
	case onPull && req.Action == WorkIssue, !onPull && req.Action == Verify:
		return Request{}, false
	case !onPull && req.Action == FixPR:
		req.Action = WorkIssue
	}
	// The delivery's own id is not signed, so the identity comes from the body.
	req.Identity = fmt.Sprintf("%s/%s/%d", req.Subject(), trigger, c.ID)
	req.At = slices.MaxFunc([]time.Time{c.CreatedAt, c.UpdatedAt, c.SubmittedAt}, time.Time.Compare)
	req.CommentID, req.NodeID = c.ID, c.NodeID
	req.Preface, req.Instructions, req.Branch = command.Preface, command.Instructions, command.Base
	return req, true
}

func (l label) triggers() bool {
	return strings.EqualFold(l.Name, "auto-fix") || strings.EqualFold(l.Name, "poing-work")
}

func readIssue(p *payload) (Request, bool) {
	req := p.request(ByOpening, p.Issue)
	req.Action, req.At = WorkIssue, p.Issue.UpdatedAt
	if p.Action == "opened" {
		req.Identity = req.Subject() + "/opened"
		// An issue that is opened with a label is also delivered as labeled.
		return req, !slices.ContainsFunc(p.Issue.Labels, label.triggers)
	}
	// Both labels, added at once, share the time and so make one run.
	req.Trigger, req.Identity = ByLabel, fmt.Sprintf("%s/label/%s/%d", req.Subject(), req.Sender, req.At.Unix())
	return req, p.Label.triggers() && p.Issue.State != "closed" && p.Issue.PullRequest == nil
}
