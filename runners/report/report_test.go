package report

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

func newReport() *Report {
	return New(&Files{
		Root: "/repo",
		List: []string{"HISTORY.md", "Tests/CartTests.cs", "a.go", "a.js", "a.py", "a_test.go", "node_modules/x/x.js", "src/Cart.cs", "src/lib.rs", "src/shop/CartTest.java"},
		Read: func(string) ([]byte, error) { return []byte("\ufeffé = 1\nfunc TestA(t *testing.T) {}\n"), nil },
	})
}

func feed(parser Parser, text string) {
	stream := NewStream(parser)
	_, _ = io.WriteString(stream, text)
	stream.End()
}

func summary(r *Report) string {
	var lines []string
	for _, c := range r.Cases {
		line := fmt.Sprintf("%s %s %s", c.File, c.Name, c.Outcome)
		if d := c.Failure; d != nil {
			line += fmt.Sprintf(" %s:%d %s %v", d.Path, d.Span.Start.Line, d.Actual, d.Expected)
		}
		lines = append(lines, line)
	}
	for _, d := range r.Diagnostics {
		lines = append(lines, fmt.Sprintf("%s %s:%d:%d %s %s", d.Kind, d.Path, d.Span.Start.Line, d.Span.Start.Column, d.Rule, d.Message))
	}
	return strings.Join(lines, "\n")
}

// samples are formats that the tests with real tools do not reach.
var samples = map[string]struct{ text, want string }{
	"TRX": {`<?xml version="1.0" encoding="utf-8"?>
<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="2" testName="Skips" outcome="NotExecuted"/>
<UnitTestResult testId="1" testName="Shop.CartTests.Adds" outcome="Failed"><Output><ErrorInfo><Message>Assert.Equal() Failure: Values differ
Expected: 4
Actual:   2</Message><StackTrace>   at Shop.CartTests.Adds() in /repo/Tests/CartTests.cs:line 9
   at System.Reflection.MethodBaseInvoker.Invoke(Object obj)</StackTrace></ErrorInfo></Output></UnitTestResult>
</Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="Shop.CartTests" name="Adds"/></UnitTest>
<UnitTest id="2"><TestMethod className="Shop.CartTests, Tests" name="Skips"/></UnitTest>
</TestDefinitions></TestRun>`,
		"Tests/CartTests.cs Shop.CartTests.Adds failed Tests/CartTests.cs:9 2 [4]\nTests/CartTests.cs Shop.CartTests.Skips skipped"},
	"JUnit XML among other lines": {"start\n<testsuites>\n<testsuite>\n<testcase name=\"a\" file=\"a.js\"/>\n</testsuite>\n<testcase name=\"b\"><skipped/></testcase>\n</testsuites>\nend",
		"a.js a passed\n b skipped"},
	"our own check-json": {`{"schemaVersion": "poing.check.v1", "diagnostics": [{"code": "unused", "kind": "lint", "message": "x", "path": "a.go", "span": {"start": {"line": 2, "column": 3}}}]}`,
		"lint a.go:2:3 unused x"},
	"mypy's JSON":                     {`{"file": "a.py", "line": 2, "column": 0, "message": "bad", "hint": null, "code": "misc", "severity": "error"}`, "compile a.py:2:1 misc bad"},
	"ESLint's default":                {"/repo/a.js\n  1:3  error  Use const  prefer-const\n", "lint a.js:1:7 prefer-const Use const"},
	"ruff's default":                  {"F401 [*] `os` imported but unused\n --> a.py:2:8\n", "lint a.py:2:8 F401 `os` imported but unused"},
	"flake8":                          {"./a.py:2:1: E302 expected 2 blank lines", "lint a.py:2:1 E302 expected 2 blank lines"},
	"rustc's default":                 {"\x1b[1merror[E0425]\x1b[0m: cannot find value\r\n --> src/lib.rs:2:5\r\n", "compile src/lib.rs:2:5 E0425 cannot find value"},
	"Go's explanations":               {"./a.go:2:9: too many return values\n\thave (int)\n\twant ()\n", "compile a.go:2:9  too many return values; have (int); want ()"},
	"a log line":                      {"a.go:12: starting\n/elsewhere/a.go:1:1: outside\n../a.go.txt:1:1: outside", ""},
	"a library's frames":              {"1..1\nnot ok 1 a\n  at f (/repo/node_modules/x/x.js:1:1)\n  at g (/repo/a.js:2:1)\n", " a failed a.js:2  []"},
	"a time after a name":             {"1..1\nnot ok 1 - a #2 # time=937.8ms\n", " a #2 failed :0  []"},
	"a second line for one Rust test": {"running 1 test\ntest a ... FAILED\ntest a ... ok\n\ntest result: ok.", " a failed :0  []"},
	"pytest's text":                   {"____ test_a ____\n\n>   assert f() == 4\nE   assert 2 == 4\n\na.py:2: AssertionError\n===== short", "test a.py:2:0  test_a: assert 2 == 4"},
}

func TestFormats(t *testing.T) {
	for name, sample := range samples {
		r := newReport()
		feed(r.Text(nil, &Excerpt{}, true), sample.text)
		if got := summary(r); got != sample.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, sample.want)
		}
	}
}

