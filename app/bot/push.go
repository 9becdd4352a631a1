package bot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/app/github"
	"poing/internal/workspace"
)

// deliver pushes the tested change, or says what is in the way. It returns
// [workspace.ErrMoved] if the change has to be made again.
func (j *job) deliver(ctx, lasting context.Context) (*outcome, error) {
	defer j.step("Pushing to " + j.task.Branch)()
	for try := 1; ; try++ {
		if done, err := j.landed(lasting); done != nil || err != nil {
			return done, err
		}
		if obstacle, err := j.obstacle(ctx); err != nil {
			return nil, err
		} else if obstacle != "" {
			return &outcome{Obstacle: obstacle}, nil
		}
		// A stop that comes after this point is too late.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		done, err := j.pushOrDivert(lasting)
		if errors.Is(err, workspace.ErrMoved) {
			// What moved the branch may be an earlier try that GitHub was slow to apply.
			if done, err := j.landed(lasting); done != nil || err != nil {
				return done, err
			}
			return nil, err
		}
		if !github.Uncertain(err) || try == writeTries {
			return done, err
		}
		if err := github.Sleep(lasting, github.Backoff(try)); err != nil {
			return nil, err
		}
	}
}

// landed returns the earlier push that is on its branch, if one is.
func (j *job) landed(ctx context.Context) (*outcome, error) {
	for _, push := range j.tested.Pushes {
		head, err := j.branchHead(ctx, push.Branch)
		if err == nil && head == "" && j.task.OnPull && push.Branch == j.task.Branch { // merged and deleted since
			head, err = j.repo.Fetch(ctx, j.pullRef())
		}
		if err != nil {
			return nil, err
		}
		if there, err := j.holds(ctx, head, push.Commit); err != nil {
			return nil, err
		} else if there {
			return &push, nil
		}
	}
	return nil, nil
}

func (j *job) pullRef() string { return fmt.Sprintf("refs/pull/%d/head", j.Request.Number) }

func (j *job) onFork(branch string) bool {
	return j.task.OnPull && j.task.Pull.FromFork() && branch == j.task.Branch
}

// branchHead asks git where a branch is now, and returns "" if it is gone.
func (j *job) branchHead(ctx context.Context, branch string) (string, error) {
	ref := "refs/heads/" + branch
	if j.onFork(branch) {
		ref = j.pullRef()
	}
	head, err := j.repo.Fetch(ctx, ref)
	if errors.Is(err, workspace.ErrNoRef) {
		return "", nil
	}
	return head, err
}

// obstacle looks once more at the PR or issue, and says why nothing is to be pushed.
func (j *job) obstacle(ctx context.Context) (string, error) {
	if j.LookForStop {
		if err := j.findStop(ctx); err != nil {
			return "", err
		}
	}
	if !j.task.OnPull {
		issue, err := j.gh.Issue(ctx, j.Request.Number)
		if err != nil || !issue.Open {
			return "the issue was closed meanwhile", err
		}
	}
	if j.task.Pull == nil {
		return "", nil
	}
	pull, err := j.gh.Pull(ctx, j.task.Pull.Number)
	switch {
	case err != nil:
		return "", err
	case !pull.Open:
		return "the pull request was " + closedHow(pull) + " meanwhile", nil
	case pull.Head.Repository.CloneURL == "":
		return "the fork was deleted", nil
	case pull.FromFork() && !pull.MaintainersCanEdit:
		return "the fork does not allow edits by maintainers", nil
	}
	return "", nil
}

// findStop returns a [*StoppedError] if a writer has asked for a stop since the request.
func (j *job) findStop(ctx context.Context) error {
	self, err := j.gh.Self(ctx)
	if err != nil {
		return err
	}
	comments, err := j.gh.Comments(ctx, j.Request.Number, j.Request.At)
	for _, c := range comments {
		command, _ := ParseCommand(c.Body, slugOf(self))
		earlier := c.Created.Before(j.Request.At) || j.Request.Trigger == ByComment && c.ID < j.Request.CommentID
		if command.Verb != VerbStop || c.ByBot || earlier {
			continue
		}
		if writer, err := j.gh.CanWrite(ctx, c.Author); err != nil {
			return err
		} else if writer {
			return &StoppedError{By: c.Author}
		}
	}
	return err
}

