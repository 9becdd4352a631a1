// Package coverage adds up which lines of code a run's tests ran. It runs nothing.
//
// A probe stands for a piece of code that runs whole or not at all: a
// statement, or a part of one that a branch may pass over. Probes are numbered
// within their file, and a line has run when all of its probes have.
package coverage

import (
	"maps"
	"math"
	"slices"

	"poing/internal/lang"
)

// Line is what a run saw of one line of code.
type Line struct {
	Number int `json:"number"`
	// Ran says that all of the line's code ran for a test that passed. A
	// branch that no such test took, on this line, makes it false.
	Ran bool `json:"ran"`
	// Unknown says that Ran is false only for want of knowing: the code ran,
	// but perhaps for no test that passed.
	Unknown bool     `json:"unknown,omitempty"`
	Tests   []string `json:"tests,omitempty"` // the IDs of some such tests, where the tool can tell
	// Missed, if set, says that no more of the line than these parts failed to run.
	Missed []Part `json:"missed,omitempty"`
}

// Part is a piece of one line, in bytes from its start.
type Part struct{ Line, From, To int }

// Credit says for what some code ran.
type Credit int

// The credits.
const (
	None    Credit = iota // for nothing that counts, such as a skipped test
	Failed                // for a test that failed
	Unknown               // perhaps for a test that passed
	Passed                // for a test that passed
)

// maxTests is how many tests are named for a line.
const maxTests = 5

// Profile holds the probes of some files and what ran them.
type Profile struct{ files map[string]*file }

type file struct {
	lines      map[int][]int // each line's probes
	parts      map[int]Part  // of the probes that stand for less than a line
	probes     map[int]probe
	unmeasured bool
}

type probe struct {
	passed, failed int
	unknown        bool
	tests          []string
}

// New returns an empty Profile of the files at paths. It ignores any others.
func New(paths []string) *Profile {
	p := &Profile{files: make(map[string]*file, len(paths))}
	for _, path := range paths {
		p.files[path] = &file{probes: map[int]probe{}, parts: map[int]Part{}}
	}
	return p
}

// Map records the probes of a file's lines.
func (p *Profile) Map(path string, lines map[int][]int) {
	f := p.files[path]
	if f == nil {
		return
	}
	if f.lines == nil {
		f.lines = make(map[int][]int, len(lines))
	}
	for number, probes := range lines {
		f.lines[number] = slices.Compact(slices.Sorted(slices.Values(append(f.lines[number], probes...))))
	}
}

// Place records which part of a line some of a file's probes stand for.
func (p *Profile) Place(path string, parts map[int]Part) {
	if f := p.files[path]; f != nil {
		maps.Copy(f.parts, parts)
	}
}

// MapUnloaded maps a file if the run never loaded it, and reports whether that
// is so. None of its lines of code has then run.
func (p *Profile) MapUnloaded(path, source string) bool {
	if f := p.files[path]; f == nil || f.lines != nil {
		return false
	}
	lines := map[int][]int{}
	for i, code := range lang.CodeLines(path, []byte(source)) {
		if code {
			lines[i+1] = []int{-1}
		}
	}
	p.Map(path, lines)
	return true
}

// Unmeasured notes that a file may have run where no probe could see it.
func (p *Profile) Unmeasured(path string) {
	if f := p.files[path]; f != nil {
		f.unmeasured = true
	}
}

// Hit records that probes of a file ran. test is the test's ID, if it is known.
func (p *Profile) Hit(path string, probes []int, credit Credit, test string) {
	f := p.files[path]
	if f == nil || credit == None {
		return
	}
	for _, id := range probes {
		hit := f.probes[id]
		switch credit {
		case Failed:
			hit.failed++
		case Unknown:
			hit.unknown = true
		default:
			if hit.passed++; test != "" && len(hit.tests) < maxTests && !slices.Contains(hit.tests, test) {
				hit.tests = append(hit.tests, test)
			}
		}
		f.probes[id] = hit
	}
}

// Doubtful reports whether any probe has no better credit than Unknown.
func (p *Profile) Doubtful() bool {
	for _, f := range p.files {
		for _, hit := range f.probes {
			if hit.unknown && hit.passed == 0 {
				return true
			}
		}
	}
	return false
}

// DropDoubts forgets the hits that were Unknown, for a run that will tell better.
func (p *Profile) DropDoubts() {
	for _, f := range p.files {
		maps.DeleteFunc(f.probes, func(_ int, hit probe) bool { return hit.passed == 0 && hit.failed == 0 })
	}
}

// Lines returns the lines of code of each file that was mapped, in order.
func (p *Profile) Lines() map[string][]Line {
	all := map[string][]Line{}
	for path, f := range p.files {
		if f.lines == nil || f.unmeasured && len(f.probes) == 0 {
			continue
		}
		all[path] = make([]Line, 0, len(f.lines))
		for _, number := range slices.Sorted(maps.Keys(f.lines)) {
			all[path] = append(all[path], f.line(number))
		}
	}
	return all
}

func (f *file) line(number int) Line {
	line, rarest := Line{Number: number, Ran: true}, probe{passed: math.MaxInt}
	var missed []Part
	for _, id := range f.lines[number] {
		switch hit := f.probes[id]; {
		case hit.passed == 0 && !hit.unknown && !f.unmeasured:
			if f.parts[id].Line != number {
				return Line{Number: number}
			}
			missed = append(missed, f.parts[id])
		case hit.passed == 0:
			line.Ran, line.Unknown = false, true
		case len(hit.tests) > 0 && hit.passed <= rarest.passed:
			rarest = hit
		}
	}
	switch {
	case len(missed) > 0 && (line.Unknown || len(missed) == len(f.lines[number])):
		return Line{Number: number}
	case len(missed) > 0:
		return Line{Number: number, Tests: rarest.tests, Missed: missed}
	case line.Ran:
		line.Tests = rarest.tests
	}
	return line
}

// Suspects scores each line that a failing test ran, from 0 to 1, by Ochiai's
// measure: high if all of the failing tests ran it and few passing ones did.
func (p *Profile) Suspects() map[string]map[int]float64 {
	failing := 0
	for _, f := range p.files {
		for _, hit := range f.probes {
			failing = max(failing, hit.failed)
		}
	}
	scores := map[string]map[int]float64{}
	for path, f := range p.files {
		for number, probes := range f.lines {
			for _, id := range probes {
				if hit := f.probes[id]; hit.failed > 0 {
					if scores[path] == nil {
						scores[path] = map[int]float64{}
					}
					scores[path][number] = max(scores[path][number], float64(hit.failed)/math.Sqrt(float64(failing*(hit.failed+hit.passed))))
				}
			}
		}
	}
	return scores
}
