package deps

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// leftOutList, in the home folder, names the packages for tests that could not be built or fetched.
const leftOutList = "/.poing/left-out"

var (
	unbuilt = lazy.Regexp("(?:Failed building wheel for |Could not build wheels for |Failed to build `)([\\w.-]+)")
	// Where a build fails before it starts, pip names the package only in its log, as the last that it collected.
	unprepared      = lazy.Regexp(`(?s)\A.*\bCollecting ([\w.-]+).*(?:Getting requirements to build wheel|Preparing metadata \(\S+\)): finished with status 'error'`)
	requirementName = lazy.Regexp(`^\s*(\w[\w.-]*)`)
)

// addFile installs a requirements file. Tests mostly skip what is absent, so if
// the file is only for them, a package that cannot be built here is left out.
// An update leaves out the same ones and no other.
func (p *python) addFile(sh shell, file string) error {
	list := p.repo.box.Home() + leftOutList
	main := wanted(file, nil) && !strings.Contains(path.Dir(relative(p.dir, file)), "test")
	if main {
		return p.add(sh, "-r", relative(p.dir, file))
	}
	leftOut, log := strings.Fields(sh.read(list)), p.venv+"/pip.log"
	for {
		err := p.addWithout(sh.with("PIP_LOG="+log), file, leftOut)
		steps, _ := sh.output("sh", "-c", `grep -E 'Collecting .*\(from -r|finished with status' "$1"; rm -f "$1"`, "sh", log)
		failure, ok := errors.AsType[*Error](err)
		if !ok || p.before != nil {
			return err
		}
		known := len(leftOut)
		for _, m := range append(unbuilt().FindAllStringSubmatch(failure.Output, -1), unprepared().FindAllStringSubmatch(string(steps), 1)...) {
			if name := canonical(m[1]); !slices.Contains(leftOut, name) && slices.Contains(p.namesIn(file), name) {
				leftOut = append(leftOut, name)
			}
		}
		if len(leftOut) == known {
			return err
		}
		if err := sh.write(list, strings.Join(leftOut, "\n")); err != nil {
			return err
		}
	}
}

// namesIn has, for each line of a requirements file, the package that it names or "".
func (p *python) namesIn(file string) (names []string) {
	for line := range strings.Lines(string(p.repo.read(file))) {
		names = append(names, canonical(strings.TrimSpace(requirementName().FindString(line))))
	}
	return names
}

func (p *python) addWithout(sh shell, file string, leftOut []string) error {
	names, text := p.namesIn(file), string(p.repo.read(file))
	var kept strings.Builder
	dropping := false
	for i, line := range slices.Collect(strings.Lines(text)) {
		if dropping = dropping || slices.Contains(leftOut, names[i]); !dropping {
			kept.WriteString(line)
		}
		dropping = dropping && strings.HasSuffix(strings.TrimSpace(line), `\`) // its hashes follow
	}
	if kept.Len() == len(text) {
		return p.add(sh, "-r", relative(p.dir, file))
	}
	// Beside the original, which may name other files.
	copied := relative(p.dir, path.Join(path.Dir(file), ".poing-requirements"))
	if err := sh.write(copied, kept.String()); err != nil {
		return err
	}
	defer sh.try("rm", copied)
	return p.add(sh, "-r", copied)
}

// LeftOut lists the packages for tests that the install did without.
func (in *Installer) LeftOut(ctx context.Context) ([]string, error) {
	base, err := in.installed(ctx)
	if err != nil || !in.Unlocked && !slices.ContainsFunc(base.projects, func(p *project) bool { return p.add != nil }) {
		return nil, err
	}
	list, err := in.kept(ctx, base, leftOutList)
	return strings.Fields(list), err
}
