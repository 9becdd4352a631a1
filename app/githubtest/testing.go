package githubtest

import (
	"testing"

	"poing/internal/testenv"
)

// New starts a server for a test, which fails if any traffic broke GitHub's
// descriptions. The Dir and Contract of any options are filled in.
func New(t testing.TB, options ...Options) *Server {
	t.Helper()
	testenv.Need(t, "git")
	var o Options
	if len(options) > 0 {
		o = options[0]
	}
	o.Dir, o.Contract = t.TempDir(), testenv.Tool(t, "octokit")
	s := Start(o)
	t.Cleanup(func() {
		s.Close()
		for _, violation := range s.TakeViolations() {
			t.Errorf("against GitHub's contract: %s", violation)
		}
	})
	return s
}
