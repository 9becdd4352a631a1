package githubtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Place is where a review thread is, at the pull request's head.
type Place struct {
	Path      string
	StartLine int  // 0 for a single line
	Line      int  // 0 for the whole file
	Left      bool // on the base's side of the diff
}

// Thread is a copy of a review thread.
type Thread struct {
	ID string
	Place
	Resolved bool
	Outdated bool // a later commit changed its lines
	Comments []Comment
}

type thread struct {
	id              string
	place, original Place
	commit, hunk    string // as they were at first
	resolvedBy      string
	outdated        bool
	comments        []*Comment
}

type review struct {
	*Comment
	state, commit string
}

// The states of a review.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Commented        = "COMMENTED"
)

// Review submits a review.
func (p *Pull) Review(login, state, body string) {
	defer p.repo.s.act()()
	r := &review{p.repo.s.newComment(login, body), state, p.headSHA}
	p.reviews = append(p.reviews, r)
	p.repo.emit("pull_request_review", "submitted", login, func() obj {
		return obj{"pull_request": p.json(), "review": with(p.reviewJSON(r), obj{"state": strings.ToLower(state)})}
	})
}

// StartReview begins a review and leaves it pending.
func (p *Pull) StartReview(login string) {
	defer p.repo.s.act()()
	p.reviewing = append(p.reviewing, login)
}

// Reviews returns the reviews' bodies.
func (p *Pull) Reviews() []Comment {
	defer p.repo.s.look()()
	return convert(p.reviews, func(r *review) Comment { return *r.Comment })
}

// StartThread comments on a place, and returns the new thread's id.
func (p *Pull) StartThread(login string, place Place, body string) string {
	defer p.repo.s.act()()
	t := &thread{id: nodeID("PRRT", p.repo.s.nextID()), place: place, original: place, commit: p.headSHA}
	if place.Line > 0 {
		revision, sign := p.headSHA, "+"
		if place.Left {
			revision, sign = p.baseSHA, "-"
		}
		lines := strings.Split(p.repo.ReadFile(revision, place.Path), "\n")
		start := max(cmp.Or(place.StartLine, place.Line)-3, 1)
		lines = lines[start-1 : place.Line] // a hunk ends at the line that is commented on
		t.hunk = fmt.Sprintf("@@ -%d,%d +%[1]d,%[2]d @@\n", start, len(lines)) + sign + strings.Join(lines, "\n"+sign)
	}
	p.threads = append(p.threads, t)
	p.reply(t, login, body)
	return t.id
}

// Reply adds to a thread, and returns the comment's id.
func (p *Pull) Reply(threadID, login, body string) int64 {
	defer p.repo.s.act()()
	return p.reply(p.thread(threadID), login, body).ID
}

func (p *Pull) reply(t *thread, login, body string) *Comment {
	c := p.repo.s.newComment(login, body)
	t.comments = append(t.comments, c)
	p.repo.emit("pull_request_review_comment", "created", login, func() obj {
		return obj{"pull_request": p.json(), "comment": p.reviewCommentJSON(t, c)}
	})
	return c
}

// Resolve resolves a thread.
func (p *Pull) Resolve(threadID, login string) {
	defer p.repo.s.act()()
	p.thread(threadID).resolvedBy = login
}

// Threads returns the threads, oldest first.
func (p *Pull) Threads() []Thread {
	defer p.repo.s.look()()
	return convert(p.threads, func(t *thread) Thread {
		return Thread{t.id, t.place, t.resolvedBy != "", t.outdated, copies(t.comments)}
	})
}

func (p *Pull) thread(id string) *thread {
	return first(p.threads, func(t *thread) bool { return t.id == id })
}

func (p *Pull) reviewComment(id int64) (*thread, *Comment) {
	for _, t := range p.threads {
		if c := first(t.comments, func(c *Comment) bool { return c.ID == id }); c != nil {
			return t, c
		}
	}
	return nil, nil
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// moveThreads shifts threads to their lines in a new head, or outdates them.
func (p *Pull) moveThreads(before, after string) {
	if len(p.threads) == 0 {
		return
	}
	patches := map[string]string{}
	for _, file := range p.repo.diff(before, after, 0) {
		patches[file.path] = file.patch
	}
	number := func(text string) int { return must(strconv.Atoi(cmp.Or(text, "1"))) }
	for _, t := range p.threads {
		if t.outdated || t.place.Left || t.place.Line == 0 {
			continue
		}
		start, shift := cmp.Or(t.place.StartLine, t.place.Line), 0
		for _, m := range hunkHeader.FindAllStringSubmatch(patches[t.place.Path], -1) {
			at, removed, added := number(m[1]), number(m[2]), number(m[3])
			if at+max(removed-1, 0) < start {
				shift += added - removed
			} else if at < t.place.Line || at == t.place.Line && removed > 0 {
				t.outdated = true
			}
		}
		t.place.Line += shift
		if t.place.StartLine > 0 {
			t.place.StartLine += shift
		}
		if t.outdated {
			t.place.StartLine, t.place.Line = 0, 0
		}
	}
}

func (t *thread) side() string {
	if t.place.Left {
		return "LEFT"
	}
	return "RIGHT"
}

func (t *thread) startSide() any {
	if t.original.StartLine == 0 {
		return nil
	}
	return t.side()
}

func (t *thread) subject() string {
	if t.original.Line == 0 {
		return "FILE"
	}
	return "LINE"
}

func (p *Pull) reviewURL(r *review) string {
	return fmt.Sprintf("%s#pullrequestreview-%d", p.URL(), r.ID)
}

func (p *Pull) reviewCommentURL(c *Comment) string {
	return fmt.Sprintf("%s#discussion_r%d", p.URL(), c.ID)
}

func (p *Pull) reviewJSON(r *review) obj {
	return with(p.repo.textJSON("PRR", r.Comment), obj{"state": r.state, "commit_id": r.commit, "submitted_at": r.created(), "html_url": p.reviewURL(r)})
}

func (p *Pull) reviewCommentJSON(t *thread, c *Comment) obj {
	o := with(p.repo.textJSON("PRRC", c), obj{
		"html_url": p.reviewCommentURL(c), "pull_request_url": p.apiURL(), "path": t.place.Path, "diff_hunk": t.hunk,
		"commit_id": p.headSHA, "original_commit_id": t.commit, "side": t.side(), "start_side": t.startSide(), "subject_type": strings.ToLower(t.subject()),
		"start_line": orNull(t.place.StartLine), "original_start_line": orNull(t.original.StartLine), "original_line": max(t.original.Line, 1),
	})
	if t.place.Line > 0 {
		o["line"] = t.place.Line
	}
	if c != t.comments[0] {
		o["in_reply_to_id"] = t.comments[0].ID
	}
	return o
}

func createReply(q *request) *reply {
	p, body := q.issue.pull, input[struct{ Body string }](q).Body
	t, c := p.reviewComment(q.id("comment_id"))
	switch {
	case c == nil || c != t.comments[0]:
		return notFound()
	case slices.Contains(p.reviewing, q.who.login):
		return invalid("PullRequestReview", "user_id can only have one pending review per pull request")
	}
	if refusal := checkComment("PullRequestReviewComment", body); refusal != nil {
		return refusal
	}
	return created(p.reviewCommentJSON(t, p.reply(t, q.who.login, body)))
}

func listReviews(q *request) *reply {
	return ok(page(q, q.issue.pull.reviews, q.issue.pull.reviewJSON))
}
