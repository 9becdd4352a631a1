package verify

import (
	"hash/crc64"
	"slices"
	"time"

	"poing/internal/tree"
	"poing/runners"
)

// rosterLife is how long a roster is used with no run to renew it.
const rosterLife = 14 * 24 * time.Hour

// roster is what a suite was like when it last ran, on any commit of the repository.
// A linter or type checker that passed has one too, with only its duration.
type roster struct {
	Duration time.Duration     `json:"duration"` // until it ended or was stopped
	Cut      bool              `json:"-"`        // that is more than a run waits
	Tests    []runners.Test    `json:"tests,omitempty"`
	Sums     map[string]uint64 `json:"sums,omitempty"` // of the files that may hold tests
}

// limit is how long a check is waited for.
func (v *views) limit(check runners.Check) time.Duration {
	if patience := v.opts.Patience; patience > 0 && v.suite.Splits(check) {
		return min(patience, v.opts.Config.TestTimeout)
	}
	return v.opts.Config.TestTimeout
}

// patience is how long a check's whole run is given before it is taken for slow,
// or 0 for all of its time limit. One that is known to be quick has a hang if it takes that long.
func (v *views) patience(check runners.Check) time.Duration {
	if took, known := v.lastDuration(check); known && took < v.opts.Patience/2 {
		return 0
	}
	return v.opts.Patience
}

// lastDuration is how long a check took when it last ran, on any commit.
func (v *views) lastDuration(check runners.Check) (_ time.Duration, known bool) {
	var r roster
	known = v.opts.Store.load(v.rosterKey(check), rosterLife, &r) && r.Duration > 0
	return r.Duration, known
}

func (v *views) rosterKey(check runners.Check) string {
	return v.opts.key("suite of "+v.opts.Repository, check)
}

// onlyReads reports whether a check is a linter or a type checker, whose pass on a change needs no baseline.
func (v *views) onlyReads(check runners.Check) bool {
	return check.Kind == runners.Lint || check.Kind == runners.Build && v.suite.StandsApart(check)
}

// recall returns a long suite's roster, or nil if there is none that helps.
func (v *views) recall(check runners.Check) *roster {
	r := &roster{}
	if check.Kind != runners.Tests && !v.onlyReads(check) || !v.opts.Store.load(v.rosterKey(check), rosterLife, r) {
		return nil
	}
	if v.onlyReads(check) {
		// A failure that CI reports has to be seen on the untouched tree.
		if r.Duration < longSuite || r.Duration >= v.limit(check) || v.opts.Log != "" {
			return nil
		}
		return r
	}
	if r.Cut = r.Duration >= v.limit(check); !r.Cut && (len(r.Tests) == 0 || !v.suite.Splits(check)) {
		return nil
	}
	return r
}

func (v *views) keep(check runners.Check, r roster) {
	if v.opts.Trusted && v.installErr == nil {
		v.opts.Store.save(v.rosterKey(check), r)
	}
}

// remember makes a roster of a whole run on the untouched tree plus changes.
func (v *views) remember(changes []tree.Change, result runners.Result) {
	if v.onlyReads(result.Check) && result.Status == runners.Passed {
		v.keep(result.Check, roster{Duration: result.Duration})
	} else if v.onlyReads(result.Check) && result.Status == runners.Failed { // so it will need its baseline
		v.keep(result.Check, roster{})
	}
	if result.Check.Kind != runners.Tests || v.opts.Store == "" || result.Narrowed || result.EndedEarly != "" || !hasTests(result) {
		return
	}
	r := roster{Duration: result.Duration}
	if r.Duration >= longSuite && v.suite.Splits(result.Check) {
		r.Tests, r.Sums = result.Tests, v.sums(changes, result.Check, result.Tests)
	}
	v.keep(result.Check, r)
}

// hasTests reports whether a run got as far as its tests, and nothing else went wrong.
func hasTests(r runners.Result) bool {
	return len(r.Tests) > 0 && (r.Status == runners.Passed || r.Status == runners.Failed) && len(besideTests(r)) == 0
}

// sums returns a checksum for each of a check's test files, and for the other files that hold some of tests.
func (v *views) sums(changes []tree.Change, check runners.Check, tests []runners.Test) map[string]uint64 {
	t, sums, table := v.tree(changes), map[string]uint64{}, crc64.MakeTable(crc64.ECMA)
	files, _, _ := v.suite.Sources(t, check) // a file that is left out counts as changed
	for _, file := range distinct(files, filesOf(tests)) {
		if content, err := t.ReadFile(file); err == nil {
			sums[file] = crc64.Checksum(content, table)
		}
	}
	return sums
}

func filesOf(tests []runners.Test) []string {
	files := make([]string, len(tests))
	for i, test := range tests {
		files[i] = test.File
	}
	return distinct(files)
}

func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
