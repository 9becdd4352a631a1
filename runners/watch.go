package runners

import (
	"io"
	"sync"
	"time"

	"poing/runners/report"
)

const (
	watchEvery = 50 * time.Millisecond
	maxWatched = 1 << 20 // bytes of events that are read each time
)

// watcher is a parser that tells the scope of each result that it adds to a report.
type watcher struct {
	report.Parser
	report *report.Report
	tell   func(Test)
	seen   int
}

// watch makes a parser of into tell the scope, if that wants to know.
func (x *execution) watch(parser report.Parser, into *report.Report) report.Parser {
	if x.scope.OnTest == nil {
		return parser
	}
	return &watcher{Parser: parser, report: into, tell: x.scope.OnTest, seen: len(into.Cases)}
}

func (w *watcher) Line(line string) {
	w.Parser.Line(line)
	for _, c := range w.report.Cases[min(w.seen, len(w.report.Cases)):] {
		w.tell(testOf(c))
	}
	w.seen = len(w.report.Cases)
}

// watchEvents follows what a hook reports, until stop is called.
func (x *execution) watchEvents() (stop func()) {
	if x.scope.OnTest == nil {
		return func() {}
	}
	var watching sync.WaitGroup
	stopped := make(chan struct{})
	waited := func() bool {
		select {
		case <-stopped:
			return false
		case <-time.After(watchEvery):
			return true
		}
	}
	soFar := report.New(x.files())
	events := report.NewStream(x.watch(soFar.Events(), soFar))
	watching.Go(func() {
		for waited() {
			x.readOwn(eventsFile, func(file io.Reader) {
				for more := true; more; more = waited() {
					_, _ = io.CopyN(events, file, maxWatched)
				}
			})
		}
	})
	return func() { close(stopped); watching.Wait() }
}
