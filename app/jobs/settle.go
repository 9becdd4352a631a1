package jobs

import (
	"encoding/json"
	"errors"
	"time"

	"poing/app/bot"
)

// The ways in which a lease ends.

// release gives up the lease, and stores where the run stands with apply.
func (l *lease) release(apply func(*batch) error) error {
	return l.q.write(func(b *batch) error {
		held, err := b.exec(`UPDATE runs SET fence = fence + 1, job = 0 WHERE seq = $1 AND fence = $2`, l.seq, l.fence)
		if err != nil {
			return err
		}
		if held == 0 {
			return ErrTakenOver
		}
		b.changed[execution] = true // the subject's next run may start
		return apply(b)
	})
}

// enqueue passes an admitted run on to execution, unless a stop that was
// written after it has overtaken it.
func (l *lease) enqueue() error {
	return l.release(func(b *batch) error {
		if err := b.do(`UPDATE runs SET status = 'queued', keeps_place = TRUE, due = 0, crashes = 0, failures = 0, message = '' WHERE seq = $1`, l.seq); err != nil {
			return err
		}
		return b.obeyLaterStops(l.command)
	})
}

// turnDown ends a request that was not admitted. One that nobody wrote leaves
// no trace. A command is remembered, without its text, so that it is answered once.
func (l *lease) turnDown(reason string) error {
	req := l.request
	req.Body, req.Preface, req.Instructions = "", "", ""
	encoded, err := json.Marshal(req)
	if err != nil {
		return err
	}
	l.log.Debug("request turned down", "sender", req.Sender, "trigger", req.Trigger)
	report := forHistory(bot.Report{Status: string(Ignored), Message: reason}, l.q.opts.Redact)
	return l.release(func(b *batch) error {
		if req.Automatic() && l.retryOf == "" {
			return b.do(`DELETE FROM runs WHERE seq = $1`, l.seq)
		}
		return b.do(`UPDATE runs SET status = 'ignored', message = $2, finished_at = $3, request = $4 WHERE seq = $1`,
			l.seq, storable(report.Message), b.now.UnixMilli(), string(encoded))
	})
}

// A delay says how long a run waits, and why.
type delay struct {
	length         time.Duration
	why            string
	paused, failed bool
}

// wait frees the worker. River has the run until it is due, and one that is
// due at once goes back in line.
func (l *lease) wait(d delay) error {
	why := storable(clip(l.q.opts.Redact(d.why), maxMessage))
	due := time.Now().Add(d.length)
	var job int64
	err := l.release(func(b *batch) (err error) {
		b.changed[l.stage] = true
		var stoppedBy string
		job = 0
		err = b.row(`UPDATE runs SET status = $2, due = 0, crashes = $3, failures = $4, message = $5 WHERE seq = $1 RETURNING stopped_by`,
			l.seq, string(l.stage.waiting), l.crashes, l.failures, why).Scan(&stoppedBy)
		// A stop that came during this lease is carried out at once.
		if err != nil || d.length == 0 || stoppedBy != l.stoppedBy {
			return err
		}
		if job, err = l.retryJob(b, d.failed); err != nil {
			return err
		}
		if err := b.do(`UPDATE runs SET job = $2, due = $3 WHERE seq = $1`, l.seq, job, due.UnixMilli()); err != nil || !d.paused {
			return err
		}
		// Short pauses keep the subject's order. Past that, later requests go first.
		if err := b.do(`UPDATE runs SET paused_at = $2 WHERE seq = $1 AND paused_at = 0`, l.seq, b.now.UnixMilli()); err != nil {
			return err
		}
		return b.do(`UPDATE runs SET status = 'paused', keeps_place = (due <= paused_at + $2) WHERE seq = $1`, l.seq, l.q.limits.keepPlace.Milliseconds())
	})
	if err == nil && l.job != nil && l.job.ID == job {
		if l.toRiver = snoozeUntil(due); d.failed {
			l.toRiver = errors.New(why)
		}
	}
	return err
}

func (l *lease) pause(pause *bot.PauseError) error {
	l.log.Info("run paused", "until", pause.Until, "reason", pause.Reason)
	why := pause.Reason
	if l.giveUp != "" {
		why = l.lastError // still to be told
	}
	return l.wait(delay{length: max(time.Until(pause.Until), l.q.limits.tick), why: why, paused: l.stage == execution})
}

// finish stores the run's result.
func (l *lease) finish(report bot.Report) error {
	report = forHistory(report, l.q.opts.Redact)
	var merged bool
	err := l.release(func(b *batch) (err error) {
		if err := l.end(b, report); err != nil {
			return err
		}
		if err := b.count(l.repository, b.now, totalsOf(report, b.now.Sub(l.created))...); err != nil {
			return err
		}
		merged, err = b.notePush(l.repository, report, b.now)
		return err
	})
	if err != nil {
		return err
	}
	l.q.metrics.runs.WithLabelValues(report.Status).Inc()
	if merged {
		l.q.metrics.merged.Inc()
	}
	if !l.started.IsZero() {
		l.q.metrics.duration.Observe(time.Since(l.started).Seconds())
	}
	l.log.Info("run finished", "status", report.Status, "message", report.Message, "commit", report.Commit)
	return nil
}

func (l *lease) end(b *batch, report bot.Report) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	var tokens int
	var cost int64
	err = b.row(`UPDATE runs SET status = $2, message = $3, finished_at = $4, report = $5 WHERE seq = $1 RETURNING tokens, cost`,
		l.seq, report.Status, storable(report.Message), b.now.UnixMilli(), string(encoded)).Scan(&tokens, &cost)
	if err != nil {
		return err
	}
	// The result may know of more than the timeline does.
	if result := report.Result; result != nil {
		if err := l.charge(b, result.Usage.Tokens()-tokens, micros(result.Usage.CostUSD)-cost); err != nil {
			return err
		}
	}
	return b.do(`DELETE FROM memos WHERE run = $1`, l.seq)
}
