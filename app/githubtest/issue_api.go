package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

// maxBody is the most characters in a comment, an issue or a pull request.
const maxBody = 65536

// checkBody returns nil for a text that GitHub takes.
func checkBody(resource, body string) *reply {
	if utf8.RuneCountInString(body) > maxBody {
		return invalid(resource, fmt.Sprintf("body is too long (maximum is %d characters)", maxBody))
	}
	return nil
}

func labelJSON(name string) obj { return obj{"name": name, "color": "ededed"} }

// textJSON holds the fields that all written things share.
func (r *Repo) textJSON(kind string, c *Comment) obj {
	return obj{
		"id": c.ID, "node_id": nodeID(kind, c.ID), "body": c.Body, "user": r.s.userJSON(c.Author),
		"author_association": r.association(c.Author), "created_at": c.created(), "updated_at": c.last().At,
	}
}

func (i *Issue) sharedJSON(kind string) obj {
	return with(i.repo.textJSON(kind, i.text), obj{
		"number": i.Number, "title": i.title, "body": orNull(i.text.Body), "state": i.state(), "locked": false, "assignee": nil,
		"labels": convert(i.labels, labelJSON), "html_url": i.URL(), "comments": len(i.comments), "updated_at": i.updated,
	})
}

func (i *Issue) json() obj {
	o := with(i.sharedJSON("I"), obj{"url": fmt.Sprintf("%s/issues/%d", i.repo.apiURL(), i.Number)})
	if i.pull != nil {
		o["pull_request"] = obj{"url": i.pull.apiURL(), "html_url": i.URL(), "merged_at": orNull(i.pull.mergedAt)}
	}
	return o
}

func (i *Issue) commentURL(c *Comment) string {
	return fmt.Sprintf("%s#issuecomment-%d", i.URL(), c.ID)
}

func (i *Issue) commentJSON(c *Comment) obj {
	o := with(i.repo.textJSON("IC", c), obj{"html_url": i.commentURL(c), "performed_via_github_app": nil})
	if c.Author == i.repo.s.app.Login() {
		o["performed_via_github_app"] = i.repo.s.appJSON()
	}
	return o
}

func getIssue(q *request) *reply { return ok(q.issue.json()) }

// isRecent applies the request's "since".
func (q *request) isRecent(c *Comment) bool {
	since, _ := time.Parse(time.RFC3339, q.query("since"))
	return !c.last().At.Before(since)
}

func listComments(q *request) *reply {
	return ok(page(q, filter(q.issue.comments, q.isRecent), q.issue.commentJSON))
}

func createComment(q *request) *reply {
	body := input[struct{ Body string }](q).Body
	if refusal := checkComment("IssueComment", body); refusal != nil {
		return refusal
	}
	return created(q.issue.commentJSON(q.issue.comment(q.who.login, body)))
}

func checkComment(resource, body string) *reply {
	if body == "" {
		return invalid(resource, "body cannot be blank")
	}
	return checkBody(resource, body)
}

func (r *Repo) issueComment(id int64) (*Issue, *Comment) {
	for _, i := range r.issues {
		if c := i.commentByID(id); c != nil {
			return i, c
		}
	}
	return nil, nil
}

func updateComment(q *request) *reply {
	issue, c := q.repo.issueComment(q.id("comment_id"))
	if c == nil {
		return notFound()
	}
	body := input[struct{ Body string }](q).Body
	if refusal := checkComment("IssueComment", body); refusal != nil {
		return refusal
	}
	issue.editComment(c, q.who.login, body)
	return ok(issue.commentJSON(c))
}

func reactToIssue(q *request) *reply { return q.react(q.issue.text) }

func reactToComment(q *request) *reply {
	_, c := q.repo.issueComment(q.id("comment_id"))
	return q.react(c)
}

func reactToReviewComment(q *request) *reply {
	for _, p := range q.repo.pulls() {
		if _, c := p.reviewComment(q.id("comment_id")); c != nil {
			return q.react(c)
		}
	}
	return notFound()
}

func (q *request) react(c *Comment) *reply {
	if c == nil {
		return notFound()
	}
	content := input[struct{ Content string }](q).Content
	answer := ok(obj{"id": q.nextID(), "content": content, "user": q.userJSON(q.who.login), "created_at": q.now()})
	if c.react(Reaction{q.who.login, content}) {
		answer.status = http.StatusCreated
	}
	return answer
}

// react reports whether the reaction is new.
func (c *Comment) react(reaction Reaction) bool {
	if slices.Contains(c.Reactions, reaction) {
		return false
	}
	c.Reactions = append(c.Reactions, reaction)
	return true
}
