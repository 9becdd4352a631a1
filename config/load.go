package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Files lists where a repository's settings may be. The first that exists is used.
var Files = []string{".github/poing.json", "poing.json", ".poing.json"}

// OwnerFiles lists where the repository OWNER/.github may keep defaults for all
// of the owner's repositories.
var OwnerFiles = Files[:2:2]

// Load reads a repository's settings through read, which reports a missing file
// as [fs.ErrNotExist]. With no file it returns the defaults. Errors and warnings
// about the file's content start with "file:line:column: ".
func Load(read func(path string) ([]byte, error)) (fix Fix, warnings []string, err error) {
	return LoadOver(Default(), read)
}

// LoadOwner is [Load] for the files of OWNER/.github. Its messages name that repository.
func LoadOwner(owner string, read func(path string) ([]byte, error)) (fix Fix, warnings []string, err error) {
	return load(Default(), owner+"/.github/", OwnerFiles, read)
}

// LoadOver is [Load] with the result of [LoadOwner] for defaults. The repository's
// keys overrule them one by one, but protected_paths add up.
func LoadOver(defaults Fix, read func(path string) ([]byte, error)) (fix Fix, warnings []string, err error) {
	return load(defaults, "", Files, read)
}

func load(defaults Fix, place string, files []string, read func(path string) ([]byte, error)) (fix Fix, warnings []string, err error) {
	fix = defaults
	used := ""
	for _, file := range files {
		data, err := read(file)
		name := place + file
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case used != "":
			warnings = append(warnings, fmt.Sprintf("%s is ignored because %s exists; keep one of them", name, used))
		case err != nil:
			return Fix{}, nil, fmt.Errorf("reading %s: %w", name, err)
		default:
			used = name
			if fix, warnings, err = parse(defaults, name, data); err != nil {
				return Fix{}, nil, err
			}
		}
	}
	return fix, warnings, nil
}

func parse(defaults Fix, name string, data []byte) (Fix, []string, error) {
	doc, root, err := readDocument(name, data)
	if err != nil {
		return Fix{}, nil, err
	}
	start := defaults
	start.Provider, start.Model, start.FallbackModels, start.ProtectedPaths = "", "", nil, nil
	fix, err := doc.settings(root, start)
	fix.Provider = cmp.Or(fix.Provider, defaults.Provider)
	// The owner's models belong to the owner's provider.
	if defaults.Provider == "" || defaults.Provider == fix.Provider {
		fix.Model = cmp.Or(fix.Model, defaults.Model)
		if fix.FallbackModels == nil {
			fix.FallbackModels = defaults.FallbackModels
		}
	}
	fix.ProtectedPaths = slices.Concat(defaults.ProtectedPaths, fix.ProtectedPaths)
	return fix, doc.warnings, err
}

// settings reads the outer object, which Poing shares with other tools.
func (d *document) settings(root hujson.Value, fix Fix) (Fix, error) {
	members, err := d.members(root, "the file")
	if err != nil {
		return Fix{}, err
	}
	target := reflect.ValueOf(&fix).Elem()
	var section *hujson.Value
	for _, m := range members {
		field, known := fieldByKey(target.Type(), m.key)
		switch {
		case m.key == "fix":
			section = &m.value
		case known && field.Tag.Get("top") != "":
			if err := d.decode(m.value, target.FieldByIndex(field.Index), m.key, field.Tag); err != nil {
				return Fix{}, err
			}
		case known:
			d.warn(m.offset, `%q is ignored here; move it into the "fix" section`, m.key)
		case isOperatorKey(m.key):
			d.warnUnknown(m, nil)
		default:
			// Other tools' sections pass in silence; a typo in one of our keys does not.
			if near, distance := nearest(m.key, append(keysOf(target.Type()), "fix")); distance <= min(1+len(near)/8, 2) {
				d.warnUnknown(m, []string{near})
			}
		}
	}
	if section == nil {
		return fix, nil
	}
	outer := fix
	fix.Model = ""
	if err := d.decode(*section, target, "fix", ""); err != nil {
		return Fix{}, err
	}
	// The outer model belongs to the outer provider.
	if fix.Model == "" && (outer.Provider == fix.Provider || outer.Provider == "") {
		fix.Model = outer.Model
	}
	return fix, d.nameChecks(*section, fix.Checks)
}

// nameChecks gives each check a name of its own, by which its results are known.
func (d *document) nameChecks(section hujson.Value, checks []Check) error {
	for i := range checks {
		check := &checks[i]
		if check.Name == "" {
			check.Name = check.Command
			if check.Dir != "" {
				check.Name = check.Dir + ": " + check.Command
			}
		}
		if slices.ContainsFunc(checks[:i], func(c Check) bool { return c.Name == check.Name }) {
			at := section.Find(fmt.Sprintf("/checks/%d", i))
			return d.errorAt(at.StartOffset, "two checks are named %q; give each its own name", check.Name)
		}
	}
	return nil
}

func (d *document) warnUnknown(m member, known []string) {
	if isOperatorKey(m.key) {
		d.warn(m.offset, "%q is ignored: a repository cannot name an address or a key; use --api-base and the environment", m.key)
		return
	}
	near, _ := nearest(m.key, known)
	d.warn(m.offset, "unknown key %q is ignored; the nearest known one is %q", m.key, near)
}

func isOperatorKey(key string) bool {
	key = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))
	return slices.Contains([]string{"apibase", "baseurl", "apiurl", "endpoint", "host", "url", "ollamahost", "apikey"}, key)
}
