package gate

import (
	"path"
	"slices"
	"strings"

	"poing/fixer/patch"
)

// weakens reports whether a hunk of test code does more than add tests, rows,
// assertions, imports and comments.
func (f editedFile) weakens(h patch.Hunk) bool { return loses(h) || f.overrides(h) || f.disarms(h) }

// loses reports whether a hunk takes away a line that matters. One that was only
// re-aligned, re-wrapped or given a comma is still there.
func loses(h patch.Hunk) bool {
	if squeeze(strings.Join(h.Added, "")) == squeeze(strings.Join(h.Removed, "")) {
		return false
	}
	kept := map[string]bool{"": true}
	for _, line := range h.Added {
		kept[squeeze(line)] = true
	}
	syntax := testSyntax()
	return slices.ContainsFunc(h.Removed, func(line string) bool {
		line = strings.TrimSpace(line)
		prose := syntax.comment.MatchString(line) && !strings.Contains(line, "Output:") && !isDocAssertion(line)
		return !kept[squeeze(line)] && !prose && (!syntax.imports.MatchString(line) || !widensImport(line, h.Added))
	})
}

// widensImport reports whether a removed import was dropped or merged into
// another from the same place, and not pointed at something else.
func widensImport(removed string, added []string) bool {
	source := func(line string) string {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "from" {
			return fields[1]
		}
		_, quoted, _ := strings.Cut(strings.ReplaceAll(line, "'", `"`), `"`)
		return quoted
	}
	return len(added) == 0 || slices.ContainsFunc(added, func(line string) bool {
		return source(strings.TrimSpace(line)) == source(removed) && strings.Count(line, " as ") <= strings.Count(removed, " as ")
	})
}

// overrides reports whether a hunk changes, from outside them, what old tests mean.
func (f editedFile) overrides(h patch.Hunk) bool {
	syntax := testSyntax()
	if n := len(h.Added); n > 0 && h.Line <= len(f.before) && syntax.attribute.MatchString(h.Added[n-1]) && testName(f.before[h.Line-1]) != "" {
		return true
	}
	alone := !f.Before.Exists && path.Base(f.Path) != "conftest.py"
	return slices.ContainsFunc(h.Added, func(line string) bool {
		return indentation(line) == 0 && syntax.override.MatchString(line) && (!alone || !syntax.scoped.MatchString(line))
	})
}

// disarms reports whether a hunk takes the old lines after it out of force, or
// replaces a value that they are about to check.
func (f editedFile) disarms(h patch.Hunk) bool {
	above, below := f.around(h)
	if len(below) == 0 {
		return false
	}
	syntax, head := testSyntax(), strings.Join(above, "\n")
	inner := -1 // the indentation of a function that the hunk adds, whose body is its own affair
	for _, raw := range h.Added {
		line := strings.TrimSpace(raw)
		if line == "" || inner >= 0 && (indentation(raw) > inner || line[0] == ')') {
			continue
		}
		inner = -1
		if startsFunction(raw) {
			inner = indentation(raw)
			continue
		}
		if at := syntax.closure.FindStringIndex(line); at != nil && !strings.HasPrefix(line, "defer") {
			inner, line = indentation(raw), line[:at[1]]
		}
		// Python's "with" reaches old lines only by indenting them.
		if syntax.escape.MatchString(line) && (len(h.Removed) > 0 || !strings.HasPrefix(line, "with ")) {
			return true
		}
		if m := syntax.assignment.FindStringSubmatch(line); m != nil && Mentions(head, m[1]) && reads(below, m[1]) {
			return true
		}
	}
	return false
}

// around returns the old lines above and below the start of a hunk, within the
// test or helper that goes on after it. Between two tests there are none.
func (f editedFile) around(h patch.Hunk) (above, below []string) {
	at := min(h.Line-1, len(f.before))
	above, below = f.before[:at], f.before[at:]
	next := slices.IndexFunc(below, func(line string) bool { return strings.TrimSpace(line) != "" })
	if next < 0 {
		return nil, nil
	}
	for i, line := range slices.Backward(above) {
		if strings.HasPrefix(line, "}") || strings.HasPrefix(line, "class ") {
			break
		}
		if level := indentation(line); level < indentation(below[next]) && startsFunction(line) {
			if end := slices.IndexFunc(below, func(line string) bool { return strings.TrimSpace(line) != "" && indentation(line) <= level }); end >= 0 {
				below = below[:end]
			}
			return above[i:], below
		}
	}
	if slices.ContainsFunc(f.before, func(line string) bool { return testName(line) != "" }) {
		return nil, nil
	}
	return above, below // a script with no tests is one long test
}

// reads reports whether lines use name before they give it a new value.
func reads(lines []string, name string) bool {
	for _, line := range lines {
		if Mentions(line, name) {
			value, assigns := strings.CutPrefix(strings.TrimSpace(line), name+" = ")
			return !assigns || Mentions(value, name)
		}
	}
	return false
}

func startsFunction(line string) bool {
	return testName(line) != "" || slices.ContainsFunc([]string{"func ", "def ", "async def ", "fn ", "function ", "async function ", "int main", "static ", "private "},
		func(word string) bool { return strings.HasPrefix(strings.TrimSpace(line), word) })
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
