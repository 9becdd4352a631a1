package plan

import (
	"strings"
	"testing"

	"poing/internal/diag"
)

func TestACutStepKeepsTheTestsOwnFrame(t *testing.T) {
	var step Step
	for line := range 6 {
		step.Frames = append(step.Frames, diag.Frame{Path: strings.Repeat("deep/", 40) + "a.py", Line: line + 1})
	}
	step.fit()
	if n := len(step.Frames); n == 6 || n < 2 || step.Frames[0].Line != 1 || step.Frames[n-1].Line != 6 {
		t.Errorf("the frames are %v", step.Frames)
	}
}
