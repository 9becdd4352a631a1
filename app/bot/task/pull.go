package task

import (
	"context"
	"html"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/markdown"
	"poing/webhook"
)

// scope is how much of a pull request a request is about.
type scope struct {
	threads, reviews, conversation bool
	ci, conflicts                  bool
}

func scopeOf(req webhook.Request) scope {
	switch {
	case req.Action == webhook.Verify:
		return scope{}
	case req.Action == webhook.Settle:
		return scope{threads: true}
	case req.Trigger == webhook.ByCI:
		return scope{ci: true}
	case req.Trigger == webhook.ByConflict:
		return scope{conflicts: true}
	case req.Trigger == webhook.ByThreadComment:
		return scope{threads: true}
	case req.Mention && isQuestion(req.Instructions):
		return scope{conversation: true}
	}
	// A command's words may point to what was said before.
	// What may be only a question must not push a merge.
	mayAsk := req.Mention && questionMark().MatchString(req.Instructions) && !merging().MatchString(req.Instructions)
	return scope{threads: true, reviews: true, conversation: req.Instructions != "", ci: true, conflicts: !mayAsk}
}

// discussion is what people have said on a pull request.
type discussion struct {
	threads      []github.Thread
	linesAt      string // the commit that the threads' lines count in
	reviews      []github.Review
	conversation []github.Comment
}

