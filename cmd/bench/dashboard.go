package main

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "modernc.org/sqlite"             // the "sqlite" driver

	"poing/app/e2e"
)

var runLink = regexp.MustCompile(`href="(/runs/\w+)"`)

func measureDashboard(b *bench) {
	b.eachDatabase(func(b *bench, database string, flags []string) {
		h := b.host(b.smallest(), e2e.Options{Flags: flags})
		h.fixPull(10)
		jar, err := cookiejar.New(nil)
		b.check(err)
		browser := &http.Client{Jar: jar}
		token := b.read(filepath.Join(h.Setup.Dir, "data", "dashboard-token"))
		link := runLink.FindStringSubmatch(b.page(browser.PostForm(h.Server.URL+"/login", url.Values{"token": {token}})))
		if link == nil {
			b.Fatalf("the dashboard lists no run")
		}
		for _, history := range []int{b.history / 1000, b.history / 10, b.history} {
			b.fillHistory(h, history)
			var times []string
			for _, page := range [][2]string{
				{"list", "/"}, {"by status", "/?status=failed"}, {"by repository", "/?repository=acme/old3"}, {"oldest", "/?before=60"},
				{"search", "/?q=discount"}, {"search in vain", "/?q=zebra"}, {"by number", "/?q=42"}, {"overview", "/overview?days=90"},
				{"a run", link[1]}, {"metrics", "/metrics"}, {"health", "/healthz"},
			} {
				took := b.typical(func() cost {
					start := time.Now()
					b.page(browser.Get(h.Server.URL + page[1]))
					return cost{wall: time.Since(start)}
				})
				times = append(times, fmt.Sprint(page[0], " ", brief(took.wall)))
			}
			b.note(fmt.Sprintf("%s, history: %d", database, history), "%s", strings.Join(times, ", "))
		}
	})
}

// page returns the body of a response that has to be a success.
func (b *bench) page(resp *http.Response, err error) string {
	b.check(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if b.check(err); resp.StatusCode != http.StatusOK {
		b.Fatalf("%s answered %s", resp.Request.URL, resp.Status)
	}
	return string(body)
}

// fillHistory copies the first run, with its report, until there are n copies,
// spread over 20 repositories, and its totals to each of their last 90 days.
func (b *bench) fillHistory(h *hosted, n int) {
	driver, source := "sqlite", filepath.Join(h.Setup.Dir, "data", "poing.db")+"?_pragma=busy_timeout(60000)"
	if at := slices.Index(h.Setup.Flags, "--database-url"); at >= 0 {
		driver, source = "pgx", h.Setup.Flags[at+1]
	}
	db, err := sql.Open(driver, source)
	b.check(err)
	defer db.Close()
	// The comment that ends a run is posted just before its row is settled.
	for unfinished := 1; unfinished > 0; time.Sleep(20 * time.Millisecond) {
		b.check(db.QueryRowContext(b.ctx, `SELECT count(*) FROM runs WHERE finished_at = 0`).Scan(&unfinished))
	}
	for _, statement := range []string{
		fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO runs (id, identity, repository, subject, status, keeps_place, tokens, created_at, started_at, finished_at, message, request, report, number, title)
		SELECT 'old' || i, 'old' || i, 'acme/old' || (i %% 20), 'acme/old' || (i %% 20) || '#' || (i %% 5000),
			CASE WHEN i %% 9 = 0 THEN 'failed' ELSE status END, keeps_place, tokens, created_at, started_at, finished_at, message, request, report,
			i %% 5000, CASE WHEN i %% 1000 = 0 THEN 'apply the discount before tax' ELSE 'handle case ' || i END
		FROM n, (SELECT * FROM runs WHERE tokens > 0 ORDER BY seq LIMIT 1) AS model WHERE i <= %[1]d ON CONFLICT DO NOTHING`, n),
		`INSERT INTO repositories (name) SELECT DISTINCT repository FROM runs WHERE TRUE ON CONFLICT DO NOTHING`,
		`WITH RECURSIVE ago (days) AS (SELECT 1 UNION ALL SELECT days + 1 FROM ago WHERE days < 89)
		INSERT INTO totals (repository, day, measure, label, times, amount)
		SELECT name, day - days, measure, label, times, amount
		FROM ago, (SELECT name FROM repositories UNION SELECT '') AS names, totals
		WHERE repository = '' AND day = (SELECT max(day) FROM totals) ON CONFLICT DO NOTHING`,
	} {
		_, err := db.ExecContext(b.ctx, statement)
		b.check(err)
	}
	var runs int
	if b.check(db.QueryRowContext(b.ctx, `SELECT count(*) FROM runs`).Scan(&runs)); runs < n {
		b.Fatalf("the history has %d runs, not %d", runs, n)
	}
	if driver == "pgx" { // as its own upkeep would have done long ago
		_, err := db.ExecContext(b.ctx, `VACUUM ANALYZE runs`)
		b.check(err)
	}
}
