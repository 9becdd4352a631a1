package evidence

import (
	"strings"
	"testing"

	"poing/fixer/gate"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/coverage"
)

func TestOnlyTheChangedPartOfALineHasToRun(t *testing.T) {
	const head, old = "def f(v):\n", "    return v[0] if len(v) == 1 else rest(v)\n"
	for line, want := range map[string]Level{
		"    return v[0] if len(v) < 2 else rest(v)\n":     Exercised,
		"    return v[-1] if len(v) == 1 else rest(v)\n":   Exercised,
		"    return v[0] if len(v) == 1 else rest(v)[1]\n": Unexercised,
		"    return v[0] if len(v) == 1 else rest()\n":     Unexercised,
		"    return v[0] if len(v) < 2 else rest(v, 1)\n":  Unexercised,
	} {
		missed := []coverage.Part{{Line: 2, From: strings.Index(line, "rest"), To: len(line) - 1}}
		after := runners.Result{Status: runners.Passed, Coverage: map[string][]runners.Line{"a.py": {{Number: 2, Missed: missed}}}}
		change := tree.Change{Path: "a.py", Before: tree.File{Exists: true, Content: []byte(head + old)}, After: tree.File{Exists: true, Content: []byte(head + line)}}
		if spans := Read([]tree.Change{change}, nil, []gate.Run{{After: after, Reaches: []string{"a.py"}}}); len(spans) != 1 || spans[0].Evidence != want {
			t.Errorf("%sgot %+v, want %s", line, spans, want)
		}
	}
}
