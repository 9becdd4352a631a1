package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

// cFailure matches how assert, GoogleTest, Catch, doctest and Unity place a failure.
var cFailure = lazy.Regexp(`(?m)^(?:\S+: )?([^\s:]+\.(?:c|cc|cpp|cxx|h|hh|hpp)):(\d+):(.*)$`)

// CTest reads the JUnit file of ctest, which gives a failure only as the test's
// output, and calls a test whose program was not built skipped.
func (r *Report) CTest(in io.Reader) {
	declared := r.files.cTests()
	elements(in, func(decoder *xml.Decoder, start xml.StartElement) {
		var test struct {
			Name    string       `xml:"name,attr"`
			Status  string       `xml:"status,attr"`
			Skipped junitFailure `xml:"skipped"`
			Failure junitFailure `xml:"failure"`
			Output  string       `xml:"system-out"`
		}
		if start.Name.Local != "testcase" || decoder.DecodeElement(&test, &start) != nil {
			return
		}
		file := declared[test.Name]
		switch {
		case test.Status == "run":
			r.record(file, test.Name, Passed, diag.Diagnostic{})
		case test.Status == "disabled" || strings.HasPrefix(test.Skipped.Message, "SKIP_"):
			r.record(file, test.Name, Skipped, diag.Diagnostic{})
		default:
			r.record(file, test.Name, Failed, r.files.cFailure(test.Output, cmp.Or(test.Skipped.Message, test.Failure.Message)))
		}
	})
}

func (f *Files) cFailure(output, reason string) diag.Diagnostic {
	output = plain(brief.Ends(output, 4*excerptHalf))
	for _, m := range cFailure().FindAllStringSubmatchIndex(output, -1) {
		text := strings.TrimSpace(output[m[6]:m[7]])
		if frames := f.frame(nil, output[m[2]:m[3]], number(output[m[4]:m[5]]), ""); frames != nil && !strings.HasSuffix(text, ":PASS") {
			if text == "Failure" || text == "FAILED:" { // the words follow
				text, _, _ = strings.Cut(brief.Start(output[m[1]:], maxMessage), "\n[")
			}
			return diag.Diagnostic{Message: text, Frames: frames, Detail: output}
		}
	}
	return diag.Diagnostic{Message: cmp.Or(brief.Line(output), reason), Detail: output}
}

var cTestMacro = lazy.Regexp(`(?m)^\s*(?:TEST(?:_F)?\(\s*(\w+),\s*(\w+)|TEST_CASE\(\s*"([^"]+)")`)

// cTests maps the names that CTest may give tests to their files: a file's own
// name, and those that it declares for GoogleTest, Catch or doctest.
func (f *Files) cTests() map[string]string {
	files := map[string]string{}
	for _, file := range f.List {
		if ext := path.Ext(file); (ext == ".c" || ext == ".cc" || ext == ".cpp" || ext == ".cxx") && strings.Contains(strings.ToLower(file), "test") {
			files[strings.TrimSuffix(path.Base(file), ext)] = file
			content, _ := f.Read(file)
			for _, m := range cTestMacro().FindAllStringSubmatch(string(content), -1) {
				files[cmp.Or(m[3], m[1]+"."+m[2])] = file
			}
		}
	}
	return files
}
