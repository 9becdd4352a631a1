package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Each hog is bounded, and would do no harm if its limit failed.
func TestAHogFailsItsRunWhileTheServerAnswers(t *testing.T) {
	hogs := map[string]string{
		"memory": `held=$(yes | head -c 96M); sleep 60`,
		"disk":   `head -c 32M /dev/zero > filler; sleep 60`,
		"output": `yes | head -c 16M >&2; sleep 60`,
	}
	var next atomic.Value // the limit that the model's edit passes
	r := newReview(t, Options{
		Flags: []string{"--max-memory", "64MiB", "--max-disk", "16MiB", "--max-output", "1MiB"},
		Model: func(int, string) string {
			if hog := hogs[next.Load().(string)]; hog != "" {
				return edits(replace("greet.sh", "echo", hog+"\necho"))
			}
			return edits(spelling)
		},
	}, settings(`"max_retries": 0`))
	for limit := range hogs {
		ended := len(Results(r.pull.Issue))
		next.Store(limit)
		r.pull.Comment(maintainer, "/fix")
		until(t, "the run's end", func() bool {
			if status, body := fetch(t, &http.Client{Timeout: 30 * time.Second}, r.Server.URL+"/healthz", nil); status != http.StatusOK {
				t.Fatalf("beside a hog of %s, the server answered %d: %s", limit, status, body)
			}
			return len(Results(r.pull.Issue)) > ended
		})
		report, _, _ := strings.Cut(r.Result(r.pull.Issue, ended+1), "<details>")
		expectWords(t, report, "Not fixed", "it was stopped", limit)
		r.expectUntouched()
	}
	next.Store("")
	expectWords(t, r.fix(), "**Fixed.**")
}
