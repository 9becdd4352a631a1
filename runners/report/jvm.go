package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// kotlinStyle is a message of Kotlin's compiler, in its new form and its old.
var kotlinStyle = lazy.Regexp(`^([ew]): (.+?\.kts?):(?:(\d+):(\d+)| \((\d+), (\d+)\):) (.+)$`)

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

// surefireTotal is the count that ends one run of Surefire or Failsafe. A class's own has its time as well.
var surefireTotal = lazy.Regexp(`^(?:\[[A-Z]+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$`)

// Surefire counts the failed tests in Maven's output, which exits with 0 when told to go on after them.
type Surefire struct {
	Parser
	report *Report
	failed int
}

// Surefire returns a parser that also hands each line to next.
func (r *Report) Surefire(next Parser) *Surefire { return &Surefire{Parser: next, report: r} }

// Line reads a line of the output.
func (s *Surefire) Line(line string) {
	if s.Parser.Line(line); strings.Contains(line, "Tests run: ") {
		if m := surefireTotal().FindStringSubmatch(strings.TrimSpace(plain(line))); m != nil {
			s.failed += number(m[1]) + number(m[2])
		}
	}
}

// Reconcile fails the run if its reports, once read, name fewer failures than its output counts.
func (s *Surefire) Reconcile() {
	unread := s.failed
	for _, c := range s.report.Cases {
		if c.Outcome == Failed {
			unread--
		}
	}
	if unread > 0 {
		s.report.Add(diag.Diagnostic{Kind: diag.Test, Message: "Maven counts failed tests that no report under target names: keep Surefire's reportsDirectory there"})
	}
}

// ofClass finds the file of a Java, Kotlin or Python class from its dotted name.
func (f *Files) ofClass(class string) string {
	class, _, _ = strings.Cut(class, "$")
	name := strings.ReplaceAll(class, ".", "/")
	// Kotlin's folders need not follow its packages.
	return cmp.Or(f.ending(name+".java"), f.ending(name+".kt"), f.ending(name+".groovy"), f.ending(name+".scala"),
		f.ending(name+".py"), f.ending(path.Dir(name)+".py"), f.ending(path.Base(name)+".kt"))
}
