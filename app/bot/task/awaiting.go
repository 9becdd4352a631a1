package task

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/lazy"
)

// A commit awaits CI where Poing ran only a part of a slow suite on it. All that
// is known of it is on GitHub, in Poing's check run and replies, so that any
// server can settle it at any later time.

// Verdict is what CI says so far of a commit that awaits it.
type Verdict struct {
	// Check is Poing's own check run on the commit.
	Check  github.CheckRun
	Failed bool
	// Tests holds the checks that ran tests, once all of CI has ended with no failure.
	Tests []github.CheckRun
	// Lacks names the permission for a list that GitHub refused. CI cannot be seen to pass without it.
	Lacks string
	// State differs for each set of results that the verdict may rest on.
	State string
}

// Awaited reports whether the commit awaits CI at all.
func (v Verdict) Awaited() bool { return mark.AwaitsOf(v.Check) != mark.AwaitsNothing }

var (
	testWords  = lazy.Regexp(`(?i)test|\b(?:r?specs?|tox|nox|unit)\b`)
	buildWords = lazy.Regexp(`(?i)\b(?:ci|build|continuous-integration|circleci|jenkins|buildkite|travis|appveyor)\b`)
	otherWords = lazy.Regexp(`(?i)lint|\b(?:docs?|documentation|format\w*|style|types?|typing|cla|dco|codeql|preview|deploy\w*|pre-commit|changes|ruff|mypy|pyright|black|prettier|clippy|fmt|vet|label\w*)\b`)
)

// runsTests goes by names, which is all that a commit status has. Without it a
// licence bot's tick, which comes first, would settle a commit.
func runsTests(workflow, check string) bool {
	isOther := func(name string) bool { return otherWords().MatchString(name) && !saysTest(name) }
	name := workflow + " " + check
	return (saysTest(name) || buildWords().MatchString(name)) && !isOther(check) && (!isOther(workflow) || saysTest(check))
}

// saysTest takes "ubuntu-latest" out of the search for "test".
func saysTest(name string) bool {
	return testWords().MatchString(strings.ReplaceAll(strings.ToLower(name), "latest", ""))
}

// ReadVerdict asks how CI stands on a commit. Of one that does not await it, the verdict is empty.
func ReadVerdict(ctx context.Context, gh *github.Client, self github.Identity, sha string) (Verdict, error) {
	ci, err := (&reader{gh: gh, self: self}).listCI(ctx, sha)
	v, checks := Verdict{Check: ci.own}, ci.checks
	if err != nil || !v.Awaited() {
		return Verdict{}, err
	}
	v.Failed = slices.ContainsFunc(checks, func(c github.CheckRun) bool { return c.Failed })
	if ci.statusesRefused && !v.Failed { // they may be all the CI that there is
		v.Lacks, v.State = "Commit statuses", "no-statuses"
		return v, nil
	} else if !allPassed(checks) {
		return v, nil
	}
	// A job that waits for another, or for approval, has no check yet.
	runs, err := gh.WorkflowRuns(ctx, sha)
	switch {
	case github.NotFound(err) && !slices.ContainsFunc(checks, func(c github.CheckRun) bool { return c.IsJob }): // a server without Actions
	case github.Refused(err):
		v.Lacks, v.State = "Actions", "no-actions"
		return v, nil
	case err != nil:
		return v, err
	}
	workflows := map[int64]string{}
	for _, run := range runs {
		if workflows[run.Suite] = run.Name; run.Unfinished && !run.Superseded {
			return v, nil
		}
	}
	v.State = stateOf(checks)
	v.Tests = passedTests(checks, workflows)
	return v, nil
}

// stateOf takes in every id, since checks and statuses are counted apart and so none is the newest.
func stateOf(checks []github.CheckRun) string {
	var ids []int64
	for _, c := range checks {
		ids = append(ids, c.ID)
	}
	slices.Sort(ids)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, ids)))
}

