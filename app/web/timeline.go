package web

import (
	"cmp"
	"slices"
	"time"

	"poing/app/jobs"
	"poing/fixer"
	"poing/providers"
)

// timeline is a run's events as steps, and where its time and tokens went.
type timeline struct {
	Steps  []step
	Phases []share
	Usage  providers.Usage
}

// step is an event, joined with its end if it has one.
type step struct {
	jobs.Event
	Offset time.Duration // from the run's start
	Open   bool          // it is going on now
	Bar    bar
}

// bar is a stretch of the run's length, in per cent.
type bar struct{ Start, Width float64 }

// share is what one phase took. Phases overlap, so shares may add up to more than the run.
type share struct {
	Phase   fixer.Phase
	Elapsed time.Duration
	Bar     bar
}

func newTimeline(run jobs.Run, events []jobs.Event) timeline {
	var t timeline
	start, end := cmp.Or(run.Started, run.Created), run.Finished
	for _, e := range events {
		t.Usage.Add(e.Usage)
		t.add(e)
		if e.At.After(end) {
			end = e.At
		}
	}
	if result := run.Report.Result; result != nil && result.Usage.Tokens() > t.Usage.Tokens() {
		t.Usage = result.Usage
	}
	length := max(end.Sub(start), time.Millisecond)
	percent := func(d time.Duration) float64 { return min(max(100*float64(d)/float64(length), 0), 100) }
	later := map[fixer.Phase]bool{}
	for i := range slices.Backward(t.Steps) {
		s := &t.Steps[i]
		s.Offset = max(s.At.Sub(start), 0)
		s.Bar.Width = max(percent(s.Elapsed), 1)
		s.Bar.Start = min(percent(s.Offset), 100-s.Bar.Width)
		// A step that a crash cut short stays without an end.
		s.Open = !s.Done && run.Status == jobs.Running && !later[s.Phase] && !later[jobs.Queueing] && takesTime(s.Phase)
		later[s.Phase] = true
	}
	for _, s := range t.Steps {
		if s.Elapsed == 0 {
			continue
		}
		i := slices.IndexFunc(t.Phases, func(p share) bool { return p.Phase == s.Phase })
		if i < 0 {
			i, t.Phases = len(t.Phases), append(t.Phases, share{Phase: s.Phase})
		}
		p := &t.Phases[i]
		p.Elapsed += s.Elapsed
		p.Bar.Width = max(percent(p.Elapsed), 1)
	}
	return t
}

func takesTime(phase fixer.Phase) bool {
	return phase != fixer.Editing && phase != fixer.Judging && phase != jobs.Queueing
}

// add makes an event the end of the step that it closes, or else a new step.
func (t *timeline) add(e jobs.Event) {
	if e.Done && e.Elapsed > 0 {
		began := e.At.Add(-e.Elapsed)
		if s := t.opening(e, began); s != nil {
			e.Seq, e.At = s.Seq, s.At
			e.Text, e.Detail = cmp.Or(e.Text, s.Text), cmp.Or(e.Detail, s.Detail)
			e.Prompt, e.Diff = cmp.Or(e.Prompt, s.Prompt), cmp.Or(e.Diff, s.Diff)
			s.Event = e
			return
		}
		e.At = began
	}
	t.Steps = append(t.Steps, step{Event: e})
}

// opening finds the unfinished step of e's phase that began nearest to when e did.
func (t *timeline) opening(e jobs.Event, began time.Time) *step {
	var best *step
	nearest := time.Second
	for i := range t.Steps {
		s := &t.Steps[i]
		if gap := s.At.Sub(began).Abs(); !s.Done && s.Phase == e.Phase && s.Attempt == e.Attempt && gap <= nearest {
			best, nearest = s, gap
		}
	}
	return best
}
