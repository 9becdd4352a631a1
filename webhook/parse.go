package webhook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/app/bot"
	"poing/app/github"
)

// payload is the little that is read of an event.
type payload struct {
	Action       string
	Installation struct{ ID int64 }
	Repository   struct {
		Name    string
		Owner   user
		Private bool
	}
	Sender      user
	Issue       subject
	PullRequest subject `json:"pull_request"`
	Comment     comment
	Review      comment
	Label       label
}

type user struct{ Login, Type string }

func (u user) isBot() bool { return u.Type == "Bot" || strings.HasSuffix(u.Login, "[bot]") }

type subject struct {
	Number             int
	Title, Body, State string
	User               user
	Labels             []label
	PullRequest        *struct{} `json:"pull_request"`
	UpdatedAt          time.Time `json:"updated_at"`
}

type comment struct {
	ID          int64
	NodeID      string `json:"node_id"`
	Body        string
	User        user
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	SubmittedAt time.Time `json:"submitted_at"`
}

type label struct{ Name string }

func (l label) triggers() bool {
	return strings.EqualFold(l.Name, "auto-fix") || strings.EqualFold(l.Name, "poing-work")
}

// Parse turns an event into a request, and reports false for one that asks for
// nothing. Whether its sender may ask is for [bot.Bot.Admit] to say.
func Parse(event string, body []byte, slug string) (bot.Request, bool, error) {
	if !slices.Contains(github.Events, event) {
		return bot.Request{}, false, nil
	}
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return bot.Request{}, false, fmt.Errorf("reading the %s event as JSON: %w", event, err)
	}
	if p.Sender.isBot() || !github.CanTrigger(event, p.Action) {
		return bot.Request{}, false, nil
	}
	var req bot.Request
	var ok bool
	switch event {
	case "issue_comment":
		req, ok = p.command(bot.ByComment, p.Issue, p.Comment, slug)
	case "pull_request_review_comment":
		req, ok = p.command(bot.ByThreadComment, p.PullRequest, p.Comment, slug)
	case "pull_request_review":
		req, ok = p.command(bot.ByReview, p.PullRequest, p.Review, slug)
	case "issues":
		req, ok = p.issue()
	}
	if !ok {
		return bot.Request{}, false, nil
	}
	if _, _, err := github.SplitRepository(req.Repository()); err != nil || req.Number <= 0 || req.Sender == "" {
		return bot.Request{}, false, fmt.Errorf("the %s event lacks its repository, number or sender", event)
	}
	return req, true, nil
}

func (p *payload) request(trigger bot.Trigger, on subject) bot.Request {
	return bot.Request{
		Trigger:      trigger,
		Installation: p.Installation.ID,
		Owner:        p.Repository.Owner.Login,
		Repo:         p.Repository.Name,
		Private:      p.Repository.Private,
		Number:       on.Number,
		Title:        on.Title,
		Body:         on.Body,
		Author:       on.User.Login,
		Sender:       p.Sender.Login,
	}
}

func (p *payload) command(trigger bot.Trigger, on subject, c comment, slug string) (bot.Request, bool) {
	command, ok := bot.ParseCommand(c.Body, slug)
	if !ok || c.User.isBot() {
		return bot.Request{}, false
	}
	req := p.request(trigger, on)
	switch onPR := trigger != bot.ByComment || on.PullRequest != nil; {
	case command.Verb == bot.VerbStop:
		req.Action = bot.Stop
	case !onPR:
		req.Action = bot.WorkIssue
	case command.Verb == bot.VerbFix:
		req.Action = bot.FixPR
	default:
		return bot.Request{}, false
	}
	// The delivery's own id is not signed, so the identity comes from the body.
	req.Identity = fmt.Sprintf("%s/%s/%d", req.Subject(), trigger, c.ID)
	req.At = slices.MaxFunc([]time.Time{c.CreatedAt, c.UpdatedAt, c.SubmittedAt}, time.Time.Compare)
	req.CommentID, req.Preface, req.Instructions = c.ID, command.Preface, command.Instructions
	if trigger == bot.ByReview {
		req.NodeID = c.NodeID
	}
	return req, true
}

func (p *payload) issue() (bot.Request, bool) {
	req := p.request(bot.ByOpening, p.Issue)
	req.Action, req.At = bot.WorkIssue, p.Issue.UpdatedAt
	if p.Action == "opened" {
		req.Identity = req.Subject() + "/opened"
		// An issue that is opened with a label is also delivered as labeled.
		return req, !slices.ContainsFunc(p.Issue.Labels, label.triggers)
	}
	// Both labels, added at once, share the time and so make one run.
	req.Trigger, req.Identity = bot.ByLabel, fmt.Sprintf("%s/label/%s/%d", req.Subject(), req.Sender, req.At.Unix())
	return req, p.Label.triggers() && p.Issue.State != "closed" && p.Issue.PullRequest == nil
}
