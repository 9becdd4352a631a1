package words

import (
	"fmt"
	"sync"

	"poing/fixer"
)

// Activities follows the fixer's steps, which overlap.
type Activities struct {
	mu      sync.Mutex
	running map[fixer.Phase]int // the attempt, by phase
}

// After says what the run is mainly doing after an event, or "" between steps.
func (a *Activities) After(event fixer.Event) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running == nil {
		a.running = map[fixer.Phase]int{}
	}
	if !event.Done {
		a.running[event.Phase] = event.Attempt
	} else if event.Elapsed > 0 { // without a time it is only a remark
		delete(a.running, event.Phase)
	}
	for _, step := range []struct {
		phase fixer.Phase
		words string
	}{
		{fixer.Proving, "Finding the tests that show the change to be right"},
		{fixer.Verifying, "Testing the change"},
		{fixer.Asking, "Writing a change"},
		{fixer.Baseline, "Running the checks on the untouched code"},
		{fixer.Installing, "Installing the dependencies"},
	} {
		if attempt, running := a.running[step.phase]; attempt > 1 {
			return fmt.Sprintf("%s (attempt %d)", step.words, attempt)
		} else if running {
			return step.words
		}
	}
	return ""
}
