package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"poing/internal/diag"
	"poing/internal/lang"
)

// Document reads a report in any of the JSON and XML formats, which it tells
// apart by their shape. It ignores what it does not know.
func (r *Report) Document(reader io.Reader) {
	in := bufio.NewReader(reader)
	for {
		b, err := in.Peek(1)
		if err != nil {
			return
		}
		switch b[0] {
		case '<':
			r.xml(in)
			return
		case '[':
			r.array(json.NewDecoder(in))
			return
		case '{':
			r.object(json.NewDecoder(io.LimitReader(in, 4*maxDocument)))
			return
		}
		_, _ = in.Discard(1)
	}
}

// array reads the lists that ESLint, ruff and gcc write, an item at a time.
func (r *Report) array(decoder *json.Decoder) {
	if _, err := decoder.Token(); err != nil {
		return
	}
	for decoder.More() {
		var item struct {
			eslintFile
			ruffFinding
			gccFinding
			Message string
		}
		if decoder.Decode(&item) != nil {
			return
		}
		switch {
		case item.FilePath != "":
			r.eslint(item.eslintFile)
		case item.Filename != "":
			r.ruff(item.ruffFinding, item.Message)
		case len(item.Locations) > 0:
			r.gcc(item.gccFinding, item.Message)
		}
	}
}

func (r *Report) object(decoder *json.Decoder) {
	var document struct {
		SchemaVersion string
		Diagnostics   []checkFinding
		Runs          []sarifRun
		TestResults   []jestFile
		mypyFinding
	}
	if decoder.Decode(&document) != nil {
		return
	}
	for _, run := range document.Runs {
		r.sarif(run)
	}
	for _, file := range document.TestResults {
		r.jest(file)
	}
	if strings.HasPrefix(document.SchemaVersion, "poing.check.") || strings.HasPrefix(document.SchemaVersion, "point.core.check.") {
		for _, finding := range document.Diagnostics {
			r.checkJSON(finding)
		}
	}
	if m := document.mypyFinding; m.Severity == "error" && r.files.resolve(m.File) != "" {
		r.Add(diag.Diagnostic{Kind: diag.Compile, Path: r.files.resolve(m.File), Span: at(m.Line, m.Column+1), Rule: m.Code, Message: m.Message + " " + m.Hint})
	}
}

type mypyFinding struct {
	File, Message, Hint, Code, Severity string
	Line, Column                        int
}

type eslintFile struct {
	FilePath string
	Messages []struct {
		RuleID, Message                            string
		Severity, Line, Column, EndLine, EndColumn int
		Fatal                                      bool
		Fix                                        *struct {
			Range [2]int
			Text  string
		}
	}
}

func (r *Report) eslint(file eslintFile) {
	path := r.files.resolve(file.FilePath)
	for _, m := range file.Messages {
		d := diag.Diagnostic{Kind: diag.Lint, Path: path, Rule: m.RuleID, Message: m.Message, Span: diag.Span{
			Start: r.files.position(path, m.Line, m.Column, inUTF16),
			End:   r.files.position(path, m.EndLine, m.EndColumn, inUTF16),
		}}
		if path == "" {
			d.Message = file.FilePath + ": " + d.Message
		}
		if m.Severity < 2 {
			d.Severity = "warning"
		}
		if m.Fatal {
			d.Kind = diag.Compile
		}
		if m.Fatal && lang.IsDocument(path) { // where prose stops being JavaScript moves with each edit
			d.Message = "ESLint cannot parse this document"
		}
		if m.Fix != nil && path != "" && m.Fix.Range[0] >= 0 && m.Fix.Range[0] <= m.Fix.Range[1] {
			s := r.files.source(path)
			start := s.advance(0, m.Fix.Range[0], inUTF16)
			d.Fix = []diag.TextEdit{{Path: path, Start: start, End: s.advance(start, m.Fix.Range[1]-m.Fix.Range[0], inUTF16), Text: m.Fix.Text}}
		}
		r.Add(d)
	}
}

type ruffRange struct {
	Location struct{ Row, Column int }
	End      struct{ Row, Column int } `json:"end_location"`
}

type ruffFinding struct {
	ruffRange
	Filename, Code string
	Fix            struct {
		Applicability string
		Edits         []struct {
			ruffRange
			Content string
		}
	}
}

func (r *Report) ruff(finding ruffFinding, message string) {
	path := r.files.resolve(finding.Filename)
	span := func(at ruffRange) diag.Span {
		return diag.Span{
			Start: r.files.position(path, at.Location.Row, at.Location.Column, inRunes),
			End:   r.files.position(path, at.End.Row, at.End.Column, inRunes),
		}
	}
	d := diag.Diagnostic{Kind: diag.Lint, Path: path, Rule: finding.Code, Message: message, Span: span(finding.ruffRange)}
	if path == "" {
		d.Message = finding.Filename + ": " + message
	}
	if d.Rule == "" || d.Rule == "invalid-syntax" || d.Rule == "E999" {
		d.Kind = diag.Compile
	}
	// A notebook's places are within a cell, not within the file.
	if finding.Fix.Applicability == "safe" && path != "" && !strings.HasSuffix(path, ".ipynb") {
		for _, edit := range finding.Fix.Edits {
			s := span(edit.ruffRange)
			d.Fix = append(d.Fix, diag.TextEdit{Path: path, Start: s.Start.Offset, End: s.End.Offset, Text: edit.Content})
		}
	}
	r.Add(d)
}

