package main

import (
	"poing/fixer/retrieve/rank"
)

// sample is an issue's best files, with their signals.
type sample struct {
	ID    string
	Repo  string
	Gold  []string
	Files []*rank.File
}

func sampleOf(issue issue, ranking rank.Ranking) sample {
	s := sample{ID: issue.ID, Repo: issue.Repo, Gold: issue.Gold}
	for _, f := range ranking.Files {
		if f.Related && len(s.Files) < 60 {
			s.Files = append(s.Files, f)
		}
	}
	return s
}

func (s sample) paths() (paths []string) {
	for _, f := range s.Files {
		paths = append(paths, f.Path)
	}
	return paths
}
