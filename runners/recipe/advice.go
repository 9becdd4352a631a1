package recipe

import (
	"context"
	"slices"

	"poing/runners/recipe/workflow"
)

// Adviser suggests a recipe where none of Poing's own works. fixer/setup has one that asks a model.
type Adviser interface {
	// Advise returns another recipe to try, or false if it knows none.
	Advise(ctx context.Context, q Question) (Recipe, bool, error)
}

// Question holds nothing but the default branch's files and what its commands printed.
type Question struct {
	Paths []string // every file
	Files []File   // those that say how it is built and tested, the most telling first
	Tried []Attempt
}

// File is a file of the default branch.
type File struct{ Path, Content string }

// Attempt is a recipe that did not work.
type Attempt struct {
	Settings string // as poing.json has them
	Cause    string
	Output   string
}

func (s *search) question(tried []*trial) Question {
	q := Question{Paths: s.source.files}
	var paths []string
	for _, job := range s.source.tests {
		paths = append(paths, job.File)
	}
	others := s.source.declarations()
	if len(paths) > 0 {
		others = slices.DeleteFunc(others, workflow.IsFile)
	}
	for _, path := range append(slices.Compact(paths), others...) {
		q.Files = append(q.Files, File{path, s.source.read("", path)})
	}
	for _, t := range tried {
		attempt := Attempt{Settings: t.Settings().String(), Cause: t.obstacle, Output: t.trouble()}
		if t.blind && t.obstacle == "" {
			attempt.Cause = "the tests still pass with syntax errors in every source file, so they do not run this tree's code"
		}
		q.Tried = append(q.Tried, attempt)
	}
	return q
}
