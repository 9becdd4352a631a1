package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// GoTest reads the output of go test -json.
type GoTest struct {
	// Imitated is set if a package's source holds the words of a pass line.
	// Go believes such a line if it is printed before the tests start.
	Imitated bool
	// Crashed lists each package whose test binary ended early, with the
	// top-level tests that it got to. The caller runs the rest, or notes the early end.
	Crashed map[string][]string

	report   *Report
	log      *Excerpt
	modules  map[string]string
	packages map[string]*goPackage
	vetting  bool
	// unplaced is the latest build's output, while no line of it names a place.
	unplaced *Excerpt
}

type goPackage struct {
	dir      string
	declared map[string]diag.Frame
	running  map[string]*goRun
	order    []string
	output   Excerpt
	failed   bool
	crashed  bool
	summed   bool // the test binary printed its last line, never started, or was skipped by its TestMain
}

type goRun struct {
	output  Excerpt
	paused  bool
	exited  bool             // the process ended while it ran
	subtest *diag.Diagnostic // the first failure beneath it
}

// GoTest returns a parser for go test. modules maps module paths to folders,
// and log gets the output as a person would see it.
func (r *Report) GoTest(modules map[string]string, log *Excerpt) *GoTest {
	return &GoTest{report: r, log: log, modules: modules, Crashed: map[string][]string{}, packages: map[string]*goPackage{}}
}

// Line implements Parser.
func (g *GoTest) Line(line string) {
	var e struct{ Action, Package, ImportPath, Test, Output, FailedBuild string }
	if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &e) != nil {
		g.build(line) // before Go 1.24, build errors are plain text
		return
	}
	text := strings.TrimSuffix(e.Output, "\n")
	switch e.Action {
	case "build-output":
		for line := range strings.SplitSeq(text, "\n") {
			g.build(line)
		}
	case "build-fail":
		g.buildFailed(e.ImportPath)
	}
	if e.Package == "" {
		return
	}
	p := g.open(e.Package)
	run := p.running[e.Test]
	switch e.Action {
	case "run":
		if len(p.order) < maxCases {
			p.running[e.Test], p.order = &goRun{}, append(p.order, e.Test)
		}
	case "pause", "cont":
		if run != nil {
			run.paused = e.Action == "pause"
		}
	case "output":
		if run != nil && (strings.HasPrefix(text, "ok  \t"+e.Package+"\t") || strings.HasPrefix(text, "FAIL\t"+e.Package+"\t")) {
			run.exited = true
		}
		p.summed = p.summed || e.Test == "" && (text == "PASS" || text == "FAIL")
		g.output(p, run, text)
	case "pass", "fail", "skip":
		outcome := map[string]Outcome{"pass": Passed, "fail": Failed, "skip": Skipped}[e.Action]
		if e.Test == "" {
			p.summed = p.summed || e.FailedBuild != "" || outcome == Skipped || outcome == Passed && len(p.order) == 0 && p.declared["TestMain"].Path != ""
			g.close(e.Package, outcome == Failed && e.FailedBuild == "")
		} else if run != nil && run.exited {
			// Go gives the package's result to the test that was running.
			g.close(e.Package, outcome == Failed)
		} else if run != nil {
			g.finish(p, e.Test, outcome, false)
		}
	}
}

func (g *GoTest) output(p *goPackage, run *goRun, text string) {
	trimmed := strings.TrimSpace(text)
	if strings.HasPrefix(trimmed, "=== ") || strings.HasPrefix(trimmed, "--- PASS") {
		return
	}
	g.log.Line(text)
	g.report.TimedOut = g.report.TimedOut || strings.HasPrefix(text, goTimeout)
	if run == nil {
		p.output.Line(text)
	} else if !strings.HasPrefix(trimmed, "--- FAIL") {
		run.output.Line(text)
	}
}

