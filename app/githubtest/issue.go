package githubtest

import (
	"fmt"
	"slices"
	"time"
)

// Comment is something written: a comment, a review's body or an issue's.
// Those that the server returns are copies.
type Comment struct {
	ID        int64
	Author    string
	Body      string
	Reactions []Reaction
	// Versions holds each text that it has had, oldest first.
	Versions []Version
}

// Version is one text of a comment.
type Version struct {
	Body string
	By   string
	At   time.Time
}

// Reaction is an emoji on a comment.
type Reaction struct{ By, Content string }

func (s *Server) newComment(login, body string) *Comment {
	return &Comment{ID: s.nextID(), Author: login, Body: body, Versions: []Version{{body, login, s.now()}}}
}

func (c *Comment) created() time.Time { return c.Versions[0].At }
func (c *Comment) last() Version      { return c.Versions[len(c.Versions)-1] }

func (c *Comment) rewrite(login, body string, at time.Time) {
	if body != c.Body {
		c.Body, c.Versions = body, append(c.Versions, Version{body, login, at})
	}
}

func copies[T any](items []*T) []T { return convert(items, func(item *T) T { return *item }) }

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	Number int

	repo     *Repo
	pull     *Pull
	title    string
	text     *Comment
	closed   bool
	labels   []string
	comments []*Comment
	updated  time.Time
}

// OpenIssue opens an issue. Each label is in its "opened" event, and has a "labeled" one too.
func (r *Repo) OpenIssue(login, title, body string, labels ...string) *Issue {
	defer r.s.act()()
	i := r.newIssue(login, title, body)
	i.labels = slices.Clone(labels)
	i.emit("opened", login, nil)
	for _, name := range labels {
		i.labeled(login, name)
	}
	return i
}

func (r *Repo) newIssue(login, title, body string) *Issue {
	i := &Issue{Number: len(r.issues) + 1, repo: r, title: title, text: r.s.newComment(login, body), updated: r.s.now()}
	r.issues = append(r.issues, i)
	return i
}

func (r *Repo) issue(number int) *Issue {
	return first(r.issues, func(i *Issue) bool { return i.Number == number })
}

// Title returns the title.
func (i *Issue) Title() string {
	defer i.repo.s.look()()
	return i.title
}

// Text returns the opening text.
func (i *Issue) Text() Comment {
	defer i.repo.s.look()()
	return *i.text
}

// Comments returns the conversation, without the opening text.
func (i *Issue) Comments() []Comment {
	defer i.repo.s.look()()
	return copies(i.comments)
}

// Comment adds a comment, and returns its id.
func (i *Issue) Comment(login, body string) int64 {
	defer i.repo.s.act()()
	return i.comment(login, body).ID
}

func (i *Issue) comment(login, body string) *Comment {
	c := i.repo.s.newComment(login, body)
	i.comments = append(i.comments, c)
	i.emitComment("created", login, c, nil)
	return c
}

// Edit changes the title and the opening text.
func (i *Issue) Edit(login, title, body string) {
	defer i.repo.s.act()()
	i.repo.s.skew += time.Second
	i.edit(login, title, body)
}

func (i *Issue) edit(login, title, body string) {
	changes := obj{"title": obj{"from": i.title}, "body": obj{"from": i.text.Body}}
	i.title, i.updated = title, i.repo.s.now()
	i.text.rewrite(login, body, i.repo.s.now())
	i.emit("edited", login, obj{"changes": changes})
}

// EditComment changes a comment of the conversation or of a review thread, or a review's body.
func (i *Issue) EditComment(id int64, login, body string) {
	defer i.repo.s.act()()
	i.repo.s.skew += time.Second
	if c := i.commentByID(id); c != nil {
		i.editComment(c, login, body)
		return
	}
	_, c := i.pull.reviewComment(id)
	if r := first(i.pull.reviews, func(r *review) bool { return r.ID == id }); r != nil {
		c = r.Comment
	}
	c.rewrite(login, body, i.repo.s.now())
}

func (i *Issue) editComment(c *Comment, login, body string) {
	changes := obj{"body": obj{"from": c.Body}}
	c.rewrite(login, body, i.repo.s.now())
	i.emitComment("edited", login, c, obj{"changes": changes})
}

// DeleteComment removes a comment of the conversation.
func (i *Issue) DeleteComment(id int64) {
	defer i.repo.s.act()()
	i.emitComment("deleted", Maintainer, i.commentByID(id), nil)
	i.comments = filter(i.comments, func(c *Comment) bool { return c.ID != id })
}

func (i *Issue) commentByID(id int64) *Comment {
	return first(i.comments, func(c *Comment) bool { return c.ID == id })
}

// Label adds a label.
func (i *Issue) Label(login, name string) {
	defer i.repo.s.act()()
	if !slices.Contains(i.labels, name) {
		i.labels = append(i.labels, name)
		i.labeled(login, name)
	}
}

func (i *Issue) labeled(login, name string) {
	i.updated = i.repo.s.now()
	i.emit("labeled", login, obj{"label": labelJSON(name)})
}

// Close closes the issue or pull request.
func (i *Issue) Close(login string) {
	defer i.repo.s.act()()
	i.closed = true
	i.emit("closed", login, nil)
}

func (i *Issue) emit(action, sender string, fields obj) {
	if i.pull != nil {
		i.repo.emit("pull_request", action, sender, func() obj { return with(obj{"number": i.Number, "pull_request": i.pull.json()}, fields) })
		return
	}
	i.repo.emit("issues", action, sender, func() obj { return with(obj{"issue": i.json()}, fields) })
}

func (i *Issue) emitComment(action, sender string, c *Comment, fields obj) {
	i.repo.emit("issue_comment", action, sender, func() obj { return with(obj{"issue": i.json(), "comment": i.commentJSON(c)}, fields) })
}

// URL is the address of the page.
func (i *Issue) URL() string {
	if i.pull != nil {
		return fmt.Sprintf("%s/pull/%d", i.repo.url(), i.Number)
	}
	return fmt.Sprintf("%s/issues/%d", i.repo.url(), i.Number)
}

func (i *Issue) state() string {
	if i.closed {
		return "closed"
	}
	return "open"
}