// pushOrDivert pushes to the task's branch or, if that is protected, to a
// branch from which a pull request can be made against it.
func (j *job) pushOrDivert(ctx context.Context) (*outcome, error) {
	branch, signed := j.task.Branch, false
	for {
		done, err := j.push(ctx, branch, signed)
		refusal := refusalIn(err)
		switch {
		case refusal == "":
			return done, err
		case j.onFork(branch):
		case !signed && strings.Contains(strings.ToLower(refusal), "signatures"):
			signed = true
			continue
		case branch == j.task.Branch && !j.tested.New && protects(refusal):
			id := sha256.Sum256([]byte(j.ID))
			branch = fmt.Sprintf("poing/pr-%d-%x", j.Request.Number, id[:3])
			continue
		}
		return &outcome{Obstacle: "GitHub refused the push: " + j.Redact(refusal)}, nil
	}
}

// refusalIn returns GitHub's words if it turned a push down for good.
func refusalIn(err error) string {
	if refused, ok := errors.AsType[*workspace.RefusedError](err); ok {
		return refused.Message
	}
	if refused, ok := errors.AsType[*github.Error](err); ok && github.Refused(err) {
		return refused.Message
	}
	return ""
}

// protects reports whether a refusal is about the branch and not about the
// commit, which no other branch would take either.
func protects(refusal string) bool {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(refusal), word) })
	}
	return says("protected", "gh006", "gh013", "rule violations", "through a pull request") && !says("push protection")
}

// push makes the commit from the tested bytes, notes it, and moves the branch to it.
func (j *job) push(ctx context.Context, branch string, signed bool) (*outcome, error) {
	t := j.tested
	self, err := j.gh.Self(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := j.repo.Fetch(ctx, t.Head); err != nil { // the run may have begun on another machine
		return nil, err
	}
	message := j.commitMessage()
	commit, err := j.repo.Commit(t.Head, t.Result.Changes, workspace.Author{Name: self.Login, Email: self.Email(), When: t.At}, message)
	if err != nil {
		return nil, err
	}
	if signed {
		if commit.SHA, err = j.sign(ctx, commit, message); err != nil {
			return nil, err
		}
	}
	done := outcome{Commit: commit.SHA, Branch: branch}
	if !slices.Contains(t.Pushes, done) {
		t.Pushes = append(t.Pushes, done)
	}
	if err := j.save(ctx, "tested", t); err != nil {
		return nil, err
	}
	expected := t.Head
	if t.New || branch != j.task.Branch {
		expected = ""
	}
	if signed {
		return &done, j.moveBranch(ctx, branch, commit.SHA, expected)
	}
	repository := j.task.Repository
	if j.onFork(branch) {
		repository = j.task.Pull.Head.Repository
	}
	return &done, j.repo.Push(ctx, j.remote(repository), branch, commit.SHA, expected)
}

// sign has GitHub make the same tree into a signed commit.
func (j *job) sign(ctx context.Context, commit workspace.Commit, message string) (string, error) {
	return remember(ctx, j, "signed/"+commit.SHA, func() (string, error) {
		parent, err := j.repo.Tree(j.tested.Head)
		if err != nil {
			return "", err
		}
		return j.gh.SignCommit(ctx, github.NewCommit{
			Parent: j.tested.Head, ParentTree: parent.ID(), Changes: j.tested.Result.Changes, Tree: commit.Tree, Message: message,
		})
	})
}

// moveBranch does through the API what a push does. The API would also move a
// branch that was rewound, so the head is read first.
func (j *job) moveBranch(ctx context.Context, branch, sha, expected string) error {
	inPlace := func() error {
		head, err := j.gh.BranchHead(ctx, branch)
		if err == nil && head != expected {
			return workspace.ErrMoved
		}
		return err
	}
	if err := inPlace(); err != nil {
		return err
	}
	err := j.gh.MoveBranch(ctx, branch, sha, expected == "")
	if github.Refused(err) {
		if err := inPlace(); err != nil {
			return err
		}
	}
	return err
}
