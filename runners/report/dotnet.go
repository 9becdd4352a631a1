package report

import (
	"encoding/xml"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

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

// ofDotnetClass finds the file that is named after a C# class.
func (f *Files) ofDotnetClass(class string) string {
	return f.ending(class[strings.LastIndex(class, ".")+1:] + ".cs")
}

// trxFile gathers a TRX file, which names each test's class after the results.
type trxFile struct {
	results []trxResult
	classes map[string]string
}

func (t *trxFile) element(decoder *xml.Decoder, start xml.StartElement) {
	switch start.Name.Local {
	case "UnitTestResult":
		var result trxResult
		if decoder.DecodeElement(&result, &start) == nil && len(t.results) < maxCases {
			result.Message, result.Trace = brief.Ends(result.Message, maxDetail), brief.Ends(result.Trace, maxDetail)
			t.results = append(t.results, result)
		}
	case "UnitTest":
		var test struct {
			ID     string `xml:"id,attr"`
			Method struct {
				Class string `xml:"className,attr"`
			} `xml:"TestMethod"`
		}
		if decoder.DecodeElement(&test, &start) == nil && len(t.classes) < maxCases {
			t.classes[test.ID] = test.Method.Class
		}
	}
}

func (t *trxFile) end(r *Report) {
	// TRX lists results as they ended, which differs from run to run.
	slices.SortStableFunc(t.results, func(a, b trxResult) int { return strings.Compare(a.Name, b.Name) })
	for _, result := range t.results {
		r.trx(result, t.classes[result.ID])
	}
}

type trxResult struct {
	ID      string `xml:"testId,attr"`
	Name    string `xml:"testName,attr"`
	Outcome string `xml:"outcome,attr"`
	Message string `xml:"Output>ErrorInfo>Message"`
	Trace   string `xml:"Output>ErrorInfo>StackTrace"`
}

func (r *Report) trx(result trxResult, class string) {
	class, _, _ = strings.Cut(class, ",")
	name := result.Name
	if class != "" && !strings.HasPrefix(name, class) {
		name = class + "." + name
	}
	file := r.files.ofDotnetClass(class)
	switch result.Outcome {
	case "Passed":
		r.record(file, name, Passed, diag.Diagnostic{})
	case "NotExecuted", "Inconclusive":
		r.record(file, name, Skipped, diag.Diagnostic{})
	default:
		r.record(file, name, Failed, r.files.failure(result.Message, result.Trace))
	}
}
