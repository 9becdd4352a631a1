package runners

import "testing"

func TestAProgramThatAnEarlierStepMayBuildIsNotMissing(t *testing.T) {
	for command, want := range map[string]bool{"sh build.sh && ./run_tests": false, "./run_tests": true, "sh build.sh && absent-runner": true} {
		e := newExample(t, "-- build.sh --\n")
		e.config.TestCommand = command
		suite, session := e.start(t)
		checks := suite.Checks()
		if got, err := suite.Missing(t.Context(), session, checks[len(checks)-1]); err != nil || (got != "") != want {
			t.Errorf("%s: got %q, %v", command, got, err)
		}
	}
}
