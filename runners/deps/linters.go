package deps

import (
	"path"
	"slices"
)

// Linter is a Python program that a check or the formatter needs, and that the
// project's dependencies may not bring.
type Linter struct {
	Dir      string
	Program  string
	Version  string   // "" is any
	Packages []string // what it needs beside it, such as stubs
}

// needsWork reports whether the host's own copy will not do.
func (in *Installer) needsWork(l Linter) bool {
	return in.lookPath("python3") != "" && (l.Version != "" || in.lookPath(l.Program) == "")
}

// installLinters does what it can: a linter that stays missing says so when it is run.
func (in *Installer) installLinters(sh shell, projects []*project) {
	for _, l := range in.Linters {
		if !in.needsWork(l) {
			continue
		}
		requirement := l.Program
		if l.Version != "" {
			requirement += "==" + l.Version
		}
		var around *project
		for _, p := range projects {
			if p.add != nil && contains(p.dir, path.Join(".", l.Dir)) {
				around = p
			}
		}
		if around == nil {
			sh.dir = "."
			_ = fetchPythonTool(sh, l.Program, append(slices.Clip(l.Packages), requirement)...)
		} else if sh.dir = around.dir; sh.run("test", "-x", around.bin+"/"+l.Program) != nil && around.add(sh, append(slices.Clip(l.Packages), requirement)...) != nil {
			_ = around.add(sh, requirement)
		}
	}
}
