package web

import (
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"poing/app/jobs"
	"poing/internal/pgtest"
)

// BenchmarkPages renders each kind of page over 100,000 runs of 90 days. Beside
// the time it gives the CPU that a page takes, PostgreSQL's included, which means
// more on a busy machine.
func BenchmarkPages(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			queue, cpuTime := longHistory(b, database)
			options := Options{Runs: queue, Token: token, Log: slog.Default()}
			handler, cookie := Handler(options), (&site{options}).sign(fmt.Sprint(time.Now().Add(time.Hour).Unix()))
			for _, page := range []struct{ name, path string }{
				{"runs", "/"}, {"filtered", "/?repository=acme/repo3&status=stopped"}, {"run", "/runs/old7"},
				{"search", "/?q=discount"}, {"search-in-vain", "/?q=zebra&status=fixed"}, {"number", "/?q=4242"},
				{"overview", "/overview?days=90"}, {"overview-of-one", "/overview?days=90&repository=acme/repo3"},
			} {
				b.Run(page.name, func(b *testing.B) {
					before := cpuTime()
					for b.Loop() {
						w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, page.path, nil)
						r.AddCookie(&http.Cookie{Name: cookieName, Value: cookie})
						if handler.ServeHTTP(w, r); w.Code != http.StatusOK {
							b.Fatalf("%d %s", w.Code, w.Body)
						}
					}
					b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
		})
	}
}

func ownCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func longHistory(b *testing.B, database string) (queue *jobs.Queue, cpuTime func() time.Duration) {
	options := jobs.Options{Dir: b.TempDir(), Workers: 1, Redact: strings.Clone, Log: slog.Default()}
	driver, source := "sqlite", filepath.Join(options.Dir, "poing.db")+"?_pragma=busy_timeout(60000)"
	if database == "postgres" {
		options.DatabaseURL = pgtest.Database(b)
		driver, source = "pgx", options.DatabaseURL
	}
	queue, err := jobs.Open(b.Context(), options)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(queue.Close)
	db, err := sql.Open(driver, source)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { db.Close() })
	const count = `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) `
	// Each day has every outcome and 50 different times to a fix.
	const totals = `INSERT INTO totals SELECT name, %d - days.i, '%s', %s, 1 + (days.i * 7 + labels.i) %% 30, 1000000
		FROM (SELECT name FROM repositories UNION SELECT '') AS names, n AS days, n AS labels WHERE labels.i < %d`
	now := time.Now()
	today := now.Unix() / 86400
	statements := []string{
		fmt.Sprintf(count+`INSERT INTO runs (id, identity, repository, subject, status, keeps_place, created_at, started_at, finished_at, number, title, request)
			SELECT 'old' || i, 'old' || i, 'acme/repo' || (i %% 20), 'acme/repo' || (i %% 20) || '#' || i, CASE WHEN i %% 9 = 0 THEN 'failed' ELSE 'fixed' END,
			TRUE, %[2]d, %[2]d, %[2]d, i, 'add discount codes to the checkout, part ' || i, '{"body":"%s"}' FROM n`, 100_000, now.UnixMilli(), strings.Repeat("word ", 100)),
		`INSERT INTO repositories (name) SELECT DISTINCT repository FROM runs`,
		fmt.Sprintf(count+totals, 90, today, "result", `CASE labels.i WHEN 0 THEN 'fixed' WHEN 1 THEN 'partial' WHEN 2 THEN 'failed' ELSE 'other' || labels.i END`, 12),
		fmt.Sprintf(count+totals, 90, today, "fix time", `'0' || labels.i`, 50),
		fmt.Sprintf(count+totals, 90, today, "evidence", `'level' || labels.i`, 5),
		fmt.Sprintf(count+totals, 90, today, "cost", `''`, 1),
	}
	if database == "postgres" { // as its own upkeep would have done long ago
		statements = append(statements, `VACUUM ANALYZE`)
	}
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			b.Fatal(err)
		}
	}
	return queue, func() time.Duration {
		if database == "postgres" {
			return ownCPUTime(b) + pgtest.CPUTime(b)
		}
		return ownCPUTime(b)
	}
}
