package fixer

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/fixer/patch"
	"poing/internal/redact"
)

// editable adds a run's own rules to the workspace's on what may be touched.
type editable struct {
	workspace patch.Source
	guard     *redact.Guard
	pushed    bool
	protected []string
	merged    map[string]patch.File // what a merge has made of files, before any edit
}

func newEditable(workspace patch.Source, req Request, guard *redact.Guard, protected []string) editable {
	e := editable{workspace, guard, req.Destination != ToWorkTree, protected, map[string]patch.File{}}
	if req.Merge != nil {
		for _, c := range req.Merge.Merged {
			e.merged[c.Path] = c.After
		}
	}
	return e
}

func (e editable) Original(path string) (patch.File, error) {
	if err := e.guard.Check(path); err != nil {
		return patch.File{}, err
	}
	if e.pushed && strings.HasPrefix(strings.ToLower(path), ".github/workflows/") {
		return patch.File{}, fmt.Errorf("%s is a workflow, which Poing may not push; leave it out", path)
	}
	for _, glob := range e.protected {
		if doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path) {
			return patch.File{}, fmt.Errorf("%s is in the repository's protected_paths", path)
		}
	}
	if file, ok := e.merged[path]; ok {
		return file, nil
	}
	return e.workspace.Original(path)
}
