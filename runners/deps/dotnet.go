package deps

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
)

func isDotnetProject(file string) bool {
	return slices.Contains([]string{".csproj", ".fsproj", ".vbproj"}, path.Ext(file))
}

func isDotnetSettings(file string) bool {
	name := strings.ToLower(path.Base(file))
	return name == "nuget.config" || strings.HasPrefix(name, "directory.") && (path.Ext(name) == ".props" || path.Ext(name) == ".targets")
}

// dotnetProjects gives one project for the whole repository, since project files refer to each other freely.
func dotnetProjects(r *repository) []*project {
	dirs := r.dirs(isDotnetProject)
	files := r.under(".", func(file string) bool { return isDotnetProject(file) && slices.Contains(dirs, path.Dir(file)) })
	inputs := slices.Concat(files, r.under(".", isDotnetSettings))
	if len(files) == 0 || !slices.ContainsFunc(inputs, func(file string) bool {
		content := r.read(file)
		// An SDK with a version, such as Godot's, is a package too.
		return bytes.Contains(content, []byte("PackageReference")) || bytes.Contains(content, []byte(".Sdk/"))
	}) {
		return nil
	}
	locks := r.under(".", named("packages.lock.json"))
	restore := func(sh shell) error {
		var errs []error
		for _, file := range files[:min(len(files), maxProjects)] {
			errs = append(errs, sh.run("dotnet", "restore", relative(".", file), "--disable-build-servers"))
		}
		return errors.Join(errs...)
	}
	return []*project{{dir: ".", tool: "dotnet", inputs: slices.Concat(inputs, locks, []string{"global.json"}), locks: locks, install: restore, update: restore}}
}
