package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/e2e"
	"poing/app/githubtest"
	"poing/internal/pgtest"
)

func measureIdle(b *bench) {
	version := b.typical(func() cost { return b.expect(0, b.poing("", "--version")).cost })
	b.judge("poing --version", "30ms", version.wall < 30*time.Millisecond, "%s", version)
	h := b.host(b.smallest(), e2e.Options{})
	time.Sleep(3 * time.Second) // it has tried its sandbox and asked GitHub who it is
	idle, _ := memory(h.Server)
	b.judge("poing serve, idle", "50 MB", idle < 50, "%s resident", idle)
}

// eachDatabase runs take with the flags for a new database of each kind.
func (b *bench) eachDatabase(take func(b *bench, name string, flags []string)) {
	b.part(func(b *bench) { take(b, "SQLite", nil) })
	b.part(func(b *bench) { take(b, "PostgreSQL", []string{"--database-url", pgtest.Database(b)}) })
}

// measureDeliveries sends commands for an owner who is not served, so that each
// is stored and then turned down with no call to GitHub.
func measureDeliveries(b *bench) {
	const connections = 32
	b.eachDatabase(func(b *bench, database string, flags []string) {
		h := b.host(b.smallest(), e2e.Options{Flags: append(flags, "--allow-owner", "nobody")})
		id := h.repo.OpenIssue(githubtest.Maintainer, "Title", "Body").Comment(githubtest.Maintainer, "/work")
		sample, secret := lastDelivery(h).Payload, h.GitHub.App().WebhookSecret
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
		latencies, before := make([]time.Duration, b.deliveries), b.accepted(h.Server)
		var sent atomic.Int64
		var senders errgroup.Group
		start := time.Now()
		for range connections {
			senders.Go(func() error {
				for n := sent.Add(1); n <= int64(len(latencies)) && b.ctx.Err() == nil; n = sent.Add(1) {
					payload, start := bytes.ReplaceAll(sample, fmt.Append(nil, id), fmt.Append(nil, id+n)), time.Now()
					if err := deliver(client, h.Server.URL, secret, payload); err != nil {
						return err
					}
					latencies[n-1] = time.Since(start)
				}
				return b.ctx.Err()
			})
		}
		b.check(senders.Wait())
		rate := float64(b.deliveries) / time.Since(start).Seconds()
		if stored := b.accepted(h.Server) - before; stored != b.deliveries {
			b.Fatalf("%d of %d deliveries were stored", stored, b.deliveries)
		}
		slices.Sort(latencies)
		p99 := latencies[len(latencies)*99/100]
		b.judge(database, "500 and 100ms", rate >= 500 && p99 < 100*time.Millisecond, "%.0f a second, p99 %s", rate, brief(p99))
	})
}

func deliver(client *http.Client, server, secret string, payload []byte) error {
	req, err := http.NewRequest(http.MethodPost, server+"/webhook", bytes.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("X-GitHub-Event", "issue_comment")
	req.Header.Set("X-Hub-Signature-256", githubtest.Sign(secret, payload))
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", resp.Status, answer)
	}
	return nil
}

var acceptedMetric = regexp.MustCompile(`poing_requests_total\{outcome="accepted"\} (\d+)`)

func (b *bench) accepted(server *e2e.Server) (n int) {
	if m := acceptedMetric.FindStringSubmatch(b.page(http.Get(server.URL + "/metrics"))); m != nil {
		n, _ = strconv.Atoi(m[1])
	}
	return n
}

// measureRuns takes pull requests from a comment to a pushed fix, on servers that share PostgreSQL.
func measureRuns(b *bench) {
	var first float64
	for _, c := range []struct{ processes, history int }{{1, 0}, {1, b.history}, {2, 0}, {4, 0}} {
		b.part(func(b *bench) {
			database := pgtest.Database(b)
			h := b.host(b.smallest(), e2e.Options{Down: true, Flags: []string{"--database-url", database, "--redeliver-every", "0"}})
			var servers []*e2e.Server
			for range c.processes {
				h.Setup.Dir = b.TempDir()
				servers = append(servers, h.Serve())
			}
			cpu := func() (poing, standIn time.Duration) {
				for _, server := range servers {
					poing += b.cpuTime(server.PID())
				}
				return poing, b.cpuTime(os.Getpid())
			}
			h.fixAll(h.openPulls(2 * c.processes))
			b.fillHistory(h, c.history)

			pulls := h.openPulls(b.runs)
			poingBefore, standInBefore := cpu()
			idle, start := b.idleTime(), time.Now()
			h.fixAll(pulls)
			took := time.Since(start)
			poing, standIn := cpu()
			rate, each := float64(b.runs)/took.Minutes(), time.Duration(b.runs)
			subject := fmt.Sprintf("processes: %d, history: %d", c.processes, c.history)
			b.note(subject, "%.0f a minute; CPU for each: poing %s, the stand-in %s; cores %.0f%% busy", rate,
				brief((poing-poingBefore)/each), brief((standIn-standInBefore)/each), 100-100*float64(b.idleTime()-idle)/float64(took)/float64(runtime.NumCPU()))
			if first == 0 {
				first = rate
			} else if c.history > 0 {
				b.judge(subject, "no loss, within 10%", rate >= 0.9*first, "%.0f%% of the rate with none", 100*rate/first)
			}
		})
	}
}

func (h *hosted) openPulls(n int) (pulls []*githubtest.Pull) {
	for range n {
		pulls = append(pulls, h.openPull(1))
	}
	return pulls
}

// fixAll asks for all the fixes at once, and waits for them.
func (h *hosted) fixAll(pulls []*githubtest.Pull) {
	for _, pull := range pulls {
		pull.Comment(githubtest.Maintainer, "/fix")
	}
	for _, pull := range pulls {
		h.Result(pull.Issue, 1)
		h.expectAnswered(pull)
	}
}
