package report

import (
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// Bun reads bun test. The results are in its JUnit file, but only the output
// says why a test failed, or that a file could not be loaded.
type Bun struct {
	// Began is set once a file of tests has been started.
	Began bool

	report   *Report
	log      *Excerpt
	file     string
	output   Excerpt // since the last result
	between  bool    // an error outside any test is being printed
	failures map[testKey]string
}

// Bun returns a parser for the output of bun test, which also goes to log.
func (r *Report) Bun(log *Excerpt) *Bun {
	return &Bun{report: r, log: log, failures: map[testKey]string{}}
}

var (
	bunResult = lazy.Regexp(`^\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$`)
	bunError  = lazy.Regexp(`(?ms)^(?:error|\w*Error): .*`)
)

// Line implements Parser.
func (b *Bun) Line(line string) {
	b.log.Line(line)
	heading, isHeading := strings.CutSuffix(strings.TrimPrefix(line, "::group::"), ":")
	switch m := bunResult().FindStringSubmatch(line); {
	case m != nil:
		if key := (testKey{b.file, m[2]}); m[1] == "fail" && b.failures[key] == "" && len(b.failures) < maxDetailed {
			b.failures[key] = b.output.String()
		}
	case line == "# Unhandled error between tests":
		b.between = true
	case b.between && strings.HasPrefix(line, "-----"):
		if output := b.output.String(); output != "" {
			d := b.failure(output)
			if d.Kind, b.between = diag.Compile, false; len(d.Frames) == 0 {
				d.Path = b.file
			}
			b.report.Add(d)
		}
	case isHeading && b.report.files.resolve(heading) != "":
		b.file, b.Began = b.report.files.resolve(heading), true
	default:
		b.output.Line(line)
		return
	}
	b.output = Excerpt{}
}

// End implements Parser.
func (b *Bun) End() {}

func (b *Bun) failure(output string) diag.Diagnostic {
	message, _, _ := strings.Cut(strings.TrimPrefix(bunError().FindString(output), "error: "), "\n    ")
	return b.report.files.failure(message, output)
}

// Results reads the JUnit file, where suites nest within their file's.
func (b *Bun) Results(in io.Reader) {
	type suite struct {
		Name  string `xml:"name,attr"`
		Tests []struct {
			junitCase
			Line string `xml:"line,attr"`
		} `xml:"testcase"`
		Suites []suite `xml:"testsuite"`
	}
	var walk func(file string, names []string, s suite)
	walk = func(file string, names []string, s suite) {
		for _, test := range s.Tests {
			switch name := strings.Join(append(slices.Clip(names), test.Name), " > "); {
			case len(test.Failures) > 0:
				d := b.failure(b.failures[testKey{file, name}])
				if len(d.Frames) == 0 {
					d.Frames = b.report.files.frame(nil, path.Join(b.report.files.Root, file), number(test.Line), "")
				}
				b.report.record(file, name, Failed, d)
			case test.Skipped != nil:
				b.report.record(file, name, Skipped, diag.Diagnostic{})
			default:
				b.report.record(file, name, Passed, diag.Diagnostic{})
			}
		}
		for _, inner := range s.Suites {
			walk(file, append(slices.Clip(names), inner.Name), inner)
		}
	}
	elements(in, func(decoder *xml.Decoder, start xml.StartElement) {
		var file suite
		if start.Name.Local == "testsuite" && decoder.DecodeElement(&file, &start) == nil {
			walk(b.report.files.resolve(file.Name), nil, file)
		}
	})
}
