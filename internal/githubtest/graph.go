package githubtest

import (
	"fmt"
	"slices"
	"strings"
)

func lazy(value func() obj) resolver { return func(obj) (any, error) { return value(), nil } }

func unresolved(what string, id any) error {
	return graphError{Type: "NOT_FOUND", Message: fmt.Sprintf("Could not resolve to %s '%v'.", what, id)}
}

var errForbidden = graphError{Type: "FORBIDDEN", Message: inaccessible}

func (e *execution) queries() obj {
	b := e.budget(GraphQL)
	return obj{
		"__typename": "Query",
		"viewer":     with(e.actorNode(e.who.login), obj{"login": e.who.login}),
		"rateLimit":  obj{"limit": hourlyLimit, "cost": 1, "remaining": b.remaining, "used": hourlyLimit - b.remaining, "resetAt": b.reset.UTC()},
		"repository": resolver(func(args obj) (any, error) {
			name := fmt.Sprint(args["owner"], "/", args["name"])
			r := e.repos[strings.ToLower(name)]
			if r == nil || !e.who.can(r, readMetadata) {
				return nil, unresolved("a Repository with the name", name)
			}
			return e.repoNode(r), nil
		}),
		"node": resolver(func(args obj) (any, error) {
			found, err := e.find(args["id"], readIssues)
			if err != nil {
				return nil, err
			}
			return found.node(), nil
		}),
	}
}

// target is what a node id names.
type target struct {
	issue   *Issue
	thread  *thread
	comment *Comment
	node    func() obj
}

func (e *execution) find(id any, needs need) (target, error) {
	for _, r := range e.repos {
		for _, i := range r.issues {
			found := e.findIn(i, fmt.Sprint(id))
			switch {
			case found.node == nil || !e.who.can(r, readMetadata):
			case !e.who.can(r, needs):
				return found, errForbidden
			default:
				return found, nil
			}
		}
	}
	return target{}, unresolved("a node with the global id of", id)
}

func (e *execution) findIn(i *Issue, id string) target {
	var kind string
	var number int64
	_, _ = fmt.Sscanf(strings.Replace(id, "_", " ", 1), "%s %x", &kind, &number) // anything else names nothing
	if c := i.commentByID(number); c != nil && kind == "IC" {
		return target{i, nil, c, func() obj { return e.issueCommentNode(i, c) }}
	}
	if number == i.text.ID {
		return target{i, nil, i.text, func() obj { return e.issueNode(i) }}
	}
	p := i.pull
	if p == nil {
		return target{}
	}
	if t := p.thread(id); t != nil {
		return target{i, t, nil, func() obj { return e.threadNode(p, t) }}
	}
	if r := first(p.reviews, func(r *review) bool { return r.ID == number }); r != nil {
		return target{i, nil, r.Comment, func() obj { return e.reviewNode(p, r) }}
	}
	if t, c := p.reviewComment(number); c != nil {
		return target{i, nil, c, func() obj { return e.reviewCommentNode(p, t, c) }}
	}
	return target{}
}

func (e *execution) repoNode(r *Repo) obj {
	numbered := func(what string, needs need, fits func(*Issue) bool) resolver {
		return func(args obj) (any, error) {
			i := r.issue(integer(args["number"]))
			if !e.who.can(r, needs) {
				return nil, errForbidden
			}
			if i == nil || !fits(i) {
				return nil, unresolved(what+" with the number of", args["number"])
			}
			return e.issueNode(i), nil
		}
	}
	return obj{
		"__typename": "Repository", "id": nodeID("R", r.id), "name": r.Name, "nameWithOwner": r.FullName(), "owner": e.actorNode(r.Owner),
		"url": r.url(), "isPrivate": r.private, "isFork": r.parent != nil, "defaultBranchRef": r.refNode(DefaultBranch),
		"issue":              numbered("an Issue", readIssues, func(i *Issue) bool { return i.pull == nil }),
		"pullRequest":        numbered("a PullRequest", readPulls, func(i *Issue) bool { return i.pull != nil }),
		"issueOrPullRequest": numbered("an issue or pull request", readIssues, func(*Issue) bool { return true }),
	}
}

