package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the "sqlite" driver

	"poing/app/githubtest"
	"poing/webhook"
)

// undelivered has GitHub fail to deliver what do causes, and returns that delivery.
func (w *World) undelivered(do func()) githubtest.Delivery {
	w.GitHub.SetWebhookURL("")
	defer w.GitHub.SetWebhookURL(w.Server.URL + "/webhook")
	do()
	deliveries := w.GitHub.Deliveries()
	return deliveries[len(deliveries)-1]
}

// awaitListed waits until the dashboard lists n runs with a status.
func (w *World) awaitListed(status string, n int) {
	w.Helper()
	v, _ := w.dashboard()
	until(w, fmt.Sprint(n, " runs being ", status), func() bool {
		return strings.Count(v.page(w.Server.URL+"/?status="+status, nil), `href="/runs/`) == n
	})
}

func TestCommandsCountInTheOrderInWhichTheyWereWritten(t *testing.T) {
	r, asked, release := heldReview(t, Options{Flags: []string{"--redeliver-every", "0"}})
	lateFix := r.undelivered(func() { r.pull.Comment(maintainer, "/fix") })
	r.pull.Comment(maintainer, "/fix stop")
	r.awaitListed("applied", 1)
	r.GitHub.Redeliver(lateFix)
	r.awaitListed("stopped", 1)
	r.expectUntouched()
	if n := len(r.Model.Prompts()); n > 0 {
		t.Fatalf("the model was asked %d times", n)
	}

	// Neither a stop that was written earlier nor a stranger's ends the next run.
	lateStop := r.undelivered(func() { r.pull.Comment(maintainer, "/fix stop") })
	asked()
	r.GitHub.Redeliver(lateStop)
	r.awaitListed("applied", 2)
	r.pull.Comment(stranger, "/fix stop")
	r.awaitListed("ignored", 1)
	release()
	r.awaitListed("fixed", 1)
	v, ignored := r.dashboard()
	if page := v.page(ignored, nil); !strings.Contains(page, "write access") || strings.Contains(page, "poing.json") {
		t.Errorf("the stranger's request does not give its one cause:\n%s", page)
	}
}

func TestAStrangersFloodDelaysNoStop(t *testing.T) {
	r, asked, _ := heldReview(t, Options{Unchecked: true})
	asked()
	r.Await("the status comment", func() bool { return len(byBot(r.pull.Comments())) == 1 })
	// No refusal gets through, so the flood keeps every worker that it can get.
	held, free := context.WithCancel(t.Context())
	defer free()
	r.GitHub.Inject(githubtest.Fault{Route: "POST /repos/{owner}/{repo}/issues/{issue_number}/comments", Times: math.MaxInt, Do: func() { <-held.Done() }})
	for i := range 60 {
		r.repo.OpenIssue(stranger, fmt.Sprint("Issue ", i), "").Comment(stranger, "/work")
		r.pull.Comment(stranger, "/fix stop")
	}
	r.pull.Comment(maintainer, "/fix stop")
	expectWords(t, r.Result(r.pull.Issue, 1), "stopped", maintainer)
	r.expectUntouched()
}

func TestAFailedDeliveryIsAskedForUntilItArrives(t *testing.T) {
	r := newReview(t, Options{Flags: []string{"--redeliver-every", "300ms"}})
	r.undelivered(func() {
		r.pull.Comment(maintainer, "/fix")
		deliveries := r.GitHub.Deliveries()
		guid := deliveries[len(deliveries)-1].GUID
		r.Await("eight failures", func() bool {
			failures := 0
			for _, d := range r.GitHub.Deliveries() {
				if d.GUID == guid {
					failures++
				}
			}
			return failures >= 8
		})
	})
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
}

func TestTheDashboardCountsAChangeThatWasNotPushedAndAMerge(t *testing.T) {
	r := newReview(t, Options{})
	r.GitHub.Subscribe(webhook.EventNames()...)
	// The first change is handed over, since its pull request is closed by then.
	closed := openMisspelt(r.repo, 1)
	r.GitHub.Inject(githubtest.Fault{Route: githubtest.GitFetch, Do: func() { closed.Close(maintainer) }})
	r.Ask(closed.Issue, "/fix")
	r.awaitListed("handed-over", 1)
	r.fix()
	r.pull.Merge(maintainer)
	r.awaitListed("fixed", 1)
	v, _ := r.dashboard()
	expectWords(t, v.page(r.Server.URL+"/overview", nil), "merged</dt><dd>1 ", "1 pushed a fix", "outcome-handed-over", "no known price")
	until(t, "the metrics count both", func() bool {
		metrics := v.page(r.Server.URL+"/metrics", nil)
		return strings.Contains(metrics, `poing_runs_total{status="handed-over"} 1`) && strings.Contains(metrics, "poing_pull_requests_merged_total 1")
	})
}

func (w *World) expectHealth(want int) {
	w.Helper()
	if status, body := fetch(w, http.DefaultClient, w.Server.URL+"/healthz", nil); status != want {
		w.Errorf("/healthz answers %d %s, want %d", status, body, want)
	}
}

func TestACorruptTableFailsTheHealthCheck(t *testing.T) {
	t.Parallel()
	w := Start(t, Options{Unchecked: true})
	w.expectHealth(http.StatusOK)
	if err := w.Server.Stop(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(w.Setup.Dir, "data", "poing.db")
	for _, table := range []string{"sqlite_autoindex_runs_2", "events"} {
		file := filepath.Join(t.TempDir(), "data", "poing.db")
		w.Setup.Dir = filepath.Dir(filepath.Dir(file))
		if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, corrupt(t, path, table), 0o600); err != nil {
			t.Fatal(err)
		}
		w.Serve()
		w.expectHealth(http.StatusServiceUnavailable)
		awaitOutput(t, w.Server, "corrupt")
	}
}

// corrupt returns a database's bytes with the first page of a table overwritten.
func corrupt(t *testing.T, path, table string) []byte {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var page, size int
	if err := db.QueryRow(`SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = $1`, table).Scan(&page, &size); err != nil {
		t.Fatal(err)
	}
	// A server that was stopped as it started may have left its pages in the log.
	if _, err := db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		t.Fatal(err)
	}
	damaged, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	copy(damaged[(page-1)*size:], strings.Repeat("\xff", size))
	return damaged
}

func TestAFullDiskFailsTheHealthCheck(t *testing.T) {
	r := newReview(t, Options{Down: true, Unchecked: true, Flags: []string{"--no-sandbox", "--redeliver-every", "0"}})
	r.serveOnDiskOf(3 << 20)
	r.expectHealth(http.StatusOK)
	for sent := 0; ; sent++ {
		r.pull.Comment(maintainer, "/fix "+strings.Repeat("word ", 12_000))
		if all := r.GitHub.Deliveries(); all[len(all)-1].Status == http.StatusServiceUnavailable {
			break
		} else if sent == 200 {
			t.Fatal("the disk never filled")
		}
	}
	r.expectHealth(http.StatusServiceUnavailable)
}

// serveOnDiskOf makes the data folder a small file system that only this server sees.
func (w *World) serveOnDiskOf(bytes int) {
	script := filepath.Join(w.Setup.Dir, "cramped")
	text := fmt.Sprintf("#!/bin/sh\nexec bwrap --dev-bind / / --die-with-parent --size %d --tmpfs \"$PWD/data\" '%s' \"$@\"\n", bytes, w.Setup.Binary)
	if err := os.WriteFile(script, []byte(text), 0o755); err != nil {
		w.Fatal(err)
	}
	w.Setup.Binary = script
	w.Serve()
}
