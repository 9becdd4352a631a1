package gate

import (
	"fmt"
	"slices"

	"poing/internal/brief"
	"poing/internal/lang"
	"poing/runners"
)

// weigh decides how much the runs prove. A check that reaches none of the
// changed code can refuse a change, but neither vouches for it nor casts doubt on it.
func (v *Verdict) weigh(c Case) {
	if c.Early {
		return
	}
	var passed, broken []string
	var blocked []Caveat
	tested, hasTests := map[string]bool{}, false
	for _, run := range c.Runs {
		check := run.Before.Check
		if len(run.Reaches) == 0 {
			continue
		}
		doubt, blocks := run.doubt()
		switch caveat := (Caveat{Text: doubt, Paths: run.Reaches, LeftToCI: run.Slow && run.After.EndedEarly == "" && !blocks}); {
		case doubt == "":
		case check.Optional && !run.Ran():
			v.Notes = append(v.Notes, doubt)
		case blocks && check.Kind == runners.Tests:
			blocked = append(blocked, caveat)
			fallthrough
		default:
			v.Caveats = append(v.Caveats, caveat)
		}
		empty := run.After.Status == runners.NoTests
		hasTests = hasTests || check.Kind == runners.Tests && !empty
		switch {
		case Proves(run.After), empty && !slices.ContainsFunc(run.Reaches, isInterpreted):
			passed = append(passed, check.Name)
			for _, file := range run.Reaches {
				tested[file] = tested[file] || check.Kind == runners.Tests && !blocks
			}
		case run.Ran() && !empty && !run.neverEnds():
			broken = append(broken, check.Name)
		}
	}
	for _, caveat := range blocked {
		if v.HandOver == "" && slices.ContainsFunc(caveat.Paths, func(file string) bool { return !tested[file] }) {
			v.HandOver = caveat.Text
		}
	}
	switch {
	case !v.Passed():
	case len(passed) == 0 && len(broken) > 0:
		v.refuse("Nothing passes, so nothing speaks for the change: %s still fails.", some(broken))
	case len(passed) > 0 && !hasTests:
		v.NoTests, v.Notes = true, append(v.Notes, fmt.Sprintf("No test speaks for the change: it passed only %s.", some(passed)))
	}
}

// isInterpreted reports whether a file is source that no build would look at.
func isInterpreted(file string) bool {
	language := lang.Of(file)
	return language != nil && !language.Compiled
}

// doubt says what keeps a check's result from being whole, and whether that
// leaves the tests near the change with no result.
func (r Run) doubt() (sentence string, blocks bool) {
	name, after := r.Before.Check.Name, r.After
	switch {
	case r.Before.Status == runners.NotRun:
		return fmt.Sprintf("%s was not run: %s", name, r.Before.Cause), true
	case !r.Ran() || after.Status == runners.NoTests || after.Check.Kind != runners.Tests:
		return "", false
	case r.neverEnds():
		return name + " did not finish within its time limit, before or after the change.", true
	case after.Status == runners.TimedOut:
		return name + " hangs, so the tests after that point were not run.", !r.NearEnded
	case after.EndedEarly != "":
		return fmt.Sprintf("%s ended early: %s.", name, after.EndedEarly), !r.NearEnded
	case !Proves(after) && Proves(r.Before):
		return fmt.Sprintf("No test of %s passes with the change.", name), true
	case !Proves(after):
		return fmt.Sprintf("The change is untested: %s fails with and without it, and none of its tests passes.", name), true
	case r.unbuilt() != "":
		return fmt.Sprintf("%s does not build, before or after the change, so %s left out tests near the change.", r.unbuilt(), name), true
	case len(r.Selected) > 0:
		return fmt.Sprintf("%s takes too long to run whole, so only the tests nearest to the change ran: %d, in %d of its %d files (%s).",
			name, len(after.Tests), len(r.Selected), r.Of, brief.List(r.Selected, 3)), false
	case after.Narrowed:
		return name + " takes longer than its time limit, so only the tests near the change were run.", false
	}
	return "", false
}
