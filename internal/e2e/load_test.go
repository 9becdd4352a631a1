package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"poing/internal/githubtest"
	"poing/internal/modeltest"
	"poing/internal/pgtest"
)

// BenchmarkDeliveries sends signed deliveries to the real server from 32
// connections. Their owner is not served, so each is stored and then turned
// down with no call to GitHub. Use -benchtime 5000x.
func BenchmarkDeliveries(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			flags := []string{"--allow-owner", "nobody"}
			if database == "postgres" {
				flags = append(flags, "--database-url", pgtest.Database(b))
			}
			w := Start(b, Options{Flags: flags})
			awaitOutput(b, w.Server, "working as the App")
			idle := metric(b, w.Server, "process_resident_memory_bytes")
			id := w.GitHub.CreateRepo("acme/greeter", githubtest.Files(greeter)...).OpenIssue(maintainer, "Title", "Body").Comment(maintainer, "/work")
			deliveries := w.GitHub.Deliveries()
			sample, secret := deliveries[len(deliveries)-1].Payload, w.GitHub.App().WebhookSecret

			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
			latencies := make([]time.Duration, b.N)
			var sent atomic.Int64
			var senders sync.WaitGroup
			cpu := metric(b, w.Server, "process_cpu_seconds_total")
			b.ResetTimer()
			for range 32 {
				senders.Go(func() {
					for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
						payload := bytes.ReplaceAll(sample, fmt.Append(nil, id), fmt.Append(nil, id+n))
						start := time.Now()
						if err := deliver(client, w.Server.URL, secret, payload); err != nil {
							b.Error(err)
							return
						}
						latencies[n-1] = time.Since(start)
					}
				})
			}
			senders.Wait()
			b.StopTimer()
			if stored := metric(b, w.Server, `poing_requests_total\{outcome="accepted"\}`); stored < float64(b.N) {
				b.Errorf("%v of %d were stored", stored, b.N)
			}
			slices.Sort(latencies)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "deliveries/s")
			b.ReportMetric(latencies[b.N*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric((metric(b, w.Server, "process_cpu_seconds_total")-cpu)*1000/float64(b.N), "server-cpu-ms/op")
			b.ReportMetric(idle/1e6, "idle-MB")
		})
	}
}

// BenchmarkRuns takes pull requests from a comment to a pushed fix, with an
// instant model, on servers that share PostgreSQL. Use -benchtime 40x.
func BenchmarkRuns(b *testing.B) {
	for _, processes := range []int{1, 2, 4} {
		b.Run(fmt.Sprint("processes=", processes), func(b *testing.B) {
			w := Start(b, Options{Down: true, Model: modeltest.Replies(edits(spelling)),
				Flags: []string{"--database-url", pgtest.Database(b), "--redeliver-every", "0"}})
			repo := w.GitHub.CreateRepo("acme/greeter", githubtest.Files(greeter)...)
			pulls := make([]*githubtest.Pull, b.N)
			for i := range pulls {
				pulls[i] = openMisspelt(repo, i)
			}
			servers := make([]*Server, processes)
			for i := range servers {
				w.Setup.Dir = b.TempDir()
				servers[i] = w.Serve()
			}
			total := func(name string) (sum float64) {
				for _, server := range servers {
					sum += metric(b, server, name)
				}
				return sum
			}
			cpu := total("process_cpu_seconds_total")
			b.ResetTimer()
			for _, pull := range pulls {
				pull.Comment(maintainer, "/fix")
			}
			for _, pull := range pulls {
				w.Await("the run to end", func() bool { return len(Results(pull.Issue)) > 0 })
				if !pull.Threads()[0].Resolved {
					b.Fatal(Results(pull.Issue)[0].Body)
				}
			}
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Minutes(), "runs/min")
			b.ReportMetric((total("process_cpu_seconds_total")-cpu)*1000/float64(b.N), "server-cpu-ms/op")
		})
	}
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

func metric(t testing.TB, server *Server, name string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(find(t, newVisitor(t).page(server.URL+"/metrics", nil), `(?m)^`+name+` (\S+)`), 64)
	if err != nil {
		t.Fatal(err)
	}
	return value
}
