package fixer

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/runners"
	"poing/runners/report"
)

// compare sets each check's run against its baseline.
func (r *run) compare(v *verdict) {
	v.failing = map[string]int{}
	for name := range r.base.results { // what was not run again is not known to be mended
		failures := r.base.failures(name)
		if after, ran := v.after[name]; ran {
			// A narrowed run says nothing of a test that fails only in the whole suite.
			was, is := gate.Statuses(v.before[name]), gate.Statuses(after)
			failures = slices.DeleteFunc(slices.Clone(failures), func(d diag.Diagnostic) bool {
				return !r.base.slow[name] || was[d.Test] == runners.Failed && is[d.Test] == runners.Passed
			})
		}
		maps.Copy(v.failing, gate.Count(failures))
	}
	changes := v.set.Changes()
	for _, name := range slices.Sorted(maps.Keys(v.after)) {
		before, after := v.before[name], v.after[name]
		if r.base.slow[name] && before.Status == runners.TimedOut && after.Status == runners.TimedOut {
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s did not finish within %s, before or after the change.", name, r.Config.TestTimeout))
			// Only the tests that ended both times can be compared.
			c := gate.Compare(ended(before, after), ended(after, before))
			v.fresh, v.old = append(v.fresh, c.New...), append(v.old, c.Old...)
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
		if at := slices.IndexFunc(c.Old, func(d diag.Diagnostic) bool { return hidesTests(after.Check, d, changes) }); at >= 0 {
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s does not build, before or after the change, so %s left out tests near the change.", c.Old[at].Path, name))
		}
		r.accountFor(v, name, c, changes)
	}
}

// ended cuts a run that was stopped down to the tests that ended in it and in other.
func ended(run, other runners.Result) runners.Result {
	is := gate.Statuses(other)
	for _, d := range slices.Concat(run.Diagnostics, other.Diagnostics) {
		if d.Rule == report.RuleUnfinished {
			delete(is, d.Test)
		}
	}
	run.Tests = slices.DeleteFunc(slices.Clone(run.Tests), func(t runners.Test) bool { return is[t.ID] == "" })
	run.Diagnostics = slices.DeleteFunc(slices.Clone(run.Diagnostics), func(d diag.Diagnostic) bool { return is[d.Test] == "" })
	return run
}

// hidesTests reports whether a failure keeps a check from building the folder of an edited file.
func hidesTests(check runners.Check, d diag.Diagnostic, changes []patch.Change) bool {
	return check.Kind == runners.Tests && d.Kind == diag.Compile && d.Path != "" &&
		slices.ContainsFunc(changes, func(c patch.Change) bool { return path.Dir(c.Path) == path.Dir(d.Path) })
}

// accountFor rules on the tests that gave no result: none of them has passed.
func (r *run) accountFor(v *verdict, check string, c gate.Comparison, changes []patch.Change) {
	var acts []gate.Act
	cutShort := gate.WithoutRenumbered(c.Lost, v.before[check], v.after[check], changes)
	if !gate.FailsToBuild(v.after[check]) {
		acts, cutShort = gate.Removals(cutShort, changes)
	}
	var missing []string
	for _, test := range cutShort {
		v.failing[testKey(check, test)]++
		missing = append(missing, test.ID)
	}
	// A new failure, such as a crash, explains the missing tests well enough.
	if len(missing) > 0 && len(c.New) == 0 {
		v.Refusals = append(v.Refusals, fmt.Sprintf("These tests ran before the change and now give no result: %s.", some(missing)))
	}

	// Reading the change has found most removals already.
	told, rules := strings.Join(slices.Concat(v.Caveats, v.Notes), " "), r.rules()
	ruling := rules.Judge(slices.DeleteFunc(acts, func(act gate.Act) bool { return gate.Mentions(told, act.Test) }))
	v.Refusals, v.Caveats, v.Notes = append(v.Refusals, ruling.Refusals...), append(v.Caveats, ruling.Caveats...), append(v.Notes, ruling.Notes...)

	var skipped []string
	for _, test := range c.Unproven {
		if gate.Adds(changes, test) {
			skipped = append(skipped, test.ID)
		}
	}
	switch sentence := fmt.Sprintf("These added tests were skipped, so they have not passed: %s.", some(skipped)); {
	case len(skipped) == 0:
	case rules.ForPerson: // such as a test for another platform
		v.Caveats = append(v.Caveats, sentence)
	default:
		v.Refusals = append(v.Refusals, sentence)
	}
}

// weigh decides how much the runs prove.
func (r *run) weigh(v *verdict) {
	var proof, broken, blind []string
	tested, empty := false, false
	for _, name := range slices.Sorted(maps.Keys(v.after)) {
		switch result := v.after[name]; {
		case gate.Proves(result):
			proof = append(proof, name)
			tested = tested || result.Check.Kind == runners.Tests
		case result.Status == runners.NoTests || r.base.slow[name] && result.Status == runners.TimedOut:
			empty = true
		default:
			if broken = append(broken, name); result.Check.Kind == runners.Tests {
				blind = append(blind, name)
			}
		}
	}
	for _, before := range v.before {
		empty = empty || before.Check.Kind == runners.Tests && before.Status == runners.NotRun
	}
	switch {
	case !v.passed() || tested:
	case len(proof) == 0 && len(broken) > 0:
		v.Refusals = append(v.Refusals, fmt.Sprintf("Nothing passes, so nothing speaks for the change: %s still fails.", some(broken)))
	case empty:
		v.untested, v.Caveats = true, append(v.Caveats, "Untested: no test ran on the change.")
	case len(proof) == 0:
		v.untested, v.Caveats = true, append(v.Caveats, "Untested: no check covers the edited files.")
	case len(blind) > 0:
		v.untested, v.Caveats = true, append(v.Caveats, fmt.Sprintf("Untested: %s fails with and without it, and it passed only %s.", some(blind), some(proof)))
	default:
		v.Notes = append(v.Notes, fmt.Sprintf("No test speaks for the change: it passed only %s.", some(proof)))
	}
	if r.base.installErr != nil {
		v.Caveats = append(v.Caveats, "The dependencies could not be installed: "+brief.Ends(r.redact(r.base.installErr.Error()), 400))
	}
}
