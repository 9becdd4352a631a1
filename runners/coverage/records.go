package coverage

import (
	"bufio"
	"encoding/json"
	"io"
)

// Record is a line that a probe or a hook wrote while tests ran.
type Record struct {
	// Path is a file, with either its Lines or the news that it is Unmeasured.
	Path       string
	Lines      map[int][]int
	Parts      map[int]Part // by probe
	Unmeasured bool

	Hits    map[string][]int // probes by path
	Loads   map[string][]int // the same, for code outside any function
	Phase   Phase
	File    string   // the test's file, or in Go its folder
	Name    string   // the test's name, where the hook knows it
	Scripts []string // the project's files that ran, where the hook knows no test
	Open    int      // 1 when a process starts to count, and -1 when it has reported
	Working bool     // the hook has seen tests run, so what it does not report did not run
}

// Phase is the part of a run in which probes were hit.
type Phase string

// Loading is the phase before any test runs.
const Loading Phase = "loading"

const maxRecord = 64 << 20

// Read adds the maps among the records to the profile, and hands each other
// record to credit. It passes over lines that a crash cut short.
func (p *Profile) Read(records io.Reader, credit func(Record)) {
	lines := bufio.NewScanner(records)
	for lines.Buffer(nil, maxRecord); lines.Scan(); {
		var r Record
		switch err := json.Unmarshal(lines.Bytes(), &r); {
		case err != nil:
		case r.Unmeasured:
			p.Unmeasured(r.Path)
		case r.Path != "":
			p.Map(r.Path, r.Lines)
			p.Place(r.Path, r.Parts)
		default:
			credit(r)
		}
	}
}