// passedTests picks the checks that ran tests and passed. There are none if
// those with the surest names were all skipped, as on a draft whose build still runs.
func passedTests(checks []github.CheckRun, workflows map[int64]string) []github.CheckRun {
	checks = slices.DeleteFunc(checks, func(c github.CheckRun) bool { return !runsTests(workflows[c.Suite], c.Name) })
	named := slices.DeleteFunc(slices.Clone(checks), func(c github.CheckRun) bool { return !saysTest(c.Name) })
	if len(named) == 0 {
		named = slices.DeleteFunc(slices.Clone(checks), func(c github.CheckRun) bool { return !saysTest(workflows[c.Suite]) })
	}
	if len(named) > 0 && !allPassed(named) {
		return nil
	}
	return slices.DeleteFunc(checks, func(c github.CheckRun) bool { return !c.Passed })
}

// Settlement is what green CI on a pull request's head puts beyond doubt.
type Settlement struct {
	Verdict
	// Commits are those that await CI, newest first.
	Commits []AwaitingCommit
	Threads []AwaitingThread
	// Ready is set for Poing's own draft, if nothing but the wait kept it one.
	Ready bool
}

// AwaitingCommit is a commit of Poing's that left tests to CI.
type AwaitingCommit struct{ Commit, Parent string }

// AwaitingThread is a thread that was left open for CI alone, with the commit that fixed it.
type AwaitingThread struct {
	ID string
	AwaitingCommit
}

// AllCommits returns Commits, with those that an earlier version stored only in its threads.
func (s *Settlement) AllCommits() []AwaitingCommit {
	commits := slices.Clone(s.Commits)
	for _, thread := range s.Threads {
		if !slices.Contains(commits, thread.AwaitingCommit) {
			commits = append(commits, thread.AwaitingCommit)
		}
	}
	return commits
}

// maxAwaiting is how many commits in a row one green CI can settle.
const maxAwaiting = 10

// addSettlement says what there is to settle: the head, and the commits directly
// beneath it that await CI too, as one does whose CI failed.
func (r *reader) addSettlement(ctx context.Context, t *Task, threads []github.Thread) error {
	v, err := ReadVerdict(ctx, r.gh, r.self, t.Head)
	if err != nil {
		return err
	} else if v.Lacks != "" {
		t.Settlement = &Settlement{Verdict: v}
		return nil
	} else if len(v.Tests) == 0 {
		return Ignore("Nothing is left for CI to settle on %s, or it has not passed there.", text.Short(t.Head))
	}
	line, err := r.gh.FirstParents(ctx, t.Head, maxAwaiting)
	if err != nil {
		return err
	}
	s, ready := &Settlement{Verdict: v}, 0
	for _, commit := range line {
		check := v.Check
		if commit.SHA != t.Head {
			ci, err := r.listCI(ctx, commit.SHA)
			if err != nil {
				return err
			}
			check = ci.own
		}
		awaits := mark.AwaitsOf(check)
		if awaits == mark.AwaitsNothing {
			break
		} else if awaits == mark.AwaitsOnlyCI {
			ready++
		}
		awaiting := AwaitingCommit{commit.SHA, commit.Parents[0]}
		s.Commits = append(s.Commits, awaiting)
		for _, thread := range threads {
			if reply, ok := r.awaits(thread, commit.SHA); ok {
				s.Threads = append(s.Threads, AwaitingThread{thread.ID, awaiting})
				for _, c := range thread.Comments {
					t.Seen[c.NodeID] = !c.Edited.After(reply.Created) // the run that fixed it read no later edit
				}
			}
		}
	}
	s.Ready, t.Settlement = t.Own && t.Pull.Draft && ready == t.History.Total, s
	return nil
}

// awaits returns a thread's last word, other bots' aside, and whether that says that CI on a commit settles it.
func (r *reader) awaits(thread github.Thread, sha string) (github.Comment, bool) {
	for _, c := range slices.Backward(thread.Comments) {
		if ours := mark.Ours(c, r.self); ours || !c.ByBot {
			return c, ours && mark.Fixed.On(c) && mark.Has(c, mark.Awaiting.Line(sha))
		}
	}
	return github.Comment{}, false
}
