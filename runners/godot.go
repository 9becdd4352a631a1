package runners

import "path"

type godot struct{}

var godotTools = []*tool{
	{command: "gdlint", kind: Lint, install: "run pip install gdtoolkit", run: asText},
}

func (godot) tools() []*tool       { return godotTools }
func (godot) extensions() []string { return extensionsOf("gdscript") }

func (godot) formatter(r *repo, file string) *formatter {
	settings := r.findAbove(parent(file), "gdformatrc", ".gdformatrc", ".pre-commit-config.yaml id: gdformat")
	if settings == "" {
		return nil
	}
	return &formatter{dir: parent(settings), filter: "gdformat -"}
}

func (godot) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("project.godot") {
		p := &project{dir: dir, apart: true}
		// gdlint enters every folder, so a project inside another needs no run.
		if projects = append(projects, p); dir == "" || r.findAbove(parent(dir), "project.godot") == "" {
			p.steps = r.steps(dir, "gdlint .", path.Join(dir, "project.godot"), Lint)
		}
	}
	return projects
}
