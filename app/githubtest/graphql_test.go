package githubtest

import (
	"fmt"
	"testing"
)

const threadsQuery = `query($after: String) { repository(owner: "acme", name: "shop") { pr: pullRequest(number: 1) {
	reviewThreads(first: 2, after: $after) { pageInfo { hasNextPage endCursor } nodes {
		id line startLine originalLine isOutdated isResolved isCollapsed subjectType
		comments(first: 1) { nodes { body author { __typename login ... on User { databaseId } } } } } } } } }`

func TestThreadsPageAndFollowTheHead(t *testing.T) {
	s := newScene(t)
	s.pull.StartThread(Maintainer, Place{Path: "a.txt", StartLine: 2, Line: 3}, "moves")
	s.pull.StartThread("review-app[bot]", Place{Path: "a.txt", Line: 5}, "goes")
	s.pull.StartThread(Maintainer, Place{Path: "a.txt"}, "stays")
	s.repo.Commit("work/a", Maintainer, File{Path: "a.txt", Content: "0\n1\n2\n3\n4\nfive\n"})

	const threads = "data.repository.pr.reviewThreads."
	const author = threads + "nodes.1.comments.nodes.0.author."
	cursor := s.graph(threadsQuery, nil).is(200, "errors=<nil>", threads+"pageInfo.hasNextPage=true",
		threads+"nodes.0.startLine=3", threads+"nodes.0.line=4", threads+"nodes.0.isOutdated=false", threads+"nodes.0.isCollapsed=false",
		threads+"nodes.1.line=<nil>", threads+"nodes.1.originalLine=5", threads+"nodes.1.isOutdated=true",
		author+"__typename=Bot", author+"login=review-app", author+"databaseId=<nil>",
	).text(threads + "pageInfo.endCursor")
	s.graph(threadsQuery, obj{"after": cursor}).is(200, threads+"nodes.#=1", threads+"nodes.0.subjectType=FILE", threads+"pageInfo.hasNextPage=false")
}

func TestQueriesKeepToGitHubsLimits(t *testing.T) {
	s := newScene(t)
	pull := func(selection string) answer {
		return s.graph(`{repository(owner: "acme", name: "shop") {pullRequest(number: 1) {`+selection+`}}}`, nil)
	}
	pull(`reviewThreads {nodes {id}}`).is(200, "errors.0.type=MISSING_PAGINATION_BOUNDARIES")
	pull(`reviewThreads(first: 101) {nodes {id}}`).is(200, "errors.0.type=EXCESSIVE_PAGINATION")
	pull(`reviewThreads(first: 100) {nodes {comments(first: 100) {nodes {userContentEdits(first: 100) {nodes {diff}}}}}}`).is(200, "errors.0.type=MAX_NODE_LIMIT_EXCEEDED")
	s.graph(`{repository(owner: "acme", name: "absent") {id}}`, nil).is(200, "errors.0.type=NOT_FOUND", "data.repository=<nil>")
}

func TestMutationsNeedTheirPermissions(t *testing.T) {
	s := newScene(t)
	id := s.pull.StartThread(Maintainer, Place{Path: "a.txt", Line: 4}, "Why?")
	s.pull.Review(Maintainer, Commented, "/fix")
	review := s.call("GET "+shop+"/pulls/1/reviews", "").text("0.node_id")
	resolve := fmt.Sprintf(`mutation {resolveReviewThread(input: {threadId: %q}) {thread {isResolved}}}`, id)
	full := s.token
	s.token = s.mint(`{"permissions": {"pull_requests": "write"}}`).text("token")
	s.graph(resolve, nil).is(200, "errors.0.type=FORBIDDEN")
	s.graph(fmt.Sprintf(`mutation {addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: %q, body: "So."}) {comment {body}}}`, id), nil).is(200, "errors=<nil>")
	s.graph(fmt.Sprintf(`mutation {addReaction(input: {subjectId: %q, content: EYES}) {clientMutationId}}`, review), nil).is(200, "errors=<nil>")
	s.token = full
	s.graph(resolve, nil).is(200, "data.resolveReviewThread.thread.isResolved=true")
	if thread := s.pull.Threads()[0]; !thread.Resolved || thread.Comments[1].Body != "So." || s.pull.Reviews()[0].Reactions[0].Content != "eyes" {
		t.Errorf("the thread is %+v", thread)
	}
}

func TestEditHistory(t *testing.T) {
	s := newScene(t)
	id := s.pull.Comment(Stranger, "first")
	s.pull.EditComment(id, Stranger, "second")
	const node = "data.node."
	a := s.graph(fmt.Sprintf(`{node(id: %q) {... on Comment {createdAt lastEditedAt userContentEdits(first: 9) {nodes {diff}}}}}`, nodeID("IC", id)), nil).
		is(200, node+"userContentEdits.nodes.0.diff=second", node+"userContentEdits.nodes.1.diff=first")
	if a.text(node+"lastEditedAt") <= a.text(node+"createdAt") {
		t.Errorf("the edit is not later: %s", a.body)
	}
}

func TestItWorksWithoutTheContract(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, Server: Start(Options{Dir: t.TempDir()})}
	defer s.Close()
	s.repo = s.CreateRepo("acme/shop", File{Path: "a.txt", Content: "1\n"})
	s.repo.Commit("work", Maintainer, File{Path: "a.txt", Content: "2\n"})
	s.repo.OpenPull(PullOptions{Branch: "work"}).StartThread(Maintainer, Place{Path: "a.txt", Line: 1}, "Why?")
	s.token = s.mint("").text("token")
	s.graph(threadsQuery, nil).is(200, "data.repository.pr.reviewThreads.nodes.0.comments.nodes.0.body=Why?")
}
