package e2e

import (
	"net/http"
	"strings"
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
	r := newReview(t, Options{
		Flags: []string{"--max-memory", "64MiB", "--max-disk", "16MiB", "--max-output", "1MiB"},
		Model: func(_ int, prompt string) string {
			for limit, hog := range hogs {
				if strings.Contains(prompt, "HOG-"+limit) {
					return edits(replace("greet.sh", "echo", hog+"\necho"))
				}
			}
			return edits(spelling)
		},
	}, settings(`"max_retries": 0`))
	for limit := range hogs {
		ended := len(Results(r.pull.Issue))
		r.pull.Comment(maintainer, "/fix HOG-"+limit)
		until(t, "the run's end", func() bool {
			if status, body := fetch(t, &http.Client{Timeout: 30 * time.Second}, r.Server.URL+"/healthz", nil); status != http.StatusOK {
				t.Fatalf("beside a hog of %s, the server answered %d: %s", limit, status, body)
			}
			return len(Results(r.pull.Issue)) > ended
		})
		report, _, _ := strings.Cut(r.Result(r.pull.Issue, ended+1), "<details>")
		expectWords(t, strings.ReplaceAll(report, "HOG-"+limit, ""), "Not fixed", limit)
		r.expectUntouched()
	}
	r.pull.Reply(r.pull.Threads()[0].ID, maintainer, "/fix")
	expectWords(t, r.Result(r.pull.Issue, len(hogs)+1), "Fixed.")
}
