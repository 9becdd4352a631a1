package runners

import (
	"slices"
	"strings"

	"poing/internal/lazy"
)

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

// makefile is as much of a Makefile as can be understood without running make.
type makefile struct {
	variables map[string]string
	rules     map[string]*rule
	phony     []string
	exported  []string
	// opaque is set if it has something that could change any recipe's meaning.
	opaque bool
}

type rule struct{ needs, recipe []string }

var (
	makeAssignment = lazy.Regexp(`^([\w.]+)\s*(:?:?=|\?=|\+=|!=)\s*(.*)$`)
	makeRule       = lazy.Regexp(`^([^\s:=#][^:=#]*):([^=].*)?$`)
	makeDirective  = lazy.Regexp(`^(?:-?include|export|override|define|\.ONESHELL|\.EXPORT_ALL_VARIABLES)\b`)
	makeReference  = lazy.Regexp(`\$(?:\$|[({]\w+[)}])`)
	makeRunsMatrix = lazy.Regexp(`^(?:\S*python[\d.]* -m |uv run |poetry run )?(?:tox|detox|nox)(?: |$)`)
	makeShell      = lazy.Regexp(`\$\(shell ([^()$]*)\)`)
)

// unknown stands for a value that only make could tell.
const unknown = "\x00"

func parseMakefile(text string) makefile {
	m := makefile{variables: map[string]string{"MAKE": "make", "CURDIR": "$$PWD", "CC": unknown, "CXX": unknown, "RM": unknown}, rules: map[string]*rule{}}
	var current *rule
	conditional := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\\\n", " ", "\\\r\n", " ", "\r", "").Replace(text), "\n") {
		if recipe, ok := strings.CutPrefix(line, "\t"); ok && current != nil {
			if conditional > 0 {
				recipe = unknown
			}
			current.recipe = append(current.recipe, strings.TrimLeft(recipe, "@-+ \t"))
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if a := makeAssignment().FindStringSubmatch(strings.TrimPrefix(line, "export ")); a != nil && a[0] != line {
			line, m.exported = a[0], append(m.exported, a[1])
		}
		if word, _, _ := strings.Cut(line, " "); slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef"}, word) {
			conditional++
		} else if line == "endif" {
			conditional--
		} else if makeDirective().MatchString(line) {
			m.opaque = true
		} else if a := makeAssignment().FindStringSubmatch(line); a != nil {
			if _, again := m.variables[a[1]]; again || conditional > 0 || a[2] == "!=" {
				a[3] = unknown
			}
			m.variables[a[1]], current = a[3], nil
		} else if r := makeRule().FindStringSubmatch(line); r != nil {
			current = m.addRule(strings.Fields(r[1]), r[2])
		}
	}
	return m
}

func (m *makefile) addRule(targets []string, rest string) *rule {
	needs, recipe, inline := strings.Cut(rest, ";")
	r := &rule{needs: strings.Fields(needs)}
	if inline {
		r.recipe = []string{recipe}
	}
	for _, target := range targets {
		if target == ".PHONY" {
			m.phony = append(m.phony, r.needs...)
		} else if m.rules[target] != nil {
			r.recipe = append(r.recipe, unknown)
		}
		m.rules[target] = r
	}
	return r
}

// commands returns the shell commands that making target would run. They hold
// the unknown mark if that cannot be told.
func (m makefile) commands(target string, depth int) []string {
	r := m.rules[target]
	if r == nil || m.opaque || depth > 3 || depth > 0 && !slices.Contains(m.phony, target) {
		return []string{unknown}
	}
	var commands []string
	for _, need := range r.needs {
		commands = append(commands, m.commands(need, depth+1)...)
	}
	for _, line := range r.recipe {
		commands = append(commands, m.substitute(line))
	}
	return commands
}

func (m makefile) substitute(line string) string {
	const dollar = "\x01"
	for range maxDepth {
		if len(line) > 1<<16 {
			return unknown
		}
		line = makeShell().ReplaceAllString(line, dollar+"($1)")
		line = makeReference().ReplaceAllStringFunc(line, func(reference string) string {
			if reference == "$$" {
				return dollar
			}
			name := reference[2 : len(reference)-1]
			if value, defined := m.variables[name]; defined {
				return value
			}
			return dollar + "{" + name + "}" // make takes it from the environment
		})
	}
	return strings.NewReplacer("$", unknown, dollar, "$").Replace(line)
}

// makeTarget returns the steps of "make TARGET" if each is a known tool.
func (r *repo) makeTarget(s step, depth int) []step {
	if len(s.words) != 2 || s.words[0] != "make" {
		return nil
	}
	file, target := r.find(s.dir, makefiles...), s.words[1]
	s.source = via(s.source, file+": "+target)
	var steps []step
	m := parseMakefile(r.read("", file))
	for _, name := range m.exported {
		value := m.substitute(m.variables[name])
		if strings.ContainsAny(value, unknown+"\"`\\") {
			return nil
		}
		s.env = append(slices.Clip(s.env), name+`="`+value+`"`)
	}
	for _, command := range m.commands(target, 0) {
		if strings.Contains(command, unknown) {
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
	file := r.find(dir, makefiles...)
	test := parseMakefile(r.read("", file)).rules["test"]
	// tox and nox test installed copies, and need a network to make them. The
	// Python toolchain finds the tests that they would run.
	if file == "" || test == nil || slices.ContainsFunc(test.recipe, makeRunsMatrix().MatchString) {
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
