package report

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

var (
	pythonFrame = lazy.Regexp(`^E?\s*File "(.+)", line (\d+)(?:, in (.+))?`)
	pytestFrame = lazy.Regexp(`^(\S+\.py):(\d+):(?: in (\S+)| \w*)?$`)
	nodeFrame   = lazy.Regexp(`^\s*(?:at )?(?:async )?(?:(.+?) \()?((?:file://)?[^\s()]+\.[cm]?[jt]sx?|(?:file://)?/[^()]+?)(?:\?[^:]*)?:(\d+):\d+\)?(?: \{)?$`)
	javaFrame   = lazy.Regexp(`^\s*at (?:\S+/)?([\w$.]+)\.([\w$<>]+)\((\w+\.\w+):(\d+)\)`)
	dotnetFrame = lazy.Regexp(`^\s*at (.+?)\(.*\) in (.+):line (\d+)`)
	goFrame     = lazy.Regexp(`^\s+(\S.*\.go):(\d+)(?: \+0x\w+.*)?$`)
	rustFrame   = lazy.Regexp(`^\s+at (.+\.rs):(\d+)(?::\d+)?$`)
)

// frames finds the repository's own calls in a stack trace of any of the
// languages, and returns them innermost first.
func (f *Files) frames(trace string) []diag.Frame {
	var frames, python []diag.Frame
	previous := ""
	for line := range strings.Lines(trace) {
		line = strings.TrimRight(line, "\r\n")
		if len(line) > 1000 || len(frames)+len(python) > 100 {
			continue
		}
		if strings.HasPrefix(line, "Traceback (most") {
			python = nil // only the last exception of a chain counts
		} else if m := pythonFrame().FindStringSubmatch(line); m != nil {
			python = f.frame(python, m[1], number(m[2]), m[3])
		} else if m := pytestFrame().FindStringSubmatch(line); m != nil {
			python = f.frame(python, m[1], number(m[2]), m[3])
		} else if m := goFrame().FindStringSubmatch(line); m != nil {
			function := previous[:max(strings.LastIndex(previous, "("), 0)]
			frames = f.frame(frames, m[1], number(m[2]), function[strings.LastIndex(function, "/")+1:])
		} else if m := rustFrame().FindStringSubmatch(line); m != nil {
			_, function, _ := strings.Cut(previous, ": ")
			// The harness calls each test through a closure of the same name.
			if n := len(frames); n == 0 || function != frames[n-1].Function+"::{{closure}}" {
				frames = f.frame(frames, m[1], number(m[2]), function)
			}
		} else if m := javaFrame().FindStringSubmatch(line); m != nil {
			folder := path.Dir(strings.ReplaceAll(m[1], ".", "/"))
			frames = f.frame(frames, path.Join(folder, m[3]), number(m[4]), m[2])
		} else if m := dotnetFrame().FindStringSubmatch(line); m != nil {
			frames = f.frame(frames, m[2], number(m[3]), m[1])
		} else if m := phpFrame().FindStringSubmatch(line); m != nil {
			frames = f.frame(frames, m[1], number(m[2]+m[3]), "")
		} else if m := nodeFrame().FindStringSubmatch(line); m != nil {
			frames = f.frame(frames, m[2], number(m[3]), m[1])
		}
		previous = strings.TrimSpace(line)
	}
	slices.Reverse(python)
	return append(frames, python...)
}

// withoutFrames drops the lines of a trace that only name a call.
func withoutFrames(trace string) string {
	var kept strings.Builder
	for line := range strings.Lines(trace) {
		if !strings.HasPrefix(strings.TrimLeft(line, " \t"), "at ") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// assertions are the ways in which test libraries, and Go's conventions, word
// the two values of a failed comparison.
var assertions = []func() *regexp.Regexp{
	lazy.Regexp(`(?m)^\s*left: (?P<actual>.*)\n\s*right: (?P<expected>.*)$`),
	lazy.Regexp(`expected: ?<(?P<expected>.*)> but was: ?<(?P<actual>.*)>`),
	lazy.Regexp(`<(?P<expected>.*)> expected but was\n<(?P<actual>.*)>`),
	lazy.Regexp(`Expected:<(?P<expected>.*)>\. Actual:<(?P<actual>.*)>\.`),
	lazy.Regexp(`(?mi)^\s*expected\s*: +(?P<expected>.*)\n\s*(?:actual|received|but was|got)\s*: +(?P<actual>.*)$`),
	lazy.Regexp(`(?m)^Expected value to (?:be|equal).*:\n +(?P<expected>.*)\nReceived:\n +(?P<actual>.*)$`),
	lazy.Regexp(`(?m)^AssertionError: (?P<actual>.+?) != (?P<expected>.+?)(?: : .*)?$`),
	lazy.Regexp(`(?m)^(?:E\s+|AssertionError: )?assert (?P<actual>.+?) == (?P<expected>.+)$`),
	lazy.Regexp(`(?m)(?:\bgot:?| =) (?P<actual>.+?)[,;]? (?:want(?:ed)?|expected):? (?P<expected>.+)$`),
	lazy.Regexp(`(?mi)\b(?:want(?:ed)?|expected):? (?P<expected>.+?)[,;]? (?:but )?got:? (?P<actual>.+)$`),
}

// failure makes a diagnostic from a failed test's message and trace.
func (f *Files) failure(message, trace string) diag.Diagnostic {
	message, trace = plain(brief.Ends(message, excerptHalf)), plain(brief.Ends(trace, 4*excerptHalf))
	d := diag.Diagnostic{Message: brief.Line(message), Frames: f.frames(trace), Detail: withoutFrames(trace)}
	if _, rest, counted := strings.Cut(message, " with 1 error:\n"); counted {
		d.Message += " " + brief.Line(rest) // Vite's first line only counts the errors
	}
	if !strings.Contains(trace, strings.TrimSpace(message)) {
		d.Detail = message + "\n" + d.Detail
	}
	for _, assertion := range assertions {
		if m := assertion().FindStringSubmatch(message); m != nil {
			d.Actual = m[assertion().SubexpIndex("actual")]
			d.Expected = []string{m[assertion().SubexpIndex("expected")]}
			if strings.HasPrefix(message, m[0]) && len(m[0]) > len(d.Message) {
				d.Message = m[0] // the first line has only one of the values
			}
			break
		}
	}
	return d
}
