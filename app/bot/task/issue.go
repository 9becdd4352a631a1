package task

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/markdown"
	"poing/webhook"
)

// issueTask gathers an issue and its discussion as one finding.
func (r *reader) issueTask(ctx context.Context) (*Task, error) {
	t, req := &Task{}, &r.req
	var comments []github.Comment
	g, gctx := errgroup.WithContext(ctx)
	r.identify(gctx, g)
	g.Go(func() (err error) {
		comments, err = r.gh.Comments(gctx, req.Number, time.Time{})
		return err
	})
	g.Go(func() (err error) {
		if t.Repository, err = r.gh.Repository(gctx); err == nil {
			t.Rules, err = r.gh.BranchHead(gctx, t.Repository.DefaultBranch)
		}
		return err
	})
	issue, err := r.gh.Issue(ctx, req.Number)
	switch err := r.missing("issue", err, g.Wait()); {
	case err != nil:
		return nil, err
	case issue.IsPull:
		return nil, Fail("Number %d is a pull request, not an issue.", req.Number)
	case !issue.Open:
		return nil, Ignore("This issue is closed. Reopen it and ask again.")
	}
	if req.Trigger == webhook.ByTerminal {
		req.Title, req.Body, req.Sender = issue.Title, issue.Body, r.self.Login
	}
	req.Author = issue.Author
	opening := github.Comment{Author: issue.Author, NodeID: issue.NodeID}
	comments = slices.DeleteFunc(comments, func(c github.Comment) bool {
		unfinished := mark.Ours(c, r.self) && !mark.Has(c, mark.Done)
		return r.unseen(c) || unfinished || req.Trigger == webhook.ByComment && c.ID == req.CommentID
	})
	if err := r.lookUp(ctx, append([]github.Comment{opening}, comments...)); err != nil {
		return nil, err
	}
	comments = slices.DeleteFunc(comments, func(c github.Comment) bool { // bystanders are too many to list
		return !r.trusts(c) && !mark.Ours(c, r.self)
	})
	if err := r.rewind(ctx, r.toRewind(comments)); err != nil {
		return nil, err
	}

	var said transcript
	r.add(&said, opening, req.Body)
	bases := saidEarlier(said.writerText())
	for _, c := range comments {
		switch place := "Comment by " + c.Author; {
		case mark.Ours(c, r.self):
			r.add(&said, c, c.Body)
		case r.altered(c):
			t.skip(place, c.URL, EditedSince)
		default:
			r.add(&said, c, r.lessCommand(c.Body))
			if command, _ := webhook.ParseCommand(c.Body, r.self.Slug()); r.isWriter(c.Author) && command.Base != "" {
				bases = append(bases, mention{name: command.Base, sure: true})
			} else if r.isWriter(c.Author) {
				bases = append(bases, saidEarlier(markdown.Visible(c.Body))...)
			}
		}
	}
	t.Title, t.URL, t.Labels, t.Head = markdown.Printable(req.Title), issue.URL, issue.Labels, t.Rules
	if err := r.checkSender(); err != nil {
		return nil, err
	}
	if req.Mention && isQuestion(req.Instructions) {
		t.Background = text.Paragraphs("The issue: "+t.Title, said.text())
		r.addRequest(t, nil)
		return t, r.addReferences(ctx, t)
	}
	if err := r.chooseBase(ctx, t, bases); err != nil {
		return nil, err
	}
	r.add(&said, github.Comment{Author: req.Sender, NodeID: req.NodeID}, text.Paragraphs(req.Preface, req.Instructions))
	if r.isWriter(issue.Author) {
		said.writers = append(said.writers, t.Title)
	}
	t.add(fixer.Finding{Key: "issue", Origin: fixer.FromIssue, Title: t.Title, Text: said.text(), WriterText: said.writerText()}, "")
	return t, r.addReferences(ctx, t)
}
