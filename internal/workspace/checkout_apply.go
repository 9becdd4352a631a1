package workspace

import (
	"errors"
	"os"
	"path"

	"poing/internal/tree"
)

// Apply makes the folder the commit plus changes, in place of any earlier Apply.
func (c *Checkout) Apply(changes []tree.Change) error {
	current, _, err := c.tree.with(changes)
	if err != nil || len(changes)+len(c.applied) == 0 {
		return err
	}
	if _, err := c.folder.unseal(); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.folder.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	steps := tree.Compose(tree.Reverse(c.applied), changes)
	for _, step := range steps {
		if step.Before.Exists {
			err = errors.Join(err, root.Remove(step.Path))
			for dir := path.Dir(step.Path); dir != "." && root.Remove(dir) == nil; {
				dir = path.Dir(dir)
			}
		}
	}
	for _, step := range steps {
		if mode := map[bool]os.FileMode{false: 0o644, true: 0o755}[step.After.Executable]; step.After.Exists {
			err = errors.Join(err, root.MkdirAll(path.Dir(step.Path), 0o755), root.WriteFile(step.Path, step.After.Content, mode))
		}
	}
	c.applied, c.current = changes, current
	return err
}
