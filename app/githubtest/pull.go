package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Pull is a pull request.
type Pull struct {
	*Issue
	Branch, Base string

	from               *Repo // that holds Branch
	headSHA, baseSHA   string
	draft              bool
	maintainersMayEdit bool
	mergedAt           time.Time
	reviews            []*review
	threads            []*thread
	reviewing          []string // who has begun a review and not submitted it
	mergeAsked         string
	merges             *bool
}

// PullOptions describes a pull request. Only Branch is required.
type PullOptions struct {
	Branch, Base        string
	Author, Title, Body string
	Draft               bool
	From                *Repo // the fork that holds Branch
	MaintainersMayEdit  bool
}

// OpenPull opens a pull request, by default Maintainer's, against the default branch.
func (r *Repo) OpenPull(o PullOptions) *Pull {
	defer r.s.act()()
	return r.openPull(o)
}

func (r *Repo) openPull(o PullOptions) *Pull {
	p := &Pull{
		Issue:  r.newIssue(cmp.Or(o.Author, Maintainer), cmp.Or(o.Title, "Merge "+o.Branch), o.Body),
		Branch: o.Branch, Base: cmp.Or(o.Base, DefaultBranch), from: cmp.Or(o.From, r),
		draft: o.Draft, maintainersMayEdit: o.MaintainersMayEdit,
	}
	p.pull = p
	if p.from.head(p.Branch) == "" {
		panic("githubtest: there is no branch " + p.Branch)
	}
	p.follow()
	p.emit("opened", p.text.Author, nil)
	return p
}

// Pulls returns the pull requests, oldest first.
func (r *Repo) Pulls() []*Pull {
	defer r.s.look()()
	return r.pulls()
}

func (r *Repo) pulls() []*Pull {
	return filter(convert(r.issues, func(i *Issue) *Pull { return i.pull }), func(p *Pull) bool { return p != nil })
}

// Head returns the commit that the pull request is at.
func (p *Pull) Head() string {
	defer p.repo.s.look()()
	return p.headSHA
}

// Draft reports whether it is a draft.
func (p *Pull) Draft() bool {
	defer p.repo.s.look()()
	return p.draft
}

// Merge merges the pull request, which must not conflict. Its branch stays.
func (p *Pull) Merge(login string) {
	defer p.repo.s.act()()
	r := p.repo
	r.merge(p.Base, p.headSHA, login, fmt.Sprintf("Merge pull request #%d", p.Number))
	p.closed, p.mergedAt = true, r.s.now()
	p.emit("closed", login, nil)
	r.refsMoved(login)
}

// UpdateBranch merges the base in, as the button does, and returns the new head. The branch must not be a fork's.
func (p *Pull) UpdateBranch(login string) string {
	defer p.repo.s.act()()
	p.repo.merge(p.Branch, p.repo.head(p.Base), login, "Merge "+p.Base)
	p.repo.refsMoved(login)
	return p.headSHA
}

func (r *Repo) merge(branch, commit, login, message string) {
	head := r.head(branch)
	r.setRef("refs/heads/"+branch, r.git("-c", "user.name="+login, "-c", "user.email="+r.s.email(login), "commit-tree",
		"-p", head, "-p", commit, "-m", message, r.git("merge-tree", "--write-tree", head, commit)))
}

// refsMoved brings the open pull requests from this repository's branches up to date.
func (r *Repo) refsMoved(sender string) {
	r.notePushes(sender)
	for _, p := range cmp.Or(r.parent, r).pulls() {
		before, after := p.headSHA, p.from.head(p.Branch)
		switch {
		case p.closed || before == after:
		case after == "":
			p.closed = true
			p.emit("closed", sender, nil)
		default:
			p.follow()
			p.moveThreads(before, after)
			p.emit("synchronize", sender, obj{"before": before, "after": after})
		}
	}
}

// follow takes note of both branches. As on GitHub, the base is not noted
// again until the head moves.
func (p *Pull) follow() {
	p.headSHA, p.baseSHA = p.from.head(p.Branch), p.repo.head(p.Base)
	p.repo.setRef(fmt.Sprintf("refs/pull/%d/head", p.Number), p.headSHA)
}

func (p *Pull) apiURL() string { return fmt.Sprintf("%s/pulls/%d", p.repo.apiURL(), p.Number) }

func (p *Pull) json() obj {
	side := func(r *Repo, branch, sha string) obj {
		return obj{"label": r.Owner + ":" + branch, "ref": branch, "sha": sha, "repo": r.json(), "user": r.s.userJSON(r.Owner)}
	}
	return with(p.sharedJSON("PR"), obj{
		"url": p.apiURL(), "head": side(p.from, p.Branch, p.headSHA), "base": side(p.repo, p.Base, p.baseSHA), "draft": p.draft,
		"merged": !p.mergedAt.IsZero(), "merged_at": orNull(p.mergedAt), "maintainer_can_modify": p.maintainersMayEdit,
	})
}

func getPull(q *request) *reply {
	return ok(with(q.issue.pull.json(), obj{"mergeable": q.issue.pull.mergeable()}))
}

func listPulls(q *request) *reply {
	state := cmp.Or(q.query("state"), "open")
	pulls := filter(q.repo.pulls(), func(p *Pull) bool {
		// GitHub ignores a head that does not name its owner.
		return (state == "all" || state == p.state()) && cmp.Or(q.query("base"), p.Base) == p.Base &&
			(!strings.Contains(q.query("head"), ":") || q.query("head") == p.from.Owner+":"+p.Branch)
	})
	if q.query("direction") != "asc" {
		slices.Reverse(pulls)
	}
	return ok(page(q, pulls, (*Pull).json))
}

func createPull(q *request) *reply {
	in := input[struct {
		Title, Head, Base, Body string
		Draft                   bool
	}](q)
	r, branch := q.repo, strings.TrimPrefix(in.Head, q.repo.Owner+":")
	head, base := r.head(branch), r.head(in.Base)
	switch {
	case head == "" || base == "":
		return invalid("PullRequest", "head or base is invalid")
	case in.Title == "" || len([]rune(in.Title)) > 256:
		return invalid("PullRequest", "title is missing or too long (maximum is 256 characters)")
	case checkBody("PullRequest", in.Body) != nil:
		return checkBody("PullRequest", in.Body)
	case in.Draft && r.noDrafts:
		return invalid("PullRequest", "Draft pull requests are not supported in this repository.")
	case first(r.pulls(), func(p *Pull) bool { return !p.closed && p.from == r && p.Branch == branch && p.Base == in.Base }) != nil:
		return invalid("PullRequest", fmt.Sprintf("A pull request already exists for %s:%s.", r.Owner, branch))
	case r.mergeBase(base, head) == head:
		return invalid("PullRequest", fmt.Sprintf("No commits between %s and %s", in.Base, branch))
	}
	return created(r.openPull(PullOptions{Branch: branch, Base: in.Base, Author: q.who.login, Title: in.Title, Body: in.Body, Draft: in.Draft}).json())
}

func updatePull(q *request) *reply {
	p, in := q.issue.pull, input[struct{ Title, Body string }](q)
	if refusal := checkBody("PullRequest", in.Body); refusal != nil {
		return refusal
	}
	p.edit(q.who.login, cmp.Or(in.Title, p.title), cmp.Or(in.Body, p.text.Body))
	return ok(p.json())
}