type gccPlace struct {
	File   string
	Line   int
	Column int `json:"byte-column"`
}

type gccFinding struct {
	Kind, Option string
	Locations    []struct{ Caret, Finish gccPlace }
}

func (r *Report) gcc(finding gccFinding, message string) {
	if finding.Kind == "note" {
		return
	}
	caret, finish := finding.Locations[0].Caret, finding.Locations[0].Finish
	d := diag.Diagnostic{Kind: diag.Compile, Path: r.files.resolve(caret.File), Span: at(caret.Line, caret.Column), Rule: finding.Option, Message: message}
	if finish.Line > 0 {
		d.Span.End = at(finish.Line, finish.Column+1).Start
	}
	if finding.Kind == "warning" {
		d.Severity = "warning"
	}
	r.Add(d)
}

type sarifRun struct {
	ColumnKind string
	Results    []struct {
		RuleID, Level, Kind string
		Message             struct{ Text string }
		Suppressions        []struct{}
		Locations           []struct {
			PhysicalLocation struct {
				ArtifactLocation struct{ URI string }
				Region           struct{ StartLine, StartColumn, EndLine, EndColumn int }
			}
		}
	}
}

// sarif leaves a result's fixes out: the format does not say which are safe.
func (r *Report) sarif(run sarifRun) {
	width := inUTF16
	if run.ColumnKind == "unicodeCodePoints" {
		width = inRunes
	}
	for _, result := range run.Results {
		if cmp.Or(result.Kind, "fail") != "fail" || len(result.Suppressions) > 0 {
			continue
		}
		d := diag.Diagnostic{Kind: diag.Lint, Rule: result.RuleID, Message: cmp.Or(result.Message.Text, result.RuleID)}
		if result.Level != "error" {
			d.Severity = "warning"
		}
		if len(result.Locations) > 0 {
			where := result.Locations[0].PhysicalLocation
			d.Path = r.files.resolve("file://" + strings.TrimPrefix(where.ArtifactLocation.URI, "file://"))
			d.Span.Start = r.files.position(d.Path, where.Region.StartLine, where.Region.StartColumn, width)
			if where.Region.EndColumn > 0 {
				d.Span.End = r.files.position(d.Path, cmp.Or(where.Region.EndLine, where.Region.StartLine), where.Region.EndColumn, width)
			}
		}
		r.Add(d)
	}
}

// checkFinding is a diagnostic of poing check-json, or of point check-json.
type checkFinding struct {
	Code, Severity, Message, Path, Actual, Repair string
	Kind                                          diag.Kind
	Span                                          diag.Span
	Expected                                      json.RawMessage // a list; Point also gives one string
}

func (r *Report) checkJSON(finding checkFinding) {
	d := diag.Diagnostic{
		Kind: cmp.Or(finding.Kind, diag.Compile), Rule: finding.Code, Severity: finding.Severity, Message: finding.Message,
		Span: finding.Span, Actual: finding.Actual, Repair: clip(finding.Repair, maxMessage),
		// Point's path is a place in the syntax tree; its file is the one it was given.
		Path: cmp.Or(r.files.resolve(finding.Path), r.files.resolve(r.Subject)),
	}
	var one string
	if json.Unmarshal(finding.Expected, &one) == nil && one != "" {
		d.Expected = []string{one}
	} else if json.Unmarshal(finding.Expected, &d.Expected) != nil {
		d.Expected = nil
	}
	r.Add(d)
}

// jestFile is a file in the JSON report of Jest or Vitest.
type jestFile struct {
	Name, Status, Message string
	AssertionResults      []struct {
		AncestorTitles, FailureMessages []string
		Title                           string
		Status                          Outcome
	}
}

func (r *Report) jest(file jestFile) {
	path := r.files.resolve(file.Name)
	for _, test := range file.AssertionResults {
		name, text := strings.Join(append(test.AncestorTitles, test.Title), " > "), strings.Join(test.FailureMessages, "\n")
		switch test.Status {
		case Failed:
			r.record(path, name, Failed, r.files.failure(withoutFrames(text), text))
		case Passed:
			r.record(path, name, Passed, diag.Diagnostic{})
		default:
			r.record(path, name, Skipped, diag.Diagnostic{})
		}
	}
	if file.Status == "failed" && len(file.AssertionResults) == 0 {
		r.Add(r.files.loadError(event{File: file.Name, Message: file.Message, Trace: file.Message}))
	}
}
