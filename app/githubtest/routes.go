package githubtest

import (
	"net/http"
	"strings"
)

// need is what a route asks of its caller: a permission, any of several, or
// one of the first three.
type need string

const (
	nothing  need = ""
	appJWT   need = "jwt"
	anyToken need = "token"

	readMetadata  need = "metadata:read"
	readContents  need = "contents:read"
	writeContents need = "contents:write"
	readIssues    need = "issues|pull_requests:read"
	writeIssues   need = "issues|pull_requests:write"
	readPulls     need = "pull_requests:read"
	writePulls    need = "pull_requests:write"
	readChecks    need = "checks:read"
	writeChecks   need = "checks:write"
	readActions   need = "actions:read"
	readStatuses  need = "statuses:read"
	writeWorkflow need = "workflows:write"
)

type route struct {
	pattern string // a last parameter that ends in "..." takes the rest of the path
	needs   need
	handle  func(*request) *reply
}

const inRepo = " /repos/{owner}/{repo}"

var routes = []route{
	{"GET /app", appJWT, getApp},
	{"GET /app/installations/{installation_id}", appJWT, getInstallation},
	{"POST /app/installations/{installation_id}/access_tokens", appJWT, createToken},
	{"GET /app/hook/deliveries", appJWT, listDeliveries},
	{"POST /app/hook/deliveries/{delivery_id}/attempts", appJWT, redeliver},
	{"POST /app-manifests/{code}/conversions", nothing, convertManifest},
	{"GET /user", anyToken, getSelf},
	{"GET /users/{username}", anyToken, getUser},

	{"GET" + inRepo, readMetadata, getRepo},
	{"GET" + inRepo + "/collaborators/{username}/permission", readMetadata, getPermission},
	{"GET" + inRepo + "/compare/{basehead...}", readContents, compare},
	{"GET" + inRepo + "/commits", readContents, listCommits},
	{"GET" + inRepo + "/activity", readContents, listActivity},
	{"GET" + inRepo + "/contents/{path...}", readContents, getContents},

	{"GET" + inRepo + "/issues/{issue_number}", readIssues, getIssue},
	{"POST" + inRepo + "/issues/{issue_number}/reactions", writeIssues, reactToIssue},
	{"GET" + inRepo + "/issues/{issue_number}/comments", readIssues, listComments},
	{"POST" + inRepo + "/issues/{issue_number}/comments", writeIssues, createComment},
	{"PATCH" + inRepo + "/issues/comments/{comment_id}", writeIssues, updateComment},
	{"POST" + inRepo + "/issues/comments/{comment_id}/reactions", writeIssues, reactToComment},

	{"GET" + inRepo + "/pulls", readPulls, listPulls},
	{"POST" + inRepo + "/pulls", writePulls, createPull},
	{"GET" + inRepo + "/pulls/{pull_number}", readPulls, getPull},
	{"PATCH" + inRepo + "/pulls/{pull_number}", writePulls, updatePull},
	{"GET" + inRepo + "/pulls/{pull_number}/reviews", readPulls, listReviews},
	{"POST" + inRepo + "/pulls/{pull_number}/comments/{comment_id}/replies", writePulls, createReply},
	{"POST" + inRepo + "/pulls/comments/{comment_id}/reactions", writePulls, reactToReviewComment},

	{"POST" + inRepo + "/check-runs", writeChecks, createCheck},
	{"GET" + inRepo + "/check-runs/{check_run_id}/annotations", readChecks, listAnnotations},
	{"GET" + inRepo + "/commits/{ref}/check-runs", readChecks, listChecks},
	{"GET" + inRepo + "/commits/{ref}/status", readStatuses, getCombinedStatus},
	{"GET" + inRepo + "/actions/runs", readActions, listWorkflowRuns},
	{"GET" + inRepo + "/actions/runs/{run_id}/jobs", readActions, listJobs},
	{"GET" + inRepo + "/actions/jobs/{job_id}", readActions, getJob},
	{"GET" + inRepo + "/actions/jobs/{job_id}/logs", readActions, getJobLog},

	{"POST" + inRepo + "/git/blobs", writeContents, createBlob},
	{"POST" + inRepo + "/git/trees", writeContents, createTree},
	{"POST" + inRepo + "/git/commits", writeContents, createCommit},
	{"GET" + inRepo + "/git/ref/{ref...}", readContents, getRef},
	{"GET" + inRepo + "/git/matching-refs/{ref...}", readContents, listRefs},
	{"POST" + inRepo + "/git/refs", writeContents, createRef},
	{"PATCH" + inRepo + "/git/refs/{ref...}", writeContents, updateRef},
}

// findRoute sets the request's path values. ServeMux cannot do it, since some
// of GitHub's paths differ only in where the number stands.
func findRoute(r *http.Request) (route, bool) {
	got := strings.Split(r.Method+" "+r.URL.Path, "/")
	for _, route := range routes {
		if values, ok := matchPath(strings.Split(route.pattern, "/"), got); ok {
			for name, value := range values {
				r.SetPathValue(name, value)
			}
			return route, true
		}
	}
	return route{}, false
}

func matchPath(want, got []string) (map[string]string, bool) {
	values := map[string]string{}
	for i, part := range want {
		if i >= len(got) {
			return nil, false
		}
		name := strings.Trim(part, "{.}")
		isNumber := strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "_number")
		switch {
		case strings.HasSuffix(part, "...}"):
			values[name] = strings.Join(got[i:], "/")
			return values, true
		case name == part && part != got[i], isNumber && strings.Trim(got[i], "0123456789") != "":
			return nil, false
		case name != part:
			values[name] = got[i]
		}
	}
	return values, len(want) == len(got)
}
