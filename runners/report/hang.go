package report

import (
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// Surefire and .NET write their reports only after the tests, so what was
// running when a run was cut short has to be read from the log.

var surefireClass = lazy.Regexp(`(?m)^(?:\[INFO\] )?Running ([\w.$]+)$`)

// SurefireHang names the test class that Maven was in when it was stopped.
func (r *Report) SurefireHang(log string) {
	for _, m := range slices.Backward(surefireClass().FindAllStringSubmatchIndex(log, -1)) {
		class, after := log[m[2]:m[3]], log[m[1]:]
		if file := r.files.ofClass(class); file != "" && !strings.Contains(after, "Time elapsed: ") {
			d := unfinished(class)
			d.Kind, d.Path = diag.Test, file
			r.Add(d)
			return
		}
	}
}

var (
	dotnetLimit   = lazy.Regexp(`(?m)^(?:Aborting test run: test run timeout of|Data collector 'Blame' message: The specified inactivity time)`)
	dotnetRunning = lazy.Regexp(`(?m)^The tests? running when the crash occurred: *\n((?:.+\n)+)`)
)

// DotnetHang notes whether the test platform's own limits ended a run, and
// fails the tests that it says were running.
func (r *Report) DotnetHang(log string) {
	r.TimedOut = r.TimedOut || dotnetLimit().MatchString(log)
	if strings.Contains(log, "The active test run was aborted") || strings.Contains(log, "Test Run Aborted") {
		r.EndEarly("the test host crashed, or a test ended it")
	}
	for _, m := range dotnetRunning().FindAllStringSubmatch(log, -1) {
		for line := range strings.Lines(m[1]) {
			name := strings.TrimSpace(line)
			method, _, _ := strings.Cut(name, "(")
			class := method[:max(strings.LastIndex(method, "."), 0)]
			r.record(r.files.ofDotnetClass(class), name, Failed, unfinished(name))
		}
	}
}
