package jobs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"poing/app/bot"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/webhook"
)

// Each day's sums are kept as things happen, so that a summary costs the same
// however many runs there were.

// The measures.
const (
	results        = "result"   // labelled with the status
	evidences      = "evidence" // labelled with the level
	fixTimes       = "fix time" // in milliseconds, labelled with a histogram's bucket
	pullsMerged    = "merged"
	tokensSpent    = "tokens"
	tokensUnpriced = "unpriced"
	moneySpent     = "cost"
)

const allRepositories = ""

type total struct {
	measure, label string
	amount         int64
}

// day numbers UTC days.
func day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// count adds one of each total to a repository's day.
func (b *batch) count(repository string, at time.Time, totals ...total) error {
	for _, t := range totals {
		if err := b.add(repository, day(at), t, 1); err != nil {
			return err
		}
	}
	return nil
}

// add adds to a repository's day, and to that of all.
func (b *batch) add(repository string, day int64, t total, times int) error {
	return b.do(`INSERT INTO totals (repository, day, measure, label, times, amount) VALUES ($1, $2, $3, $4, $5, $6), ('', $2, $3, $4, $5, $6)
		ON CONFLICT (repository, measure, day, label) DO UPDATE SET times = totals.times + $5, amount = totals.amount + $6`,
		repository, day, t.measure, storable(t.label), times, t.amount)
}

// totalsOf returns what a finished run adds to the sums.
func totalsOf(report bot.Report, took time.Duration) []total {
	totals := []total{{measure: results, label: report.Status}}
	if level := weakestEvidence(report.Result); level != "" {
		totals = append(totals, total{measure: evidences, label: string(level)})
	}
	if report.Commit != "" {
		// Each bucket is a fifth wider than the last.
		ms := max(took.Milliseconds(), 1)
		bucket := fmt.Sprintf("%03d", int(math.Log(float64(ms))/math.Log(1.2)))
		totals = append(totals, total{measure: fixTimes, label: bucket, amount: ms})
	}
	return totals
}

// notePush stores to which pull request a run pushed, if to any. It reports
// whether that turns out to be merged already.
func (b *batch) notePush(repository string, report bot.Report, at time.Time) (bool, error) {
	if number := pullOf(report.URL); number > 0 && report.Commit != "" {
		return b.notePull(repository, number, at.UnixMilli(), 0)
	}
	return false, nil
}

// pullOf returns the number in a pull request's address, or 0.
func pullOf(address string) int {
	const mark = "/pull/"
	i := strings.LastIndex(address, mark)
	if i < 0 {
		return 0
	}
	number, _ := strconv.Atoi(address[i+len(mark):])
	return number
}

// weakestEvidence is that of a result's fixed findings, or "" if it fixed none.
func weakestEvidence(result *fixer.Result) evidence.Level {
	if result == nil {
		return ""
	}
	// A corrected comment does not weaken a proven fix beside it.
	weakestFirst := []evidence.Level{evidence.Unexercised, evidence.Unknown, evidence.Exercised, evidence.Proven, evidence.Inert}
	for _, level := range weakestFirst {
		if slices.ContainsFunc(result.Findings, func(f fixer.Outcome) bool {
			return f.Outcome == fixer.WasFixed && cmp.Or(f.Evidence, evidence.Unknown) == level
		}) {
			return level
		}
	}
	return ""
}

// noteMerge stores that a pull request was merged.
func (q *Queue) noteMerge(req webhook.Request) error {
	var counted bool
	err := q.write(func(b *batch) (err error) {
		counted, err = b.notePull(storable(req.Repository()), req.Number, 0, cmp.Or(req.At, b.now).UnixMilli())
		return err
	})
	if err == nil && counted {
		q.metrics.merged.Inc()
	}
	return err
}

// notePull stores a push to a pull request or its merge, whichever is not 0. The
// merge is counted once, when both are known, and it reports whether that is now.
func (b *batch) notePull(repository string, number int, pushed, merged int64) (bool, error) {
	known, err := collect(b.ctx, b.tx, func(row scanner) (times [2]int64, err error) {
		err = row.Scan(&times[0], &times[1])
		return times, err
	}, `INSERT INTO pulls (repository, number, pushed_at, merged_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repository, number) DO UPDATE SET pushed_at = pulls.pushed_at + $3, merged_at = pulls.merged_at + $4
		WHERE pulls.pushed_at = 0 AND $3 > 0 OR pulls.merged_at = 0 AND $4 > 0
		RETURNING pushed_at, merged_at`, repository, number, pushed, merged)
	if err != nil || len(known) == 0 || known[0][0] == 0 || known[0][1] == 0 {
		return false, err
	}
	return true, b.count(repository, time.UnixMilli(known[0][1]), total{measure: pullsMerged})
}
