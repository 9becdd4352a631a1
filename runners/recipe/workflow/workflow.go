// Package workflow reads the plain parts of GitHub Actions workflows: versions,
// services, variables and commands. It puts in the values of a job's matrix and
// variables, and leaves alone whatever only a runner could work out.
package workflow

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"poing/internal/lazy"
	"poing/internal/tree"
)

// Job is a job that runs on Linux.
type Job struct {
	File     string
	Workflow string // its name, as GitHub shows it
	ID       string
	Name     string // as written, with its expressions
	Env      map[string]string
	Services []Service
	Steps    []Step
}

// Service is a container beside a job.
type Service struct {
	Host  string // the name by which a job in a container reaches it
	Image string
	Env   map[string]string
	Ports []string // such as "5433:5432"
}

// Step is a step of a job, or of one of the repository's own actions that it uses.
type Step struct {
	Name string // as written, with its expressions
	Uses string // without its version
	// With has each value that an input takes in the matrix.
	With map[string][]string
	Run  string
	Dir  string // "" is the root
	Env  map[string]string
	// Conditional is set if it does not run in every job of the matrix, or may fail.
	Conditional bool
}

// The YAML as it is written. A value of another shape is left at zero.
type (
	file struct {
		Name     string
		On       yaml.Node
		Env      map[string]string
		Defaults defaults
		Jobs     yaml.Node
		Runs     struct{ Steps []step } // of a composite action
		Inputs   map[string]struct{ Default string }
	}
	job struct {
		Name     string
		RunsOn   string `yaml:"runs-on"`
		Env      map[string]string
		Defaults defaults
		Strategy struct{ Matrix map[string]yaml.Node }
		Services map[string]struct {
			Image string
			Env   map[string]string
			Ports []string
		}
		Steps []step
	}
	defaults struct{ Run runSettings }
	step     struct {
		Name, Uses, Run, If string
		With, Env           map[string]string
		MayFail             string      `yaml:"continue-on-error"`
		Settings            runSettings `yaml:",inline"`
	}
	runSettings struct {
		Shell string
		Dir   string `yaml:"working-directory"`
	}
)

// IsFile reports whether GitHub takes a file for a workflow.
func IsFile(name string) bool {
	return path.Dir(name) == ".github/workflows" && (path.Ext(name) == ".yml" || path.Ext(name) == ".yaml")
}

// Read lists the jobs of the workflows that a push or a pull request starts.
// What cannot be read is left out, as GitHub would not run it either.
func Read(t tree.Tree) []Job {
	files, _ := t.Files()
	var jobs []Job
	for _, name := range files {
		if !IsFile(name) {
			continue
		}
		f := parse(t, name)
		if !startsOnChange(f.On) {
			continue
		}
		for i := 0; i+1 < len(f.Jobs.Content); i += 2 {
			var written job
			_ = f.Jobs.Content[i+1].Decode(&written)
			if j, ok := readJob(t, f, written); ok {
				j.File, j.Workflow, j.ID = name, cmp.Or(f.Name, name), f.Jobs.Content[i].Value
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

func parse(t tree.Tree, name string) (f file) {
	content, _ := t.ReadFile(name)
	_ = yaml.Unmarshal(content, &f) // after a value of the wrong shape it goes on with the rest
	return f
}

func startsOnChange(on yaml.Node) bool {
	return slices.ContainsFunc(append([]*yaml.Node{&on}, on.Content...), func(n *yaml.Node) bool {
		return slices.Contains([]string{"push", "pull_request", "merge_group", "workflow_call"}, n.Value)
	})
}

var (
	otherSystem   = lazy.Regexp(`(?i)windows|macos`)
	onOtherSystem = lazy.Regexp(`(?i)(?:==|,)\s*'(?:windows|macos)`)
)

func readJob(t tree.Tree, f file, written job) (Job, bool) {
	values := matrixValues(written.Strategy.Matrix)
	if systems := values.expand(written.RunsOn); !slices.ContainsFunc(systems, func(s string) bool { return !otherSystem().MatchString(s) }) {
		return Job{}, false
	}
	j := Job{Name: written.Name, Env: map[string]string{}}
	for _, env := range []map[string]string{f.Env, written.Env} {
		for name, value := range env {
			values["env."+name] = values.expand(value)
		}
		maps.Copy(j.Env, values.plain(env))
	}
	for _, host := range slices.Sorted(maps.Keys(written.Services)) {
		s := written.Services[host]
		j.Services = append(j.Services, Service{Host: host, Image: values.first(s.Image), Env: values.plain(s.Env), Ports: s.Ports})
	}
	usual := runSettings{cmp.Or(written.Defaults.Run.Shell, f.Defaults.Run.Shell), cmp.Or(written.Defaults.Run.Dir, f.Defaults.Run.Dir)}
	j.Steps = readSteps(t, written.Steps, values, usual, true)
	return j, len(j.Steps) > 0
}

func readSteps(t tree.Tree, written []step, values context, usual runSettings, follow bool) (steps []Step) {
	for _, s := range written {
		if onOtherSystem().MatchString(s.If) && !strings.Contains(s.If, "!") {
			continue
		}
		step := Step{Name: s.Name, With: map[string][]string{}, Env: values.plain(s.Env), Conditional: isCondition(s.If) || s.MayFail == "true"}
		step.Uses, _, _ = strings.Cut(s.Uses, "@")
		for name, value := range s.With {
			step.With[name] = values.expand(value)
		}
		if shell := cmp.Or(s.Settings.Shell, usual.Shell, "sh"); strings.HasPrefix(shell, "bash") || strings.HasPrefix(shell, "sh") {
			step.Run = values.first(s.Run)
		}
		step.Dir = folder(values.first(cmp.Or(s.Settings.Dir, usual.Dir)))
		steps = append(steps, step)
		if follow && strings.HasPrefix(s.Uses, "./") {
			steps = append(steps, ownAction(t, step)...)
		}
	}
	return steps
}

var onLinux = lazy.Regexp(`(?i)ubuntu|linux|!=\s*'windows|cache-hit|always\(\)|cancelled\(\)`)

func isCondition(text string) bool { return text != "" && !onLinux().MatchString(text) }

// ownAction returns the steps of a composite action in the repository.
func ownAction(t tree.Tree, use Step) (steps []Step) {
	for _, name := range []string{"action.yml", "action.yaml"} {
		action, values := parse(t, path.Join(use.Uses, name)), context{}
		for name, input := range action.Inputs {
			if values["inputs."+name] = use.With[name]; use.With[name] == nil {
				values["inputs."+name] = []string{input.Default}
			}
		}
		steps = append(steps, readSteps(t, action.Runs.Steps, values, runSettings{}, false)...)
	}
	return steps
}

func folder(dir string) string {
	if dir = path.Clean(dir); dir == "." {
		return ""
	}
	return dir
}
