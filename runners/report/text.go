package report

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// text reads the output of a command that could be any tool.
type text struct {
	log     *Excerpt
	report  *Report
	parsers []Parser
	goTest  *GoTest
	cargo   Parser

	document []byte // JSON or XML that has begun and not ended
	depth    int
	// cargoStopped is set while cargo's last word is that one test binary failed.
	cargoStopped bool
}

// Text returns a parser for every format that is known. modules and log are as
// for GoTest. Unless tests is set it looks only for diagnostics, since the
// results of tests come from somewhere that their own printing cannot reach.
func (r *Report) Text(modules map[string]string, log *Excerpt, tests bool) Parser {
	t := &text{log: log, report: r, parsers: []Parser{&compilers{report: r}}}
	if tests {
		goTest := r.GoTest(modules, log)
		t.goTest, t.cargo = goTest, r.Cargo(&Excerpt{})
		t.parsers = append(t.parsers, t.cargo, &goText{report: r, locate: goTest.locate}, &unittestText{report: r}, &tap{report: r})
	}
	return t
}

// Log returns a parser that only fills log, for a tool whose results all come
// from elsewhere.
func Log(log *Excerpt) Parser { return logOnly{log} }

type logOnly struct{ *Excerpt }

func (logOnly) End() {}

func (t *text) Line(line string) {
	if t.goTest != nil && (strings.HasPrefix(line, `{"Time":`) || strings.HasPrefix(line, `{"ImportPath":`)) {
		t.goTest.Line(line)
		return
	}
	if t.cargo != nil && strings.HasPrefix(line, `{"reason":`) {
		t.cargo.Line(line)
		return
	}
	t.log.Line(line)
	t.gather(line)
	if strings.HasPrefix(line, "error: ") {
		// With --no-fail-fast, a count of the failed targets follows.
		t.cargoStopped = strings.HasPrefix(line, "error: test failed, to rerun")
	}
	for _, parser := range t.parsers {
		parser.Line(line[:min(len(line), maxLine)])
	}
}

var documentStart = lazy.Regexp(`^(?:[{\[]\s*$|\{\s*"|\[\s*\{|<\?xml|<testsuite)`)

// gather collects a JSON or XML report that is printed among other output.
func (t *text) gather(line string) {
	if len(t.document) == 0 && (line == "" || !strings.Contains("{[<", line[:1]) || !documentStart().MatchString(line[:min(len(line), 80)])) {
		return
	}
	t.document = append(append(t.document, line...), '\n')
	ended := false
	if t.document[0] == '<' {
		t.depth += strings.Count(line, "<testsuite") - strings.Count(line, "</testsuite")
		ended = t.depth <= 0 && strings.Contains(line, "</testsuite") || strings.Contains(line, "</testsuites>")
	} else {
		t.depth += nesting(line)
		ended = t.depth <= 0
	}
	if ended || len(t.document) > maxDocument {
		t.flush()
	}
}

func (t *text) flush() {
	if t.goTest != nil || len(t.document) > 0 && t.document[0] != '<' {
		t.report.Document(bytes.NewReader(t.document))
	}
	t.document, t.depth = t.document[:0], 0
}

// nesting is the number of JSON brackets that line opens and leaves open.
func nesting(line string) int {
	depth, quoted := 0, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth
}

func (t *text) End() {
	t.flush()
	if t.goTest != nil {
		t.goTest.End()
		for _, name := range slices.Sorted(maps.Keys(t.goTest.Crashed)) {
			t.report.EndEarly(GoCrash(name))
		}
	}
	for _, parser := range t.parsers {
		parser.End()
	}
	if t.cargoStopped {
		t.report.EndEarly("cargo stopped at the first test binary that failed")
	}
}
