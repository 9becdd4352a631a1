package githubtest

import (
	"fmt"
	"slices"
	"strings"
)

func (e *execution) mutations() obj {
	return obj{
		"__typename": "Mutation",
		// Resolving takes the right to push; the one to write on pull requests is not enough.
		"resolveReviewThread": e.mutation("threadId", writeContents, func(found target, _ obj) (obj, error) {
			if found.thread == nil {
				return nil, errNoThread
			}
			found.thread.resolvedBy = e.who.login
			return obj{"thread": found.node()}, nil
		}),
		"addPullRequestReviewThreadReply": e.mutation("pullRequestReviewThreadId", writePulls, func(found target, in obj) (obj, error) {
			body, _ := in["body"].(string)
			if found.thread == nil {
				return nil, errNoThread
			}
			if checkComment("", body) != nil {
				return nil, graphError{Type: "UNPROCESSABLE", Message: fmt.Sprintf("Body is blank or too long (maximum is %d characters)", maxBody)}
			}
			p := found.issue.pull
			if slices.Contains(p.reviewing, e.who.login) { // it joins that review, where nobody else sees it
				return obj{"comment": with(e.reviewCommentNode(p, found.thread, e.newComment(e.who.login, body)), obj{"state": "PENDING"})}, nil
			}
			return obj{"comment": e.reviewCommentNode(p, found.thread, p.reply(found.thread, e.who.login, body))}, nil
		}),
		"markPullRequestReadyForReview": e.mutation("pullRequestId", writeContents, func(found target, in obj) (obj, error) {
			if found.issue.pull == nil || found.comment != found.issue.text {
				return nil, unresolved("a PullRequest with the global id of", in["pullRequestId"])
			}
			found.issue.pull.draft = false
			return obj{"pullRequest": found.node()}, nil
		}),
		"addReaction": e.mutation("subjectId", writeIssues, func(found target, in obj) (obj, error) {
			if found.comment == nil {
				return nil, unresolved("a Reactable with the global id of", in["subjectId"])
			}
			content := strings.NewReplacer("THUMBS_UP", "+1", "THUMBS_DOWN", "-1").Replace(fmt.Sprint(in["content"]))
			found.comment.react(Reaction{e.who.login, strings.ToLower(content)})
			return obj{"reaction": obj{"content": in["content"]}, "subject": found.node()}, nil
		}),
	}
}

var errNoThread = graphError{Type: "NOT_FOUND", Message: "Could not resolve to PullRequestReviewThread node with the global id."}

// mutation changes the node that a field of its input names.
func (e *execution) mutation(idField string, needs need, change func(found target, in obj) (obj, error)) resolver {
	return func(args obj) (any, error) {
		in, _ := args["input"].(obj)
		found, err := e.find(in[idField], needs)
		if err != nil {
			return nil, err
		}
		payload, err := change(found, in)
		if err != nil {
			return nil, err
		}
		return with(payload, obj{"clientMutationId": in["clientMutationId"]}), nil
	}
}
