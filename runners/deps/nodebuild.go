package deps

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

func isPatch(file string) bool { return path.Ext(file) == ".patch" }

// thenBuild has an update, whose scripts are off, plan what they would have done:
// the builds of the packages that it brought, and then the repository's patches.
func (r *repository) thenBuild(p *project, manager string, rebuild []string) action {
	update := p.update
	return func(sh shell) error {
		before := p.scripted(sh.session.Root().FS)
		if err := update(sh); err != nil {
			return err
		}
		var names []string
		for _, found := range p.scripted(sh.session.Root().FS) {
			if !slices.Contains(before, found) {
				names = append(names, found.Name)
			}
		}
		var steps []action
		if names = slices.Compact(slices.Sorted(slices.Values(names))); names != nil {
			steps = append(steps, r.orCaveat("the install scripts of "+strings.Join(names, ", "), command(slices.Concat(rebuild, names)...)))
		}
		scripts := r.packageJSON(p.dir).Scripts
		for _, name := range []string{"postinstall", "prepare"} {
			// One that does more is a generator, and runs for every change.
			if strings.Contains(scripts[name], "patch-package") && makesNothing().MatchString(scripts[name]) {
				// Outside CI, patch-package passes over a patch that does not apply.
				steps = append(steps, r.orCaveat("the patches of its dependencies", command("env", "CI=true", manager, "run", name)))
			}
		}
		if steps != nil {
			p.build = allOf(steps...)
		}
		return nil
	}
}

// scriptedPackage is an installed package that has an install script.
type scriptedPackage struct{ Name, Version, dir string }

// scripted lists those of a project and its members. It follows no link, so it passes over the tree's own.
func (p *project) scripted(root fs.FS) (found []scriptedPackage) {
	var visit func(modules string)
	visit = func(modules string) {
		entries, _ := fs.ReadDir(root, modules)
		for _, entry := range entries {
			dir := path.Join(modules, entry.Name())
			if !entry.IsDir() {
				continue
			}
			if entry.Name()[0] == '@' || entry.Name() == ".pnpm" || entry.Name() == ".bun" {
				visit(dir)
				continue
			}
			visit(dir + "/node_modules")
			var manifest struct {
				Name, Version string
				Scripts       struct{ Preinstall, Install, Postinstall string }
			}
			content, _ := fs.ReadFile(root, dir+"/package.json")
			_ = json.Unmarshal(content, &manifest) // with no name it is no package
			_, noGyp := fs.Stat(root, dir+"/binding.gyp")
			if s := manifest.Scripts; manifest.Name != "" && manifest.Name[0] != '-' && (s.Preinstall+s.Install+s.Postinstall != "" || noGyp == nil) {
				found = append(found, scriptedPackage{manifest.Name, manifest.Version, dir})
			}
		}
	}
	visit(path.Join(p.dir, ".yarn/unplugged"))
	for _, file := range slices.Compact(slices.Sorted(slices.Values(p.inputs))) {
		if named("package.json")(file) {
			visit(path.Join(path.Dir(file), "node_modules"))
		}
	}
	return found
}
