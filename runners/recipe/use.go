package recipe

import (
	"context"
	"path"
	"slices"
	"sync"

	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners"
)

// Baseline waits for the runs of the untouched checkout's tests that settled its recipe.
type Baseline = func(context.Context) ([]runners.Result, error)

// Baseline returns the environment's results, or nil if nothing was run.
func (e *Environment) Baseline() Baseline {
	if len(e.Results) == 0 {
		return nil
	}
	return func(context.Context) ([]runners.Result, error) { return e.Results, nil }
}

// Use calls work with a checkout's environment, and returns the notes on that.
// Work starts as soon as one test has passed under a recipe, so that it need not
// wait for the rest. If another recipe is chosen after all, it is stopped and
// called again.
func Use(ctx context.Context, o Options, work func(context.Context, *Environment, Baseline) error) (notes []string, err error) {
	var (
		preparing, working sync.WaitGroup
		final              *Environment
		prepareErr         error
	)
	ctx, cancel := context.WithCancel(ctx)
	defer preparing.Wait()
	defer cancel()
	started, prepared := make(chan *Environment, 1), make(chan struct{})
	o.Started = func(env *Environment) {
		select {
		case started <- env:
		default:
		}
	}
	preparing.Go(func() {
		defer close(prepared)
		final, prepareErr = Prepare(ctx, o)
	})

	select {
	case <-prepared:
	case first := <-started:
		stands := func() bool {
			return prepareErr == nil && final.Installer == first.Installer && final.signature() == first.signature()
		}
		early, stop := context.WithCancel(ctx)
		defer stop()
		working.Go(func() {
			err = work(early, first, func(ctx context.Context) ([]runners.Result, error) {
				select {
				case <-prepared:
					if stands() {
						return final.Results, nil
					}
					<-ctx.Done()
				case <-ctx.Done():
				}
				return nil, ctx.Err()
			})
			if err != nil && early.Err() == nil { // such as an outage, which should hold no worker
				cancel()
			}
		})
		if <-prepared; !stands() {
			stop()
		}
		if working.Wait(); stands() {
			return final.Notes, err
		} else if ctx.Err() != nil && err != nil {
			return nil, err
		}
	}
	if prepareErr != nil {
		return nil, prepareErr
	}
	return final.Notes, work(ctx, final, final.Baseline())
}

var (
	otherCI   = []string{".circleci/config.yml", ".travis.yml", "azure-pipelines.yml", "Jenkinsfile", ".buildkite/pipeline.yml", ".cirrus.yml", ".drone.yml"}
	onChanges = lazy.Regexp(`(?m)^[^#]*\b(?:pull_request|push)\b`)
	runsTests = lazy.Regexp(`(?m)^[^#]*(?:\btests?\b|runtests|pytest|unittest|\b[tn]ox\b|jest|vitest|mocha)`)
)

// HasCI reports whether a repository has a CI that runs its tests on each change.
func HasCI(t tree.Tree) bool {
	files, _ := t.Files()
	return slices.ContainsFunc(files, func(file string) bool {
		if path.Dir(file) != ".github/workflows" {
			return slices.Contains(otherCI, file)
		}
		content, _ := t.ReadFile(file)
		return onChanges().Match(content) && runsTests().Match(content)
	})
}
