package webhook

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The events that bring news of a commit. CI's often name no pull request, as
// for a fork, so that is always looked up later.

func readWorkflowRun(p *payload) (Request, bool) { return p.ciNotice(p.WorkflowRun) }
func readCheckSuite(p *payload) (Request, bool)  { return p.ciNotice(p.CheckSuite) }

func readStatus(p *payload) (Request, bool) {
	return p.ciNotice(ciRun{ID: p.ID, Conclusion: p.State, HeadSHA: p.SHA, HeadCommit: p.Commit.Commit})
}

// RunTrailer is in the message of each commit of Poing's.
const RunTrailer = "Poing-Run: "

// ciNotice is news of a failure or, on a commit of Poing's that may be waiting for it, of CI's passing.
func (p *payload) ciNotice(run ciRun) (Request, bool) {
	req := p.notice(ByCI, subject{}, run.HeadBranch, run.HeadSHA)
	req.Identity += fmt.Sprint("/", run.ID)
	req.OwnCommit = strings.Contains(run.HeadCommit.Message, "\n"+RunTrailer)
	switch {
	case p.slug != "" && run.App.Slug == p.slug:
		return req, false
	case slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion):
		req.NoFailure, req.Identity = true, req.Identity+"/passed"
		return req, req.OwnCommit
	}
	return req, slices.Contains([]string{"failure", "timed_out", "error"}, run.Conclusion)
}

func readPush(p *payload) (Request, bool) {
	branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/")
	return p.notice(ByPush, subject{}, branch, p.After), isBranch && !p.Deleted
}

func readPull(p *payload) (Request, bool) {
	req := p.notice(ByPush, p.PullRequest, "", p.PullRequest.Head.SHA)
	if p.Action == "closed" {
		req.Action, req.Identity = Merged, req.Subject()+"/merged"
		return req, p.PullRequest.Merged
	}
	return req, true
}

func (p *payload) notice(trigger Trigger, on subject, branch, head string) Request {
	req := p.request(trigger, on)
	req.Action, req.Branch, req.Head, req.At, req.Body = Notice, branch, head, time.Now().UTC(), ""
	req.Identity = fmt.Sprintf("%s/notice/%s/%s", req.Subject(), trigger, head)
	return req
}
