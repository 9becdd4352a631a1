package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// innerTools holds the toolsets, each at a path that its key decides.
const innerTools = "/poing/tools"

// Toolset is a folder of programs that all repositories share. Sessions see it
// read-only, with its bin folder first on their PATH.
type Toolset struct {
	Folder
	dir string // on the host
}

// ToolStep makes a Toolset.
type ToolStep struct {
	// Key stands for all that the result depends on.
	Key     string
	Mirrors []string // as an Install's
	// Run fills the folder at path. Its session has a network and an empty tree.
	Run func(ctx context.Context, s Session, path string) error
}

// Toolset returns what step made earlier, for any repository, or else runs it.
// No repository's files or code take part, which is what makes sharing safe.
func (b *Box) Toolset(ctx context.Context, step ToolStep) (Toolset, error) {
	s := b.sandbox
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %d %t", step.Key, os.Geteuid(), s.disabled)))
	home := filepath.Join(s.dir, "cache", "tools-"+name)
	set := Toolset{dir: filepath.Join(home, "files")}
	set.Folder = folder(innerTools+"/"+name, set.dir)
	if s.disabled {
		set.Path = set.dir
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return Toolset{}, err
	}
	if err := b.hold(home); err != nil {
		return Toolset{}, err
	}
	lock := flock.New(filepath.Join(home, "lock")) // runs that want the same tools wait for the first
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return Toolset{}, err
	}
	defer lock.Close()
	done := filepath.Join(home, "done")
	if exists(done) && isDir(set.dir) {
		return set, nil
	}
	if err := errors.Join(os.RemoveAll(done), removeAll(set.dir), s.user.mkdir(set.dir)); err != nil {
		return Toolset{}, err
	}
	if err := s.fillToolset(ctx, set, step); err != nil {
		return Toolset{}, errors.Join(err, removeAll(set.dir))
	}
	return set, os.Symlink(rand.Text(), done)
}

func (s *Sandbox) fillToolset(ctx context.Context, set Toolset, step ToolStep) error {
	empty, err := os.MkdirTemp(filepath.Join(s.dir, "live"), "empty-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(empty)
	box, err := s.Attach(ctx, Tree{Dir: empty})
	if err != nil {
		return err
	}
	defer box.Close()
	box.filling = &set
	_, err = box.Bare().makeLayer(ctx, Install{Run: func(ctx context.Context, session Session) error {
		return step.Run(ctx, session, set.Path)
	}}, nil, box.sandbox.rules.withMirrors(step.Mirrors))
	return err
}

// WithTools returns e with sets, which come after those that it has on the PATH.
func (e *Environment) WithTools(sets ...Toolset) *Environment {
	next := *e
	next.tools = slices.Concat(e.tools, sets)
	return &next
}

func (t Toolset) lookPath(program string) string {
	if info, err := fs.Stat(t.FS, "bin/"+program); errors.Is(err, errTooLarge) || err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		return filepath.Join(t.dir, "bin", program)
	}
	return ""
}
