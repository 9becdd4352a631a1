package gate

import (
	"slices"
	"strings"

	"poing/internal/tree"
	"poing/runners"
)

// Renames reports whether a run has a new name for each test that it has lost,
// and the change does not explain them. They may be made of the time or of
// random values: a second run of the untouched tree, and [Align], will tell.
func Renames(before, after runners.Result, changes []tree.Change, acts []Act) bool {
	is := Statuses(after)
	lost := slices.DeleteFunc(slices.Clone(before.Tests), func(t runners.Test) bool { return is[t.ID] != "" })
	_, unexplained := removals(withoutRenumbered(lost, before, after, changes), after, changes, acts)
	return len(unexplained) > 0 && len(With("", before, after.Tests)) >= len(unexplained)
}

// Align gives after's tests the IDs that they have in before, where a second
// run of the untouched tree shows that those do not last. Within one test
// function they are paired by status, so that they are in effect counted.
func Align(before, again, after runners.Result) (aligned runners.Result, n int) {
	if len(again.Tests) < len(before.Tests) {
		return after, 0
	}
	was, lasts, is := Statuses(before), Statuses(again), Statuses(after)
	unpaired, varies := map[string][]runners.Test{}, map[string]bool{}
	for _, t := range before.Tests {
		varies[family(t)] = varies[family(t)] || lasts[t.ID] == ""
	}
	for _, t := range before.Tests {
		// Among rows, a name may have come up twice by chance. A file's other tests are no rows.
		if byChance := varies[family(t)] && family(t) != t.File+"::"; is[t.ID] == "" && (lasts[t.ID] == "" || byChance) {
			unpaired[family(t)] = append(unpaired[family(t)], t)
		}
	}
	after.Tests, after.Diagnostics = slices.Clone(after.Tests), slices.Clone(after.Diagnostics)
	ids := map[string]string{}
	for _, sameStatus := range []bool{true, false} {
		for i, t := range after.Tests {
			group := unpaired[family(t)]
			at := slices.IndexFunc(group, func(old runners.Test) bool { return !sameStatus || old.Status == t.Status })
			if was[t.ID] == "" && at >= 0 {
				ids[t.ID], after.Tests[i].ID, after.Tests[i].Name = group[at].ID, group[at].ID, group[at].Name
				unpaired[family(t)] = slices.Delete(group, at, at+1)
			}
		}
	}
	for i, d := range after.Diagnostics {
		if id, ok := ids[d.Test]; ok {
			after.Diagnostics[i].Test = id
		}
	}
	return after, len(ids)
}

// family names the test function whose row or subtest t is, or else its suite or its file.
func family(t runners.Test) string {
	end := rowAt(t.Name)
	if end < 0 {
		end = strings.LastIndex(t.Name, " > ")
	}
	return t.File + "::" + t.Name[:max(end, 0)]
}

// rowAt returns where the row or subtest begins in a test's name, or -1. In a
// name that is a sentence, a slash or a bracket is plain text.
func rowAt(name string) int {
	at := strings.IndexAny(name, "/[")
	if at <= 0 || strings.Contains(name[:at], " ") {
		return -1
	}
	return at
}
