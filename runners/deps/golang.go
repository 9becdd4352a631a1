package deps

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"poing/internal/lazy"
)

func goProjects(r *repository) []*project {
	var projects []*project
	for _, dir := range r.dirs(named("go.mod")) {
		p := &project{
			dir: dir, tool: "go", locks: []string{"go.mod", "go.sum"}, warm: r.warmGo,
			inputs: append(joinAll(dir, "go.mod", "go.sum", "vendor/modules.txt"), "go.work", "go.work.sum"),
		}
		if file, err := modfile.ParseLax("go.mod", r.read(dir, "go.mod"), nil); err == nil {
			for _, require := range file.Require {
				p.requires = append(p.requires, require.Mod.String())
			}
		}
		switch list := r.read(dir, "vendor/modules.txt"); {
		case !r.has(dir, "vendor/modules.txt"):
			if len(p.requires) > 0 {
				p.install, p.update = command("go", "mod", "download"), p.updateGo
			}
			// A merge base brings its own go.sum, and must be tested just as it is.
			sums := r.read(dir, "go.sum")
			if old, _ := r.Installer.tree.ReadFile(path.Join(dir, "go.sum")); !bytes.Equal(old, sums) && hasSums(sums, p.requires) {
				p.update = p.install
			}
		case !inStep(string(list), p.requires):
			p.update = func(sh shell) error {
				if err := p.updateGo(sh.with("GOFLAGS=-mod=mod")); err != nil {
					return err
				}
				return sh.run("go", "mod", "download")
			}
			p.vendor = func(sh shell) error { return sh.with("GOWORK=off").run("go", "mod", "vendor") }
		}
		projects = append(projects, p)
	}
	return projects
}

var vendoredModule = lazy.Regexp(`(?m)^# (\S+) (v\S+).*\n## explicit`)

// inStep reports whether vendor/modules.txt names the requirements of go.mod, and no others.
func inStep(list string, requires []string) bool {
	var vendored []string
	for _, m := range vendoredModule().FindAllStringSubmatch(list, -1) {
		vendored = append(vendored, m[1]+"@"+m[2])
	}
	return slices.Equal(slices.Sorted(slices.Values(vendored)), slices.Compact(slices.Sorted(slices.Values(requires))))
}

// GoChecks says what the checks use that has a cache of its own to fill.
type GoChecks struct{ Race, Vet, Golangci bool }

// GoChecksIn reads that from their commands.
func GoChecksIn(commands string) GoChecks {
	return GoChecks{strings.Contains(commands, " -race"), strings.Contains(commands, " vet "), strings.Contains(commands, "golangci-lint run")}
}

// warmGo compiles and vets, once, what every session would otherwise compile
// again, the standard library included. It runs none of it.
func (r *repository) warmGo(sh shell) error {
	if !r.Go.Race || sh.run("go", "test", "-race", "-exec=true", "./...") != nil {
		sh.try("go", "test", "-exec=true", "./...")
	}
	if r.Go.Golangci {
		sh.try("golangci-lint", "run", "--fix=false")
	}
	if r.Go.Vet {
		sh.try("go", "vet", "./...")
	}
	// Go touches each entry that it uses and that is an hour old, and touching a
	// file in an overlay copies it.
	sh.try("sh", "-c", `find "$GOCACHE" "${GOCACHE%/*}/golangci-lint" -name '*-[ad]' -exec touch -t 209901010000 {} +`)
	return nil
}

// updateGo does without "go mod tidy", which would drop a new requirement:
// the code that imports it is not applied yet.
func (p *project) updateGo(sh shell) error {
	edited := sh.read("go.mod")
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
	if err := sh.with("GOWORK=off").run("go", "list", "-mod=mod", "-e", "-deps", "-test", "./..."); err != nil {
		return err
	}
	return p.keepIntent(sh, edited)
}

// keepIntent takes back what Go concluded from the old code: that a removed
// requirement is needed, or that a new one is indirect.
func (p *project) keepIntent(sh shell, edited string) error {
	wanted, err := modfile.Parse("go.mod", []byte(edited), nil)
	got, otherErr := modfile.Parse("go.mod", []byte(sh.read("go.mod")), nil)
	if err != nil || otherErr != nil {
		return nil //nolint:nilerr // a newer Go's file, which stays as Go left it
	}
	var requires []*modfile.Require
	for _, require := range got.Require {
		next := &modfile.Require{Mod: require.Mod, Indirect: require.Indirect}
		if i := slices.IndexFunc(wanted.Require, func(r *modfile.Require) bool { return r.Mod.Path == require.Mod.Path }); i >= 0 {
			next.Indirect = wanted.Require[i].Indirect
		} else if !require.Indirect && p.before != nil && slices.ContainsFunc(p.before.requires, func(old string) bool { return strings.HasPrefix(old, require.Mod.Path+"@") }) {
			continue
		}
		requires = append(requires, next)
	}
	got.SetRequire(requires)
	got.Cleanup()
	return sh.write("./go.mod", string(modfile.Format(got.Syntax)))
}

func hasSums(sums []byte, requires []string) bool {
	return !slices.ContainsFunc(requires, func(module string) bool {
		return !bytes.Contains(sums, []byte(strings.Replace(module, "@", " ", 1)+"/go.mod "))
	})
}
