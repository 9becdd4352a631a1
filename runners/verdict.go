package runners

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/runners/report"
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
	case j.exit.TimedOut || j.report.TimedOut:
		r.Status = TimedOut
		r.Cause = fmt.Sprintf("it did not end within %s: if it needs longer, raise test_timeout in poing.json or pass --test-timeout", j.suite.timeout)
	case missing != "":
		r.Status, r.Cause, r.Tests, r.Diagnostics = NotRun, missing, nil, nil
	case j.exit.Limit != "":
		r.Status, r.Cause = Failed, "it was stopped: "+j.exit.Limit
	case j.report.Overflowed:
		r.Status, r.Cause = Failed, "it reported more results than Poing keeps: split it into several checks in poing.json"
	case len(r.Diagnostics) > 0:
		r.Status = Failed
	case len(r.Tests) == 0 && r.Check.Kind == Tests && (!failed && j.check.step.tool != nil || foundNoTests().MatchString(log)):
		r.Status = NoTests
	case failed:
		r.Status = Failed
	default:
		r.Status = Passed
		return r
	}
	r.Output = report.Shorten(log, 8<<10)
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

var foundNoTests = pattern(`(?m)^(?:Ran 0 tests|=* ?no tests ran|=* ?\d+ deselected in|No tests found|(?:Error: )?No test files found|no packages to test)`)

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
	errors := slices.DeleteFunc(slices.Clone(all), func(d diag.Diagnostic) bool {
		// A command that succeeds may print anything, but a broken test run counts.
		return d.Severity == "warning" || j.exit.Status == 0 && d.Kind != diag.Test && len(d.Frames) == 0
	})
	if len(errors) == 0 && unexplained && (j.check.Kind == Lint || j.check.step.tool == nil && len(j.report.Cases) == 0 && isLint(all)) {
		return all
	}
	return errors
}

func isLint(diagnostics []diag.Diagnostic) bool {
	return !slices.ContainsFunc(diagnostics, func(d diag.Diagnostic) bool { return d.Kind != diag.Lint })
}

var (
	missingProgram = pattern(`(?m)(?:([^\s:]+): (?:command )?not found$|^make(?:\[\d+\])?: ([^\s:]+): No such file or directory$|python[\d.]*: No module named (\S+)$|no such command: .(\w+).)`)
	// missingSigns are tools' own words for what is not installed, with what to do.
	missingSigns = []struct {
		sign func() *regexp.Regexp
		step string
	}{
		{pattern(`(?m)^.*(?:module lookup disabled by|: dial tcp.*|: proxyconnect|: reading https?://\S+ [45]\d\d|missing go\.sum entry|go\.mod requires go >=|toolchain not available|updates to go\.mod needed).*$`), "run go mod download with a Go as new as go.mod asks for"},
		{pattern(`(?m)^error: (?:failed to (?:download|get|load source for)|no matching package named|rustup could not|.* is not installed for the toolchain).*$`), "run cargo fetch, with the toolchain that the project asks for"},
		{pattern(`(?m)^\[(?:ERROR|FATAL)\] .*(?:Could not resolve dependencies|could not be resolved|Non-resolvable parent POM|invalid target release|release version \d+ not supported).*$`), "run mvn dependency:go-offline, with the JDK that the project asks for"},
		{pattern(`(?m)error (?:NU1100|NU1101|NU1102|NU1301|NETSDK1004|NETSDK1045): .*$|^A compatible \.NET SDK was not found`), "run dotnet restore, with the SDK that the project asks for"},
		{pattern(`(?m)No binary for \w+ browser|Cannot start (?:Chrome|Firefox)\w*|browserType\.launch: Executable doesn't exist`), "install the browser that the tests drive"},
		{pattern(`(?m)error: unrecognized arguments: (?:--cov|-n\b|--timeout|--numprocesses).*$|ERROR: Missing required plugins.*$|Error importing plugin.*$`), "install the project's development dependencies"},
	}
	missingModule = pattern(`No module named '([\w.]+)'|Cannot find (?:module|package) '([^']+)'|Failed to (?:load url|resolve import) "?([^"\s]+)|library stub for module named "([\w.]+)"|Cannot find type definition file for '([^']+)'`)
)

// missing says which tool or dependency kept the check from running, or "".
func (j *job) missing(r Result, log string) string {
	if j.exit.Status == 0 || slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Status == Passed }) {
		return ""
	}
	const elsewhere = ", or name another command as test_command in poing.json"
	if len(r.Tests) == 0 {
		if m := missingProgram().FindStringSubmatch(log); m != nil && len(r.Diagnostics) == 0 {
			step := "install it"
			if t := j.check.step.tool; t != nil {
				step = t.install
			}
			return strings.Join(m[1:], "") + " is not installed: " + step + elsewhere
		}
		if (j.exit.Status == 126 || j.exit.Status == 127) && len(r.Diagnostics) == 0 {
			return "it could not be started (" + report.Shorten(log, 200) + "): mend that" + elsewhere
		}
		for _, m := range missingSigns {
			if line := m.sign().FindString(log); line != "" {
				return "its toolchain or dependencies are missing (" + report.Shorten(strings.TrimSpace(line), 300) + "): " + m.step
			}
		}
	}
	texts := []string{log}
	if len(r.Diagnostics) > 0 {
		texts = nil
		for _, d := range r.Diagnostics[:min(len(r.Diagnostics), 200)] {
			texts = append(texts, d.Message)
		}
	}
	for _, text := range texts {
		if m := missingModule().FindStringSubmatch(text); m != nil {
			if name := m[1] + m[4]; name != "" && j.suite.repo.pythonDependency(j.check.Dir, name) {
				return "the dependency " + name + " is not installed: install the project's dependencies, for example into .venv"
			} else if name := m[2] + m[3] + m[5]; name != "" && j.nodeDependency(name) {
				return "the dependency " + name + " is not installed: run " + j.suite.repo.packageManager(j.check.Dir) + " install"
			}
		}
	}
	return ""
}