func (g *GoTest) build(line string) {
	g.log.Line(line)
	if strings.HasPrefix(line, "# ") {
		g.vetting, g.unplaced = strings.HasPrefix(line, "# ["), &Excerpt{}
		return
	}
	if g.unplaced != nil {
		g.unplaced.Line(line)
	}
	if d, ok := g.report.files.located(line); ok {
		g.unplaced = nil
		if g.vetting && !strings.HasPrefix(line, "vet: ") {
			d.Kind, d.Rule = diag.Lint, "vet"
		}
		g.report.Add(d)
	} else if strings.HasPrefix(line, "\t") && g.unplaced == nil {
		g.report.continued(line)
	}
}

// buildFailed reports a failure that has no place, such as an import cycle or
// the linker's. Beside a failing test it would otherwise go unseen.
func (g *GoTest) buildFailed(importPath string) {
	if g.unplaced == nil {
		return
	}
	name, _, _ := strings.Cut(importPath, " ")
	output := g.unplaced.String()
	d := diag.Diagnostic{Kind: diag.Compile, Message: name + " does not build: " + output, Detail: output}
	if files := g.report.files.within(g.folder(name), ".go"); len(files) > 0 {
		d.Path = files[0]
	}
	g.report.Add(d)
	g.unplaced = nil
}

// folder is where a package lies; for one of no known module, where the tool ran.
func (g *GoTest) folder(name string) string {
	for module := name; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := g.modules[module]; ok {
			return path.Join(".", dir, strings.TrimPrefix(name, module))
		}
	}
	return g.report.files.Dir
}

var goTestFunc = lazy.Regexp(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)

// open returns a package whose events are being read, and whose end is awaited.
func (g *GoTest) open(name string) *goPackage {
	if g.packages[name] == nil {
		g.packages[name] = g.locate(name)
	}
	return g.packages[name]
}

// locate finds a package's folder and where its tests are declared.
func (g *GoTest) locate(name string) *goPackage {
	files := g.report.files
	p := &goPackage{dir: g.folder(name), declared: map[string]diag.Frame{}, running: map[string]*goRun{}}
	for _, file := range files.within(p.dir, ".go") {
		content, _ := files.Read(file)
		g.Imitated = g.Imitated || bytes.Contains(content, []byte("--- PASS"))
		if !strings.HasSuffix(file, "_test.go") {
			continue
		}
		n := 0
		for line := range bytes.Lines(content) {
			if n++; bytes.HasPrefix(line, []byte("func ")) {
				if m := goTestFunc().FindSubmatch(line); m != nil {
					p.declared[string(m[1])] = diag.Frame{Path: file, Line: n, Function: string(m[1])}
				}
			}
		}
	}
	return p
}

func (g *GoTest) finish(p *goPackage, name string, outcome Outcome, cutShort bool) {
	run := p.running[name]
	delete(p.running, name)
	top, _, _ := strings.Cut(name, "/")
	declared := p.declared[top]
	var d diag.Diagnostic
	if outcome == Failed {
		d = g.report.files.goFailure(p.dir, run.output.String())
		p.failed, p.crashed = true, p.crashed || cutShort || goPanic().MatchString(d.Message)
		switch {
		case run.subtest != nil && (d.Message == "" || cutShort):
			d = throughSubtest(name, run.subtest.Frames)
		case cutShort:
			d = g.report.cutShort(name, d)
		}
		if len(d.Frames) == 0 && declared.Path != "" {
			d.Frames = []diag.Frame{declared}
		}
		for parent := path.Dir(name); parent != "." && parent != "/"; parent = path.Dir(parent) {
			if above := p.running[parent]; above != nil && above.subtest == nil {
				above.subtest = &d
			}
		}
		// A subtest's panic is printed after its result, as its parent's output.
		if last := len(g.report.Cases) - 1; run.subtest != nil && goPanic().MatchString(d.Message) {
			for ; last >= 0 && strings.HasPrefix(g.report.Cases[last].Name, name+"/"); last-- {
				if failure := g.report.Cases[last].Failure; failure != nil && failure.Rule != RuleSubtest {
					*failure = d
					failure.Kind = diag.Test
					g.report.tidy(failure)
					d = throughSubtest(name, d.Frames)
					break
				}
			}
		}
	}
	g.report.record(cmp.Or(declared.Path, p.dir), name, outcome, d)
}

