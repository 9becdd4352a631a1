package verify

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/runners"
)

// quickSuite is the longest that a suite which cannot be narrowed may take, and still be run again.
const quickSuite = 15 * time.Second

// startRecheck runs a check's failing tests again while the model thinks. One
// that failed by chance would be "fixed" by any edit, and would excuse any.
func (b *baseline) startRecheck(result runners.Result) {
	check, failed := result.Check, gate.FailedTests(result)
	stored, company := b.stored[check.Name], b.company(check, failed)
	if len(result.Tests) == 0 && check.Kind == runners.Tests && !gate.FailsToBuild(result) && (stored || result.Duration <= quickSuite) {
		failed = []runners.Test{{}} // the check is one test, with no ID
	}
	if result.Status != runners.Failed || len(failed) == 0 {
		return
	}
	recheck := sync.OnceValues(func() ([]runners.Test, error) {
		o := order{check, runners.Scope{Fresh: true}}
		if len(result.Tests) > 0 {
			o.scope.Tests, o.scope.OrNothing = failed, result.Duration > quickSuite && !stored
		}
		again, err := b.views.runOne(b.lasting, progress.Baseline, nil, o)
		if err == nil && again.Narrowed && len(gate.With(runners.Passed, again, failed)) > 0 { // it may fail only in company
			again, err = b.views.runOne(b.lasting, progress.Baseline, nil, company)
		}
		if len(result.Tests) == 0 && again.Status == runners.Passed {
			return failed, err
		}
		return gate.With(runners.Passed, again, failed), err
	})
	b.unstable[check.Name] = recheck
	b.working.Go(func() { _, _ = recheck() }) // whoever needs it gets the error
}

// company is the order that runs some tests among all the others, or in a slow suite among those of their files.
func (b *baseline) company(check runners.Check, tests []runners.Test) order {
	o := order{check, runners.Scope{Fresh: true}}
	if b.slow[check.Name] && b.views.suite.Splits(check) {
		o.scope.Files = filesOf(tests)
	} else if b.slow[check.Name] {
		o.scope.Tests = tests
	}
	return o
}

// recheckBaseline counts as passed, in the baseline, the tests that did not fail a second time.
func (t *trial) recheckBaseline(context.Context) error {
	t.report.Unstable = map[string]string{}
	if t.gate.Early {
		return nil
	}
	for i, run := range t.gate.Runs {
		recheck, name := t.base.unstable[run.Before.Check.Name], run.Before.Check.Name
		if recheck == nil || !run.Ran() {
			continue
		}
		passed, err := recheck()
		if err != nil {
			return err
		}
		for _, test := range passed {
			for _, key := range countAsPassed(&t.gate.Runs[i].Before, test.ID) {
				t.report.Unstable[key] = cmp.Or(test.ID, name)
			}
		}
	}
	return nil
}

// countAsPassed takes a test's failure out of a result, and returns its keys.
// The test "" is a whole check that names none.
func countAsPassed(r *runners.Result, test string) (keys []string) {
	r.Diagnostics = slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool {
		if d.Test == test {
			keys = append(keys, d.Key())
		}
		return d.Test == test
	})
	if at := slices.Index(gate.IDs(r.Tests), test); at >= 0 {
		r.Tests = slices.Clone(r.Tests)
		r.Tests[at].Status = runners.Passed
	}
	if len(r.Diagnostics) == 0 {
		r.Status = runners.Passed
	}
	return keys
}
