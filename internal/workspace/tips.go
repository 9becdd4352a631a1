package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// A tip is a commit whose whole tree is stored. Each has an empty file, whose
// time says when it was last used.

func (s *objectStore) tipsDir() string { return filepath.Join(s.dir, "tips") }

// hasTip reports whether a commit's whole tree is stored, and counts as a use of it.
func (s *objectStore) hasTip(id plumbing.Hash) bool {
	now := time.Now()
	return os.Chtimes(filepath.Join(s.tipsDir(), id.String()), now, now) == nil
}

// addTip fails if the store was marked as damaged meanwhile.
func (s *objectStore) addTip(id plumbing.Hash) error {
	return os.WriteFile(filepath.Join(s.tipsDir(), id.String()), nil, 0o600)
}

type cachedTip struct {
	id   plumbing.Hash
	used time.Time
}

// tips lists the stored commits, the last used first.
func (s *objectStore) tips() []cachedTip {
	files, _ := os.ReadDir(s.tipsDir()) // no folder, no tips
	var tips []cachedTip
	for _, file := range files {
		if info, err := file.Info(); err == nil && plumbing.IsHash(file.Name()) {
			tips = append(tips, cachedTip{plumbing.NewHash(file.Name()), info.ModTime()})
		}
	}
	slices.SortFunc(tips, func(a, b cachedTip) int { return cmp.Compare(b.used.UnixNano(), a.used.UnixNano()) })
	return tips
}

// remove drops the tips first, so that a crash leaves no commit believed whole.
func (s *objectStore) remove() error {
	s.close()
	if err := os.RemoveAll(s.tipsDir()); err != nil {
		return err
	}
	return os.RemoveAll(s.dir)
}
