package runners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

// result judges what the job's command did.
func (j *job) result() Result {
	r := Result{Check: j.check.Check, Narrowed: j.narrowed}
	log := strings.TrimSpace(strings.ReplaceAll(j.log.String(), j.root("")+"/", ""))
	failed := j.exit.Status != 0 || j.exit.Limit != ""
	if failed && len(j.report.Cases) == 0 && len(j.report.Diagnostics) == 0 {
		j.report.Crash(j.log.String())
	}
	r.Tests, r.Diagnostics = j.tests()
	r.Diagnostics = append(j.failures(failed && len(r.Diagnostics) == 0), r.Diagnostics...)

	switch missing := j.missing(r, log); {
	case j.report.TimedOut:
		r.Status, r.Cause = TimedOut, "its tests did not end in time: if they need longer, raise test_timeout in poing.json, and any limit that the command itself sets"
	case j.exit.TimedOut:
		r.Status = TimedOut
		r.Cause = fmt.Sprintf("it did not end within %s: if it needs longer, raise test_timeout in poing.json or pass --test-timeout", j.timeout())
	case missing != "":
		r.Status, r.Cause, r.Tests, r.Diagnostics = NotRun, missing, nil, nil
	case j.exit.Limit != "":
		r.Status, r.Cause = Failed, "it was stopped: "+j.exit.Limit
	case j.report.Overflowed:
		r.Status, r.Cause = Failed, "it reported more results than Poing keeps: split it into several checks in poing.json"
	case len(r.Diagnostics) > 0:
		r.Status = Failed
		j.markMissing(r.Diagnostics)
	case len(r.Tests) == 0 && r.Check.Kind == Tests && j.foundNoTests(log):
		r.Status = NoTests
	case failed:
		r.Status = Failed
	default:
		r.Status = Passed
		return r
	}
	r.Output = strings.ToValidUTF8(brief.Ends(log, 8<<10), "?")
	if len(r.Diagnostics) == 0 && (r.Status == Failed || r.Status == TimedOut) {
		message := r.Check.Name + " failed: " + cmp.Or(r.Cause, fmt.Sprintf("exit status %d", j.exit.Status))
		kind := map[Kind]diag.Kind{Build: diag.Compile, Lint: diag.Lint, Tests: diag.Test}[r.Check.Kind]
		r.Diagnostics = []diag.Diagnostic{{Kind: kind, Severity: "error", Message: message, Detail: strings.ToValidUTF8(log[max(len(log)-2000, 0):], "")}}
	}
	for i := range r.Diagnostics {
		r.Diagnostics[i].Check = r.Check.Name
	}
	return r
}

var noTests = lazy.Regexp(`(?m)^(?:Ran 0 tests|=* ?no tests ran|=* ?\d+ deselected in|No tests found|(?:Error: )?No test files found|no packages to test)`)

// foundNoTests reports whether a run that named no test had none to run. Python's
// runners then exit with 5, and the others with 0 or 1.
func (j *job) foundNoTests(log string) bool {
	status, known := j.exit.Status, j.check.step.tool != nil
	return known && status == 0 || (status == 0 || status == 5 || known && status == 1) && noTests().MatchString(log)
}

// tests gives each test its ID, and returns the failed ones' diagnostics.
func (j *job) tests() (tests []Test, failures []diag.Diagnostic) {
	seen := make(map[string]int, len(j.report.Cases))
	for _, c := range j.report.Cases {
		name := strings.TrimPrefix(c.File+"::"+c.Name, "::")
		id := name
		for seen[name]++; seen[name] > 1; seen[name]++ {
			// A test may itself be called "x #2".
			if id = fmt.Sprintf("%s #%d", name, seen[name]); seen[id] == 0 {
				seen[id]++
				break
			}
		}
		tests = append(tests, Test{ID: id, File: c.File, Name: c.Name, Status: Status(c.Outcome)})
		if c.Failure != nil {
			c.Failure.Test = id
			failures = append(failures, *c.Failure)
		}
	}
	return tests, failures
}

// failures returns the diagnostics that belong to no test and fail the check.
// Warnings do so only if it failed and nothing else explains that.
func (j *job) failures(unexplained bool) []diag.Diagnostic {
	all := j.report.Diagnostics
	serious := slices.DeleteFunc(slices.Clone(all), func(d diag.Diagnostic) bool {
		// A command that succeeds may print anything, but a broken test run counts.
		return d.Severity == "warning" || j.exit.Status == 0 && d.Kind != diag.Test && len(d.Frames) == 0
	})
	if len(serious) == 0 && unexplained && (j.check.Kind == Lint || j.check.step.tool == nil && len(j.report.Cases) == 0 && isLint(all)) {
		return all
	}
	return serious
}

func isLint(diagnostics []diag.Diagnostic) bool {
	return !slices.ContainsFunc(diagnostics, func(d diag.Diagnostic) bool { return d.Kind != diag.Lint })
}
