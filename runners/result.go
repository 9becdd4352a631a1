package runners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/report"
)

// result judges what the execution's command did.
func (x *execution) result() Result {
	r := Result{Check: x.check.Check, Narrowed: x.narrowed}
	log := strings.TrimSpace(strings.ReplaceAll(x.log.String(), x.root("")+"/", ""))
	failed := x.exit.Status != 0 || x.exit.Limit != ""
	if failed && len(x.report.Cases) == 0 && len(x.report.Diagnostics) == 0 {
		x.report.Crash(x.log.String())
	}
	r.Tests, r.Diagnostics = x.tests()
	r.Diagnostics = append(x.failures(failed && len(r.Diagnostics) == 0), r.Diagnostics...)

	r.EndedEarly, r.Printed = x.endedEarly(), slices.ContainsFunc(x.report.Cases, func(c report.Case) bool { return c.Printed })

	switch missing := x.missing(r, log); {
	case x.report.TimedOut:
		r.Status, r.Cause = TimedOut, "its tests did not end in time: if they need longer, raise test_timeout in poing.json, and any limit that the command itself sets"
	case x.exit.TimedOut:
		r.Status = TimedOut
		r.Cause = fmt.Sprintf("it did not end within %s: if it needs longer, raise test_timeout in poing.json", x.timeout())
	case missing != "":
		r.Status, r.Cause, r.Tests, r.Diagnostics, r.EndedEarly = NotRun, missing, nil, nil, ""
	case x.exit.Limit != "":
		r.Status, r.Cause = Failed, "it was stopped: "+x.exit.Limit
	case x.report.Overflowed:
		r.Status, r.Cause = Failed, "it reported more results than Poing keeps: split it into several checks in poing.json"
	case len(r.Diagnostics) > 0:
		r.Status = Failed
		x.markMissing(r.Diagnostics)
	case len(r.Tests) == 0 && r.Check.Kind == Tests && r.EndedEarly == "" && x.foundNoTests(log):
		r.Status = NoTests
	case failed:
		r.Status = Failed
	case r.EndedEarly != "":
		r.Status, r.Cause = Failed, r.EndedEarly
	case len(r.Tests) == 0 && r.Check.Kind == Tests && admitsFailure(log):
		r.Status, r.Cause = Failed, "it exits with 0, but its summary counts failed tests"
	default:
		r.Status = Passed
		return r
	}
	r.Output = strings.ToValidUTF8(brief.Ends(log, 8<<10), "?")
	if len(r.Diagnostics) == 0 && (r.Status == Failed || r.Status == TimedOut) {
		message := r.Check.Name + " failed: " + cmp.Or(r.Cause, fmt.Sprintf("exit status %d", x.exit.Status))
		kind := map[Kind]diag.Kind{Build: diag.Compile, Lint: diag.Lint, Tests: diag.Test}[r.Check.Kind]
		r.Diagnostics = []diag.Diagnostic{{Kind: kind, Severity: "error", Message: message, Detail: strings.ToValidUTF8(log[max(len(log)-2000, 0):], "")}}
	}
	if r.Check.Kind == Lint && slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Severity != "warning" }) {
		r.Warnings = slices.DeleteFunc(slices.Clone(x.report.Diagnostics), func(d diag.Diagnostic) bool { return d.Severity != "warning" })
	}
	for _, list := range [][]diag.Diagnostic{r.Diagnostics, r.Warnings} {
		for i := range list {
			list[i].Check = r.Check.Name
		}
	}
	return r
}

// endedEarly says how a suite stopped before its last test, or is "".
func (x *execution) endedEarly() string {
	switch status := x.exit.Status; {
	case x.check.Kind != Tests:
		return ""
	case x.timedOut():
		return "it ran out of time"
	case x.exit.Limit != "":
		return "it was stopped: " + x.exit.Limit
	case x.report.EndedEarly != "":
		return x.report.EndedEarly
	case x.check.step.tool == nil && slices.Contains(crashes, syscall.Signal(status-128)):
		return "it was ended by a signal: " + syscall.Signal(status-128).String()
	}
	return ""
}

// crashes are the signals that a shell reports, as 128 and their number, of a program that died.
var crashes = []syscall.Signal{syscall.SIGILL, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGTERM}

var noTests = lazy.Regexp(`(?m)^(?:Ran 0 tests|=* ?no tests ran|=* ?\d+ deselected in|No tests (?:found|were found|executed)|(?:Error: )?No test files found|no packages to test)`)

var failedCount = lazy.Regexp(`(?im)^\W*(?:tests? )?(?:failed|failures):\s*[1-9]\d*\b|\b[1-9]\d* (?:tests? )?failed\W*$|\b[1-9]\d* failed, \d+ passed`)

// admitsFailure reports whether the last lines of a log count a failure. Some
// home-made runners exit with 0 whatever happened.
func admitsFailure(log string) bool {
	lines := strings.Split(log, "\n")
	return failedCount().MatchString(strings.Join(lines[max(len(lines)-4, 0):], "\n"))
}

// foundNoTests reports whether a run that named no test had none to run. Python's
// runners then exit with 5, and the others with 0 or 1.
func (x *execution) foundNoTests(log string) bool {
	status, known := x.exit.Status, x.check.step.tool != nil && !x.check.step.tool.delegates
	return known && status == 0 || (status == 0 || status == 5 || known && status == 1) && noTests().MatchString(log)
}

func testOf(c report.Case) Test {
	return Test{ID: strings.TrimPrefix(c.File+"::"+c.Name, "::"), File: c.File, Name: c.Name, Status: Status(c.Outcome)}
}

// tests gives each test its ID, and returns the failed ones' diagnostics.
func (x *execution) tests() (tests []Test, failures []diag.Diagnostic) {
	seen := make(map[string]int, len(x.report.Cases))
	for _, c := range x.report.Cases {
		test := testOf(c)
		name, id := test.ID, test.ID
		for seen[name]++; seen[name] > 1; seen[name]++ {
			// A test may itself be called "x #2".
			if id = fmt.Sprintf("%s #%d", name, seen[name]); seen[id] == 0 {
				seen[id]++
				break
			}
		}
		test.ID = id
		if tests = append(tests, test); c.Failure != nil {
			c.Failure.Test = id
			failures = append(failures, *c.Failure)
		}
	}
	return tests, failures
}

// failures returns the diagnostics that belong to no test and fail the check.
// Warnings do so only if it failed and nothing else explains that.
func (x *execution) failures(unexplained bool) []diag.Diagnostic {
	all := x.report.Diagnostics
	serious := slices.DeleteFunc(slices.Clone(all), func(d diag.Diagnostic) bool {
		// A command that succeeds may print anything, but a broken test run counts.
		return d.Severity == "warning" || x.exit.Status == 0 && d.Kind != diag.Test && len(d.Frames) == 0
	})
	if len(serious) == 0 && unexplained && (x.check.Kind == Lint || x.check.step.tool == nil && len(x.report.Cases) == 0 && isLint(all)) {
		return all
	}
	return serious
}

func isLint(diagnostics []diag.Diagnostic) bool {
	return !slices.ContainsFunc(diagnostics, func(d diag.Diagnostic) bool { return d.Kind != diag.Lint })
}
