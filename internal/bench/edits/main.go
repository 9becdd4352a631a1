// Command edits replays search-and-replace edits that models really wrote
// against the files they aimed at, and counts how each ends.
//
//	go run ./internal/bench/edits edits.jsonl CLONES
//
// A row has repo, base_commit, path, search, replace and outcome (by a plain
// substring count). CLONES holds a git folder per repository, named OWNER+NAME.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"poing/fixer/patch"
)

type row struct {
	Repo, Path, Search, Replace, Outcome string
	Commit                               string `json:"base_commit"`
}

type oneFile []byte

func (f oneFile) Original(string) (patch.File, error) {
	return patch.File{Exists: true, Content: f}, nil
}

func main() {
	verbose := flag.Bool("v", false, "print each refusal, and each edit placed by white space")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: edits [-v] DATA CLONES")
	}
	data, err := os.Open(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	counts := map[string]int{}
	for decoder := json.NewDecoder(data); decoder.More(); {
		var r row
		if err := decoder.Decode(&r); err != nil {
			log.Fatal(err)
		}
		content, err := exec.Command("git", "-C", filepath.Join(flag.Arg(1), strings.Replace(r.Repo, "/", "+", 1)), "show", r.Commit+":"+r.Path).Output()
		if err != nil {
			counts[r.Outcome+": file not in the clones"]++
			continue
		}
		ending, detail := replay(r, content)
		counts[r.Outcome+": "+ending]++
		if *verbose && detail != "" {
			fmt.Printf("== %s %s: %s\n%s\n", r.Outcome, r.Path, ending, detail)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%5d  %s\n", counts[key], key)
	}
}

func replay(r row, content []byte) (ending, detail string) {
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
