package report

import (
	"cmp"
	"strings"

	"poing/internal/diag"
)

// The parsers here read test runners' output for people, which is all there is
// when a script that Poing cannot see into starts them.

// unlisted records the failure of a test whose runner names no passing tests.
// As a Case it would seem to vanish once it is fixed.
func (r *Report) unlisted(name string, d diag.Diagnostic) {
	d.Kind, d.Message = diag.Test, name+": "+cmp.Or(d.Message, "failed")
	r.Add(d)
}

// goText reads go test without -json.
type goText struct {
	report  *Report
	verbose bool
	name    string // whose output is being read
	output  Excerpt
	logged  map[string]string // with -v, output comes before the result
}

var goResult = pattern(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)

func (g *goText) Line(line string) {
	if strings.HasPrefix(line, "=== ") {
		g.End()
		if fields := strings.Fields(line); len(fields) == 3 && (g.verbose || fields[1] == "RUN") {
			g.verbose, g.name = true, fields[2]
		}
		return
	}
	var m []string
	if strings.Contains(line, "--- ") {
		m = goResult().FindStringSubmatch(line)
	}
	switch {
	case m != nil && g.verbose:
		g.End()
		outcome := map[string]Outcome{"PASS": Passed, "FAIL": Failed, "SKIP": Skipped}[m[1]]
		g.report.record("", m[2], outcome, g.report.files.goFailure(g.report.files.Dir, g.logged[m[2]]))
		delete(g.logged, m[2])
	case m != nil && m[1] == "FAIL":
		g.End()
		g.name = m[2]
	case strings.HasPrefix(line, "FAIL") || strings.HasPrefix(line, "ok "):
		g.End()
	case g.name != "":
		g.output.Line(line)
	}
}

func (g *goText) End() {
	if output := g.output.String(); output != "" && !g.verbose {
		g.report.unlisted(g.name, g.report.files.goFailure(g.report.files.Dir, output))
	} else if output != "" && len(g.logged) < maxDetailed {
		if g.logged == nil {
			g.logged = map[string]string{}
		}
		g.logged[g.name] = output
	}
	g.name, g.output = "", Excerpt{}
}

// unittestText reads the failures that unittest and pytest print at the end.
type unittestText struct {
	report *Report
	name   string
	output Excerpt
}

var pythonHeading = pattern(`^(?:(?:FAIL|ERROR): (\w+) \([\w.]+\)|_{3,} (\S.*?) _{3,}$)`)

func (u *unittestText) Line(line string) {
	if line != "" && strings.Contains("FE_", line[:1]) {
		if m := pythonHeading().FindStringSubmatch(line); m != nil {
			u.End()
			u.name = m[1] + m[2]
			return
		}
	}
	if strings.HasPrefix(line, "=====") || strings.HasPrefix(line, "Ran ") {
		u.End()
	} else if u.name != "" && !strings.HasPrefix(line, "-----") {
		u.output.Line(line)
	}
}

var pytestMessage = pattern(`(?m)^E +(.+)$`)

func (u *unittestText) End() {
	if u.name == "" {
		return
	}
	trace := u.output.String()
	m := pytestMessage().FindStringSubmatch(trace)
	if m == nil {
		m = pythonError().FindStringSubmatch(trace)
	}
	if m != nil {
		u.report.unlisted(u.name, u.report.files.failure(m[1], trace))
	}
	u.name, u.output = "", Excerpt{}
}

// tap reads the Test Anything Protocol, as node and bats print it.
type tap struct {
	report  *Report
	started bool
	name    string
	outcome Outcome
	output  Excerpt
}

var (
	tapStart  = pattern(`^(?:TAP version \d+|1\.\.\d+)$`)
	tapResult = pattern(`^\s*(not )?ok \d+ (?:- )?(.*?)(?: # (?i:(skip|todo))\b.*)?$`)
	tapError  = pattern(`(?m)^\s*(?:error|message): (?:[|>]-?\n\s*)?(.*)`)
)

func (t *tap) Line(line string) {
	if !t.started {
		t.started = len(line) < 20 && tapStart().MatchString(line)
		return
	}
	if m := tapResult().FindStringSubmatch(line); m != nil {
		t.End()
		t.name, t.outcome = m[2], Passed
		if m[3] != "" {
			t.outcome = Skipped
		} else if m[1] != "" {
			t.outcome = Failed
		}
	} else if strings.TrimSpace(line) == "..." {
		t.End()
	} else if t.outcome == Failed {
		t.output.Line(line)
	}
}

func (t *tap) End() {
	if t.name != "" {
		var d diag.Diagnostic
		if trace := t.output.String(); trace != "" {
			d = t.report.files.failure(trace, trace)
			if m := tapError().FindStringSubmatch(trace); m != nil {
				d.Message = m[1]
			}
		}
		t.report.record("", t.name, t.outcome, d)
	}
	t.name, t.outcome, t.output = "", "", Excerpt{}
}
