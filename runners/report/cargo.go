package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

// cargo reads cargo's JSON messages, and the text of Rust's test harness,
// which has no stable form for machines.
type cargo struct {
	report *Report
	log    *Excerpt
	roots  map[string]string // a test binary's name to its crate's root file
	root   string

	announced int // how many tests the running binary has; 0 between binaries
	results   map[string]Outcome
	outputs   map[string]string
	running   []string
	listing   bool   // the results are over, and failed tests' output follows
	summed    bool   // the harness has printed its summary
	name      string // whose output is being read
	output    Excerpt
}

// Cargo returns a parser for cargo with --message-format=json. log gets the
// output as a person would see it.
func (r *Report) Cargo(log *Excerpt) Parser {
	return &cargo{report: r, log: log, roots: map[string]string{}}
}

var (
	rustBinary  = lazy.Regexp(`^\s+Running (?:unittests )?(\S+) \((.+)\)$`)
	rustCount   = lazy.Regexp(`^running (\d+) tests?$`)
	rustResult  = lazy.Regexp(`^test (.+?)(?: - should panic| - compile(?: fail)?)? (?:\.\.\. ?(ok$|FAILED$|ignored)?|(has been running for over))`)
	rustSection = lazy.Regexp(`^---- (.+) stdout ----$`)
	rustPanic   = lazy.Regexp(`(?s)panicked at ([^\n]+?):(\d+):(\d+):\n(.*?)(?:\nstack backtrace:|\nnote: |$)`)
	rustDoctest = lazy.Regexp(`^(\S+) - (.*?) ?\(line (\d+)\)$`)
)

func (c *cargo) Line(line string) {
	if c.announced == 0 && strings.HasPrefix(line, `{"reason":`) {
		c.message(line)
		return
	}
	c.log.Line(line)
	if c.announced == 0 || strings.HasPrefix(line, "     Running ") {
		if m := rustCount().FindStringSubmatch(line); m != nil {
			c.announced, c.results, c.outputs = number(m[1]), map[string]Outcome{}, map[string]string{}
		} else if strings.Contains(line, " Running ") {
			if m := rustBinary().FindStringSubmatch(line); m != nil {
				c.End()
				c.root = cmp.Or(c.roots[path.Base(m[2])], c.report.files.resolve(m[1]))
			}
		}
		return
	}
	if m := rustSection().FindStringSubmatch(line); m != nil || line == "failures:" {
		c.keepOutput()
		if c.listing = true; m != nil {
			c.name = m[1]
		}
	} else if strings.HasPrefix(line, "test result: ") && c.name == "" {
		c.running, c.summed = nil, true
		c.End()
	} else if strings.HasPrefix(line, "   Doc-tests ") {
		c.End()
	} else if m := rustResult().FindStringSubmatch(line); m != nil && !c.listing && len(c.results)+len(c.running) < maxCases {
		outcome := map[string]Outcome{"ok": Passed, "FAILED": Failed, "ignored": Skipped}[m[2]]
		if outcome == "" {
			c.running = append(c.running, m[1])
		} else if c.results[m[1]] != Failed {
			c.results[m[1]] = outcome
		}
	} else {
		c.output.Line(line)
	}
}

func (c *cargo) keepOutput() {
	if c.name != "" && len(c.outputs) < maxDetailed {
		c.outputs[c.name] = c.output.String()
	}
	c.name, c.output = "", Excerpt{}
}

// End closes the running binary's results.
func (c *cargo) End() {
	if c.announced == 0 {
		return
	}
	unclaimed := c.output.String()
	c.keepOutput()
	for _, name := range slices.Sorted(maps.Keys(c.results)) {
		c.result(name, c.results[name], c.failure(c.outputs[name]))
	}
	told := c.summed && len(c.results) == c.announced
	for _, name := range c.running {
		if c.results[name] == "" {
			d := unfinished(name)
			d.Detail, told = unclaimed, true
			c.result(name, Failed, d)
		}
	}
	if !c.summed {
		c.report.EndEarly("the test binary of " + cmp.Or(c.root, "a crate") + " ended" + progress(len(c.results), c.announced))
	}
	// With --quiet no test is named, and only failures can be read.
	if c.summed && len(c.results) == 0 {
		for _, name := range slices.Sorted(maps.Keys(c.outputs)) {
			c.report.unlisted(name, c.failure(c.outputs[name]))
		}
	} else if !told {
		c.report.Add(diag.Diagnostic{Kind: diag.Test, Rule: RuleUnfinished, Path: c.root, Detail: unclaimed,
			Message: "the test binary did not report each of its tests once: one hung, crashed or ended the process"})
	}
	c.announced, c.running, c.listing, c.summed = 0, nil, false, false
}

