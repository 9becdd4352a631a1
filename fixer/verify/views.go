package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/brief"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/sandbox"
)

// Installer provides trees' dependencies. [deps.Installer] is the real one.
type Installer interface {
	// Install provides those of the tree as it is. It does its work once.
	Install(ctx context.Context) error
	// For returns an executor whose views, opened with the same changes, have
	// that tree's own dependencies and generated files. It also returns the lock
	// files that have to change with it; nil content removes one.
	For(ctx context.Context, changes []tree.Change) (sandbox.Executor, map[string][]byte, error)
	// Caveats names what For could not give the tree with these changes.
	Caveats(changes []tree.Change) []string
}

// order is a check, and how much of it to run.
type order struct {
	check runners.Check
	scope runners.Scope
}

// views runs checks on throw-away views of the untouched tree plus some
// changes. It is safe for concurrent use.
type views struct {
	opts  Options
	suite *runners.Suite
	// room lets suites take turns where they would share ports and services.
	room  *semaphore.Weighted
	cores *cores

	installed  sync.Once
	installErr error
}

// maxSuites is how many suites of one run may be under way at once.
const maxSuites = 5

func newViews(opts Options) (v *views, err error) {
	v = &views{opts: opts, room: semaphore.NewWeighted(1), cores: newCores(runtime.GOMAXPROCS(0))}
	if opts.Isolated {
		v.room = semaphore.NewWeighted(maxSuites)
	}
	// The other side of a merge may have moved the tests, or changed their runner.
	merged := slices.DeleteFunc(opts.Merge.under(nil), func(c tree.Change) bool { return opts.Merge.conflicted(c.Path) })
	v.suite, err = runners.Detect(v.tree(merged), opts.Config)
	if err == nil && len(v.suite.Checks()) == 0 && len(opts.From) > 0 { // the change brings the first checks
		v.suite, err = runners.Detect(opts.Tree, opts.Config)
	}
	return v, err
}

// tree returns the untouched tree plus changes.
func (v *views) tree(changes []tree.Change) tree.Tree {
	return tree.With(v.opts.Tree, v.fromRoot(changes))
}

func (v *views) fromRoot(changes []tree.Change) []tree.Change {
	return tree.Compose(v.opts.From, changes)
}

// install provides the dependencies, once. After an error, what did install can still be checked.
func (v *views) install(ctx context.Context) error {
	v.installed.Do(func() {
		if v.opts.Installer == nil {
			return
		}
		end := v.opts.Report.Begin(progress.Event{Phase: progress.Installing, Text: "preparing dependencies"})
		if v.installErr = v.opts.Installer.Install(ctx); v.installErr != nil {
			end(progress.Event{Text: "the dependencies could not be installed", Detail: v.installErr.Error()})
			return
		}
		end(progress.Event{Text: "dependencies are ready"})
	})
	return v.installErr
}

// caveats are those of the two trees that a verdict compares.
func (v *views) caveats(changes []tree.Change) (caveats []gate.Caveat) {
	if v.opts.Installer == nil {
		return nil
	}
	if v.installErr != nil {
		caveats = append(caveats, gate.Caveat{Text: "The dependencies could not be installed: " + v.shorten(v.installErr, 400)})
	}
	texts := slices.Concat(v.opts.Installer.Caveats(v.fromRoot(nil)), v.opts.Installer.Caveats(v.fromRoot(changes)))
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		caveats = append(caveats, gate.Caveat{Text: text})
	}
	return caveats
}

func (v *views) shorten(err error, limit int) string {
	return brief.Ends(v.opts.Report.Redact(err.Error()), limit)
}

// executor returns what opens views with the dependencies of changes, and the lock files that follow from them.
func (v *views) executor(ctx context.Context, changes []tree.Change) (sandbox.Executor, map[string][]byte, error) {
	if v.opts.Installer == nil {
		return v.opts.Executor, nil, nil
	}
	_ = v.install(ctx) // a caveat
	executor, locks, err := v.opts.Installer.For(ctx, v.fromRoot(changes))
	if errors.As(err, new(*deps.Error)) {
		err = refusal("The changed dependencies could not be installed: " + v.shorten(err, 1500))
	}
	return executor, locks, err
}

