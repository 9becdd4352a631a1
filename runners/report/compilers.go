package report

import (
	"cmp"
	"path"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

var (
	colonStyle   = lazy.Regexp(`^([^\s:][^:]*):(\d+)(?::(\d+))?(?::\d+:\d+)?:? (?:- )?(?:(?i:(fatal error|error|warning|note))(?: (TS\d+))?: )?(.+)$`)
	parenStyle   = lazy.Regexp(`^\s*(?:\d+>)?([^\s(].*?)\((\d+),(\d+)(?:,\d+,\d+)?\): (error|warning) (\w+): (.+?)(?: \[[^\]]+proj[^\]]*\])?$`)
	mavenStyle   = lazy.Regexp(`^\[(ERROR|WARNING)\] (.+?):\[(\d+),(\d+)\] (.+)$`)
	trailingRule = lazy.Regexp(`^(.+?) +(?:\[([\w=+-]+)\]|\(([a-z][a-z0-9-]+)\))$`)
	leadingRule  = lazy.Regexp(`^([A-Z]{1,5}\d{3,4}) (?:\[\*\] )?(.+)$`)
)

// located reads a line that starts with a place in one of the repository's
// files, as Go, gcc, mypy, gdlint, tsc, MSBuild, javac and Maven print them.
func (f *Files) located(line string) (diag.Diagnostic, bool) {
	d := diag.Diagnostic{Kind: diag.Compile}
	line = strings.TrimPrefix(line, "vet: ") // which marks a type error
	if len(line) > maxLine || !strings.Contains(line, ":") {
		return d, false
	}
	if strings.Contains(line, "): ") {
		if m := parenStyle().FindStringSubmatch(line); m != nil {
			d.Path, d.Severity, d.Rule, d.Message = f.resolve(m[1]), m[4], m[5], m[6]
			d.Span.Start = f.position(d.Path, number(m[2]), number(m[3]), inUTF16)
			return d, d.Path != ""
		}
	}
	if line[0] == '[' && strings.Contains(line, ":[") {
		if m := mavenStyle().FindStringSubmatch(line); m != nil {
			d.Path, d.Severity, d.Message = f.resolve(m[2]), strings.ToLower(m[1]), m[5]
			d.Span.Start = f.position(d.Path, number(m[3]), number(m[4]), inUTF16)
			return d, d.Path != ""
		}
	}
	if strings.HasPrefix(line, "e: ") || strings.HasPrefix(line, "w: ") {
		if m := kotlinStyle().FindStringSubmatch(line); m != nil {
			d.Path, d.Severity, d.Message = f.resolve(m[2]), map[string]string{"e": "error", "w": "warning"}[m[1]], m[7]
			d.Span.Start = f.position(d.Path, number(m[3]+m[5]), number(m[4]+m[6]), inUTF16)
			return d, d.Path != ""
		}
	}
	// Most lines of a log name no file; finding that out first is far cheaper.
	if name, _, _ := strings.Cut(line, ":"); !strings.Contains(name, ".") || f.resolve(name) == "" {
		return d, false
	}
	m := colonStyle().FindStringSubmatch(line)
	if m == nil {
		return d, false
	}
	d.Path, d.Span, d.Rule, d.Message = f.resolve(m[1]), at(number(m[2]), number(m[3])), m[5], m[6]
	d.Severity = cmp.Or(strings.TrimPrefix(strings.ToLower(m[4]), "fatal "), "error")
	ext := path.Ext(d.Path)
	if rule := leadingRule().FindStringSubmatch(d.Message); rule != nil {
		d.Kind, d.Rule, d.Message = diag.Lint, rule[1], rule[2]
	} else if rule := trailingRule().FindStringSubmatch(d.Message); rule != nil && ext != ".go" && (rule[2] != "" || ext == ".gd") {
		d.Message, d.Rule = rule[1], rule[2]+rule[3]
	} else if m[3] == "" && m[4] == "" && path.Base(d.Path) != "go.mod" {
		return d, false // a log line or a frame
	}
	if ext == ".gd" {
		d.Kind = diag.Lint
	}
	return d, d.Message != "too many errors"
}

// continued adds a line to the last diagnostic, which it explains.
func (r *Report) continued(line string) {
	if len(r.Diagnostics) == 0 {
		return
	}
	d := &r.Diagnostics[len(r.Diagnostics)-1]
	line = strings.Join(strings.Fields(r.files.relative(line)), " ")
	if len(d.Message)+len(line) < maxMessage && !strings.Contains(d.Message, line) {
		d.Message += "; " + line
	}
}

// compilers reads the text formats of compilers and linters.
type compilers struct {
	report *Report
	open   bool            // the line before gave a new diagnostic
	file   string          // a line that held only a file's name
	header diag.Diagnostic // a message whose place is on the next line
}

var (
	explanation = lazy.Regexp(`^(?:\[ERROR\] +| +)((?:symbol|location|required|found|reason) *: .*)`)
	stylish     = lazy.Regexp(`^\s+(\d+):(\d+)\s+(error|warning)\s+(.+?)(?:\s{2,}(\S+))?$`)
	arrowHeader = lazy.Regexp(`^(?:(error|warning)(?:\[(\w+)\])?: |([A-Z]{1,5}\d{3,4}|invalid-syntax):? (?:\[\*\] )?)(.+)$`)
	arrow       = lazy.Regexp(`^\s*--> (.+):(\d+):(\d+)$`)
	gdSyntax    = lazy.Regexp(`^(?:Unexpected|No terminal).* at line (\d+),? col(?:umn)? (\d+)`)
)

func (c *compilers) Line(line string) {
	r, open, header := c.report, c.open, c.header
	c.open, c.header = false, diag.Diagnostic{}
	if line == "" || len(line) > maxLine {
		return
	}
	if d, ok := r.files.located(line); ok {
		before := len(r.Diagnostics)
		if d.Severity != "note" {
			r.Add(d)
		} else if open && r.Diagnostics[before-1].Span.Start.Line == d.Span.Start.Line {
			r.continued(d.Message)
			before--
		}
		c.open = len(r.Diagnostics) > before
		return
	}
	if open {
		last := r.Diagnostics[len(r.Diagnostics)-1]
		if m := explanation().FindStringSubmatch(line); m != nil {
			r.continued(m[1])
		} else if line[0] == '\t' && path.Ext(last.Path) == ".go" || strings.HasPrefix(line, "  ") && strings.HasPrefix(last.Rule, "TS") {
			r.continued(line)
		}
		if c.open = line[0] == ' ' || line[0] == '\t' || strings.HasPrefix(line, "[ERROR]  "); c.open {
			return
		}
	}
	if m := arrowHeader().FindStringSubmatch(line); m != nil {
		c.header = diag.Diagnostic{Kind: diag.Compile, Severity: m[1], Rule: m[2] + m[3], Message: m[4]}
		if m[3] != "" && m[3] != "invalid-syntax" {
			c.header.Kind = diag.Lint
		}
	} else if m := arrow().FindStringSubmatch(line); m != nil && header.Message != "" {
		if header.Path = r.files.resolve(m[1]); header.Path != "" {
			header.Span.Start = r.files.position(header.Path, number(m[2]), number(m[3]), inRunes)
			r.Add(header)
		}
	} else if strings.Contains(line, ".") && !strings.Contains(line, " ") {
		c.file = r.files.resolve(strings.TrimSuffix(line, ":"))
	} else if c.file != "" {
		c.beneathFile(line)
	}
}

// beneathFile reads the formats that name a file once, above its problems:
// ESLint's default and gdlint's syntax errors.
func (c *compilers) beneathFile(line string) {
	d := diag.Diagnostic{Path: c.file}
	if m := stylish().FindStringSubmatch(line); m != nil {
		d.Kind, d.Severity, d.Message, d.Rule = diag.Lint, m[3], m[4], m[5]
		d.Span.Start = c.report.files.position(c.file, number(m[1]), number(m[2]), inUTF16)
		c.report.Add(d)
	} else if m := gdSyntax().FindStringSubmatch(line); m != nil {
		d.Kind, d.Message = diag.Compile, "syntax error: "+line
		d.Span.Start = c.report.files.position(c.file, number(m[1]), number(m[2]), inRunes)
		c.report.Add(d)
	}
}

func (c *compilers) End() {}
