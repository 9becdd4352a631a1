package deps

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// maxLacking bounds how often an install starts again.
const maxLacking = 5

var (
	refusal = lazy.Regexp(`(?m)^.*(?:40[134]\b|No matching version|Not found|Couldn't find package).*$`)
	// A refusal names a package in an address, in quotes, or before its version.
	refusedName = lazy.Regexp(`[/"]((?:@[\w.-]+/)?[\w.-]+)|((?:@[\w.-]+/)?[\w.-]+)@`)
	// hostedAt finds the owner and the repository in a version that is an address.
	hostedAt = lazy.Regexp(`^"(?:\w+:|[\w+]+://[^/]+/)?(\w[\w-]*/[\w-]+)`)
)

// withoutLacking does an install, leaving out the development dependencies that
// the registry does not give. Most serve a benchmark or a release, and the tests show if one did not.
// An update leaves out the same ones and no other.
func (r *repository) withoutLacking(p *project, install action, updating bool) action {
	if !r.Unlocked {
		return install
	}
	return func(sh shell) error {
		list := r.box.Home() + leftOutList
		for round := 0; ; round++ {
			err := install(sh)
			failure, ok := errors.AsType[*Error](err)
			if !ok || round == maxLacking {
				return err
			}
			var dropped []string
			leftOut := strings.Fields(sh.read(list))
			may := func(name string) bool { return !updating || slices.Contains(leftOut, name) }
			for _, file := range p.inputs {
				if named("package.json")(file) {
					manifest, names := withoutDevDependencies(sh.read(relative(p.dir, file)), failure.Output, may)
					// What an install changes of the tree's own files is not kept.
					if names != nil && sh.write(relative(p.dir, file), manifest) == nil {
						dropped = append(dropped, names...)
					}
				}
			}
			if dropped == nil {
				return err
			}
			p.offLock = true
			if err := sh.write(list, sh.read(list)+"\n"+strings.Join(slices.Compact(slices.Sorted(slices.Values(dropped))), "\n")); err != nil {
				return err
			}
		}
	}
}

func refusedPackages(output string) (names []string) {
	lines := strings.Join(refusal().FindAllString(output, -1), "\n")
	for _, m := range refusedName().FindAllStringSubmatch(strings.NewReplacer("%2f", "/", "%2F", "/").Replace(lines), -1) {
		names = append(names, m[1]+m[2])
	}
	return names
}

// withoutDevDependencies returns a manifest without those that an install's output says were refused and that may go, and their names.
func withoutDevDependencies(text, output string, may func(name string) bool) (_ string, had []string) {
	var manifest, dev map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &manifest) != nil || json.Unmarshal(manifest["devDependencies"], &dev) != nil {
		return text, nil
	}
	refused := refusedPackages(output)
	for _, name := range slices.Sorted(maps.Keys(dev)) {
		if hosted := hostedAt().FindSubmatch(dev[name]); may(name) && (slices.Contains(refused, name) || hosted != nil && strings.Contains(output, string(hosted[1]))) {
			had = append(had, name)
			delete(dev, name)
		}
	}
	// What was parsed can be written.
	manifest["devDependencies"], _ = json.Marshal(dev)
	written, _ := json.Marshal(manifest)
	return string(written), had
}
