package verify

import (
	"testing"

	"poing/config"
	"poing/runners"
)

// A baseline from under a recipe that was given up would make any change look like a repair.
func TestAResultIsKeptApartForEachWayOfInstalling(t *testing.T) {
	keys := map[string]bool{}
	ways := []config.Fix{{}, {SetupCommand: "make"}, {Tools: []string{"go"}}, {Inferred: config.Inferred{Unlocked: true}}, {Inferred: config.Inferred{Builds: true}}}
	for _, way := range ways {
		keys[Options{Config: way}.key("tree", runners.Check{Name: "tests"})] = true
	}
	if len(keys) != len(ways) {
		t.Errorf("%d ways have %d keys", len(ways), len(keys))
	}
}
