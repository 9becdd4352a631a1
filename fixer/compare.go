package fixer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/diag"
	"poing/runners"
)

// compare sets each check's run against its baseline.
func (r *run) compare(v *verdict) {
	v.failing = map[string]int{}
	changes := v.set.Changes()
	for _, name := range slices.Sorted(maps.Keys(v.after)) {
		before, after := v.before[name], v.after[name]
		if r.base.slow[name] && before.Status == runners.TimedOut && after.Status == runners.TimedOut {
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s did not finish within %s, before or after the change.", name, r.Config.TestTimeout))
			continue
		}
		c := gate.Compare(before, after)
		v.fresh, v.old = append(v.fresh, c.New...), append(v.old, c.Old...)
		maps.Copy(v.failing, gate.Count(gate.Failures(after)))
		if gate.FailsToBuild(before) {
			r.allowMending(c.New) // the first errors hid them
		}
		switch {
		case v.early:
			continue
		case after.Status == runners.NotRun:
			v.Refusals = append(v.Refusals, fmt.Sprintf("%s can no longer run: %s", name, after.Cause))
		case after.Status == runners.NoTests && before.Status != runners.NoTests && !gate.FailsToBuild(before) && len(c.Lost) == 0:
			v.Refusals = append(v.Refusals, name+" no longer finds any test.")
		case after.Status == runners.TimedOut:
			v.Caveats = append(v.Caveats, name+" hangs, so the tests after that point were not run.")
		case after.Narrowed:
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s takes longer than %s, so only the tests near the change were run.", name, r.Config.TestTimeout))
		}
		r.accountFor(v, name, c, changes)
	}
}

// accountFor rules on the tests that gave no result: none of them has passed.
func (r *run) accountFor(v *verdict, check string, c gate.Comparison, changes []patch.Change) {
	var acts []gate.Act
	var missing []string
	for _, test := range c.Lost {
		if act, ok := gate.Removal(test, changes); ok && !gate.FailsToBuild(v.after[check]) {
			// Reading the change has found most removals already.
			if !gate.Mentions(strings.Join(slices.Concat(v.Caveats, v.Notes), " "), act.Test) {
				acts = append(acts, act)
			}
			continue
		}
		v.failing[diag.Diagnostic{Check: check, Test: test.ID}.Key()]++
		missing = append(missing, test.ID)
	}
	// A new failure, such as a crash, explains the missing tests well enough.
	if len(missing) > 0 && len(c.New) == 0 {
		v.Refusals = append(v.Refusals, fmt.Sprintf("These tests ran before the change and now give no result: %s.", some(missing)))
	}
	for _, test := range c.Unproven {
		v.Refusals = append(v.Refusals, fmt.Sprintf("The added test %s was skipped, so it has not passed.", test.ID))
	}
	ruling := r.rules().Judge(acts)
	first := func(sentences []string) []string {
		if len(sentences) > 5 {
			return append(sentences[:5], fmt.Sprintf("So it does with %d more tests.", len(sentences)-5))
		}
		return sentences
	}
	v.Refusals, v.Caveats, v.Notes = append(v.Refusals, first(ruling.Refusals)...), append(v.Caveats, first(ruling.Caveats)...), append(v.Notes, first(ruling.Notes)...)
}

// weigh decides how much the runs prove.
func (r *run) weigh(v *verdict) {
	var proof, broken []string
	tested, empty := false, false
	for _, name := range slices.Sorted(maps.Keys(v.after)) {
		switch result := v.after[name]; {
		case gate.Proves(result):
			proof = append(proof, name)
			tested = tested || result.Check.Kind == runners.Tests
		case result.Status == runners.NoTests || r.base.slow[name] && result.Status == runners.TimedOut:
			empty = true
		default:
			broken = append(broken, name)
		}
	}
	switch {
	case !v.passed() || tested:
	case len(proof) == 0 && len(broken) > 0:
		v.Refusals = append(v.Refusals, fmt.Sprintf("Nothing passes, so nothing speaks for the change: %s still fails.", some(broken)))
	case empty:
		v.untested, v.Caveats = true, append(v.Caveats, "Untested: no test ran on the change.")
	case len(proof) == 0:
		v.untested, v.Caveats = true, append(v.Caveats, "Untested: no check covers the edited files.")
	default:
		v.Notes = append(v.Notes, fmt.Sprintf("No test speaks for the change: it passed only %s.", some(proof)))
	}
	if r.base.installErr != nil {
		v.Caveats = append(v.Caveats, "The dependencies could not be installed: "+clip(r.base.installErr.Error(), 400))
	}
}
