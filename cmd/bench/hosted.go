package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"poing/app/e2e"
	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/fixer/reply"
)

var threadInPrompt = regexp.MustCompile(`<finding id="(F\d+)" from="thread" at="([^:"]+)`)

// fixSpelling answers each thread of a prompt or, if it has none, the request.
func fixSpelling(_ int, prompt string) string {
	answer := reply.Reply{Summary: "Spell Goodbye in full"}
	for _, m := range threadInPrompt.FindAllStringSubmatch(prompt, -1) {
		answer.Edits = append(answer.Edits, patch.Edit{Op: patch.Replace, Path: m[2], Find: "Goodby,", Replace: "Goodbye,", Findings: []string{m[1]}})
	}
	if len(answer.Edits) == 0 {
		return answerPoing(spelling, unseen(spelling, prompt))
	}
	return encode(answer)
}

// hosted is a project on the stand-in for GitHub, with poing serve as its App.
type hosted struct {
	*e2e.World
	repo  *githubtest.Repo
	pulls int
}

// host puts a project on a stand-in. By default the model answers at once.
func (b *bench) host(p project, options e2e.Options) *hosted {
	if options.Unchecked = true; options.Model == nil {
		options.Model = fixSpelling
	}
	options.Flags = append(options.Flags, "--allow-host", "nowhere.invalid") // only the mirrors are to be reached
	for _, mirror := range b.mirrors {
		options.Flags = append(options.Flags, "--mirror", mirror)
	}
	w := e2e.Start(b, options)
	repo := w.GitHub.CreateRepo("acme/project")
	repo.Git("fetch", "-q", "--keep", p.dir, "+HEAD:refs/heads/"+githubtest.DefaultBranch)
	return &hosted{World: w, repo: repo}
}

// smallest is for the measures in which the repository should cost nothing.
func (b *bench) smallest() project { return b.generated(20) }

// openPull opens a pull request from a new commit, with a thread on each of its files.
func (h *hosted) openPull(threads int) *githubtest.Pull {
	h.pulls++
	branch := fmt.Sprint("work-", h.pulls)
	files := make([]githubtest.File, threads)
	for i := range files {
		files[i] = githubtest.File{Path: fmt.Sprintf("greetings/farewell_%d_%d.py", h.pulls, i), Content: misspelt}
	}
	h.repo.Commit(branch, githubtest.Maintainer, files...)
	pull := h.repo.OpenPull(githubtest.PullOptions{Branch: branch, Title: "Say goodbye"})
	for _, file := range files {
		pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: file.Path, Line: 2}, "This word lacks its last letter.")
	}
	return pull
}

// flow is what one run took, from the comment that asked for it.
type flow struct {
	began      time.Time
	push, done time.Duration // push is 0 if there was none
	report     string
	api, git   int // requests to GitHub
}

func (f flow) String() string {
	return fmt.Sprintf("pushed after %s, done after %s; %d API calls, %d git requests", brief(f.push), brief(f.done), f.api, f.git)
}

func (f flow) mustPush(h *hosted) {
	if f.push == 0 {
		h.Fatalf("nothing was pushed:\n%s", f.report)
	}
}

func (h *hosted) ask(on *githubtest.Issue, command string) flow {
	f := h.try(on, command)
	f.mustPush(h)
	return f
}

// try comments, and waits for the run, however long that takes.
func (h *hosted) try(on *githubtest.Issue, command string) (f flow) {
	before, n, start := len(h.GitHub.Calls()), len(e2e.Results(on))+1, time.Now()
	on.Comment(githubtest.Maintainer, command)
	if err := h.GitHub.Await(h.Context(), func() bool { return len(e2e.Results(on)) >= n }); err != nil {
		h.Fatal(err)
	}
	f.began, f.done, f.report = start, time.Since(start), h.Result(on, n)
	for _, call := range h.GitHub.Calls()[before:] {
		h.Logf("%8s %s", brief(call.At.Sub(start)), call.Route)
		if strings.HasPrefix(call.Route, "git ") {
			f.git++
		} else {
			f.api++
		}
		if slices.Contains([]string{githubtest.GitPush, githubtest.MoveRef, githubtest.CreateRef}, call.Route) {
			f.push = call.At.Sub(start)
		}
	}
	return f
}

// fixPull has a new pull request fixed.
func (h *hosted) fixPull(threads int) flow {
	pull := h.openPull(threads)
	f := h.ask(pull.Issue, "/fix")
	h.expectAnswered(pull)
	return f
}

func (h *hosted) expectAnswered(pull *githubtest.Pull) {
	if slices.ContainsFunc(pull.Threads(), func(t githubtest.Thread) bool { return len(t.Comments) < 2 }) {
		h.Fatalf("a thread has no reply:\n%s", h.Result(pull.Issue, 1))
	}
}

// workIssue has a new issue made into a pull request.
func (h *hosted) workIssue() flow {
	return h.ask(h.repo.OpenIssue(githubtest.Maintainer, "Goodby is misspelt", "A farewell lacks its last letter."), "/work")
}

// typicalFlow returns the run that took the median time to push.
func (b *bench) typicalFlow(once func() flow) flow {
	flows := make([]flow, b.repeat)
	for i := range flows {
		flows[i] = once()
	}
	slices.SortFunc(flows, func(x, y flow) int { return int(x.push - y.push) })
	return flows[len(flows)/2]
}

// token is a workflow's, for the commands that run with no server.
func (h *hosted) token() string {
	return h.repo.ActionsToken(githubtest.Permissions{"contents": "write", "issues": "write", "pull_requests": "write", "checks": "write", "actions": "read"})
}
