package redact

import (
	"hash/maphash"
	"sync"
)

// identifier is a tree that can name a file's content without reading it.
type identifier interface {
	// ContentID is the same only for the same bytes, and "" if it is not known.
	ContentID(file string) string
}

// maxHarmless bounds the files that are remembered, at about 20 bytes each.
const maxHarmless = 500_000

// searched remembers the files that assign no secret, so that a server searches
// only what a new commit changed.
var searched = fileSet{seed: maphash.MakeSeed(), files: map[uint64]bool{}}

type fileSet struct {
	seed  maphash.Seed
	mu    sync.Mutex
	files map[uint64]bool
}

func (s *fileSet) key(file, id string) uint64 { return maphash.Comparable(s.seed, [2]string{file, id}) }

func (s *fileSet) has(file, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return id != "" && s.files[s.key(file, id)]
}

func (s *fileSet) add(file, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.files) >= maxHarmless {
		clear(s.files)
	}
	s.files[s.key(file, id)] = true
}
