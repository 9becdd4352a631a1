package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"
)

// poolSize is how many folders of one repository are kept while idle.
const poolSize = 4

// poolFolder is one folder of a repository's pool, held under its lock. A seal
// beside it names the tree that it holds. The seal is there only while nobody
// holds the folder, so one that a crash left is never believed.
type poolFolder struct {
	number int
	dir    string
	lock   *flock.Flock
}

// tryFolder returns nil if somebody holds that folder.
func (r *Repo) tryFolder(number int) (*poolFolder, error) {
	name := strconv.Itoa(number)
	lock := r.lockFile("tree-" + name)
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return &poolFolder{number, filepath.Join(r.dir, "trees", name), lock}, nil
}

func (r *Repo) takeFolder() (*poolFolder, error) {
	for number := 0; ; number++ {
		if folder, err := r.tryFolder(number); folder != nil || err != nil {
			return folder, err
		}
	}
}

// bootID ties a seal to this start of the machine. Files are not synced, so
// after a power cut a seal could outlive what it vouches for.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return " " + string(id)
})

func (f *poolFolder) sealPath() string { return f.dir + ".seal" }

// unseal returns the tree that the folder holds, or zero if that is not known.
func (f *poolFolder) unseal() (plumbing.Hash, error) {
	seal, err := os.ReadFile(f.sealPath())
	if errors.Is(err, fs.ErrNotExist) {
		return plumbing.ZeroHash, nil
	}
	if err := errors.Join(err, os.Remove(f.sealPath())); err != nil {
		return plumbing.ZeroHash, err
	}
	if id, ok := strings.CutSuffix(string(seal), bootID()); ok && plumbing.IsHash(id) {
		return plumbing.NewHash(id), nil
	}
	return plumbing.ZeroHash, nil
}

func (f *poolFolder) seal(tree plumbing.Hash) error {
	return os.WriteFile(f.sealPath(), []byte(tree.String()+bootID()), 0o600)
}

func (f *poolFolder) remove() error {
	if _, err := f.unseal(); err != nil {
		return err
	}
	return os.RemoveAll(f.dir)
}

func (f *poolFolder) release() { _ = f.lock.Close() }
