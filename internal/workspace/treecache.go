package workspace

import (
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/golang/groupcache/lru"
)

// maxCachedEntries is about 50 MB of trees.
const maxCachedEntries = 600_000

// treeCache holds parsed trees. Commits share most of theirs, so a new
// commit is listed and compared almost without touching the disk.
type treeCache struct {
	mu      sync.Mutex
	lru     lru.Cache
	entries int
}

// treeKey holds the store's folder, so that no repository is shown another's trees.
type treeKey struct {
	store string
	id    plumbing.Hash
}

func newTreeCache() *treeCache {
	c := &treeCache{}
	c.lru.OnEvicted = func(_ lru.Key, value any) { c.entries -= len(value.([]object.TreeEntry)) }
	return c
}

func (c *treeCache) get(key treeKey) ([]object.TreeEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.lru.Get(key)
	entries, _ := value.([]object.TreeEntry)
	return entries, ok
}

func (c *treeCache) put(key treeKey, entries []object.TreeEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lru.Remove(key) // another run may have been quicker
	c.lru.Add(key, entries)
	for c.entries += len(entries); c.entries > maxCachedEntries; {
		c.lru.RemoveOldest()
	}
}
