package jobs

import "slices"

// Status is where a run stands: one of these, or the Status of its [bot.Report].
type Status string

// The statuses of an unfinished run.
const (
	Received  Status = "received"  // stored; the sender is not checked yet
	Admitting Status = "admitting" // the sender is being checked
	Queued    Status = "queued"
	Running   Status = "running"
	Paused    Status = "paused"
)

// The final statuses that the queue itself gives.
const (
	Stopped Status = "stopped"
	Ignored Status = "ignored"
	Errored Status = "error"
	Applied Status = "applied" // of a request to stop other runs
)

// Unfinished lists the statuses of a run that has no result yet.
var Unfinished = []Status{Received, Admitting, Queued, Running, Paused}

// The same list in SQL, and those of it in which no worker has the run.
const (
	unfinished = `('received', 'admitting', 'queued', 'running', 'paused')`
	waiting    = `('received', 'queued', 'paused')`
)

// Final reports whether a run with this status has ended.
func (s Status) Final() bool { return !slices.Contains(Unfinished, s) }
