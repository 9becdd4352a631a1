package gate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"

	"poing/runners"
)

// removals returns the acts by which changes took lost tests out of the run, one
// for each test function that the acts found by reading do not name already. The
// tests that changes did not touch were cut short.
func removals(lost []runners.Test, after runners.Result, changes []tree.Change, read []Act) (acts []Act, cutShort []runners.Test) {
	suspects := slices.DeleteFunc(slices.Clone(changes), func(c tree.Change) bool {
		return !slices.ContainsFunc(read, func(act Act) bool { return act.Path == c.Path && act.OnTests() })
	})
	is, told := Statuses(after), map[string]bool{}
	for _, test := range lost {
		name := functionOf(test)
		at := slices.IndexFunc(suspects, func(c tree.Change) bool { return test.File == c.Path || holds(c.Before, name) })
		if at < 0 {
			cutShort = append(cutShort, test)
			continue
		}
		file := suspects[at]
		if told[file.Path+"\x00"+name] {
			continue
		}
		told[file.Path+"\x00"+name] = true
		act := Act{Kind: Removes, Path: file.Path, Test: name, What: fmt.Sprintf("takes the test %s out of the run", test.ID)}
		if is[test.ID] == runners.Skipped {
			act.What = "skips the test " + test.ID
		}
		if !slices.ContainsFunc(read, func(other Act) bool {
			return other.Kind == Removes && other.Path == file.Path && (Mentions(other.What, name) || !file.After.Exists)
		}) {
			acts = append(acts, act)
		}
	}
	return acts, cutShort
}

// withoutRenumbered leaves out the lost rows of an edited table that runs no
// fewer rows than before: pytest numbers them, so a new row renames the rest.
func withoutRenumbered(lost []runners.Test, before, after runners.Result, changes []tree.Change) []runners.Test {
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
func Adds(changes []tree.Change, test runners.Test) bool {
	name := []byte(functionOf(test))
	return slices.ContainsFunc(changes, func(c tree.Change) bool {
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

func holds(file tree.File, name string) bool {
	words := strings.Fields(name)
	return len(words) > 0 && bytes.Contains(file.Content, []byte(words[len(words)-1]))
}
