package jobs

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"poing/app/bot"
	"poing/internal/pgtest"
	"poing/webhook"
)

// benchEach runs a benchmark on both databases, new and with a long history.
func benchEach(b *testing.B, bench func(*testing.B, *process)) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, history := range []int{0, 100_000} {
			b.Run(fmt.Sprintf("%s/history=%d", database, history), func(b *testing.B) {
				s := newScene(b, "")
				if database == "postgres" {
					s.opts.DatabaseURL = pgtest.Database(b)
				}
				s.limits, s.opts.Workers = defaultLimits, 4
				p := s.open()
				p.fillHistory(history)
				bench(b, p)
			})
		}
	}
}

func (p *process) fillHistory(runs int) {
	p.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO runs (id, identity, repository, subject, status, keeps_place, created_at, started_at, finished_at, request)
		SELECT 'old' || i, 'old' || i, 'acme/repo' || (i % 20), 'acme/repo' || (i % 20) || '#' || (i % 5000),
			CASE WHEN i % 9 = 0 THEN 'failed' ELSE 'fixed' END, TRUE, $2, $2, $2, '{}' FROM n WHERE i <= $1`, runs, time.Now().UnixMilli())
	p.exec(`INSERT INTO repositories (name) SELECT DISTINCT repository FROM runs`)
}

func numbered(i int) webhook.Request {
	return request(fmt.Sprintf("repo%d#%d", i%20, i), fmt.Sprint(i))
}

func reportLatencies(b *testing.B, latencies []time.Duration) {
	slices.Sort(latencies)
	for name, at := range map[string]int{"p50-ms": 50, "p99-ms": 99} {
		b.ReportMetric(latencies[len(latencies)*at/100].Seconds()*1000, name)
	}
}

// flood has 32 senders hand over b.N requests, and returns how long each took.
func flood(b *testing.B, p *process) []time.Duration {
	latencies := make([]time.Duration, b.N)
	var sent atomic.Int64
	var senders sync.WaitGroup
	for range 32 {
		senders.Go(func() {
			for i := int(sent.Add(1) - 1); i < b.N; i = int(sent.Add(1) - 1) {
				start := time.Now()
				if err := p.Accept(context.Background(), numbered(i)); err != nil {
					b.Error(err)
				}
				latencies[i] = time.Since(start)
			}
		})
	}
	senders.Wait()
	return latencies
}

// BenchmarkAccept stores requests while the workers take them.
func BenchmarkAccept(b *testing.B) {
	benchEach(b, func(b *testing.B, p *process) {
		p.work(handler{})
		b.ResetTimer()
		reportLatencies(b, flood(b, p))
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	})
}

// BenchmarkStart times one request from its arrival to the start of its run.
func BenchmarkStart(b *testing.B) {
	benchEach(b, func(b *testing.B, p *process) {
		h, calls := stepper()
		p.work(h)
		var latencies []time.Duration
		for i := 0; b.Loop(); i++ {
			start := time.Now()
			id := p.send(numbered(i))
			c := receive(b, calls)
			latencies = append(latencies, time.Since(start))
			c.end <- nil
			p.await(id, "fixed")
		}
		reportLatencies(b, latencies)
	})
}

// BenchmarkFinish takes requests all the way, with runs that take no time.
func BenchmarkFinish(b *testing.B) {
	benchEach(b, func(b *testing.B, p *process) {
		var running sync.WaitGroup
		running.Add(b.N)
		p.work(handler{handle: func(context.Context, bot.Run) (bot.Report, error) { running.Done(); return fixed, nil }})
		b.ResetTimer()
		flood(b, p)
		running.Wait()
		b.ReportMetric(float64(b.N)/b.Elapsed().Minutes(), "runs/min")
	})
}
