// Package tree is the read-only view of a repository that most packages work on.
package tree

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Tree is a repository's files, by slash-separated paths from its root. It is
// safe for concurrent use.
type Tree interface {
	// Files lists, in order, the regular files that are not ignored.
	Files() ([]string, error)
	// ReadFile reads a listed file; any other path is fs.ErrNotExist.
	ReadFile(path string) ([]byte, error)
}

// maxReaders bounds the files that are in memory at once.
const maxReaders = 8

// ReadEach calls visit, from several goroutines, with the index and content of
// each of paths. It leaves out what cannot be read, and stops when ctx ends.
func ReadEach(ctx context.Context, t Tree, paths []string, visit func(i int, content []byte)) {
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(paths) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if content, err := t.ReadFile(paths[i]); err == nil {
					visit(i, content)
				}
			}
		})
	}
	readers.Wait()
}
