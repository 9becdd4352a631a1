package deps

import (
	"slices"

	"golang.org/x/mod/modfile"
)

func goProjects(r *repository) []*project {
	var projects []*project
	for _, dir := range r.dirs(named("go.mod")) {
		p := &project{
			dir: dir, tool: "go", locks: []string{"go.mod", "go.sum"}, warm: warmGo,
			inputs: append(joinAll(dir, "go.mod", "go.sum", "vendor/modules.txt"), "go.work", "go.work.sum"),
		}
		if file, err := modfile.ParseLax("go.mod", r.read(dir, "go.mod"), nil); err == nil {
			for _, require := range file.Require {
				p.requires = append(p.requires, require.Mod.String())
			}
		}
		if len(p.requires) > 0 && !r.has(dir, "vendor/modules.txt") {
			p.install, p.update = command("go", "mod", "download"), p.updateGo
		}
		projects = append(projects, p)
	}
	return projects
}

// warmGo compiles and vets, once, what every session would otherwise compile
// again, the standard library included. It runs none of it.
func warmGo(sh shell) error {
	sh.try("go", "test", "-exec=true", "./...")
	sh.try("go", "vet", "./...")
	// Go touches each entry that it uses and that is an hour old, and touching a
	// file in an overlay copies it.
	sh.try("sh", "-c", `find "$GOCACHE" -name '*-[ad]' -exec touch -t 209901010000 {} +`)
	return nil
}

// updateGo does without "go mod tidy", which would drop a new requirement:
// the code that imports it is not applied yet.
func (p *project) updateGo(sh shell) error {
	added := slices.DeleteFunc(slices.Clone(p.requires), func(module string) bool {
		return p.before != nil && slices.Contains(p.before.requires, module)
	})
	if len(added) > 0 {
		if err := sh.run(append([]string{"go", "get", "--"}, added...)...); err != nil {
			return err
		}
		if err := sh.run(append([]string{"go", "mod", "download", "--"}, added...)...); err != nil {
			return err
		}
	}
	// This adds the sums that the packages already in use need at their new versions.
	return sh.with("GOWORK=off").run("go", "list", "-mod=mod", "-e", "-deps", "-test", "./...")
}
