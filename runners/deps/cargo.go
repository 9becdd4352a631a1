package deps

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

func cargoProjects(r *repository) []*project {
	declares := regexp.MustCompile(`(?m)^\s*\[[^\]\n]*dependencies(\.|\](\s|#.*\n)*[^\s\[#])`)
	var projects []*project
	var workspaces []string
	for _, dir := range r.dirs(named("Cargo.toml"), "test", "tests", "fuzz") {
		if inAny(workspaces, dir) && !r.has(dir, "Cargo.lock") {
			continue
		}
		if bytes.Contains(r.read(dir, "Cargo.toml"), []byte("[workspace")) {
			workspaces = append(workspaces, dir)
		}
		manifests := r.under(dir, named("Cargo.toml"))
		if slices.ContainsFunc(manifests, func(file string) bool { return declares.Match(r.read(file)) }) {
			projects = append(projects, &project{
				dir: dir, tool: "cargo", locks: []string{"Cargo.lock"},
				inputs:  append(manifests, joinAll(dir, "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".cargo/config.toml")...),
				install: command("cargo", "fetch"), update: command("cargo", "fetch"), warm: warmCargo,
			})
		}
	}
	return projects
}

// warmCargo keeps the dependencies built, and nothing of the repository's own
// crates: cargo goes by file times, and could take another commit's for fresh.
func warmCargo(sh shell) error {
	var metadata struct {
		Packages []struct {
			ID     string
			Source *string
		}
	}
	out, err := sh.output("cargo", "metadata", "--format-version=1")
	if err != nil || json.Unmarshal(out, &metadata) != nil {
		return nil //nolint:nilerr // the install or the checks report a broken manifest
	}
	sh.try("cargo", "build", "--workspace", "--all-targets", "--keep-going")
	sh.try("cargo", "check", "--workspace", "--all-targets", "--keep-going")
	clean := []string{"cargo", "clean"}
	for _, p := range metadata.Packages {
		if p.Source == nil {
			clean = append(clean, "--package", p.ID)
		}
	}
	if sh.run(clean...) != nil {
		return sh.run("cargo", "clean")
	}
	return nil
}
