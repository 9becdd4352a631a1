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

func fillKeysAndTotals(b *batch) error {
	for after := int64(0); ; {
		runs, err := collect(b.ctx, b.tx, func(row scanner) (r storedRun, err error) {
			err = row.Scan(&r.seq, &r.identity, &r.repository, &r.status, &r.tokens,
				millis{&r.created}, millis{&r.started}, millis{&r.finished}, jsonText{&r.request}, jsonText{&r.report})
			return r, err
		}, `SELECT seq, identity, repository, status, tokens, created_at, started_at, finished_at, request, report
			FROM runs WHERE seq > $1 ORDER BY seq LIMIT 200`, after)
		if err != nil || len(runs) == 0 {
			return err
		}
		for _, run := range runs {
			if err := run.fill(b); err != nil {
				return err
			}
			after = run.seq
		}
	}
}

func (r storedRun) fill(b *batch) error {
	retryOf, retried := strings.CutPrefix(r.identity, "retry of ")
	if !retried {
		retryOf = ""
	}
	k := keysOf(r.request, retryOf, r.created)
	err := b.do(`UPDATE runs SET retry_of = $2, urgency = $3, sender = $4, written_at = $5, number = $6, title = $7 WHERE seq = $1`,
		r.seq, retryOf, k.urgency, k.sender, k.written, r.request.Number, k.title)
	if err == nil && r.tokens > 0 {
		err = b.count(r.repository, r.started, spending(r.tokens, 0)...)
	}
	// A request that was not admitted is no run.
	if err != nil || !r.status.Final() || r.status == Applied || r.status == Ignored && r.started.IsZero() {
		return err
	}
	r.report.Status = string(r.status)
	_, err = b.countResult(r.repository, r.report, r.created, r.finished)
	return err
}
