package verify

import (
	"fmt"
	"strings"

	"poing/fixer/gate"
	"poing/runners"
)

// Tally sums up one run of a check.
type Tally struct {
	Status  runners.Status `json:"status"`
	Passed  int            `json:"passed"`
	Failed  int            `json:"failed"`
	Skipped int            `json:"skipped"`
	Cause   string         `json:"cause,omitempty"`
}

// The statuses of a baseline that a long suite could do without.
const (
	NotNeeded runners.Status = "not-needed" // every test passed with the change
	InPart    runners.Status = "in-part"    // only the tests in doubt were run
)

// CountBefore returns the tally of what ran on the untouched tree.
func CountBefore(run gate.Run) Tally {
	if run.Asked == nil {
		return Count(run.Before)
	}
	t := Count(*run.Asked)
	if t.Status, t.Cause = InPart, ""; run.Asked.Status == "" {
		t.Status = NotNeeded
	}
	return t
}

// Count returns the tally of a run.
func Count(result runners.Result) Tally {
	t := Tally{Status: result.Status, Cause: result.Cause}
	for _, test := range result.Tests {
		switch test.Status {
		case runners.Passed:
			t.Passed++
		case runners.Failed:
			t.Failed++
		default:
			t.Skipped++
		}
	}
	return t
}

// String gives a tally in a few words.
func (t Tally) String() string {
	var counts []string
	for i, n := range []int{t.Passed, t.Failed, t.Skipped} {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, []string{" passed", " failed", " skipped"}[i]))
		}
	}
	// The counts speak for themselves unless the status says something else.
	if len(counts) == 0 || t.Status != runners.Passed && (t.Status != runners.Failed || t.Failed == 0) {
		status := strings.ReplaceAll(string(t.Status), "-", " ")
		if len(counts) > 0 {
			return fmt.Sprintf("%s (%s)", status, strings.Join(counts, ", "))
		}
		return status
	}
	return strings.Join(counts, ", ")
}

// Outcome gives a run in one line.
func Outcome(result runners.Result) string { return result.Check.Name + ": " + Count(result).String() }
