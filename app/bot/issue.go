package bot

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/markdown"
)

// issueTask gathers an issue and its discussion as one finding.
func (r *reader) issueTask(ctx context.Context) (*task, error) {
	t, req := &task{}, &r.req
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
		return nil, cannot("Number %d is a pull request, not an issue.", req.Number)
	case !issue.Open:
		return nil, ignored("This issue is closed. Reopen it and ask again.")
	}
	if req.Trigger == ByTerminal {
		req.Title, req.Body, req.Sender = issue.Title, issue.Body, r.self.Login
	}
	req.Author = issue.Author
	opening := github.Comment{Author: issue.Author}
	comments = slices.DeleteFunc(comments, func(c github.Comment) bool {
		unfinished := ours(c, r.self) && !strings.Contains(c.Body, doneLine)
		return r.unseen(c) || unfinished || req.Trigger == ByComment && c.ID == req.CommentID
	})
	if err := r.lookUp(ctx, append([]github.Comment{opening}, comments...)); err != nil {
		return nil, err
	}
	comments = slices.DeleteFunc(comments, func(c github.Comment) bool { // bystanders are too many to list
		return !r.trusts(c) && !ours(c, r.self)
	})
	if err := r.rewind(ctx, r.toRewind(comments)); err != nil {
		return nil, err
	}

	var said transcript
	r.add(&said, opening, req.Body)
	for _, c := range comments {
		switch place := "Comment by " + c.Author; {
		case ours(c, r.self):
			r.add(&said, c, c.Body)
		case r.altered(c):
			t.Skipped = append(t.Skipped, skipped{place, c.URL, editedSince})
		default:
			r.add(&said, c, r.lessCommand(c.Body))
		}
	}
	r.add(&said, github.Comment{Author: req.Sender}, paragraphs(req.Preface, req.Instructions))
	t.Title, t.URL, t.Head = markdown.Printable(req.Title), issue.URL, t.Rules
	if r.isWriter(issue.Author) {
		said.writers = append(said.writers, t.Title)
	}
	t.add(fixer.Finding{Key: "issue", Origin: fixer.FromIssue, Title: t.Title, Text: said.text(), WriterText: said.writerText()}, "")
	return t, r.checkSender()
}

// chooseBranch finds the branch that an earlier run on the issue left open, or
// names a new one. A branch whose pull request was closed is never used again.
func (j *job) chooseBranch(ctx context.Context, t *task) error {
	settings, _, err := j.settings(ctx, t)
	if err != nil {
		return err
	}
	self, err := j.gh.Self(ctx)
	if err != nil {
		return err
	}
	prefix := settings.BranchPrefix + strconv.Itoa(j.Request.Number) + "-"
	existing, err := j.gh.Branches(ctx, prefix)
	if err != nil {
		return err
	}
	name := prefix + slug(t.Title)
	spent := map[string]bool{}
	for _, branch := range existing {
		pulls, err := j.gh.PullsFrom(ctx, branch.Name)
		if err != nil {
			return err
		}
		spent[branch.Name] = len(pulls) > 0
		// The issue's title, and so the name, may have changed since.
		open := first(pulls, func(p github.Pull) bool { return p.Open && (branch.Name == name || p.Author == self.Login) })
		if open != nil {
			t.Branch, t.Head, t.Pull = branch.Name, branch.SHA, open
			t.Background = "The work on this issue has begun: the diff is what its pull request holds so far."
			t.History, err = j.gh.Compare(ctx, open.Base.Name, branch.SHA)
			return err
		}
	}
	t.Branch = name
	for n := 2; spent[t.Branch]; n++ {
		t.Branch = fmt.Sprintf("%s-%d", name, n)
	}
	left := first(existing, func(b github.Branch) bool { return b.Name == t.Branch })
	if t.New = left == nil; left != nil {
		t.Head = left.SHA
	}
	return nil
}

// slug turns an issue's title into part of a branch's name.
func slug(title string) string {
	const maxSlug = 30
	s := strings.Trim(regexp.MustCompile(`[^a-z0-9_-]+`).ReplaceAllString(strings.ToLower(title), "-"), "-")
	if s = strings.TrimRight(s[:min(len(s), maxSlug)], "-"); s == "" {
		return "fix"
	}
	return s
}
