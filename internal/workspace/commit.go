package workspace

import (
	"context"
	"fmt"
	"slices"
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
	base, err := r.Tree(parent)
	if err != nil {
		return Commit{}, err
	}
	return r.commit(context.Background(), base, changes, author, message, plumbing.NewHash(parent))
}

// CommitMerge is Commit for the [Merge] of two commits. The changes lead from
// that merge's checkout to the final tree, so they include its Merged.
func (r *Repo) CommitMerge(ctx context.Context, ours, theirs string, changes []tree.Change, author Author, message string) (Commit, error) {
	parents, err := r.resolve(ctx, ours, theirs)
	if err != nil {
		return Commit{}, err
	}
	m, err := r.Merge(ctx, parents[0], parents[1])
	if err != nil {
		return Commit{}, err
	}
	if i := slices.IndexFunc(m.Conflicts, func(c Conflict) bool { return c.NeedsPerson }); i >= 0 {
		return Commit{}, fmt.Errorf("%w: the conflict in %s needs a person", ErrUnsupported, m.Conflicts[i].Path)
	}
	return r.commit(ctx, m.result, m.beyond(changes), author, message, plumbing.NewHash(parents[0]), plumbing.NewHash(parents[1]))
}

func (r *Repo) commit(ctx context.Context, base *Tree, changes []tree.Change, author Author, message string, parents ...plumbing.Hash) (Commit, error) {
	stored, err := base.stored(ctx, changes)
	if err != nil {
		return Commit{}, err
	}
	next, draft, err := base.with(stored)
	if err != nil {
		return Commit{}, err
	}
	id, err := r.save(draft, newCommit(next.root, parents, author, message))
	if err != nil {
		return Commit{}, fmt.Errorf("storing the commit: %w", err)
	}
	return Commit{SHA: id.String(), Tree: next.ID()}, nil
}

func newCommit(root plumbing.Hash, parents []plumbing.Hash, author Author, message string) *object.Commit {
	clean := strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "").Replace
	signature := object.Signature{Name: clean(author.Name), Email: clean(author.Email), When: author.When.UTC()}
	return &object.Commit{
		Author:       signature,
		Committer:    signature,
		Message:      strings.TrimRight(strings.ReplaceAll(message, "\x00", ""), "\n") + "\n",
		TreeHash:     root,
		ParentHashes: parents,
	}
}

func (r *Repo) save(draft *treeDraft, commit *object.Commit) (plumbing.Hash, error) {
	unlock, err := r.lock(context.Background(), objectsLock)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer unlock()
	return r.store.putTip(draft, commit)
}

// put writes a commit, and what a draft, if there is one, adds for it.
func (s *objectStore) put(draft *treeDraft, commit *object.Commit) (plumbing.Hash, error) {
	var encoded plumbing.MemoryObject
	if err := commit.Encode(&encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	objects := []*plumbing.MemoryObject{&encoded}
	if draft != nil {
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
	}
	storage := s.storage()
	for _, obj := range objects {
		if _, err := storage.SetEncodedObject(obj); err != nil {
			return plumbing.ZeroHash, err
		}
	}
	return encoded.Hash(), nil
}

// putTip is put for a commit that a repack has to keep.
func (s *objectStore) putTip(draft *treeDraft, commit *object.Commit) (plumbing.Hash, error) {
	id, err := s.put(draft, commit)
	if err != nil {
		return id, err
	}
	return id, s.addTip(id.String())
}
