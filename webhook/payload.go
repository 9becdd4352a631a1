package webhook

import (
	"strings"
	"time"
)

// payload is the little that is read of an event.
type payload struct {
	slug string

	Action       string
	Installation struct{ ID int64 }
	Repository   struct {
		Name          string
		Owner         user
		Private       bool
		DefaultBranch string `json:"default_branch"`
	}
	Sender      user
	Issue       subject
	PullRequest subject `json:"pull_request"`
	Comment     comment
	Review      comment
	Label       label

	WorkflowRun ciRun `json:"workflow_run"`
	CheckSuite  ciRun `json:"check_suite"`
	// Of a commit status.
	ID         int64
	SHA, State string
	Commit     struct{ Commit commit }
	// Of a push.
	Ref, After string
	Deleted    bool
}

type user struct{ Login, Type string }

func (u user) isBot() bool { return u.Type == "Bot" || strings.HasSuffix(u.Login, "[bot]") }

type subject struct {
	Number             int
	Title, Body, State string
	User               user
	Labels             []label
	Comments           int
	Merged             bool
	Head               struct{ SHA string }
	PullRequest        *struct{} `json:"pull_request"`
	UpdatedAt          time.Time `json:"updated_at"`
}

type comment struct {
	ID          int64
	NodeID      string `json:"node_id"`
	InReplyTo   int64  `json:"in_reply_to_id"`
	Body, State string
	User        user
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	SubmittedAt time.Time `json:"submitted_at"`
}

type label struct{ Name string }

type ciRun struct {
	ID         int64
	Conclusion string
	App        struct{ Slug string }
	HeadSHA    string `json:"head_sha"`
	HeadBranch string `json:"head_branch"`
	HeadCommit commit `json:"head_commit"`
}

type commit struct{ Message string }

func (p *payload) request(trigger Trigger, on subject) Request {
	return Request{
		Trigger:       trigger,
		Installation:  p.Installation.ID,
		Owner:         p.Repository.Owner.Login,
		Repo:          p.Repository.Name,
		Private:       p.Repository.Private,
		DefaultBranch: p.Repository.DefaultBranch,
		Number:        on.Number,
		Title:         on.Title,
		Body:          on.Body,
		Author:        on.User.Login,
		Head:          on.Head.SHA,
		Sender:        p.Sender.Login,
	}
}
