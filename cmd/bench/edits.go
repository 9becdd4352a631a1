package main

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"poing/cmd/bench/jsonl"
	"poing/fixer/patch"
)

// writtenEdit is a search-and-replace edit that a model really wrote.
type writtenEdit struct {
	Repo, Path, Search, Replace string
	Commit                      string `json:"base_commit"`
	Outcome                     string // by a plain substring count
}

type oneFile []byte

func (f oneFile) Original(string) (patch.File, error) {
	return patch.File{Exists: true, Content: f}, nil
}

// measureEdits replays edits against the files that they aimed at, and counts how each ends.
func measureEdits(b *bench) {
	rows, err := jsonl.Read[writtenEdit](b.edits)
	b.check(err)
	counts := map[string]int{}
	for _, r := range rows {
		content, err := exec.Command("git", "-C", b.clone(r.Repo), "show", r.Commit+":"+r.Path).Output()
		if err != nil {
			counts[r.Outcome+": file not in the clones"]++
			continue
		}
		ending, detail := replay(r, content)
		counts[r.Outcome+": "+ending]++
		if detail != "" {
			b.Logf("== %s %s: %s\n%s", r.Outcome, r.Path, ending, detail)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(b.out, "  %5d  %s\n", counts[key], key)
	}
}

func replay(r writtenEdit, content []byte) (ending, detail string) {
	set, err := patch.NewSet(oneFile(content)).Apply([]patch.Edit{{Op: patch.Replace, Path: r.Path, Find: r.Search, Replace: r.Replace}})
	if err != nil {
		for _, hint := range []string{"at lines", "nearest lines", "anything like it", "where code was"} {
			if strings.Contains(err.Error(), hint) {
				return fmt.Sprintf("refused (%q)", hint), err.Error()
			}
		}
		return "refused", err.Error()
	}
	file, _ := set.File(r.Path)
	switch {
	case len(set.Changes()) == 0:
		return "placed, changing nothing", ""
	case string(file.Content) == strings.Replace(string(content), r.Search, r.Replace, 1):
		return "placed", ""
	}
	return "placed by white space", patch.Diff(set.Changes())
}
