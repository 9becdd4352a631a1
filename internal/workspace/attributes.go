package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"poing/internal/tree"
)

// A file has two forms: what git stores, and what it checks out under the
// tree's .gitattributes. Changes are always in the second. Git does each
// conversion, and is started only where a rule could ask for one.

const attributesFile = ".gitattributes"

// attributes holds .gitattributes files by their paths.
type attributes map[string][]byte

// attributesFor reads the files whose rules apply to any of names.
func (t *Tree) attributesFor(names []string) (attributes, error) {
	rules, seen := attributes{}, map[string]bool{}
	for _, name := range names {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			file := path.Join(dir, attributesFile)
			if content, err := t.ReadFile(file); err == nil {
				rules[file] = content
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return rules, nil
}

func (a attributes) mention(words ...string) bool {
	for _, content := range a {
		if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(content, []byte(word)) }) {
			return true
		}
	}
	return false
}

// attribute is a setting that matters here. An empty value stands for any.
type attribute struct{ name, value string }

var (
	// rewriting changes a file in both directions, whatever its line ends.
	rewriting  = []attribute{{"ident", "set"}, {"working-tree-encoding", ""}}
	onCheckout = append([]attribute{{"eol", "crlf"}}, rewriting...)
	inLFS      = []attribute{{"filter", "lfs"}}
)

// having returns those of names that have one of some attributes.
func (a attributes) having(ctx context.Context, names []string, wanted []attribute) (found []string, err error) {
	args := []string{"check-attr", "-z", "--stdin"}
	for _, w := range wanted {
		if a.mention(w.name) && (w.value == "set" || a.mention(w.value)) {
			args = append(args, w.name)
		}
	}
	if len(args) == 3 || len(names) == 0 {
		return nil, nil
	}
	err = inScratch(a, func(s scratch) error {
		out, err := s.run(ctx, joinNUL(names), args...)
		for f := splitNUL(out); len(f) >= 3; f = f[3:] {
			if f[2] != "unspecified" && (slices.Contains(wanted, attribute{f[1], f[2]}) || slices.Contains(wanted, attribute{f[1], ""})) {
				found = append(found, f[0])
			}
		}
		return err
	})
	return slices.Compact(found), err
}

// having returns those of names to which the tree gives one of some attributes.
func (t *Tree) having(ctx context.Context, names []string, wanted []attribute) ([]string, error) {
	rules, err := t.attributesFor(names)
	if err != nil {
		return nil, err
	}
	return rules.having(ctx, names, wanted)
}

// checkOut turns files that were read from the tree into what a clone has.
func (t *Tree) checkOut(ctx context.Context, files map[string]tree.File) error {
	var names []string
	for name, file := range files {
		if file.Exists {
			names = append(names, name)
		}
	}
	rules, err := t.attributesFor(names)
	if err != nil {
		return err
	}
	if names, err = rules.having(ctx, names, onCheckout); err != nil || len(names) == 0 {
		return err
	}
	return inScratch(rules, func(s scratch) error { return s.checkOut(ctx, names, files) })
}

// stored returns changes in the form that git stores, less those that then
// change nothing. It refuses changes that were made to other content than the
// tree's, since they would undo somebody's work.
func (t *Tree) stored(ctx context.Context, changes []tree.Change) ([]tree.Change, error) {
	names := tree.Paths(changes)
	before, err := t.readAll(names, MaxFileSize)
	if err != nil {
		return nil, err
	}
	seen, after := maps.Clone(before), map[string]tree.File{}
	if err := t.checkOut(ctx, seen); err != nil {
		return nil, err
	}
	for _, change := range changes {
		if file, ok := seen[change.Path]; !ok || !file.Equal(change.Before) {
			return nil, fmt.Errorf("the change to %s was made to another version of it", change.Path)
		}
		after[change.Path] = change.After
	}
	next, _, err := t.with(changes) // its rules count, as they do for git add
	if err != nil {
		return nil, err
	}
	if err := next.add(ctx, before, after); err != nil {
		return nil, err
	}
	return changesOf(names, before, after), nil
}

// add is the reverse of checkOut.
func (t *Tree) add(ctx context.Context, before, files map[string]tree.File) error {
	rules, err := t.attributesFor(slices.Collect(maps.Keys(files)))
	if err != nil || len(rules) == 0 {
		return err
	}
	var withCR, others []string
	for name, file := range files {
		if bytes.Contains(file.Content, []byte("\r\n")) {
			withCR = append(withCR, name)
		} else if file.Exists {
			others = append(others, name)
		}
	}
	names, err := rules.having(ctx, others, rewriting)
	if names = append(names, withCR...); err != nil || len(names) == 0 {
		return err
	}
	return inScratch(rules, func(s scratch) error { return s.add(ctx, names, before, files) })
}
