package verify

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestOtherWorkGetsTheCoresThatSuitesLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, endSuites, endOthers := newCores(2), make(chan struct{}), make(chan struct{})
		var running atomic.Int32
		start := func(n int, canWait bool, end chan struct{}) {
			for range n {
				go func() {
					_ = c.use(t.Context(), canWait, func() error { running.Add(1); <-end; running.Add(-1); return nil })
				}()
			}
		}
		expect := func(want int32) {
			t.Helper()
			if synctest.Wait(); running.Load() != want {
				t.Errorf("%d are running, want %d", running.Load(), want)
			}
		}
		start(3, false, endSuites)
		expect(3)
		start(3, true, endOthers)
		expect(4)
		close(endSuites)
		expect(2)

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if err := c.use(ended, true, func() error { return nil }); !errors.Is(err, context.Canceled) {
			t.Errorf("a wait that was given up ended with %v", err)
		}
		close(endOthers)
		expect(0)
	})
}