func (c *cargo) result(name string, outcome Outcome, d diag.Diagnostic) {
	files := c.report.files
	if m := rustDoctest().FindStringSubmatch(name); m != nil {
		// The line is no part of the name, because it moves.
		file := files.resolve(m[1])
		d.Path, d.Span = file, at(number(m[3]), 0)
		c.report.printed(file, "doc "+m[2], outcome, d)
		return
	}
	file := c.root
	for module := path.Dir(strings.ReplaceAll(name, "::", "/")); module != "." && module != "/"; module = path.Dir(module) {
		base := path.Join(path.Dir(c.root), module)
		if i := slices.IndexFunc([]string{base + ".rs", base + "/mod.rs"}, files.has); i >= 0 {
			file = base + []string{".rs", "/mod.rs"}[i]
			break
		}
	}
	c.report.printed(file, name, outcome, d)
}

func (c *cargo) failure(output string) diag.Diagnostic {
	files := c.report.files
	m := rustPanic().FindStringSubmatch(output)
	if m == nil {
		return diag.Diagnostic{Message: brief.Line(output), Detail: output}
	}
	d := files.failure(m[4], output)
	d.Detail, _, _ = strings.Cut(output, "stack backtrace:")
	if len(d.Frames) == 0 {
		d.Frames = files.frame(nil, m[1], number(m[2]), "")
	}
	if file := files.resolve(m[1]); file != "" {
		d.Path, d.Span.Start = file, files.position(file, number(m[2]), number(m[3]), inRunes)
	}
	return d
}

type rustSpan struct {
	File          string  `json:"file_name"`
	Start         int     `json:"byte_start"`
	End           int     `json:"byte_end"`
	Line          int     `json:"line_start"`
	Column        int     `json:"column_start"`
	EndLine       int     `json:"line_end"`
	EndColumn     int     `json:"column_end"`
	Primary       bool    `json:"is_primary"`
	Label         string  `json:"label"`
	Replacement   *string `json:"suggested_replacement"`
	Applicability string  `json:"suggestion_applicability"`
	Expansion     *struct{ Span rustSpan }
}

type rustMessage struct {
	Message, Level, Rendered string
	Code                     struct{ Code string }
	Spans                    []rustSpan
	Children                 []rustMessage
}

func (c *cargo) message(line string) {
	var m struct {
		Executable string
		Target     struct {
			Source string `json:"src_path"`
		}
		Message rustMessage
	}
	if json.Unmarshal([]byte(line), &m) != nil {
		return
	}
	if m.Executable != "" {
		c.roots[path.Base(m.Executable)] = c.report.files.resolve(m.Target.Source)
	}
	for line := range strings.Lines(m.Message.Rendered) {
		c.log.Line(strings.TrimSuffix(line, "\n"))
	}
	if i := slices.IndexFunc(m.Message.Spans, func(s rustSpan) bool { return s.Primary }); i >= 0 {
		c.diagnostic(m.Message, m.Message.Spans[i])
	}
}

func (c *cargo) diagnostic(m rustMessage, span rustSpan) {
	files := c.report.files
	d := diag.Diagnostic{Kind: diag.Compile, Rule: m.Code.Code, Message: m.Message, Detail: m.Rendered}
	if span.Label != "" {
		d.Message += ": " + span.Label
	}
	for files.resolve(span.File) == "" && span.Expansion != nil {
		span = span.Expansion.Span // out of a library's macro, to its call
	}
	d.Path = files.resolve(span.File)
	d.Span = diag.Span{Start: files.position(d.Path, span.Line, span.Column, inRunes), End: files.position(d.Path, span.EndLine, span.EndColumn, inRunes)}
	if m.Level == "warning" {
		d.Severity = "warning"
	}
	if d.Rule != "" && !strings.HasPrefix(d.Rule, "E") {
		d.Kind = diag.Lint
	}
	for _, child := range m.Children {
		var fix []diag.TextEdit
		for _, s := range child.Spans {
			if s.Replacement == nil {
				continue
			}
			if file := files.resolve(s.File); file != "" && s.Applicability == "MachineApplicable" {
				fix = append(fix, diag.TextEdit{Path: file, Start: s.Start, End: s.End, Text: *s.Replacement})
			}
			if content := files.source(d.Path).content; s.File == span.File && s.Start == span.Start && s.End == span.End &&
				*s.Replacement != "" && 0 <= s.Start && s.Start < s.End && s.End <= len(content) {
				d.Actual, d.Expected = string(content[s.Start:s.End]), append(d.Expected, *s.Replacement)
			}
		}
		// Each child is an alternative, so only one child's edits make a fix.
		if d.Fix == nil && len(fix) == len(child.Spans) {
			d.Fix = fix
		}
		if child.Level == "help" && len(child.Spans) > 0 && child.Spans[0].Replacement != nil {
			d.Message += "; " + child.Message
			if text := strings.TrimSpace(*child.Spans[0].Replacement); text != "" {
				d.Message += ": `" + text + "`"
			}
		}
	}
	c.report.Add(d)
}
