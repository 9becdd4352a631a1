package sandbox

import (
	"context"
	"testing"
	"time"
)

func TestAStartCanBeCancelledAtAnyMoment(t *testing.T) {
	box := attach(t, newSandbox(t, Options{}), Tree{}, "")
	for delay := 100 * time.Microsecond; delay < 100*time.Millisecond; delay += delay / 10 {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			if s, err := box.Open(ctx); err == nil {
				_ = s.Close()
			}
		}()
		select {
		case <-ended:
			cancel()
		case <-time.After(patience / 2):
			t.Fatalf("a start that was cancelled after %s hangs", delay)
		}
	}
}