func commitNode(sha string) obj {
	return obj{"__typename": "Commit", "oid": sha, "abbreviatedOid": sha[:7]}
}

func (r *Repo) refNode(branch string) resolver {
	return func(obj) (any, error) {
		sha := r.head(branch)
		if sha == "" {
			return nil, nil
		}
		return obj{"__typename": "Ref", "name": branch, "target": commitNode(sha)}, nil
	}
}

// actorNode spells a bot's login without the suffix that REST gives it.
func (e *execution) actorNode(login string) obj {
	id := e.userID(login)
	return obj{"__typename": userType(login), "login": strings.TrimSuffix(login, "[bot]"), "id": nodeID("U", id), "databaseId": id}
}

// textNode holds the fields of GraphQL's Comment interface.
func (e *execution) textNode(typeName, kind, url string, r *Repo, c *Comment) obj {
	node := obj{
		"__typename": typeName, "id": nodeID(kind, c.ID), "databaseId": c.ID, "fullDatabaseId": fmt.Sprint(c.ID), "url": url,
		"body": c.Body, "bodyText": c.Body, "author": e.actorNode(c.Author), "authorAssociation": r.association(c.Author),
		"createdAt": c.created(), "publishedAt": c.created(), "updatedAt": c.last().At, "lastEditedAt": nil, "editor": nil,
		"viewerDidAuthor": c.Author == e.who.login, "isMinimized": false, "repository": lazy(func() obj { return e.repoNode(r) }),
	}
	// The history is empty until the first edit. Then it holds each whole text,
	// the newest first, in a field that is called diff.
	var history []Version
	if len(c.Versions) > 1 {
		history = slices.Clone(c.Versions)
		slices.Reverse(history)
		with(node, obj{"lastEditedAt": c.last().At, "editor": e.actorNode(c.last().By), "includesCreatedEdit": true})
	}
	node["userContentEdits"] = connection(history, func(v Version) obj {
		return obj{"__typename": "UserContentEdit", "diff": v.Body, "editedAt": v.At, "createdAt": v.At, "updatedAt": v.At, "editor": e.actorNode(v.By)}
	})
	return node
}

func (e *execution) issueCommentNode(i *Issue, c *Comment) obj {
	return e.textNode("IssueComment", "IC", i.commentURL(c), i.repo, c)
}

func (e *execution) issueNode(i *Issue) obj {
	node := with(e.textNode("Issue", "I", i.URL(), i.repo, i.text), obj{
		"number": i.Number, "title": i.title, "state": strings.ToUpper(i.state()), "closed": i.closed,
		"labels":   connection(i.labels, labelJSON),
		"comments": connection(i.comments, func(c *Comment) obj { return e.issueCommentNode(i, c) }),
		"timelineItems": resolver(func(args obj) (any, error) {
			events := filter(i.timeline, func(event timelineEvent) bool {
				kind := "RENAMED_TITLE_EVENT"
				if event.label != "" {
					kind = "LABELED_EVENT"
				}
				return args["itemTypes"] == nil || strings.Contains(fmt.Sprint(args["itemTypes"]), kind)
			})
			return connection(events, e.timelineNode)(args)
		}),
	})
	p := i.pull
	if p == nil {
		return node
	}
	if !p.mergedAt.IsZero() {
		node["state"] = "MERGED"
	}
	return with(node, obj{
		"__typename": "PullRequest", "id": nodeID("PR", i.text.ID), "isDraft": p.draft, "merged": !p.mergedAt.IsZero(), "mergedAt": orNull(p.mergedAt),
		"headRefName": p.Branch, "headRefOid": p.headSHA, "headRef": p.from.refNode(p.Branch),
		"baseRefName": p.Base, "baseRefOid": p.baseSHA, "baseRef": p.repo.refNode(p.Base),
		"headRepository": lazy(func() obj { return e.repoNode(p.from) }), "headRepositoryOwner": e.actorNode(p.from.Owner),
		"baseRepository": node["repository"], "isCrossRepository": p.from != p.repo, "maintainerCanModify": p.maintainersMayEdit,
		"reviewThreads":            connection(p.threads, func(t *thread) obj { return e.threadNode(p, t) }),
		"reviews":                  e.reviews(p, p.reviews),
		"latestReviews":            e.reviews(p, latest(p.reviews)),
		"latestOpinionatedReviews": e.reviews(p, latest(filter(p.reviews, func(r *review) bool { return r.state != Commented }))),
	})
}