func (v *views) open(ctx context.Context, changes []tree.Change) (sandbox.Session, error) {
	return v.openWith(ctx, changes, changes)
}

// openWith gives a view of changes the dependencies of installed.
func (v *views) openWith(ctx context.Context, installed, changes []tree.Change) (sandbox.Session, error) {
	executor, _, err := v.executor(ctx, installed)
	if err != nil {
		return nil, err
	}
	return executor.Open(ctx, v.fromRoot(changes)...)
}

// within calls work with a view of its own, once there is room for it.
func (v *views) within(ctx context.Context, installed, changes []tree.Change, work func(sandbox.Session) error) error {
	if err := v.room.Acquire(ctx, 1); err != nil {
		return err
	}
	defer v.room.Release(1)
	session, err := v.openWith(ctx, installed, changes)
	if err != nil {
		return err
	}
	defer session.Close()
	return work(session)
}

// run carries out orders in one view. Where views are isolated, those that stand apart get a second one, beside it.
func (v *views) run(ctx context.Context, phase progress.Phase, changes []tree.Change, orders []order) ([]runners.Result, error) {
	return v.runWith(ctx, phase, changes, changes, orders)
}

// runWith is run, with the dependencies of installed.
func (v *views) runWith(ctx context.Context, phase progress.Phase, installed, changes []tree.Change, orders []order) ([]runners.Result, error) {
	lanes := map[bool][]int{}
	for i, o := range orders {
		aside := v.opts.Isolated && v.suite.StandsApart(o.check)
		lanes[aside] = append(lanes[aside], i)
	}
	results := make([]runners.Result, len(orders))
	group, ctx := errgroup.WithContext(ctx)
	for _, lane := range lanes {
		group.Go(func() error {
			return v.within(ctx, installed, changes, func(session sandbox.Session) error {
				for _, i := range lane {
					o := orders[i]
					canWait := v.suite.StandsApart(o.check) || phase == progress.Baseline && o.check.Kind == runners.Build
					if err := v.cores.use(ctx, canWait, func() (err error) {
						results[i], err = v.runIn(ctx, session, phase, changes, o)
						return err
					}); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// runIn carries out an order in a view of changes.
func (v *views) runIn(ctx context.Context, session sandbox.Session, phase progress.Phase, changes []tree.Change, o order) (runners.Result, error) {
	end := v.opts.Report.Begin(progress.Event{Phase: phase, Text: "running " + o.check.Command})
	result, err := v.suite.Run(ctx, session, v.tree(changes), o.check, o.scope)
	if err != nil {
		return result, fmt.Errorf("running %s: %w", o.check.Name, err)
	}
	outcome := Outcome(result)
	switch {
	case !o.scope.OrNothing:
	case !result.Narrowed:
		outcome = o.check.Name + ": it cannot run just a few tests"
	case result.Status == runners.TimedOut && o.scope.Timeout > 0:
		outcome = o.check.Name + ": the time for these few tests is over"
	}
	if end(progress.Event{Text: outcome, Detail: result.Output}); phase == progress.Verifying {
		err = unchanged(session, changes)
	}
	return result, err
}

func (v *views) runOne(ctx context.Context, phase progress.Phase, changes []tree.Change, o order) (runners.Result, error) {
	results, err := v.run(ctx, phase, changes, []order{o})
	if err != nil {
		return runners.Result{}, err
	}
	return results[0], nil
}

// unchanged voids a run in which what was tested is no longer what would be delivered.
func unchanged(session sandbox.Session, changes []tree.Change) error {
	for _, change := range changes {
		if now, err := fs.ReadFile(session.Root().FS, change.Path); (err == nil) != change.After.Exists || !bytes.Equal(now, change.After.Content) {
			return refusal(change.Path + " was rewritten while the checks ran, so their result says nothing of the change.")
		}
	}
	return nil
}
