package runners

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

type rust struct{}

const installRust = "install Rust with rustup"

var rustTools = []*tool{
	{command: "cargo test", kind: Tests, install: installRust, run: runCargoTest},
	{command: "cargo build", kind: Build, install: installRust, run: runCargo},
	{command: "cargo check", kind: Build, install: installRust, run: runCargo},
	{command: "cargo clippy", kind: Lint, install: "run rustup component add clippy", run: runCargo},
}

func (rust) tools() []*tool       { return rustTools }
func (rust) extensions() []string { return extensionsOf("rust") }

var (
	rustEdition = lazy.Regexp(`(?m)^edition\s*=\s*"(\d+)"`)
	rustPath    = lazy.Regexp(`\bpath\s*=\s*"([^"]+)"`)
)

func (rust) quiet() []string { return []string{"CARGO_TERM_COLOR=never"} }

func (rust) formatter(r *repo, file string) *formatter {
	manifest := r.findAbove(parent(file), "Cargo.toml")
	if manifest == "" {
		return nil
	}
	edition := ""
	for _, dir := range ancestors(parent(manifest)) {
		edition = cmp.Or(edition, capture(rustEdition(), r.read(dir, "Cargo.toml")))
	}
	return &formatter{dir: parent(manifest), filter: "rustfmt --edition " + cmp.Or(edition, "2015")}
}

func (rust) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("Cargo.toml") {
		file, manifest := path.Join(dir, "Cargo.toml"), r.read(dir, "Cargo.toml")
		workspace := strings.Contains(manifest, "[workspace")
		if above := r.findAbove(parent(dir), "Cargo.toml [workspace"); dir != "" && !workspace && above != "" &&
			!strings.Contains(capture(rustExcluded(), r.read("", above)), `"`+below(dir, parent(above))+`"`) {
			continue // a member, which its workspace tests
		}
		p := &project{dir: dir, name: "/" + dir, apart: true}
		for _, dependency := range captures(rustPath(), manifest) {
			p.needs = append(p.needs, "/"+join(dir, dependency))
		}
		if projects = append(projects, p); inFolder(dir, sampleFolders) || inFolder(dir, testFolders) || path.Base(dir) == "fuzz" {
			continue
		}
		scope := ""
		if workspace {
			scope = " --workspace"
		}
		p.steps = r.steps(dir, "cargo test"+scope, file, Tests)
		if settings := r.find(dir, "clippy.toml", ".clippy.toml", "Cargo.toml lints.clippy"); settings != "" {
			p.steps = append(p.steps, r.steps(dir, "cargo clippy --all-targets"+scope, settings, Lint)...)
		}
	}
	return projects
}

var rustExcluded = lazy.Regexp(`(?m)^exclude\s*=\s*\[([^\]]*)`)

func runCargoTest(x *execution, args []string) error {
	args = slices.Insert(without(args, "--no-fail-fast", "-q", "--quiet", "--nocapture", "--no-capture", "--show-output"), 0, "--no-fail-fast")
	var names []string
	for _, test := range x.scope.Tests {
		names = append(names, test.Name)
	}
	documented := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "doc ") })
	if len(names) > 0 && len(names) <= maxNarrowed && len(x.scope.Near) == 0 && !documented && onlyFlags(args) && !slices.Contains(args, "--") {
		x.narrowed = true
		args = slices.Concat(args, []string{"--", "--exact"}, quoteAll(names))
	}
	return runCargo(x, args)
}

func runCargo(x *execution, args []string) error {
	return x.exec(launch{
		args:   slices.Insert(without(args, "--message-format="), 0, "--message-format=json"),
		env:    []string{"RUST_BACKTRACE=1", "RUST_LIB_BACKTRACE=0"},
		parser: x.report.Cargo(x.log),
	})
}
