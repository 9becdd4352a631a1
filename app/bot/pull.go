package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

// pullState is what people have said on a pull request.
type pullState struct {
	pull         github.Pull
	threads      []github.Thread
	linesAt      string // the commit that the threads' lines count in
	reviews      []github.Review
	conversation []github.Comment
}

// pullTask gathers a pull request's findings, in two rounds of calls.
func (r *reader) pullTask(ctx context.Context) (*task, error) {
	s, err := r.readPull(ctx)
	if err != nil {
		return nil, err
	}
	pull := s.pull
	t := &task{
		OnPull: true, Title: r.req.Title, URL: pull.URL, Repository: pull.Base.Repository,
		Head: pull.Head.SHA, Branch: pull.Head.Name, Pull: &pull, Declined: map[string]bool{}, Seen: map[string]bool{},
	}
	var failures []ciFailure
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		t.Rules, err = r.gh.BranchHead(gctx, t.Repository.DefaultBranch)
		return err
	})
	g.Go(func() (err error) {
		t.History, err = r.gh.Compare(gctx, pull.Base.Name, pull.Head.SHA)
		return err
	})
	said := s.comments() // copied before any is rewound
	g.Go(func() error { return r.lookUp(gctx, said) })
	g.Go(func() error { return r.rewind(gctx, r.mayHaveChanged(s)) })
	if r.req.Trigger != ByThreadComment {
		t.Failures = fixer.NewFailures
		g.Go(func() (err error) {
			failures, err = r.failingCI(gctx, pull.Head.SHA)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}

	for _, thread := range s.threads {
		r.addThread(t, thread, s.linesAt == t.Head)
	}
	t.Background = describeSubject(r.req.Title, r.req.Body)
	if r.req.Trigger != ByThreadComment {
		r.addReviews(t, s.reviews)
		r.addRequest(t, s.conversation)
	}
	t.addFailures(failures)
	return t, nil
}

func (r *reader) readPull(ctx context.Context) (s pullState, err error) {
	req := &r.req
	g, gctx := errgroup.WithContext(ctx)
	r.identify(gctx, g)
	g.Go(func() (err error) {
		s.threads, s.linesAt, err = r.gh.Threads(gctx, req.Number)
		return err
	})
	if req.Trigger != ByThreadComment {
		g.Go(func() (err error) {
			s.reviews, err = r.gh.Reviews(gctx, req.Number)
			return err
		})
		if req.Instructions != "" { // they may point to what was said before
			g.Go(func() (err error) {
				s.conversation, err = r.gh.Comments(gctx, req.Number, time.Time{})
				return err
			})
		}
	}
	s.pull, err = r.gh.Pull(ctx, req.Number)
	if err := r.missing("pull request", err, g.Wait()); err != nil {
		return s, err
	}
	if !s.pull.Open {
		return s, ignored("This pull request is %s.", closedHow(s.pull))
	}
	if req.Trigger == ByTerminal {
		req.Title, req.Body, req.Sender = s.pull.Title, s.pull.Body, r.self.Login
	}
	req.Author = s.pull.Author

	s.threads = slices.DeleteFunc(s.threads, func(t github.Thread) bool {
		if req.Trigger == ByThreadComment {
			return !slices.ContainsFunc(t.Comments, r.isCommand)
		}
		return t.Resolved
	})
	if req.Trigger == ByThreadComment && len(s.threads) == 0 {
		return s, ignored("The comment that asked for this run is gone.")
	}
	s.reviews = r.standingReviews(s.reviews)
	s.conversation = slices.DeleteFunc(s.conversation, func(c github.Comment) bool {
		_, commands := ParseCommand(c.Body, r.slug())
		return commands || c.ByBot || ours(c, r.self) || r.unseen(c)
	})
	const recent = 5
	s.conversation = s.conversation[max(0, len(s.conversation)-recent):]
	return s, r.checkSender()
}

// mayHaveChanged points to what has to be rewound. That takes in the reviews,
// which do not say whether they were edited.
func (r *reader) mayHaveChanged(s pullState) []*github.Comment {
	comments := r.toRewind(s.conversation)
	for _, thread := range s.threads {
		comments = append(comments, r.toRewind(thread.Comments)...)
	}
	for i, review := range s.reviews {
		if r.req.Trigger != ByTerminal && !r.holdsCommand(review) {
			comments = append(comments, &s.reviews[i].Comment)
		}
	}
	return comments
}

func (r *reader) holdsCommand(review github.Review) bool {
	return r.req.Trigger == ByReview && review.ID == r.req.CommentID
}

func closedHow(p github.Pull) string {
	if p.Merged {
		return "merged"
	}
	return "closed"
}

func (r *reader) slug() string { return slugOf(r.self) }

// slugOf returns the name that an App's account answers to; a person's has none.
func slugOf(self github.Identity) string {
	if slug, isBot := strings.CutSuffix(self.Login, "[bot]"); isBot {
		return slug
	}
	return ""
}

func (s pullState) comments() []github.Comment {
	comments := slices.Clone(s.conversation)
	for _, thread := range s.threads {
		comments = append(comments, thread.Comments...)
	}
	for _, review := range s.reviews {
		comments = append(comments, review.Comment)
	}
	return comments
}

// standingReviews returns the requests for changes that their authors have not taken back.
func (r *reader) standingReviews(reviews []github.Review) []github.Review {
	var standing []github.Review
	for _, review := range reviews {
		switch {
		case r.unseen(review.Comment):
		case review.Withdraws:
			standing = slices.DeleteFunc(standing, func(s github.Review) bool { return s.Author == review.Author })
		case review.RequestsChanges:
			standing = append(standing, review)
		}
	}
	return standing
}

func (r *reader) addReviews(t *task, reviews []github.Review) {
	for _, review := range reviews {
		text := r.lessCommand(review.Body)
		if r.holdsCommand(review) {
			// Its instructions are a finding of their own.
			text, r.req.Preface = r.req.Preface, ""
		}
		var said transcript
		if r.add(&said, review.Comment, text); len(said.all) == 0 {
			continue
		}
		title := "Review by " + review.Author
		if !r.trusts(review.Comment) {
			t.Skipped = append(t.Skipped, skipped{title, review.URL, byStranger})
			continue
		}
		if r.altered(review.Comment) {
			t.Skipped = append(t.Skipped, skipped{title, review.URL, editedSince})
			continue
		}
		t.add(fixer.Finding{
			Key: fmt.Sprint("review-", review.ID), Origin: fixer.FromReview, Title: title,
			Text: said.text(), WriterText: said.writerText(),
		}, review.URL)
	}
}

// addRequest adds the words that came with the command. Those before it are
// only background, unless there is nothing else to go on.
func (r *reader) addRequest(t *task, conversation []github.Comment) {
	preface, words := markdown.Visible(r.req.Preface), markdown.Visible(r.req.Instructions)
	if words == "" && len(t.Findings) == 0 {
		preface, words = "", preface
	}
	var said transcript
	for _, c := range conversation {
		if r.trusts(c) && !r.altered(c) {
			r.add(&said, c, brief.Cut(markdown.Visible(c.Body), 1500))
		}
	}
	if r.add(&said, github.Comment{Author: r.req.Sender}, preface); len(said.all) > 0 {
		t.Background = paragraphs(t.Background, "The latest comments, for context:", said.text())
	}
	if words != "" {
		t.add(fixer.Finding{
			Key: "request", Origin: fixer.FromRequest, Title: firstLine(words), Text: words, WriterText: paragraphs(preface, words),
		}, "")
	}
}

// lessCommand returns a comment without its command.
func (r *reader) lessCommand(body string) string {
	if command, ok := ParseCommand(body, r.slug()); ok {
		return paragraphs(command.Preface, command.Instructions)
	}
	return body
}

// firstLine makes a title of a text's first line of prose.
func firstLine(text string) string {
	first := brief.Line(text)
	if strings.HasPrefix(first, "```") {
		return ""
	}
	return strings.TrimSuffix(brief.Cut(first, 200), "…") // so that it is still part of the text
}
