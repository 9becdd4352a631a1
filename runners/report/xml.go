package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
)

// xml reads JUnit XML and .NET's TRX, a test at a time and at any depth.
func (r *Report) xml(in io.Reader) {
	decoder := xml.NewDecoder(in)
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	var trx []trxResult
	classes := map[string]string{}
	for {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "testcase":
			var test junitCase
			if decoder.DecodeElement(&test, &start) == nil {
				r.junit(test)
			}
		case "UnitTestResult":
			var result trxResult
			if decoder.DecodeElement(&result, &start) == nil && len(trx) < maxCases {
				result.Message, result.Trace = brief.Ends(result.Message, maxDetail), brief.Ends(result.Trace, maxDetail)
				trx = append(trx, result)
			}
		case "UnitTest":
			var test struct {
				ID     string `xml:"id,attr"`
				Method struct {
					Class string `xml:"className,attr"`
				} `xml:"TestMethod"`
			}
			if decoder.DecodeElement(&test, &start) == nil && len(classes) < maxCases {
				classes[test.ID] = test.Method.Class
			}
		}
	}
	// TRX lists results as they ended, which differs from run to run.
	slices.SortStableFunc(trx, func(a, b trxResult) int { return strings.Compare(a.Name, b.Name) })
	for _, result := range trx {
		r.trx(result, classes[result.ID])
	}
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Name     string         `xml:"name,attr"`
	Class    string         `xml:"classname,attr"`
	File     string         `xml:"file,attr"`
	Failures []junitFailure `xml:"failure"`
	Errors   []junitFailure `xml:"error"`
	Skipped  *struct{}      `xml:"skipped"`
}

func (r *Report) junit(test junitCase) {
	file, name := cmp.Or(r.files.resolve(test.File), r.files.resolve(test.Class)), test.Name
	if file == "" {
		file = r.files.ofClass(test.Class)
	}
	if r.files.resolve(test.Class) == "" && test.Class != "" {
		name = test.Class + "." + name
	}
	switch failures := append(test.Failures, test.Errors...); {
	case len(failures) > 0:
		message := cmp.Or(failures[0].Message, brief.Line(failures[0].Text))
		if class := failures[0].Type; len(test.Failures) == 0 && class != "" && !strings.Contains(message, class) {
			message = class + ": " + message
		}
		r.record(file, name, Failed, r.files.failure(message, failures[0].Text))
	case test.Skipped != nil:
		r.record(file, name, Skipped, diag.Diagnostic{})
	default:
		r.record(file, name, Passed, diag.Diagnostic{})
	}
}

// ofClass finds the file of a Java, Kotlin or Python class from its dotted name.
func (f *Files) ofClass(class string) string {
	class, _, _ = strings.Cut(class, "$")
	name := strings.ReplaceAll(class, ".", "/")
	return cmp.Or(f.ending(name+".java"), f.ending(name+".kt"), f.ending(name+".py"), f.ending(path.Dir(name)+".py"))
}

// ofDotnetClass finds the file that is named after a C# class.
func (f *Files) ofDotnetClass(class string) string {
	return f.ending(class[strings.LastIndex(class, ".")+1:] + ".cs")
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
