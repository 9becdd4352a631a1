package branch

import (
	"time"

	"poing/app/bot/convention"
	"poing/app/bot/mark"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/tree"
)

// Delivery is one commit's way from the fixer to GitHub, as far as it has come.
type Delivery struct {
	Tested  *Tested
	Outcome *Outcome
}

// Pushed reports whether the commit is on GitHub.
func (d Delivery) Pushed() bool { return d.Outcome != nil && d.Outcome.Commit != "" }

// Tested is the fixer's result on one commit. It is a checkpoint.
type Tested struct {
	Format int // see [Tested.Upgrade]
	Head   string
	New    bool // the branch does not exist
	Redos  int
	Result *fixer.Result
	// At is the commit's time, so that making it again gives the same commit.
	At             time.Time
	ResolveThreads bool
	Style          convention.Style
	Awaits         mark.Awaits
	// Merge is set for a merge commit, and ByHand lists the files in which it is not git's own result.
	Merge  *Merge
	ByHand []string
	// Patch is the change as git apply needs it, where that is not Result.Changes.
	Patch []tree.Change
	// Culprit is the commit that broke the default branch, where that was found.
	Culprit *github.Commit
	// Incomplete is set where the fixer could not do its job; only the usage counts.
	Incomplete bool
	// Pushes may have reached GitHub.
	Pushes []Outcome
}

// Format is that of a [Tested] whose result says what is ready and settled.
const Format = 1

// Upgrade decides that for a checkpoint of the first release, by that release's rule.
func (t *Tested) Upgrade() {
	if t == nil || t.Format >= Format {
		return
	}
	r := t.Result
	t.Format, r.Ready = Format, r.Status == fixer.Fixed && len(r.Caveats) == 0
	for i := range r.Findings {
		o := &r.Findings[i]
		o.Caveats, o.Settled = r.Caveats, o.Outcome == fixer.WasFixed && len(r.Caveats) == 0 && r.Status != fixer.Untested
	}
}

// Deliverable reports whether there is a change that passed the gate.
func (t *Tested) Deliverable() bool {
	return t != nil && !t.Incomplete && (len(t.Result.Changes) > 0 || t.Merge != nil && t.Result.Status != fixer.Clean) && t.Result.Status != fixer.Failed
}

// Outcome is where the tested change went. It is a checkpoint.
type Outcome struct {
	Commit, Branch string       // empty if nothing was pushed
	Pull           *github.Pull // that the run opened or updated
	// Obstacle says why there is no push or, after one, no pull request.
	Obstacle string
}
