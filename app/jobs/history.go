package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"poing/app/bot"
	"poing/fixer"
	"poing/webhook"
)

// ErrNotFound is returned for a run that is not in the history.
var ErrNotFound = errors.New("no such run")

// Queueing is the phase of the events that the queue itself records.
const Queueing fixer.Phase = "queue"

// Run is a request and what has become of it.
type Run struct {
	Seq       int64 // grows with each request
	ID        string
	Request   webhook.Request
	Status    Status
	Message   string    // the result in a line, or why the run waits
	Due       time.Time // of a waiting run: when it is next tried
	StoppedBy string
	Worker    string
	Tokens    int
	Cost      float64 // in dollars; 0 where the price is not known
	RetryOf   string  // the id of the run that this one repeats
	// Revision changes whenever the run or its timeline does.
	Revision string
	// Started and Finished are zero until then.
	Created, Started, Finished time.Time
	// Report is filled in by Get alone, once the run has finished.
	Report bot.Report
}

// CanRetry reports whether [Queue.Retry] takes the run.
func (r Run) CanRetry() bool {
	return r.Status.Final() && r.Status != Ignored && r.Request.Action != webhook.Stop
}

const runColumns = `seq, id, request, status, message, due, stopped_by, worker, tokens, CAST(cost AS DOUBLE PRECISION) / 1e6, retry_of,
	fence || '-' || timeline_bytes || '-' || status || '-' || length(stopped_by), created_at, started_at, finished_at`

func (r *Run) columns() []any {
	return []any{&r.Seq, &r.ID, jsonText{&r.Request}, &r.Status, &r.Message, millis{&r.Due}, &r.StoppedBy, &r.Worker, &r.Tokens, &r.Cost, &r.RetryOf,
		&r.Revision, millis{&r.Created}, millis{&r.Started}, millis{&r.Finished}}
}

// Get returns one run, with its report.
func (q *Queue) Get(ctx context.Context, id string) (Run, error) {
	var run Run
	err := q.db.reader.QueryRowContext(ctx, `SELECT `+runColumns+`, report FROM runs WHERE id = $1`, storable(id)).
		Scan(append(run.columns(), jsonText{&run.Report})...)
	if errors.Is(err, sql.ErrNoRows) {
		return run, ErrNotFound
	}
	return run, err
}

// Filter selects runs. Its zero fields select all.
type Filter struct {
	Repository string
	Status     Status
	Search     string // words that are all in the title, or a number with or without its #
	RetryOf    string
	Before     int64 // a Seq
}

// List returns up to limit runs, newest first.
func (q *Queue) List(ctx context.Context, filter Filter, limit int) ([]Run, error) {
	where, args := `TRUE`, []any{limit}
	arg := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	words := strings.Fields(searchable(filter.Search))
	// A search reads one index that has all its columns; any other would send it to each row.
	is := " = "
	if len(words) > 0 {
		is = " || '' = "
	}
	for _, word := range words {
		where += " AND " + matches(word, arg)
	}
	if filter.Repository != "" {
		where += " AND repository" + is + arg(storable(filter.Repository))
	}
	if filter.Status != "" {
		where += " AND status" + is + arg(storable(string(filter.Status)))
	}
	if filter.RetryOf != "" {
		where += " AND retry_of <> '' AND retry_of = " + arg(storable(filter.RetryOf))
	}
	if filter.Before > 0 {
		where += " AND seq < " + arg(filter.Before)
	}
	table := "runs"
	if len(words) > 0 {
		table = q.db.types.Replace("runs {{searching}}")
	}
	return collect(ctx, q.db.reader, func(row scanner) (run Run, err error) {
		err = row.Scan(run.columns()...)
		return run, err
	}, `SELECT `+runColumns+` FROM runs WHERE seq IN (SELECT seq FROM `+table+` WHERE `+where+` ORDER BY seq DESC LIMIT $1) ORDER BY seq DESC`, args...)
}

// matches is the condition for one word of a search.
func matches(word string, arg func(any) string) string {
	digits, onlyNumber := strings.CutPrefix(word, "#")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err == nil && onlyNumber {
		return "number = " + arg(number)
	}
	inTitle := "title LIKE " + arg("%"+strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(word)+"%") + ` ESCAPE '\'`
	if err == nil {
		return "(number = " + arg(number) + " OR " + inTitle + ")"
	}
	return inTitle
}

// searchable folds a title or a search. It keeps as much as GitHub allows a title.
func searchable(text string) string {
	letters := []rune(strings.ToLower(storable(text)))
	return string(letters[:min(len(letters), 256)])
}

// Event is an entry of a run's timeline.
type Event struct {
	Seq int64
	At  time.Time
	fixer.Event
}

// Timeline returns a run's events in order.
func (q *Queue) Timeline(ctx context.Context, run Run) ([]Event, error) {
	return collect(ctx, q.db.reader, func(row scanner) (e Event, err error) {
		err = row.Scan(&e.Seq, millis{&e.At}, jsonText{&e.Event})
		return e, err
	}, `SELECT seq, at, event FROM events WHERE run = $1 ORDER BY seq`, run.Seq)
}

// Repository is where one repository stands now.
type Repository struct {
	Name       string
	Unfinished map[Status]int
}

// Repositories returns those with a run in the history, by name.
func (q *Queue) Repositories(ctx context.Context) ([]Repository, error) {
	counts, err := q.counts(ctx)
	if err != nil {
		return nil, err
	}
	waiting := map[string]map[Status]int{}
	for _, c := range counts {
		if waiting[c.repository] == nil {
			waiting[c.repository] = map[Status]int{}
		}
		waiting[c.repository][c.status] = c.runs
	}
	return collect(ctx, q.db.reader, func(row scanner) (r Repository, err error) {
		err = row.Scan(&r.Name)
		r.Unfinished = waiting[r.Name]
		return r, err
	}, `SELECT name FROM repositories ORDER BY name`)
}

type count struct {
	repository string
	status     Status
	runs       int
}

// counts counts the unfinished runs.
func (q *Queue) counts(ctx context.Context) ([]count, error) {
	return collect(ctx, q.db.reader, func(row scanner) (c count, err error) {
		err = row.Scan(&c.repository, &c.status, &c.runs)
		return c, err
	}, `SELECT repository, status, count(*) FROM runs
		WHERE repository IN (SELECT name FROM repositories) AND status IN `+unfinished+` GROUP BY repository, status`)
}
