package workspace

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// treeDraft builds changed trees in memory, on top of stored ones.
type treeDraft struct {
	base  objectSource
	trees map[plumbing.Hash][]object.TreeEntry
	blobs map[plumbing.Hash][]byte
}

// with returns the tree after changes, whose bytes are taken as they are, and the objects that this adds.
func (t *Tree) with(changes []tree.Change) (*Tree, *treeDraft, error) {
	draft := &treeDraft{t.source, map[plumbing.Hash][]object.TreeEntry{}, map[plumbing.Hash][]byte{}}
	root, err := draft.apply(t.root, changes)
	return newTree(draft, root), draft, err
}

func (d *treeDraft) entries(id plumbing.Hash) ([]object.TreeEntry, error) {
	if entries, ok := d.trees[id]; ok {
		return entries, nil
	}
	return d.base.entries(id)
}

func (d *treeDraft) blob(id plumbing.Hash, limit int64) ([]byte, error) {
	if content, ok := d.blobs[id]; ok {
		return bytes.Clone(content), nil
	}
	return d.base.blob(id, limit)
}

// apply returns the id of root with changes made.
func (d *treeDraft) apply(root plumbing.Hash, changes []tree.Change) (plumbing.Hash, error) {
	if len(changes) == 0 {
		return root, nil
	}
	files := make(map[string]tree.File, len(changes))
	for _, change := range changes {
		for name := range strings.SplitSeq(change.Path, "/") {
			if name == "" || name == "." || name == ".." || isGitDir(name) {
				return plumbing.ZeroHash, fmt.Errorf("%q is not a path inside the repository", change.Path)
			}
		}
		files[change.Path] = change.After
	}
	return d.rewrite(root, "", files)
}

// rewrite changes the folder dir; files holds paths below it.
func (d *treeDraft) rewrite(id plumbing.Hash, dir string, files map[string]tree.File) (plumbing.Hash, error) {
	stored, err := d.entries(id)
	if err != nil {
		return id, err
	}
	entries := make(map[string]object.TreeEntry, len(stored))
	for _, e := range stored {
		entries[e.Name] = e
	}
	// Files go, then folders change, then files come: either can take the other's name.
	below := map[string]map[string]tree.File{}
	for path, file := range files {
		if name, rest, ok := strings.Cut(path, "/"); ok {
			if below[name] == nil {
				below[name] = map[string]tree.File{}
			}
			below[name][rest] = file
		} else if isFileEntry(entries[name]) {
			delete(entries, name)
		}
	}
	for name, files := range below {
		e, exists := entries[name]
		if exists && e.Mode != filemode.Dir {
			return id, fmt.Errorf("%s is not a folder", dir+name)
		}
		sub, err := d.rewrite(e.Hash, dir+name+"/", files)
		if err != nil {
			return id, err
		}
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: sub}
		if len(d.trees[sub]) == 0 {
			delete(entries, name)
		}
	}
	for name, file := range files {
		if !file.Exists || strings.Contains(name, "/") {
			continue
		}
		if _, taken := entries[name]; taken {
			return id, fmt.Errorf("%s is not a regular file", dir+name)
		}
		e := fileEntry(name, file)
		entries[name], d.blobs[e.Hash] = e, bytes.Clone(file.Content)
	}

	tree := object.Tree{Entries: slices.SortedFunc(maps.Values(entries), compareEntries)}
	var encoded plumbing.MemoryObject
	if err := tree.Encode(&encoded); err != nil {
		return id, err
	}
	d.trees[encoded.Hash()] = tree.Entries
	return encoded.Hash(), nil
}

// fileEntry is the zero entry for a file that does not exist.
func fileEntry(name string, file tree.File) object.TreeEntry {
	if !file.Exists {
		return object.TreeEntry{}
	}
	mode := filemode.Regular
	if file.Executable {
		mode = filemode.Executable
	}
	return object.TreeEntry{Name: name, Mode: mode, Hash: plumbing.ComputeHash(plumbing.BlobObject, file.Content)}
}
