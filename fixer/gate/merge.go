package gate

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
)

// Parent is one side of a merge.
type Parent struct {
	Result runners.Result
	Work   []tree.Change // since the merge base
}

// EitherParent returns the baseline of a merge, in which each test that passed
// on either parent has passed, and the tests that one side took out of the run.
func EitherParent(ours, theirs Parent) (merged runners.Result, removed []string) {
	merged, merged.Tests, merged.Diagnostics = ours.Result, nil, nil
	merged.Duration = max(ours.Result.Duration, theirs.Result.Duration)
	status := map[string]runners.Status{}
	for _, sides := range [][2]Parent{{ours, theirs}, {theirs, ours}} {
		side, other := sides[0], sides[1]
		there, whole := Statuses(other.Result), !FailsToBuild(other.Result) && other.Result.EndedEarly == "" && len(other.Result.Tests) > 0
		for _, t := range side.Result.Tests {
			gone := there[t.ID] == runners.Skipped || there[t.ID] == "" && whole && !Adds(side.Work, t) && !isNewRow(side, other, t)
			switch {
			case status[t.ID] != "":
			case gone && t.Status != runners.Skipped:
				status[t.ID], removed = runners.Skipped, append(removed, t.ID)
			default:
				if there[t.ID] == runners.Passed && t.Status == runners.Failed {
					t.Status = runners.Passed
				}
				status[t.ID], merged.Tests = t.Status, append(merged.Tests, t)
			}
		}
	}
	// A check that gives no single results is one test.
	eitherPassed := ours.Result.Status == runners.Passed || theirs.Result.Status == runners.Passed
	for _, d := range slices.Concat(Failures(ours.Result), Compare(ours.Result, theirs.Result).New) {
		if status[d.Test] == runners.Failed || d.Test == "" && (d.Kind == diag.Lint || !eitherPassed) {
			merged.Diagnostics = append(merged.Diagnostics, d)
		}
	}
	switch {
	case len(merged.Diagnostics) > 0 && merged.Status != runners.TimedOut:
		merged.Status = runners.Failed
	case len(merged.Diagnostics) == 0 && (eitherPassed || merged.Status == runners.Failed):
		merged.Status = runners.Passed
	}
	return merged, removed
}

// isNewRow reports whether a test that only one side runs is a row of a table that both have.
// It is new if both changed its file, and the other took no word out of that.
func isNewRow(side, other Parent, test runners.Test) bool {
	at := strings.IndexAny(test.Name, "/[")
	if at <= 0 || !slices.ContainsFunc(other.Result.Tests, func(t runners.Test) bool { return t.File == test.File && strings.HasPrefix(t.Name, test.Name[:at+1]) }) {
		return false
	}
	words := func(f tree.File) [][]byte {
		return bytes.FieldsFunc(f.Content, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	return slices.ContainsFunc(other.Work, func(c tree.Change) bool {
		if !holds(c.Before, functionOf(test)) || !slices.Contains(tree.Paths(side.Work), c.Path) {
			return false
		}
		left := map[string]int{}
		for _, word := range words(c.After) {
			left[string(word)]++
		}
		return !slices.ContainsFunc(words(c.Before), func(word []byte) bool {
			left[string(word)]--
			return left[string(word)] < 0
		})
	})
}
