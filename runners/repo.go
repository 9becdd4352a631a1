package runners

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// repo is a Tree with its files listed. A folder is "" for the root.
type repo struct {
	tree     Tree
	files    []string // sorted
	followed int      // commands looked into while reading one script
}

func newRepo(tree Tree) (*repo, error) {
	files, err := tree.Files()
	if err != nil {
		return nil, fmt.Errorf("listing the repository's files: %w", err)
	}
	if !slices.IsSorted(files) {
		files = slices.Sorted(slices.Values(files))
	}
	return &repo{tree: tree, files: files}, nil
}

func (r *repo) has(file string) bool {
	_, found := slices.BinarySearch(r.files, file)
	return found
}

// read returns the content of a file in dir, or "" if there is none.
func (r *repo) read(dir, name string) string {
	file := path.Join(dir, name)
	if !r.has(file) {
		return ""
	}
	content, _ := r.tree.ReadFile(file)
	return strings.TrimPrefix(string(content), "\ufeff")
}

// under lists the files beneath dir.
func (r *repo) under(dir string) []string {
	if dir == "" {
		return r.files
	}
	return r.starting(dir + "/")
}

func (r *repo) starting(prefix string) []string {
	first, _ := slices.BinarySearch(r.files, prefix)
	last, _ := slices.BinarySearch(r.files, prefix+"\xff")
	return r.files[first:last]
}

// find returns the first of some files that is in dir, or "". A name may end
// in *, and may be followed by a space and text that the file must hold.
func (r *repo) find(dir string, names ...string) string {
	for _, name := range names {
		name, text, _ := strings.Cut(name, " ")
		prefix, open := strings.CutSuffix(path.Join(dir, name), "*")
		for _, file := range r.starting(prefix) {
			if (open || file == prefix) && (text == "" || strings.Contains(r.read("", file), text)) {
				return file
			}
		}
	}
	return ""
}

// findAbove is like find, but also looks in the folders above dir.
func (r *repo) findAbove(dir string, names ...string) string {
	for _, dir := range ancestors(dir) {
		if file := r.find(dir, names...); file != "" {
			return file
		}
	}
	return ""
}

// folders lists those that hold a file which marks a project, leaving out test
// data and other people's code.
func (r *repo) folders(marks ...string) []string {
	var dirs []string
	for _, file := range r.files {
		for _, mark := range marks {
			// A mark that starts with a dot is an extension.
			if rest, ok := strings.CutSuffix(file, mark); ok && (mark[0] == '.' || rest == "" || rest[len(rest)-1] == '/') && !foreign(file) {
				dirs = append(dirs, parent(file))
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

var (
	dataFolders    = []string{"testdata", "fixtures", "__fixtures__", "__snapshots__", "test_data", "test-data"}
	foreignFolders = []string{"node_modules", "vendor", "third_party", "site-packages", "venv"}
	testFolders    = []string{"test", "tests", "__tests__", "spec"}
	sampleFolders  = []string{"example", "examples", "_example", "_examples", "sample", "samples", "demo", "demos", "doc", "docs", "template", "templates", "benchmark", "benchmarks", "_benchmark"}
)

// foreign reports whether a file is test data, hidden or other people's code.
func foreign(file string) bool {
	dir := parent(file)
	return strings.HasPrefix(dir, ".") || strings.Contains(dir, "/.") || inFolder(dir, dataFolders) || inFolder(dir, foreignFolders)
}

// inFolder reports whether any part of a path has one of the names.
func inFolder(name string, names []string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if slices.Contains(names, part) {
			return true
		}
	}
	return false
}

func parent(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// ancestors lists dir and the folders above it, the root last.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != "" {
		dir = parent(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// inside reports whether name is dir or lies beneath it.
func inside(name, dir string) bool {
	return dir == "" || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}

// below is the path of a file from a folder that it is in.
func below(file, dir string) string {
	if dir == "" {
		return file
	}
	return strings.TrimPrefix(strings.TrimPrefix(file, dir), "/")
}

// join is path.Join with "" for the root.
func join(parts ...string) string {
	if joined := path.Join(parts...); joined != "." {
		return joined
	}
	return ""
}

func hasExt(file string, exts []string) bool { return slices.Contains(exts, path.Ext(file)) }

// captures returns the first group of each match.
func captures(re *regexp.Regexp, text string) []string {
	var found []string
	for _, m := range re.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

// capture returns the first group of the first match, or "".
func capture(re *regexp.Regexp, text string) string {
	if m := re.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
