package jobs

import (
	"strings"
	"time"

	"poing/app/bot"
	"poing/webhook"
)

// backfills complete the migrations that SQL alone cannot, by version.
var backfills = map[int64]func(*batch) error{2: fillKeysAndTotals}

// storedRun is a row of the first format.
type storedRun struct {
	seq                        int64
	identity, repository       string
	status                     Status
	tokens                     int
	created, started, finished time.Time
	request                    webhook.Request
	report                     bot.Report
}

// sums gathers totals in memory: PostgreSQL slows down with each change that
// one transaction makes to the same row.
type sums map[sumKey]sum

type sumKey struct {
	repository, measure, label string
	day                        int64
}

func (s sums) count(repository string, at time.Time, totals []total) {
	for _, t := range totals {
		key := sumKey{repository, t.measure, t.label, day(at)}
		t.amount += s[key].amount
		s[key] = sum{total: t, day: key.day, times: s[key].times + 1}
	}
}

func (s sums) store(b *batch) error {
	for key, sum := range s {
		if err := b.add(key.repository, sum.day, sum.total, sum.times); err != nil {
			return err
		}
	}
	return nil
}

func fillKeysAndTotals(b *batch) error {
	all := sums{}
	for after := int64(0); ; {
		runs, err := collect(b.ctx, b.tx, func(row scanner) (r storedRun, err error) {
			err = row.Scan(&r.seq, &r.identity, &r.repository, &r.status, &r.tokens,
				millis{&r.created}, millis{&r.started}, millis{&r.finished}, jsonText{&r.request}, jsonText{&r.report})
			return r, err
		}, `SELECT seq, identity, repository, status, tokens, created_at, started_at, finished_at, request, report
			FROM runs WHERE seq > $1 ORDER BY seq LIMIT 200`, after)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			return all.store(b)
		}
		for _, run := range runs {
			if err := run.fill(b, all); err != nil {
				return err
			}
			after = run.seq
		}
	}
}

func (r storedRun) fill(b *batch, all sums) error {
	retryOf, retried := strings.CutPrefix(r.identity, "retry of ")
	if !retried {
		retryOf = ""
	}
	k := keysOf(r.request, retryOf, r.created)
	err := b.do(`UPDATE runs SET retry_of = $2, urgency = $3, sender = $4, written_at = $5, number = $6, title = $7 WHERE seq = $1`,
		r.seq, retryOf, k.urgency, k.sender, k.written, r.request.Number, k.title)
	if r.tokens > 0 {
		all.count(r.repository, r.started, spending(r.tokens, 0))
	}
	// A request that was not admitted is no run.
	if err != nil || !r.status.Final() || r.status == Applied || r.status == Ignored && r.started.IsZero() {
		return err
	}
	r.report.Status = string(r.status)
	all.count(r.repository, r.finished, totalsOf(r.report, r.finished.Sub(r.created)))
	_, err = b.notePush(r.repository, r.report, r.finished)
	return err
}