// goTimeout starts the panic by which a test binary keeps its time limit.
const goTimeout = "panic: test timed out after"

// cutShort words the failure of a Go test that gave no result, unless a panic explains it.
func (r *Report) cutShort(name string, d diag.Diagnostic) diag.Diagnostic {
	if r.TimedOut || !goPanic().MatchString(d.Message) {
		d.Rule, d.Message = RuleUnfinished, unfinished(name).Message
	}
	return d
}

func throughSubtest(name string, frames []diag.Frame) diag.Diagnostic {
	return diag.Diagnostic{Rule: RuleSubtest, Message: "a subtest of " + name + " failed", Frames: frames}
}

// close ends a package. Its tests that are still running have failed.
func (g *GoTest) close(name string, failed bool) {
	p := g.packages[name]
	delete(g.packages, name)
	for _, test := range slices.Backward(p.order) {
		if run := p.running[test]; run != nil && !run.paused && !strings.HasPrefix(test, "Benchmark") {
			g.finish(p, test, Failed, true)
		}
	}
	if p.crashed {
		g.Crashed[name] = slices.DeleteFunc(p.order, func(test string) bool { return strings.Contains(test, "/") || p.running[test] != nil })
	} else if !p.summed && len(p.declared) > 0 && !strings.Contains(p.output.String(), " failed]") {
		g.report.EndEarly(GoCrash(name))
	}
	if output := p.output.String(); failed && !p.failed && !strings.Contains(output, " failed]") {
		d := g.report.files.goFailure(p.dir, output)
		d.Kind, d.Message = diag.Test, "the tests of "+name+" stopped: "+d.Message
		g.report.Add(d)
	}
}

// GoCrash words the early end of a package's tests.
func GoCrash(name string) string { return "the test binary of " + name + " ended before its last test" }

// End implements Parser.
func (g *GoTest) End() {
	for _, name := range slices.Sorted(maps.Keys(g.packages)) {
		g.close(name, false)
	}
}

var (
	goLogged  = lazy.Regexp(`(?m)^\s+([^\s:]+\.go):(\d+): ?(.*)$`)
	goPanic   = lazy.Regexp(`(?m)^(?:panic|fatal error): .*`)
	goTestify = lazy.Regexp(`(?m)^\s+Error:\s+(.*)`)
	goExample = lazy.Regexp(`(?s)^got:\n(.*)\nwant:\n(.*)\n$`)
)

// goFailure reads what a failed test in dir printed.
func (f *Files) goFailure(dir, output string) diag.Diagnostic {
	if crash := goPanic().FindStringIndex(output); crash != nil {
		message, _, _ := strings.Cut(output[crash[0]:crash[1]], " [recovered")
		return diag.Diagnostic{Message: message, Frames: f.frames(output[crash[0]:]), Detail: output[:crash[1]]}
	}
	if m := goExample().FindStringSubmatch(output); m != nil {
		return diag.Diagnostic{Message: "the example's output differs", Actual: m[1], Expected: m[2:], Detail: output}
	}
	d := f.failure(output, output)
	logged := goLogged().FindAllStringSubmatch(output, -1)
	if len(logged) == 0 {
		return d
	}
	// t.Log and t.Error look alike: take the line with the values, else the last.
	line := logged[len(logged)-1]
	for _, m := range slices.Backward(logged) {
		if len(d.Expected) > 0 && strings.Contains(m[3], d.Actual) && strings.Contains(m[3], d.Expected[0]) {
			line = m
		}
	}
	d.Message = line[3]
	if m := goTestify().FindStringSubmatch(output); m != nil {
		d.Message = m[1]
	}
	file := line[1]
	if local := path.Join(dir, file); f.has(local) {
		file = path.Join(f.Root, local)
	}
	d.Frames = f.frame(nil, file, number(line[2]), "")
	return d
}