// pullTask gathers a pull request's findings, in two rounds of calls.
func (r *reader) pullTask(ctx context.Context) (*Task, error) {
	in := scopeOf(r.req)
	pull, d, err := r.readPull(ctx, in)
	if err != nil {
		return nil, err
	}
	t := &Task{
		OnPull: true, Title: r.req.Title, URL: pull.URL, Repository: pull.Base.Repository,
		Head: pull.Head.SHA, Branch: pull.Head.Name, Pull: &pull, Own: IsOwn(pull, r.self),
		MayConflict: in.conflicts && (pull.Mergeable == nil || !*pull.Mergeable),
		Declined:    map[string]bool{}, Seen: map[string]bool{},
	}
	var ci ciResults
	var issue string
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		t.Rules, err = r.gh.BranchHead(gctx, t.Repository.DefaultBranch)
		return err
	})
	g.Go(func() (err error) {
		t.History, err = r.gh.Compare(gctx, pull.Base.Name, pull.Head.SHA)
		return err
	})
	g.Go(func() error { return r.checkHead(gctx, t) })
	said := d.comments() // copied before any is rewound
	g.Go(func() error { return r.lookUp(gctx, said) })
	g.Go(func() error { return r.rewind(gctx, r.mayHaveChanged(d)) })
	if in.ci {
		t.Failures = fixer.NewFailures
		g.Go(func() (err error) {
			ci, err = r.readCI(gctx, pull.Head.SHA)
			return err
		})
	}
	if t.Own {
		g.Go(func() (err error) {
			issue, err = r.originalIssue(gctx, pull)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}

	if r.req.Unattended() && r.req.Action == webhook.FixPR {
		if err := r.countUnattended(ctx, t); err != nil {
			return nil, err
		}
	}
	if r.req.Action == webhook.Settle {
		return t, r.addSettlement(ctx, t, d.threads)
	}
	t.Awaited = ci.awaited
	if commits := t.History.Commits; !in.ci && len(commits) > 0 && strings.Contains(commits[len(commits)-1].Message, mark.RunTrailer) {
		listed, err := r.listCI(ctx, t.Head)
		if err != nil {
			return nil, err
		}
		t.Awaited = mark.AwaitsOf(listed.own) != mark.AwaitsNothing
	}
	t.Background = text.Paragraphs("The pull request: "+markdown.Printable(r.req.Title), description(r.req.Body, t.IsUpdate()), issue)
	if r.req.Trigger == webhook.ByCI {
		return t, ci.addAsBackground(t)
	} else if r.req.Unattended() || r.req.Action == webhook.Verify {
		return t, nil
	}
	if base := r.req.Branch; base != "" && base != pull.Base.Name {
		return nil, Ignore("This pull request is against `%s`, and Poing does not change that. Edit its base to `%s`, then comment `/fix`.", pull.Base.Name, base)
	}
	for _, thread := range d.threads {
		r.addThread(t, thread, d.linesAt == t.Head)
	}
	r.addReviews(t, d.reviews)
	if r.req.Trigger != webhook.ByThreadComment {
		r.addRequest(t, d.conversation)
	}
	ci.addAsFindings(t)
	return t, r.addReferences(ctx, t)
}

var (
	botsOwnWords = lazy.Regexp(`(?s)<summary>Commits</summary>.*?</details>|(?:Dependabot will resolve any conflicts|### Configuration\n).*`)
	tags         = lazy.Regexp(`</?(?:a|blockquote|br|code|details|em|h\d|li|p|strong|summary|ul)\b[^<>]*>`)
	blankLines   = lazy.Regexp(`\n\s*\n`)
)

// description is what the model sees of a pull request's. A dependency bot's quotes the
// release notes, which many packages do not ship, amid HTML that would crowd them out.
func description(body string, isUpdate bool) string {
	body = markdown.Visible(body)
	if !isUpdate {
		return brief.Cut(body, 3000)
	}
	body = tags().ReplaceAllString(botsOwnWords().ReplaceAllString(body, ""), "")
	return brief.Cut(markdown.Printable(html.UnescapeString(blankLines().ReplaceAllString(body, "\n"))), 6000)
}

func (r *reader) readPull(ctx context.Context, in scope) (pull github.Pull, d discussion, err error) {
	req := &r.req
	g, gctx := errgroup.WithContext(ctx)
	r.identify(gctx, g)
	if in.threads {
		g.Go(func() (err error) {
			d.threads, d.linesAt, err = r.gh.Threads(gctx, req.Number)
			return err
		})
	}
	g.Go(func() (err error) {
		if in.reviews {
			d.reviews, err = r.gh.Reviews(gctx, req.Number)
		}
		// Earlier runs' comments say which reviews they dealt with.
		if err == nil && (in.conversation || slices.ContainsFunc(d.reviews, isRemark)) {
			d.conversation, err = r.gh.Comments(gctx, req.Number, time.Time{})
		}
		return err
	})
	pull, err = r.gh.Pull(ctx, req.Number)
	if err := r.missing("pull request", err, g.Wait()); err != nil {
		return pull, d, err
	}
	if !pull.Open {
		return pull, d, Ignore("This pull request is %s.", pull.State())
	}
	if req.Trigger == webhook.ByTerminal {
		req.Sender = r.self.Login
	}
	if req.Trigger == webhook.ByTerminal || req.Unattended() {
		req.Title, req.Body = pull.Title, pull.Body
	}
	req.Author = pull.Author

	d.threads = slices.DeleteFunc(d.threads, func(t github.Thread) bool {
		if req.Trigger == webhook.ByThreadComment {
			return !slices.ContainsFunc(t.Comments, r.isCommand)
		}
		return t.Resolved
	})
	if in.threads && req.Trigger == webhook.ByThreadComment && len(d.threads) == 0 {
		return pull, d, Ignore("The comment that asked for this run is gone.")
	}
	d.reviews = r.standingReviews(d.reviews, d.conversation)
	if d.conversation = r.latestComments(d.conversation); !in.conversation {
		d.conversation = nil
	}
	return pull, d, r.checkSender()
}

// mayHaveChanged points to what has to be rewound. That takes in the reviews,
// which do not say whether they were edited.
func (r *reader) mayHaveChanged(d discussion) []*github.Comment {
	comments := r.toRewind(d.conversation)
	for _, thread := range d.threads {
		comments = append(comments, r.toRewind(thread.Comments)...)
	}
	for i, review := range d.reviews {
		if r.req.Trigger != webhook.ByTerminal && !r.holdsCommand(review) {
			comments = append(comments, &d.reviews[i].Comment)
		}
	}
	return comments
}

func (d discussion) comments() []github.Comment {
	comments := slices.Clone(d.conversation)
	for _, thread := range d.threads {
		comments = append(comments, thread.Comments...)
	}
	for _, review := range d.reviews {
		comments = append(comments, review.Comment)
	}
	return comments
}
