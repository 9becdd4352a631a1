package runners

import (
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/internal/makefile"
)

var makeRunsMatrix = lazy.Regexp(`^(?:\S*python[\d.]* -m |uv run |poetry run )?(?:tox|detox|nox)(?: |$)`)

// makeTarget returns the steps of "make TARGET" if each is a known tool.
func (r *repo) makeTarget(s step, depth int) []step {
	if len(s.words) != 2 || s.words[0] != "make" {
		return nil
	}
	file, target := r.find(s.dir, makefile.Names...), s.words[1]
	s.source = via(s.source, file+": "+target)
	var steps []step
	m := makefile.Parse(r.read("", file))
	for _, name := range m.Exported {
		value := m.Expand(m.Variables[name])
		if strings.ContainsAny(value, makefile.Unknown+"\"`\\") {
			return nil
		}
		s.env = append(slices.Clip(s.env), name+`="`+value+`"`)
	}
	for _, command := range m.Commands(target) {
		if strings.Contains(command, makefile.Unknown) {
			return nil
		}
		if command != "" && command[0] != '#' {
			steps = append(steps, r.expand(s, command, depth)...)
		}
	}
	if slices.ContainsFunc(steps, func(s step) bool { return s.tool == nil }) {
		return nil
	}
	return steps
}

// makeTest returns the steps of the test target of dir's Makefile, if it has one.
func (r *repo) makeTest(dir string) []step {
	file := r.find(dir, makefile.Names...)
	test := makefile.Parse(r.read("", file)).Rules["test"]
	// tox and nox test installed copies, and need a network to make them. The
	// Python toolchain finds the tests that they would run.
	if file == "" || test == nil || slices.ContainsFunc(test.Recipe, makeRunsMatrix().MatchString) {
		return nil
	}
	return r.steps(dir, "make test", file+": test", Tests)
}

// via adds a place to the account of where a command came from.
func via(source, place string) string {
	if strings.HasSuffix(source, place) {
		return source
	}
	if file, name, _ := strings.Cut(place, ": "); strings.HasPrefix(source, file+": ") && strings.Count(source, ": ") == 1 {
		place = name
	}
	return source + " → " + place
}