func TestADocumentThatESLintCannotParseIsOneFailureHoweverItIsEdited(t *testing.T) {
	key := func(file, token string) string {
		r := newReport()
		feed(r.Text(nil, &Excerpt{}, true), fmt.Sprintf(`[{"filePath": "/repo/%s", "messages": [{"fatal": true, "severity": 2, "line": 1, "column": 1, "message": "Parsing error: Unexpected token %s"}]}]`, file, token))
		return r.Diagnostics[0].Key()
	}
	if key("HISTORY.md", ".1") != key("HISTORY.md", "===") || key("a.js", ".1") == key("a.js", "===") {
		t.Error("the message must tell failures apart in code, and not in a document")
	}
}

func TestHangsInLogs(t *testing.T) {
	const done = "[INFO] Running shop.CartTest\n[INFO] Tests run: 1, Time elapsed: 0.1 s -- in shop.CartTest\n"
	r := newReport()
	if r.SurefireHang(done); len(r.Diagnostics) > 0 {
		t.Errorf("a class that ended was blamed: %s", summary(r))
	}
	if r.SurefireHang("[INFO] Running shop.CartTest\nRunning late\n"); !strings.Contains(summary(r), "src/shop/CartTest.java:0:0 unfinished shop.CartTest ") {
		t.Errorf("Maven: %s", summary(r))
	}

	r = newReport()
	r.DotnetHang("Data collector 'Blame' message: The specified inactivity time of 3 seconds has elapsed.\n" +
		"The test running when the crash occurred: \nShop.CartTests.Waits\n\nThis test may, or may not be the source of the crash.\n")
	if got := summary(r); !r.TimedOut || got != "Tests/CartTests.cs Shop.CartTests.Waits failed Tests/CartTests.cs:0  []" {
		t.Errorf(".NET: timed out is %v, %s", r.TimedOut, got)
	}
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestHugeLogsTakeBoundedMemory(t *testing.T) {
	long := strings.Repeat("x", 1<<16)
	for name, test := range map[string]struct{ start, repeated string }{
		"one line":               {"", long},
		"many lines":             {"", long + "\n"},
		"JSON that never ends":   {"{\n", long + "\n"},
		"a failing test's lines": {"--- FAIL: TestA (0s)\nrunning 1 test\n1..1\nnot ok 1 a\nFAIL: a (b)\n", long + "\n"},
	} {
		before := heap()
		log := &Excerpt{}
		stream := NewStream(newReport().Text(nil, log, true))
		_, _ = io.WriteString(stream, test.start)
		for piece, n := []byte(test.repeated), 0; n < 100<<20; n += len(piece) {
			_, _ = stream.Write(piece)
		}
		if grown := heap() - before; grown > 8<<20 {
			t.Errorf("%s: the heap grew by %d MB", name, grown>>20)
		}
		if stream.End(); len(log.String()) > 32<<10 {
			t.Errorf("%s: the excerpt has %d bytes", name, len(log.String()))
		}
	}
}

func TestManyDiagnostics(t *testing.T) {
	r := newReport()
	stream := NewStream(r.Text(nil, &Excerpt{}, false))
	for n := 1; n <= maxDiagnostics+1; n++ {
		if r.Overflowed {
			t.Fatalf("overflowed at %d", n)
		}
		fmt.Fprintf(stream, "a.go:%d:1: undefined: x\n", n)
	}
	if !r.Overflowed || len(r.Diagnostics) != maxDiagnostics {
		t.Errorf("kept %d, overflowed is %v", len(r.Diagnostics), r.Overflowed)
	}
}

func FuzzParsers(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Add(`{"Time":"","Action":"run","Package":"a","Test":"TestA/b"}` + "\n" + `{"Time":"","Action":"output","Package":"a","Test":"TestA/b","Output":"panic: x\n"}`)
	f.Add(`{"event":"start","file":"/repo/a.py","name":"a"}` + "\n" + `{"event":"error","file":"a.js","trace":"Error: Cannot find module 'x' from 'a.js'"}`)
	f.Add(`[{"filePath":"a.js","messages":[{"line":9,"column":-1,"fix":{"range":[1,99]}}]},{"filename":"a.py","fix":{"applicability":"safe","edits":[{}]}}]`)
	f.Add(`{"reason":"","message":{"spans":[{"is_primary":true,"file_name":"src/lib.rs","byte_end":99}],"children":[{"spans":[{"suggested_replacement":"x"}]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		r := newReport()
		feed(r.Text(nil, &Excerpt{}, true), text)
		feed(r.GoTest(map[string]string{"a": ""}, &Excerpt{}), text)
		feed(r.Events(), text)
		r.Document(strings.NewReader(text))
		r.Crash(text)
		all := r.Diagnostics
		for _, c := range r.Cases {
			if (c.Failure != nil) != (c.Outcome == Failed) {
				t.Fatalf("%+v", c)
			} else if c.Failure != nil {
				all = append(all, *c.Failure)
			}
		}
		for _, d := range all {
			if d.Path != "" && !r.files.has(d.Path) || len(d.Message) > maxMessage+10 || len(d.Detail) > maxDetail+10 || !utf8.ValidString(d.Message+d.Detail) {
				t.Fatalf("%+v", d)
			}
		}
	})
}

func BenchmarkLog(b *testing.B) {
	text := strings.Repeat("2024-05-01T10:00:00.123 INFO server.handler: took 12 ms for /orders/17\n", 15000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		feed(newReport().Text(nil, &Excerpt{}, true), text)
	}
}
