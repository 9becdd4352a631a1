package report

import (
	"bytes"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

var (
	nodeError    = lazy.Regexp(`(?m)^\s*(?:Exception during run: |Uncaught )?((?:\w*Error(?: \[\w+\])?: |Cannot find (?:module|package) ).*)$`)
	nodeCaret    = lazy.Regexp(`(?m)^\s*(?:Exception during run: )?((?:file://)?/.+):(\d+)\n.*\n([ \t]*)\^*\n+\w*Error`)
	babelPlace   = lazy.Regexp(`(?m)SyntaxError: (/.+?): (.*) \((\d+):(\d+)\)$`)
	esbuildPlace = lazy.Regexp(`(?m)^(/.+?):(\d+):(\d+): ERROR: (.*)$`)
	oxcPlace     = lazy.Regexp(`(?m)^\[PARSE_ERROR\] (?:Error: )?(.*)\n\s*╭─\[ ?(.+?):(\d+):(\d+) ?\]`)
	nodeImport   = lazy.Regexp(`(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['"]?([^'"\s]+)['"]?(?:.*? (?:imported from|from|in) ['"]?([^'"\s]+?)['"]?(?:\.? Does.*)?$|\s+Require stack:\s+- (.+))?`)
	pythonError  = lazy.Regexp(`(?m)^(?:E +)?([A-Za-z_][\w.]*(?:Error|Exception)\b.*)$`)
)

// nodeCrash finds the place of an error that kept a JavaScript file from loading.
func (f *Files) nodeCrash(text string) (diag.Diagnostic, bool) {
	d := diag.Diagnostic{Kind: diag.Compile, Frames: f.frames(text), Detail: withoutFrames(text)}
	if m := esbuildPlace().FindStringSubmatch(text); m != nil {
		d.Path, d.Span, d.Message = f.resolve(m[1]), at(number(m[2]), number(m[3])+1), "SyntaxError: "+m[4]
		return d, true
	}
	if m := oxcPlace().FindStringSubmatch(text); m != nil {
		d.Path, d.Message = f.resolve(m[2]), "SyntaxError: "+m[1]
		d.Span.Start = f.position(d.Path, number(m[3]), number(m[4]), inRunes)
		return d, true
	}
	for line := range strings.Lines(text) {
		if typed, ok := f.located(strings.TrimSpace(line)); ok && strings.HasPrefix(typed.Rule, "TS") {
			return typed, true
		}
	}
	m := nodeError().FindStringSubmatchIndex(text)
	if m == nil {
		return d, false
	}
	d.Message = text[m[2]:m[3]]
	if m := babelPlace().FindStringSubmatch(text); m != nil {
		d.Path, d.Message = f.resolve(m[1]), "SyntaxError: "+m[2]
		d.Span.Start = f.position(d.Path, number(m[3]), number(m[4])+1, inUTF16)
	} else if m := nodeCaret().FindStringSubmatch(text); m != nil && f.resolve(m[1]) != "" {
		d.Path = f.resolve(m[1])
		d.Span.Start = f.position(d.Path, number(m[2]), len(m[3])+1, inUTF16)
	} else if m := nodeImport().FindStringSubmatch(d.Message); m != nil && len(d.Frames) == 0 {
		// No frame is in the importer, so look for the import there.
		d.Path = f.resolve(m[2] + m[3])
		name := m[1][strings.LastIndex(m[1], "/")+1:]
		for i, line := range bytes.Split(f.source(d.Path).content, []byte("\n")) {
			if bytes.Contains(line, []byte(name+`'`)) || bytes.Contains(line, []byte(name+`"`)) {
				d.Span = at(i+1, 0)
				break
			}
		}
	}
	return d, true
}

// Crash looks in the log of a failed run for an uncaught error in the
// repository's own code.
func (r *Report) Crash(log string) {
	d, fatal := r.files.phpCrash(log)
	if fatal {
		r.Add(d)
		return
	}
	if raised := pythonError().FindAllStringSubmatch(log, -1); raised != nil && strings.Contains(log, ".py") {
		d = r.files.failure(raised[len(raised)-1][1], log)
	} else if goPanic().MatchString(log) {
		d = r.files.goFailure(r.files.Dir, log)
	} else {
		d, _ = r.files.nodeCrash(log)
	}
	if d.Message == "" || d.Path == "" && len(d.Frames) == 0 {
		return
	}
	d.Kind = diag.Test
	for _, sign := range []string{"SyntaxError", "IndentationError", "ImportError", "ModuleNotFoundError", "Cannot find "} {
		if strings.Contains(d.Message, sign) {
			d.Kind = diag.Compile
		}
	}
	r.Add(d)
}
