package fixer

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"poing/internal/tree"

	"poing/fixer/patch"
	"poing/runners"
	"poing/runners/sandbox"
)

// inPlace is a Workspace that the checks can write to: the user's own tree. If
// it is put back, it asks which of the files that changed are their doing.
type inPlace interface {
	OnRollBack(blame func(strays []patch.Change) (map[string]patch.File, error))
}

// blame runs the checks once more, in a copy of the tree with the strays as they
// were and the last edits in place. It returns the strays that they write to.
func (r *run) blame(ctx context.Context, strays []patch.Change) (map[string]patch.File, error) {
	session, err := r.site.Executor.OpenCopy(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	files := map[string]patch.File{}
	for _, stray := range strays {
		files[stray.Path] = stray.Before
	}
	for _, change := range r.lastRun {
		files[change.Path] = change.After
	}
	for path, file := range files {
		if err := put(ctx, session, path, file); err != nil {
			return nil, err
		}
	}
	checks := slices.DeleteFunc(slices.Clone(r.suite.Checks()), func(c runners.Check) bool { return r.base.results[c.Name].Status == "" })
	for _, check := range checks {
		end := r.begin(Event{Phase: Verifying, Text: fmt.Sprintf("seeing, in a copy, whether %s changed %s", check.Name, some(tree.Paths(strays)))})
		if _, err := r.suite.Run(ctx, session, r.site.Workspace, check, runners.Scope{}); err != nil {
			return nil, err
		}
		end(Event{Text: check.Name + " ran in a copy"})
	}
	written := map[string]patch.File{}
	for _, stray := range strays {
		content, err := fs.ReadFile(session.Root().FS, stray.Path)
		if was := files[stray.Path]; (err == nil) != was.Exists || !bytes.Equal(content, was.Content) {
			written[stray.Path] = patch.File{Exists: err == nil, Executable: stray.After.Executable, Content: content}
		}
	}
	return written, nil
}

// put makes a path of a session's tree hold file.
func put(ctx context.Context, session sandbox.Session, path string, file patch.File) error {
	script := `rm -f "$0"`
	if file.Exists {
		script = `mkdir -p "${0%/*}" && cat >"$0"`
	}
	exit, err := session.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", script, "./" + path}, Stdin: file.Content})
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("writing %s in a copy of the tree: exit status %d", path, exit.Status)
	}
	return err
}
