// Package makefile reads as much of a Makefile as can be understood without
// running make.
package makefile

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// Names are the files that make looks for, in order.
var Names = []string{"GNUmakefile", "makefile", "Makefile"}

// Is reports whether a file is a Makefile or a part of one.
func Is(file string) bool { return slices.Contains(Names, path.Base(file)) || path.Ext(file) == ".mk" }

// Unknown stands for a value that only make could tell.
const Unknown = "\x00"

// File is a Makefile.
type File struct {
	Variables map[string]string // unexpanded; Unknown if the value depends on conditions
	// Assignments has, for each variable, every operator and value as written.
	Assignments map[string][]string
	Rules       map[string]*Rule
	Phony       []string
	Exported    []string
	// Opaque is set if it has something that could change any recipe's meaning.
	Opaque bool
}

// Rule is how a target is made.
type Rule struct {
	Needs  []string
	Recipe []string // without @, - and +; Unknown for a line that depends on conditions
	Lines  []string // the recipe as written
}

var (
	assignment = lazy.Regexp(`^([\w.]+)\s*(:?:?=|\?=|\+=|!=)\s*(.*)$`)
	ruleHead   = lazy.Regexp(`^([^\s:=#][^:=#]*):([^=].*)?$`)
	directive  = lazy.Regexp(`^(?:-?include|export|override|define|\.ONESHELL|\.EXPORT_ALL_VARIABLES)\b`)
	reference  = lazy.Regexp(`\$(?:\$|[({]\w+[)}])`)
	shellCall  = lazy.Regexp(`\$\(shell ([^()$]*)\)`)
)

// Parse reads a Makefile. It passes over what it does not understand.
func Parse(text string) File {
	m := File{
		Variables:   map[string]string{"MAKE": "make", "CURDIR": "$$PWD", "CC": Unknown, "CXX": Unknown, "RM": Unknown},
		Assignments: map[string][]string{}, Rules: map[string]*Rule{},
	}
	var current []*Rule
	conditional := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\\\n", " ", "\\\r\n", " ", "\r", "", "\ufeff", "").Replace(text), "\n") {
		if written, ok := strings.CutPrefix(line, "\t"); ok && current != nil {
			for _, r := range current {
				r.add(written, conditional > 0)
			}
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		word, rest, _ := strings.Cut(line, " ")
		if a := assignment().FindStringSubmatch(rest); a != nil && word == "export" {
			line, m.Exported = rest, append(m.Exported, a[1])
		} else if a != nil && word == "override" {
			line, m.Opaque = rest, true
		}
		if slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef"}, word) {
			conditional++
		} else if line == "endif" {
			conditional--
		} else if directive().MatchString(line) {
			m.Opaque = true
		} else if a := assignment().FindStringSubmatch(line); a != nil {
			m.Assignments[a[1]] = append(m.Assignments[a[1]], a[2]+" "+a[3])
			if _, again := m.Variables[a[1]]; again || conditional > 0 || a[2] == "!=" {
				a[3] = Unknown
			}
			m.Variables[a[1]], current = a[3], nil
		} else if r := ruleHead().FindStringSubmatch(line); r != nil {
			current = m.addRules(strings.Fields(r[1]), r[2])
		}
	}
	return m
}

func (r *Rule) add(written string, conditional bool) {
	command := strings.TrimLeft(written, "@-+ \t")
	if conditional {
		command = Unknown
	}
	r.Recipe, r.Lines = append(r.Recipe, command), append(r.Lines, written)
}

func (m *File) addRules(targets []string, rest string) []*Rule {
	needs, recipe, inline := strings.Cut(rest, ";")
	var rules []*Rule
	for _, target := range targets {
		r := m.Rules[target]
		if r == nil {
			r = &Rule{}
		} else {
			r.Recipe = append(r.Recipe, Unknown)
		}
		r.Needs = append(r.Needs, strings.Fields(needs)...)
		if inline {
			r.add(recipe, false)
		}
		if target == ".PHONY" {
			m.Phony = r.Needs
		}
		m.Rules[target], rules = r, append(rules, r)
	}
	return rules
}

// maxDepth bounds how far variables are followed.
const maxDepth = 8

// Commands returns the shell commands that making target would run. They hold
// [Unknown] if that cannot be told.
func (m File) Commands(target string) []string { return m.commands(target, 0) }

func (m File) commands(target string, depth int) []string {
	r := m.Rules[target]
	if r == nil || m.Opaque || depth > 3 || depth > 0 && !slices.Contains(m.Phony, target) {
		return []string{Unknown}
	}
	var commands []string
	for _, need := range r.Needs {
		commands = append(commands, m.commands(need, depth+1)...)
	}
	for _, line := range r.Recipe {
		commands = append(commands, m.Expand(line))
	}
	return commands
}

// Expand turns a line of a recipe into what the shell gets.
func (m File) Expand(line string) string {
	const dollar = "\x01"
	for range maxDepth {
		if len(line) > 1<<16 {
			return Unknown
		}
		line = shellCall().ReplaceAllString(line, dollar+"($1)")
		line = reference().ReplaceAllStringFunc(line, func(reference string) string {
			if reference == "$$" {
				return dollar
			}
			name := reference[2 : len(reference)-1]
			if value, defined := m.Variables[name]; defined {
				return value
			}
			return dollar + "{" + name + "}" // make takes it from the environment
		})
	}
	return strings.NewReplacer("$", Unknown, dollar, "$").Replace(line)
}
