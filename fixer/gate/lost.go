package gate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"

	"poing/fixer/patch"
	"poing/runners"
)

// Removals returns the acts by which changes took lost tests out of the run,
// one for each test function. The tests that they did not touch were cut short.
func Removals(lost []runners.Test, changes []patch.Change) (acts []Act, cutShort []runners.Test) {
	if len(lost) == 0 {
		return nil, nil
	}
	suspects := slices.DeleteFunc(slices.Clone(changes), func(change patch.Change) bool {
		f := newEditedFile(change)
		return len(f.markerActs(false)) == 0 && !slices.ContainsFunc(f.hunks, func(h patch.Hunk) bool { return f.inTest(h) && len(h.Removed) > 0 })
	})
	told := map[string]bool{}
	for _, test := range lost {
		name := functionOf(test)
		at := slices.IndexFunc(suspects, func(c patch.Change) bool { return test.File == c.Path || holds(c.Before, name) })
		if at < 0 {
			cutShort = append(cutShort, test)
		} else if key := suspects[at].Path + "\x00" + name; !told[key] {
			told[key] = true
			acts = append(acts, Act{Kind: Removes, Path: suspects[at].Path, Test: name, What: fmt.Sprintf("takes the test %s out of the run", test.Name)})
		}
	}
	return acts, cutShort
}

// WithoutRenumbered leaves out the lost rows of an edited table that runs no
// fewer rows than before: pytest numbers them, so a new row renames the rest.
func WithoutRenumbered(lost []runners.Test, before, after runners.Result, changes []patch.Change) []runners.Test {
	table := func(t runners.Test) string {
		function, _, isRow := strings.Cut(t.Name, "[")
		if !isRow || t.Status == runners.Skipped {
			return ""
		}
		return t.File + "::" + function
	}
	gained := map[string]int{}
	for _, test := range after.Tests {
		gained[table(test)]++
	}
	for _, test := range before.Tests {
		gained[table(test)]--
	}
	edited, listed := tree.Paths(changes), Statuses(after)
	return slices.DeleteFunc(slices.Clone(lost), func(t runners.Test) bool {
		return table(t) != "" && gained[table(t)] >= 0 && listed[t.ID] == "" && slices.Contains(edited, t.File)
	})
}

// Adds reports whether changes wrote a test. One that is merely new to the
// output may be an old one that the baseline crashed short of.
func Adds(changes []patch.Change, test runners.Test) bool {
	name := []byte(functionOf(test))
	return slices.ContainsFunc(changes, func(c patch.Change) bool {
		return bytes.Count(c.After.Content, name) > bytes.Count(c.Before.Content, name)
	})
}

// functionOf returns a test's name as its source has it: without its class or
// suite, and without the row of its table.
func functionOf(test runners.Test) string {
	name := test.Name
	if at := strings.IndexAny(name, "/["); at > 0 {
		name = name[:at]
	}
	return strings.TrimSpace(name[strings.LastIndexAny(name, ".:>")+1:])
}

func holds(file patch.File, name string) bool {
	words := strings.Fields(name)
	return len(words) > 0 && bytes.Contains(file.Content, []byte(words[len(words)-1]))
}
