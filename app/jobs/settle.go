package jobs

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"poing/app/bot"
	"poing/fixer"
)

// The ways in which a turn ends.

// release gives up the lease, and stores where the run stands with apply.
func (t *turn) release(apply func(*batch) error) error {
	return t.q.write(func(b *batch) error {
		held, err := b.exec(`UPDATE runs SET fence = fence + 1 WHERE seq = $1 AND fence = $2`, t.seq, t.fence)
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

// enqueue passes an admitted run on to the second stage.
func (t *turn) enqueue() error {
	return t.release(func(b *batch) error {
		_, err := b.exec(`UPDATE runs SET status = 'queued', due = 0, crashes = 0, failures = 0, message = '' WHERE seq = $1`, t.seq)
		return err
	})
}

// turnDown ends a request that was not admitted. Every new issue is a request,
// and those that nobody wanted worked leave no trace. A command is remembered,
// without its text, so that it is answered once.
func (t *turn) turnDown() error {
	req := t.request
	req.Body, req.Preface, req.Instructions = "", "", ""
	encoded, err := json.Marshal(req)
	if err != nil {
		return err
	}
	t.log.Debug("request turned down", "sender", req.Sender, "trigger", req.Trigger)
	return t.release(func(b *batch) error {
		if req.Trigger == bot.ByOpening {
			_, err := b.exec(`DELETE FROM runs WHERE seq = $1`, t.seq)
			return err
		}
		if _, err := b.exec(`UPDATE runs SET request = $2 WHERE seq = $1`, t.seq, string(encoded)); err != nil {
			return err
		}
		return t.end(b, bot.Report{Status: string(Ignored),
			Message: "The sender has no write access, or this server or the repository's poing.json leaves the repository out."})
	})
}

// stopEarlier stops what was asked of the subject before this request.
func (t *turn) stopEarlier() error {
	var stopped []string
	err := t.release(func(b *batch) (err error) {
		if stopped, err = b.stop(t.request.Sender, `subject = $2 AND seq < $3`, storable(t.request.Subject()), t.seq); err != nil {
			return err
		}
		return t.end(b, bot.Report{Status: string(Applied), Message: fmt.Sprintf("Runs stopped: %d.", len(stopped))})
	})
	if err == nil {
		t.q.interrupt(stopped, t.request.Sender)
	}
	return err
}

// wait frees the worker until the run is due again.
func (t *turn) wait(status Status, due time.Time, why string) error {
	why = storable(clip(t.q.opts.Redact(why), maxMessage))
	return t.release(func(b *batch) error {
		b.changed[t.stage] = true
		// A stop that this turn did not start with is carried out at once.
		_, err := b.exec(`UPDATE runs SET status = $2, due = CASE WHEN stopped_by = $3 THEN CAST($4 AS BIGINT) ELSE 0 END,
			crashes = $5, failures = $6, message = $7 WHERE seq = $1`,
			t.seq, string(status), t.stoppedBy, due.UnixMilli(), t.crashes, t.failures, why)
		if err != nil || status != Paused {
			return err
		}
		// Short pauses keep the subject's order. Past that, later requests go first.
		_, err = b.exec(`UPDATE runs SET paused_at = CASE WHEN paused_at = 0 THEN CAST($2 AS BIGINT) ELSE paused_at END WHERE seq = $1`, t.seq, b.now.UnixMilli())
		if err == nil {
			_, err = b.exec(`UPDATE runs SET keeps_place = (due <= paused_at + $2) WHERE seq = $1`, t.seq, t.q.limits.keepPlace.Milliseconds())
		}
		return err
	})
}

func (t *turn) pause(pause *bot.PauseError) error {
	t.log.Info("run paused", "until", pause.Until, "reason", pause.Reason)
	due := time.Now().Add(max(time.Until(pause.Until), t.q.limits.tick))
	why := pause.Reason
	if t.giveUp != "" {
		why = t.lastError // still to be told
	}
	if t.stage == admission {
		return t.wait(Received, due, why)
	}
	return t.wait(Paused, due, why)
}

// afterCrash is how long a run waits after its nth crash. The first time it
// goes on at once. Later it waits a random while, which parts it from the runs
// that crashed beside it, so that only the one at fault is given up.
func (l limits) afterCrash(n int) time.Duration {
	if n <= 1 || n >= l.crashes {
		return 0
	}
	return rand.N(l.backoff << n)
}

// finish stores the run's result.
func (t *turn) finish(report bot.Report) error {
	report = t.forHistory(report)
	if err := t.release(func(b *batch) error { return t.end(b, report) }); err != nil {
		return err
	}
	t.q.metrics.runs.WithLabelValues(report.Status).Inc()
	if !t.started.IsZero() {
		t.q.metrics.duration.Observe(time.Since(t.started).Seconds())
	}
	t.log.Info("run finished", "status", report.Status, "message", report.Message, "commit", report.Commit)
	return nil
}

func (t *turn) end(b *batch, report bot.Report) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	var charged int
	err = b.row(`UPDATE runs SET status = $2, message = $3, finished_at = $4, report = $5 WHERE seq = $1 RETURNING tokens`,
		t.seq, report.Status, storable(report.Message), b.now.UnixMilli(), string(encoded)).Scan(&charged)
	if err != nil {
		return err
	}
	if report.Result != nil {
		if err := b.charge(t, report.Result.Usage.Tokens()-charged); err != nil {
			return err
		}
	}
	_, err = b.exec(`DELETE FROM memos WHERE run = $1`, t.seq)
	return err
}

// forHistory leaves out of a report its secrets and the whole files that it carries.
func (t *turn) forHistory(report bot.Report) bot.Report {
	redact := t.q.opts.Redact
	if report.Status == "" || !Status(report.Status).Final() {
		report.Status = string(Errored)
	}
	report.Message = clip(redact(report.Message), maxMessage)
	if report.Result == nil {
		return report
	}
	result := *report.Result
	result.Changes, result.Edits = nil, nil
	result.Diff = clip(redact(result.Diff), maxText)
	report.Result = redactStrings(&result, redact)
	return report
}

// redactStrings returns a copy of result in which every text is redacted,
// whatever fields a Result comes to have.
func redactStrings(result *fixer.Result, redact func(string) string) *fixer.Result {
	var clean fixer.Result
	encoded, _ := json.Marshal(result) // a Result survives JSON
	_ = json.Unmarshal(encoded, &clean)
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			v.SetString(redact(v.String()))
		case reflect.Pointer:
			walk(v.Elem())
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					walk(value)
				}
			}
		}
	}
	walk(reflect.ValueOf(&clean))
	return &clean
}
