package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
)

// event is a line that one of our own reporters wrote from inside a test
// runner. They write to a file, so nothing that a test prints is an event.
type event struct {
	// Event is begin or done for a whole run; start, at or end for a test, or for
	// a file if it has no Name; error for a file that could not be loaded; plan for
	// the Count of tests collected; and stopped if some of them will not run.
	Event            string
	File, Name       string
	Outcome          Outcome
	Message, Trace   string
	Frames           []diag.Frame // innermost first; if nil, they are read from Trace
	Line, Column     int          // in File; the column is in bytes
	Actual, Expected *string
	Count            int
	Subtest          bool
	Early            bool // the result counts only if the file never ends and gives its final ones
	Fixture          bool // the error came from set-up or tear-down, not from loading
}

type testKey struct{ file, name string }

type events struct {
	report  *Report
	running map[testKey]event
	runs    int // begun and not done

	planned, ended int
	stopped        string // why, in the reporter's words

	early     map[string][]event // by file
	earlySize int
}

// Events returns a parser for the file that our reporters write.
func (r *Report) Events() Parser { return r.newEvents() }

func (r *Report) newEvents() *events {
	return &events{report: r, running: map[testKey]event{}, early: map[string][]event{}}
}

func (p *events) Line(line string) {
	var e event
	if json.Unmarshal([]byte(line), &e) == nil {
		p.handle(e)
	}
}

func (p *events) handle(e event) {
	key := testKey{e.File, e.Name}
	switch e.Event {
	case "begin":
		p.runs++
	case "plan":
		p.planned += e.Count
	case "stopped":
		p.stopped = cmp.Or(p.stopped, e.Message)
	case "done":
		p.runs--
		maps.DeleteFunc(p.running, func(key testKey, _ event) bool { return key.name == "" })
	case "start", "at":
		if len(p.running) < maxDetailed {
			p.running[key] = e
		}
	case "end":
		delete(p.running, key)
		switch {
		case e.Name == "" && e.Outcome == "":
			delete(p.early, e.File)
		case !e.Early:
			p.record(e)
		case p.earlySize < 4*maxDocument:
			p.early[e.File], p.earlySize = append(p.early[e.File], e), p.earlySize+len(e.Name)+len(e.Message)+len(e.Trace)+100
		}
	case "error":
		delete(p.running, key)
		p.report.Add(p.report.files.loadError(e))
	}
}

func (p *events) record(e event) {
	if e.Outcome != "" {
		p.ended++
	}
	switch files := p.report.files; e.Outcome {
	case Passed, Skipped:
		p.report.record(files.name(e.File), e.Name, e.Outcome, diag.Diagnostic{})
	case Failed:
		p.report.record(files.name(e.File), e.Name, Failed, files.eventFailure(e))
	}
}

func (f *Files) eventFailure(e event) diag.Diagnostic {
	d := f.failure(e.Message, e.Trace)
	if e.Frames != nil {
		d.Frames = nil
		for _, frame := range e.Frames {
			d.Frames = f.frame(d.Frames, frame.Path, frame.Line, frame.Function)
		}
	}
	if len(d.Frames) == 0 {
		d.Frames = f.frame(nil, e.File, e.Line, "")
	}
	if e.Actual != nil && e.Expected != nil {
		d.Actual, d.Expected = *e.Actual, []string{*e.Expected}
	}
	if e.Subtest {
		d.Rule = RuleSubtest
	}
	return d
}

func (f *Files) loadError(e event) diag.Diagnostic {
	d := f.eventFailure(e)
	if d.Kind = diag.Compile; e.Fixture {
		d.Kind = diag.Test
	} else if file := f.resolve(e.File); file != "" && e.Line > 0 {
		d.Path, d.Span = file, at(e.Line, e.Column)
	} else if crash, ok := f.nodeCrash(plain(brief.Ends(e.Trace, 4*excerptHalf))); ok && e.Frames == nil {
		d = crash
	}
	if d.Path == "" && len(d.Frames) == 0 {
		d.Path = f.resolve(e.File)
	}
	return d
}

func (p *events) End() {
	for _, file := range slices.Sorted(maps.Keys(p.early)) {
		for _, e := range p.early[file] {
			p.record(e)
		}
	}
	keys := slices.SortedFunc(maps.Keys(p.running), func(a, b testKey) int {
		return cmp.Or(strings.Compare(a.file, b.file), strings.Compare(a.name, b.name))
	})
	for i, key := range keys {
		file := p.report.files.name(key.file)
		d := unfinished(cmp.Or(key.name, file))
		d.Frames = p.report.files.eventFailure(p.running[key]).Frames
		if key.name != "" {
			p.report.record(file, key.name, Failed, d)
		} else if i+1 == len(keys) || keys[i+1].file != key.file {
			// Only the file is known.
			if d.Kind = diag.Test; len(d.Frames) == 0 {
				d.Path = p.report.files.resolve(file)
			}
			p.report.Add(d)
		}
	}
	if p.runs > 0 && len(keys) == 0 && len(p.report.Diagnostics) == 0 {
		p.report.Add(diag.Diagnostic{Kind: diag.Test, Rule: RuleUnfinished, Message: "the test run ended before it was complete"})
	}
	how := p.stopped
	if len(keys) > 0 {
		last := keys[len(keys)-1]
		how = cmp.Or(how, "the process ended inside "+cmp.Or(last.name, p.report.files.name(last.file)))
	} else if p.runs > 0 {
		how = cmp.Or(how, "the process ended")
	}
	if how != "" {
		p.report.EndEarly(p.report.files.relative(how) + progress(p.ended, p.planned))
	}
}
