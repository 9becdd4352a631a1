package report

import (
	"cmp"
	"strconv"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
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
	report *Report
	locate func(name string) *goPackage
	name   string // whose output is being read
	output Excerpt
	// With -v, each of the package's tests so far. A later result replaces an
	// earlier one, which the test itself may have printed.
	tests  map[string]*goTextTest
	order  []string
	logged int
}

type goTextTest struct {
	outcome Outcome // "" until it is printed, which for a subtest is when its parent ends
	state   string  // the last of RUN, PAUSE and CONT
	output  string
}

var goResult = lazy.Regexp(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)

func (g *goText) Line(line string) {
	var m []string
	if strings.Contains(line, "--- ") {
		m = goResult().FindStringSubmatch(line)
	}
	switch name, starts := strings.CutPrefix(line, "=== RUN   "); {
	case starts && len(g.order) < maxCases:
		if g.turnTo(name); g.tests == nil {
			g.tests = map[string]*goTextTest{}
		}
		g.tests[name], g.order = &goTextTest{state: "RUN"}, append(g.order, name)
	case strings.HasPrefix(line, "=== "):
		g.turnTo(line[strings.LastIndexByte(line, ' ')+1:])
		if state, _, _ := strings.Cut(line[4:], " "); g.tests[g.name] != nil && (state == "PAUSE" || state == "CONT") {
			g.tests[g.name].state = state
		}
	case m != nil && g.tests[m[2]] != nil:
		g.turnTo(m[2])
		g.tests[m[2]].outcome = map[string]Outcome{"PASS": Passed, "FAIL": Failed, "SKIP": Skipped}[m[1]]
	case m != nil && m[1] == "FAIL":
		g.turnTo(m[2])
	case strings.HasPrefix(line, "FAIL") || strings.HasPrefix(line, "ok  "):
		if fields := strings.Fields(line); len(fields) > 1 && len(g.order) > 0 {
			g.close(g.locate(fields[1]))
		} else {
			g.turnTo("")
		}
	case g.name != "":
		g.report.TimedOut = g.report.TimedOut || strings.HasPrefix(line, goTimeout)
		g.output.Line(line)
	}
}

// turnTo puts away the output so far; what follows is the named test's.
func (g *goText) turnTo(name string) {
	if output, test := g.output.String(), g.tests[g.name]; test == nil && output != "" {
		g.report.unlisted(g.name, g.report.files.goFailure(g.report.files.Dir, output))
		if goPanic().MatchString(output) {
			g.report.EndEarly("the test binary ended inside " + g.name)
		}
	} else if test != nil && g.logged < maxDocument {
		test.output, g.logged = test.output+output, g.logged+len(output)
	}
	g.name, g.output = name, Excerpt{}
}

func (g *goText) End() { g.close(&goPackage{dir: g.report.files.Dir}) }

func (g *goText) close(p *goPackage) {
	g.turnTo("")
	for _, name := range g.order {
		var d diag.Diagnostic
		test, last := g.tests[name], g.order[len(g.order)-1]
		switch {
		case test.outcome == Failed:
			d = g.report.files.goFailure(p.dir, test.output)
		case test.outcome != "":
		case test.state != "PAUSE" && strings.HasPrefix(last, name+"/"):
			d = throughSubtest(name, nil)
		case test.state == "CONT" || test.state == "RUN" && name == last:
			d = g.report.cutShort(name, g.report.files.goFailure(p.dir, test.output))
		default:
			continue // it was waiting, or its result was never printed
		}
		if d.Rule == RuleUnfinished || goPanic().MatchString(d.Message) {
			g.report.EndEarly("the test binary ended inside " + name)
		}
		top, _, _ := strings.Cut(name, "/")
		g.report.printed(p.declared[top].Path, name, cmp.Or(test.outcome, Failed), d)
	}
	g.tests, g.order, g.logged = nil, nil, 0
}

// unittestText reads the failures that unittest and pytest print at the end.
type unittestText struct {
	report *Report
	name   string
	output Excerpt
}

var pythonHeading = lazy.Regexp(`^(?:(?:FAIL|ERROR): (\w+) \([\w.]+\)|_{3,} (\S.*?) _{3,}$)`)

func (u *unittestText) Line(line string) {
	if line != "" && strings.Contains("FE_", line[:1]) {
		if m := pythonHeading().FindStringSubmatch(line); m != nil {
			u.End()
			u.name = m[1] + m[2]
			return
		}
	}
	if strings.HasPrefix(line, "!!!") && strings.Contains(line, " stopping after ") {
		u.report.EndEarly("pytest stopped at a failure")
	}
	if strings.HasPrefix(line, "=====") || strings.HasPrefix(line, "Ran ") {
		u.End()
	} else if u.name != "" && !strings.HasPrefix(line, "-----") {
		u.output.Line(line)
	}
}

var pytestMessage = lazy.Regexp(`(?m)^E +(.+)$`)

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

	planned, ended int // at the top level
}

var (
	tapPlan   = lazy.Regexp(`^1\.\.(\d+)$`)
	tapStart  = lazy.Regexp(`^(?:TAP version \d+|1\.\.\d+)$`)
	tapResult = lazy.Regexp(`^\s*(not )?ok \d+(?: -)?(?: (.*?))??(?: # (?:(?i:(skip|todo))\b.*|time=[\d.]+m?s))?$`)
	tapError  = lazy.Regexp(`(?m)^\s*(?:error|message): (?:[|>]-?\n\s*)?(.*)`)
)

func (t *tap) Line(line string) {
	if strings.HasPrefix(line, "1..") {
		if m := tapPlan().FindStringSubmatch(line); m != nil {
			t.planned += number(m[1])
		}
	}
	if !t.started {
		t.started = len(line) < 20 && tapStart().MatchString(line)
		return
	}
	if strings.HasPrefix(line, "Bail out!") {
		t.report.EndEarly("it said: " + line)
	} else if m := tapResult().FindStringSubmatch(line); m != nil {
		if t.finish(); line[0] != ' ' {
			t.ended++
		}
		t.name, t.outcome = cmp.Or(m[2], "test "+strconv.Itoa(t.ended)), Passed
		if m[3] != "" {
			t.outcome = Skipped
		} else if m[1] != "" {
			t.outcome = Failed
		}
	} else if strings.TrimSpace(line) == "..." {
		t.finish()
	} else if t.outcome == Failed {
		t.output.Line(line)
	}
}

func (t *tap) End() {
	if t.finish(); t.ended > 0 && (t.ended < t.planned || t.planned == 0) {
		t.report.EndEarly("its TAP output ended" + cmp.Or(progress(t.ended, t.planned), " with no plan"))
	}
}

// finish records the test whose output was being read.
func (t *tap) finish() {
	if t.name != "" {
		var d diag.Diagnostic
		if trace := t.output.String(); trace != "" {
			d = t.report.files.failure(trace, trace)
			if m := tapError().FindStringSubmatch(trace); m != nil {
				d.Message = strings.Trim(m[1], `"'`)
			}
		}
		t.report.printed("", t.name, t.outcome, d)
	}
	t.name, t.outcome, t.output = "", "", Excerpt{}
}
