package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
)

// elements calls visit with each element of a document that it has not decoded itself.
func elements(in io.Reader, visit func(*xml.Decoder, xml.StartElement)) {
	decoder := xml.NewDecoder(in)
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	for {
		token, err := decoder.Token()
		if err != nil {
			return
		}
		if start, ok := token.(xml.StartElement); ok {
			visit(decoder, start)
		}
	}
}

// xml reads JUnit XML and TRX, a test at a time and at any depth.
func (r *Report) xml(in io.Reader) {
	trx := trxFile{classes: map[string]string{}}
	elements(in, func(decoder *xml.Decoder, start xml.StartElement) {
		var test junitCase
		if start.Name.Local != "testcase" {
			trx.element(decoder, start)
		} else if decoder.DecodeElement(&test, &start) == nil {
			r.junit(test)
		}
	})
	trx.end(r)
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
