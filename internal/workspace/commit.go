package workspace

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// Author is who makes a commit, and when.
type Author struct {
	Name, Email string
	When        time.Time
}

// Commit names a commit and its tree.
type Commit struct{ SHA, Tree string }

// Commit stores parent plus changes, from the changes' own bytes. The same
// arguments always give the same commit. It refuses changes that were made to
// other content than the parent's, since they would undo somebody's work.
func (r *Repo) Commit(parent string, changes []tree.Change, author Author, message string) (Commit, error) {
	base, err := r.commitAt(parent)
	if err != nil {
		return Commit{}, err
	}
	if err := checkBefore(newTree(r.store, base.TreeHash), changes); err != nil {
		return Commit{}, err
	}
	draft := newTreeDraft(r.store)
	root, err := draft.apply(base.TreeHash, changes)
	if err != nil {
		return Commit{}, err
	}
	clean := strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "").Replace
	signature := object.Signature{Name: clean(author.Name), Email: clean(author.Email), When: author.When.UTC()}
	id, err := r.save(draft, &object.Commit{
		Author:       signature,
		Committer:    signature,
		Message:      strings.TrimRight(strings.ReplaceAll(message, "\x00", ""), "\n") + "\n",
		TreeHash:     root,
		ParentHashes: []plumbing.Hash{base.Hash},
	})
	if err != nil {
		return Commit{}, fmt.Errorf("storing the commit: %w", err)
	}
	return Commit{SHA: id.String(), Tree: root.String()}, nil
}

func checkBefore(t *Tree, changes []tree.Change) error {
	for _, change := range changes {
		e, at, err := t.find(change.Path)
		if err != nil {
			return err
		}
		if at != change.Path || !isFileEntry(e) {
			e = object.TreeEntry{}
		}
		if e != fileEntry(e.Name, change.Before) {
			return fmt.Errorf("the change to %s was made to another version of it", change.Path)
		}
	}
	return nil
}

func (r *Repo) save(draft *treeDraft, commit *object.Commit) (plumbing.Hash, error) {
	var encoded plumbing.MemoryObject
	if err := commit.Encode(&encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	objects := []*plumbing.MemoryObject{&encoded}
	for _, entries := range draft.trees {
		obj := new(plumbing.MemoryObject)
		if err := (&object.Tree{Entries: entries}).Encode(obj); err != nil {
			return plumbing.ZeroHash, err
		}
		objects = append(objects, obj)
	}
	for _, content := range draft.blobs {
		objects = append(objects, inMemory(plumbing.BlobObject, content))
	}

	unlock, err := r.lockObjects(context.Background())
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer unlock()
	storage := r.store.storage()
	for _, obj := range objects {
		if _, err := storage.SetEncodedObject(obj); err != nil {
			return plumbing.ZeroHash, err
		}
	}
	return encoded.Hash(), r.store.addTip(encoded.Hash())
}
