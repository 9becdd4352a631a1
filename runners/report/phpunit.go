package report

import (
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// phpunit turns the messages that PHPUnit logs for TeamCity into events.
type phpunit struct {
	*events
	test event // the one that is running
	last Outcome
}

// PHPUnit returns a parser for the file of --log-teamcity.
func (r *Report) PHPUnit() Parser { return &phpunit{events: r.newEvents()} }

var (
	teamcityMessage   = lazy.Regexp(`^##teamcity\[(\w+) `)
	teamcityAttribute = lazy.Regexp(`(\w+)='((?:[^'|]|\|.)*)`)
	teamcityEscapes   = strings.NewReplacer("||", "|", "|'", "'", "|n", "\n", "|r", "\r", "|[", "[", "|]", "]")
	phpLocation       = lazy.Regexp(`^php_qn://(.+?)::\\?(?:.*\\)?([^\\:]+)::`)
	phpFrame          = lazy.Regexp(`^\s*(?:#\d+ )?(/.+\.php)(?::(\d+)$|\((\d+)\): )`)
	// phpRisky matches the remarks on tests that passed, which PHPUnit 9 logs as failures.
	phpRisky = lazy.Regexp(`^(?:\S*Risky\S* : )?(?:This test (?:did not perform|does not have a @covers|printed output|executed code|is annotated with)|Test code or tested code did not)`)
	phpFatal = lazy.Regexp(`(?m)^(?:PHP )?(?:(?:Parse|Fatal) error: +(.+?) in (/.+?)(?: on line |:)(\d+)|Message: +(.+)\nLocation: +(/.+):(\d+))$`)
)

func (p *phpunit) Line(line string) {
	m := teamcityMessage().FindStringSubmatch(line)
	if m == nil {
		return
	}
	field := map[string]string{}
	for _, a := range teamcityAttribute().FindAllStringSubmatch(line, -1) {
		field[a[1]] = teamcityEscapes.Replace(a[2])
	}
	switch m[1] {
	case "testCount":
		p.handle(event{Event: "plan", Count: number(field["count"])})
	case "testSuiteStarted":
		p.handle(event{Event: "begin"})
	case "testSuiteFinished":
		p.handle(event{Event: "done"})
	case "testStarted":
		p.test = event{Event: "start", Name: field["name"], Outcome: Passed}
		if at := phpLocation().FindStringSubmatch(field["locationHint"]); at != nil {
			p.test.File, p.test.Name = at[1], at[2]+"::"+field["name"]
		}
		p.handle(p.test)
	case "testIgnored":
		p.test.Outcome = Skipped
	case "testFailed":
		p.failed(field)
	case "testFinished":
		if p.test.Event == "start" {
			p.test.Event, p.last = "end", p.test.Outcome
			p.handle(p.test)
		}
	}
}

func (p *phpunit) failed(field map[string]string) {
	if p.test.Event != "start" { // a class could not be set up
		p.handle(event{Event: "error", Fixture: true, Message: field["name"] + ": " + field["message"], Trace: field["details"]})
		return
	}
	if phpRisky().MatchString(field["message"]) {
		return
	}
	p.test.Outcome, p.test.Message, p.test.Trace = Failed, field["message"], field["details"]
	if actual, expected := field["actual"], field["expected"]; field["type"] == "comparisonFailure" {
		p.test.Actual, p.test.Expected = &actual, &expected
	}
}

func (p *phpunit) End() {
	// No flag overrides stopOnFailure in phpunit.xml.
	if p.runs == 0 && p.ended < p.planned && p.last == Failed {
		p.stopped = "PHPUnit stopped at a failure, as its settings ask"
	}
	p.events.End()
}

// phpCrash finds the error that kept a PHP file from loading.
func (f *Files) phpCrash(log string) (diag.Diagnostic, bool) {
	m := phpFatal().FindStringSubmatch(log)
	if m == nil {
		return diag.Diagnostic{}, false
	}
	return diag.Diagnostic{Kind: diag.Compile, Message: m[1] + m[4], Path: f.resolve(m[2] + m[5]), Span: at(number(m[3]+m[6]), 0)}, true
}