func (e *execution) timelineNode(event timelineEvent) obj {
	node := obj{"actor": e.actorNode(event.by), "createdAt": event.at}
	if event.label != "" {
		return with(node, obj{"__typename": "LabeledEvent", "label": labelJSON(event.label)})
	}
	return with(node, obj{"__typename": "RenamedTitleEvent", "previousTitle": event.from, "currentTitle": event.to})
}

// latest keeps each author's last review.
func latest(reviews []*review) []*review {
	return filter(reviews, func(r *review) bool {
		return first(reviews, func(later *review) bool { return later.Author == r.Author && later.ID > r.ID }) == nil
	})
}

func (e *execution) reviews(p *Pull, reviews []*review) resolver {
	return func(args obj) (any, error) {
		asked := filter(reviews, func(r *review) bool {
			return args["states"] == nil || strings.Contains(fmt.Sprint(args["states"]), r.state)
		})
		return connection(asked, func(r *review) obj { return e.reviewNode(p, r) })(args)
	}
}

func (e *execution) reviewNode(p *Pull, r *review) obj {
	return with(e.textNode("PullRequestReview", "PRR", p.reviewURL(r), p.repo, r.Comment),
		obj{"state": r.state, "submittedAt": r.created(), "commit": commitNode(r.commit)})
}

func (t *thread) placeNode() obj {
	return obj{
		"path": t.place.Path, "subjectType": t.subject(), "line": orNull(t.place.Line), "startLine": orNull(t.place.StartLine),
		"originalLine": orNull(t.original.Line), "originalStartLine": orNull(t.original.StartLine),
	}
}

func (e *execution) threadNode(p *Pull, t *thread) obj {
	node := with(t.placeNode(), obj{
		"__typename": "PullRequestReviewThread", "id": t.id, "isResolved": t.resolvedBy != "", "isOutdated": t.outdated,
		"diffSide": t.side(), "startDiffSide": t.startSide(), "pullRequest": lazy(func() obj { return e.issueNode(p.Issue) }),
		"viewerCanReply": e.who.can(p.repo, writePulls), "viewerCanResolve": t.resolvedBy == "" && e.who.can(p.repo, writeContents),
		"comments": connection(t.comments, func(c *Comment) obj { return e.reviewCommentNode(p, t, c) }),
	})
	if t.resolvedBy != "" {
		node["resolvedBy"] = e.actorNode(t.resolvedBy)
	}
	return node
}

func (e *execution) reviewCommentNode(p *Pull, t *thread, c *Comment) obj {
	node := with(e.textNode("PullRequestReviewComment", "PRRC", p.reviewCommentURL(c), p.repo, c), t.placeNode())
	if c != t.comments[0] {
		node["replyTo"] = lazy(func() obj { return e.reviewCommentNode(p, t, t.comments[0]) })
	}
	return with(node, obj{"state": "SUBMITTED", "diffHunk": t.hunk, "outdated": t.outdated, "commit": commitNode(p.headSHA), "originalCommit": commitNode(t.commit)})
}
