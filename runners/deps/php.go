package deps

import (
	"bytes"
	"path"
)

func phpProjects(r *repository) []*project {
	var projects []*project
	for _, dir := range r.dirs(named("composer.json"), "test", "tests") {
		manifest := r.read(dir, "composer.json")
		p := &project{
			dir: dir, tool: "composer", locks: []string{"composer.lock"}, inputs: joinAll(dir, "composer.json", "composer.lock"),
			env: []string{"COMPOSER_NO_INTERACTION=1", "COMPOSER_NO_AUDIT=1"}, install: command("composer", "install", "--no-progress"),
			update: func(sh shell) error {
				if sh.run("composer", "install", "--no-progress", "--no-scripts", "--no-plugins") == nil {
					return nil // the lock file is in step
				}
				return sh.run("composer", "update", "--minimal-changes", "--no-progress", "--no-scripts", "--no-plugins")
			},
		}
		// A class map lists the repository's own classes.
		if bytes.Contains(manifest, []byte(`"classmap"`)) || bytes.Contains(manifest, []byte(`"optimize-autoloader"`)) {
			p.generators = []generator{{dir, func(file string) bool { return contains(dir, file) && path.Ext(file) == ".php" }, command("composer", "dump-autoload")}}
		}
		projects = append(projects, p)
	}
	return projects
}
