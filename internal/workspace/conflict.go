package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Conflict is a path that git could not merge.
type Conflict struct {
	Path         string
	Kind         string   // in git's words, such as "modify/delete"
	Ours, Theirs []string // the subjects of the commits that changed it, on each side
	// NeedsPerson is set where editing text cannot resolve it: a binary, LFS or
	// very large file, a link, a submodule, or a file against a folder.
	NeedsPerson bool
}

// mergeReport is what git merge-tree -z prints.
type mergeReport struct {
	tree   plumbing.Hash
	stages map[string]*[3]object.TreeEntry // of each path in conflict: the base's, ours and theirs
	notes  []conflictNote
}

type conflictNote struct {
	kind  string
	paths []string
}

func readMergeReport(out string) mergeReport {
	fields := splitNUL(out)
	report := mergeReport{tree: plumbing.NewHash(fields[0]), stages: map[string]*[3]object.TreeEntry{}}
	for fields = fields[1:]; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
		entry, name, _ := strings.Cut(fields[0], "\t")
		f := strings.Fields(entry) // mode, id and stage
		if report.stages[name] == nil {
			report.stages[name] = new([3]object.TreeEntry)
		}
		mode, _ := filemode.New(f[0])
		report.stages[name][f[2][0]-'1'] = object.TreeEntry{Mode: mode, Hash: plumbing.NewHash(f[1])}
	}
	// Each message is a count, as many paths, a type and a text. Advice on submodules may follow the last.
	for fields = fields[min(1, len(fields)):]; len(fields) > 0; {
		n, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < n+3 {
			break
		}
		if kind, ok := strings.CutPrefix(fields[n+1], "CONFLICT"); ok {
			report.notes = append(report.notes, conflictNote{strings.Trim(kind, " ()"), fields[1 : n+1]})
		}
		fields = fields[n+3:]
	}
	return report
}

// conflicts returns them in order, and for each the other names that its file has had.
func (m mergeReport) conflicts() ([]Conflict, map[string][]string) {
	byPath, aliases := map[string]Conflict{}, map[string][]string{}
	for name := range m.stages {
		byPath[name] = Conflict{Path: name, Kind: "contents"}
	}
	for _, note := range m.notes {
		names := slices.DeleteFunc(slices.Clone(note.paths), func(name string) bool { return m.stages[name] == nil })
		// A conflict may have no file, such as a folder that one side split in two.
		// Git also speaks of a file in a folder's way when it then deletes that file.
		if len(names) == 0 && note.kind != "file/directory" {
			byPath[note.paths[0]] = Conflict{Path: note.paths[0], Kind: note.kind, NeedsPerson: true}
		}
		for _, name := range names {
			c := byPath[name]
			if c.Kind == "contents" {
				c.Kind = note.kind
			}
			c.NeedsPerson = c.NeedsPerson || slices.Contains([]string{"binary", "file/directory", "distinct modes"}, note.kind)
			byPath[name], aliases[name] = c, append(aliases[name], note.paths...)
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) }), aliases
}

const (
	maxSubjects  = 10 // for each side of a conflict
	maxDescribed = 50 // conflicts that get subjects
)

// describe says of each conflict whether edits can resolve it, and why each side changed the file.
func (r *Repo) describe(ctx context.Context, report mergeReport, ours, theirs string, base *Tree) ([]Conflict, error) {
	conflicts, aliases := report.conflicts()
	oldNames := map[plumbing.Hash]string{}
	err := diffTrees(r.store, base.root, report.tree, func(name string, was, is object.TreeEntry) error {
		if isFileEntry(was) && is.Mode == filemode.Empty {
			oldNames[was.Hash] = name
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := range conflicts {
		c := &conflicts[i]
		stages := cmp.Or(report.stages[c.Path], new([3]object.TreeEntry))
		for _, e := range stages {
			file, err := readEntry(r.store, e, maxComparedSize/2) // the result may hold both sides
			if err != nil && !errors.Is(err, errTooLarge) {
				return nil, err
			}
			c.NeedsPerson = c.NeedsPerson || err != nil || isLinkEntry(e) || isPointer(file.Content)
		}
		_, absent := base.regularFile(c.Path)
		if name, gone := oldNames[stages[0].Hash]; gone && absent != nil {
			aliases[c.Path] = append(aliases[c.Path], name)
		}
	}
	return conflicts, r.inHistory(ctx, []string{ours, theirs}, func([]string) error {
		for i := range conflicts[:min(len(conflicts), maxDescribed)] {
			c := &conflicts[i]
			names := append(aliases[c.Path], c.Path)
			var errOurs, errTheirs error
			c.Ours, errOurs = r.history.subjects(ctx, theirs+".."+ours, names)
			c.Theirs, errTheirs = r.history.subjects(ctx, ours+".."+theirs, names)
			if err := cmp.Or(errOurs, errTheirs); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b bareRepo) subjects(ctx context.Context, span string, names []string) ([]string, error) {
	args := []string{"--literal-pathspecs", "log", "-z", "--format=%s", "--no-merges", "--max-count=" + strconv.Itoa(maxSubjects), span, "--"}
	out, err := b.git().run(ctx, "", append(args, names...)...)
	return splitNUL(out), err
}
