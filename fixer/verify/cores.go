package verify

import (
	"context"
	"sync"
)

// cores keeps the work that can wait from slowing the suites, which the push waits for.
// A suite never waits. The rest gets the cores that suites leave, and always one.
type cores struct {
	total int

	mu             sync.Mutex
	suites, others int
	freed          chan struct{} // is closed when something ends
}

func newCores(total int) *cores { return &cores{total: total, freed: make(chan struct{})} }

// use calls work once there is a core for it, or at once if it cannot wait.
func (c *cores) use(ctx context.Context, canWait bool, work func() error) error {
	count := &c.suites
	if canWait {
		count = &c.others
	}
	c.mu.Lock()
	for canWait && c.others >= max(c.total-c.suites, 1) {
		freed := c.freed
		c.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
		c.mu.Lock()
	}
	*count++
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		*count--
		close(c.freed)
		c.freed = make(chan struct{})
	}()
	return work()
}
