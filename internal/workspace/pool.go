package workspace

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// poolSize is how many folders of one repository are kept while idle.
const poolSize = 4

// poolFolder is one folder of a repository's pool, held under its lock. A seal
// beside it says what it holds. The seal is away while the folder is written,
// so what a crash left half done is never believed.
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
	return &poolFolder{number, filepath.Join(r.dir, treesDir, name), lock}, nil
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
	return string(id)
})

func (f *poolFolder) sealPath() string { return f.dir + ".seal" }

type seal struct {
	Boot string
	Held contents
}

// unseal returns what the folder holds, or the zero value if that is not known.
func (f *poolFolder) unseal() (contents, error) {
	text, err := os.ReadFile(f.sealPath())
	if errors.Is(err, fs.ErrNotExist) {
		return contents{}, nil
	}
	if err := errors.Join(err, os.Remove(f.sealPath())); err != nil {
		return contents{}, err
	}
	var s seal
	if sound := json.Unmarshal(text, &s) == nil; !sound || s.Boot != bootID() {
		return contents{}, nil
	}
	return s.Held, nil
}

func (f *poolFolder) seal(held contents) error {
	text, err := json.Marshal(seal{bootID(), held})
	if err != nil {
		return err
	}
	return os.WriteFile(f.sealPath(), text, 0o600)
}

func (f *poolFolder) remove() error {
	if _, err := f.unseal(); err != nil {
		return err
	}
	return os.RemoveAll(f.dir)
}

func (f *poolFolder) release() { _ = f.lock.Close() }
