package runners

import (
	"io"
	"slices"
	"sync"
	"time"

	"poing/runners/report"
)

const (
	watchEvery = 50 * time.Millisecond
	maxWatched = 256 << 10 // bytes of events, in which the first pass is looked for
)

func hasPass(cases []report.Case) bool {
	return slices.ContainsFunc(cases, func(c report.Case) bool { return c.Outcome == report.Passed })
}

// watcher is a parser that tells the scope when it has read of a pass.
type watcher struct {
	report.Parser
	x    *execution
	seen int
}

func (x *execution) watchOutput(parser report.Parser) report.Parser {
	if x.scope.OnPass == nil {
		return parser
	}
	return &watcher{Parser: parser, x: x}
}

func (w *watcher) Line(line string) {
	w.Parser.Line(line)
	cases := w.x.report.Cases
	if hasPass(cases[min(w.seen, len(cases)):]) {
		w.x.scope.OnPass()
	}
	w.seen = len(cases)
}

// watchEvents looks for a pass among what a hook has reported, until stop is called.
func (x *execution) watchEvents() (stop func()) {
	if x.scope.OnPass == nil {
		return func() {}
	}
	var watching sync.WaitGroup
	stopped := make(chan struct{})
	watching.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(watchEvery):
			}
			soFar := report.New(x.files())
			x.readOwn(eventsFile, func(file io.Reader) { report.Feed(soFar.Events(), io.LimitReader(file, maxWatched)) })
			if hasPass(soFar.Cases) {
				x.scope.OnPass()
				return
			}
		}
	})
	return func() { close(stopped); watching.Wait() }
}
