package githubtest

import (
	"fmt"
	"slices"
	"strings"
)

func unresolved(what string, id any) error {
	return graphError{Type: "NOT_FOUND", Message: fmt.Sprintf("Could not resolve to %s '%v'.", what, id)}
}

var errForbidden = graphError{Type: "FORBIDDEN", Message: inaccessible}

func (e *execution) queries() obj {
	return obj{
		"__typename": "Query",
		"viewer":     with(e.actorNode(e.who.login), obj{"login": e.who.login}),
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

// actorNode spells a bot's login without the suffix that REST gives it.
func (e *execution) actorNode(login string) obj {
	id := e.userID(login)
	return obj{"__typename": userType(login), "login": strings.TrimSuffix(login, "[bot]"), "id": nodeID("U", id), "databaseId": id}
}

func (e *execution) findIn(i *Issue, id string) target {
	var kind string
	var number int64
	_, _ = fmt.Sscanf(strings.Replace(id, "_", " ", 1), "%s %x", &kind, &number) // anything else names nothing
	if c := i.commentByID(number); c != nil && kind == "IC" {
		return target{i, nil, c, func() obj { return e.textNode("IssueComment", kind, i.commentURL(c), c) }}
	}
	if kind == "I" && number == i.text.ID {
		return target{i, nil, i.text, func() obj { return e.textNode("Issue", kind, i.URL(), i.text) }}
	}
	p := i.pull
	if p == nil {
		return target{}
	}
	if kind == "PR" && number == i.text.ID {
		return target{i, nil, i.text, func() obj { return e.textNode("PullRequest", kind, i.URL(), i.text) }}
	}
	if t := p.thread(id); t != nil {
		return target{i, t, nil, func() obj { return e.threadNode(p, t) }}
	}
	if r := first(p.reviews, func(r *review) bool { return r.ID == number }); r != nil {
		return target{i, nil, r.Comment, func() obj { return e.textNode("PullRequestReview", kind, p.reviewURL(r), r.Comment) }}
	}
	if t, c := p.reviewComment(number); c != nil {
		return target{i, nil, c, func() obj { return e.reviewCommentNode(p, t, c) }}
	}
	return target{}
}

func (e *execution) repoNode(r *Repo) obj {
	open := resolver(func(args obj) (any, error) {
		pulls := filter(r.pulls(), func(p *Pull) bool { return !p.closed && p.Base == args["baseRefName"] })
		slices.Reverse(pulls)
		return connection(pulls, func(p *Pull) obj {
			state := "UNKNOWN"
			if merges := p.mergeable(); merges != nil {
				state = map[bool]string{true: "MERGEABLE", false: "CONFLICTING"}[*merges]
			}
			return obj{"__typename": "PullRequest", "number": p.Number, "headRefOid": p.headSHA, "mergeable": state, "author": e.actorNode(p.text.Author)}
		})(args)
	})
	return obj{"__typename": "Repository", "pullRequests": open, "pullRequest": resolver(func(args obj) (any, error) {
		i := r.issue(integer(args["number"]))
		if !e.who.can(r, readPulls) {
			return nil, errForbidden
		}
		if i == nil || i.pull == nil {
			return nil, unresolved("a PullRequest with the number of", args["number"])
		}
		threads := connection(i.pull.threads, func(t *thread) obj { return e.threadNode(i.pull, t) })
		return obj{"__typename": "PullRequest", "headRefOid": i.pull.headSHA, "reviewThreads": threads}, nil
	})}
}

// textNode holds the fields of GraphQL's Comment interface.
func (e *execution) textNode(typeName, kind, url string, c *Comment) obj {
	node := obj{
		"__typename": typeName, "id": nodeID(kind, c.ID), "fullDatabaseId": fmt.Sprint(c.ID), "url": url,
		"bodyHTML": e.imagesHTML(c.Body),
		"body":     c.Body, "author": e.actorNode(c.Author), "createdAt": c.created(), "publishedAt": c.created(),
	}
	// The history is empty until the first edit. Then it holds each whole text,
	// the newest first, in a field that is called diff.
	var history []Version
	if len(c.Versions) > 1 {
		history = slices.Clone(c.Versions)
		slices.Reverse(history)
		node["lastEditedAt"] = c.last().At
	}
	node["userContentEdits"] = connection(history, func(v Version) obj {
		return obj{"__typename": "UserContentEdit", "diff": v.Body, "editedAt": v.At}
	})
	return node
}

func (e *execution) threadNode(p *Pull, t *thread) obj {
	return obj{
		"__typename": "PullRequestReviewThread", "id": t.id, "isResolved": t.resolvedBy != "", "isOutdated": t.outdated,
		"path": t.place.Path, "subjectType": t.subject(), "diffSide": t.side(), "startDiffSide": t.startSide(),
		"line": orNull(t.place.Line), "startLine": orNull(t.place.StartLine), "originalLine": orNull(t.original.Line),
		"comments": connection(t.comments, func(c *Comment) obj { return e.reviewCommentNode(p, t, c) }),
	}
}

func (e *execution) reviewCommentNode(p *Pull, t *thread, c *Comment) obj {
	return with(e.textNode("PullRequestReviewComment", "PRRC", p.reviewCommentURL(c), c), obj{"state": "SUBMITTED", "diffHunk": t.hunk})
}
