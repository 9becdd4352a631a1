package task

import (
	"testing"

	"poing/fixer/patch"
)

type blank struct{}

func (blank) Original(string) (patch.File, error) { return patch.File{}, nil }

func TestTheSummaryReadsAsOneCommitMessage(t *testing.T) {
	set, _ := patch.NewSet(blank{}).With("words.txt", nil)
	plain := Draft{Set: set}
	automatic := plain.Doing("fix a typo").Doing("apply suggestions").Doing("apply suggestions")
	for want, d := range map[string]Draft{
		"Fix a typo and apply suggestions":                          automatic,
		"Count\n\nAlso fix a typo and apply suggestions.":           automatic.Saying("Count"),
		"Fix findings in words.txt\n\n- Count. It was off.\n- Sort": plain.Saying("Count\n\nIt was off.").Saying("Sort"),
	} {
		if got := d.Message(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
