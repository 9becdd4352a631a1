package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/sync/errgroup"

	"poing/internal/netguard"
)

// contents is what a folder is known to hold. The zero value says nothing.
type contents struct {
	Repo       string              // its folder in the cache
	Tree       string              // git's id
	Submodules map[string]contents // by path
}

// clone is one repository of a checkout: the outermost, or a submodule.
type clone struct {
	*cloner
	repo   *Repo
	head   string
	tree   *Tree
	dir    string
	prefix string // its path in the checkout, with a closing slash
	depth  int    // of submodules
}

// cloner holds what the clones of one checkout share.
type cloner struct {
	root    *Repo
	private *PrivateSubmodules
	written int64 // bytes
	missing []string

	// All submodules share one fetch's limits, since a stranger can name many.
	submodules int
	download   int64 // bytes left
	deadline   time.Time
}

// lacks notes something that the checkout goes without.
func (c *cloner) lacks(what string, err error) {
	reason := strings.Join(strings.Fields(err.Error()), " ")
	switch {
	case errors.Is(err, netguard.ErrPrivate):
		reason = netguard.ErrPrivate.Error()
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed), errors.Is(err, transport.ErrRepositoryNotFound):
		reason = "it does not exist, or this run may not read it"
	}
	c.missing = append(c.missing, fmt.Sprintf("%s could not be fetched: %.200s.", what, strings.TrimSuffix(reason, ".")))
}

func (c clone) gitDir() gitDir { return gitDir(filepath.Join(c.dir, ".git")) }

// git reads objects from the cache, since the links are made last.
func (c clone) git() gitRunner {
	return gitRunner{gitDir: string(c.gitDir()), workTree: c.dir, env: []string{"GIT_OBJECT_DIRECTORY=" + c.repo.store.objectsDir()}}
}

// update moves the folder from what it held to the clone's tree, touching only what differs.
func (c clone) update(ctx context.Context, held contents) (contents, error) {
	all, err := c.tree.inventory()
	if err != nil {
		return contents{}, err
	}
	var tags errgroup.Group
	ctx, cancel := context.WithCancel(ctx)
	defer func() { cancel(); _ = tags.Wait() }()
	withHistory := c.depth == 0 && c.tree.wantsHistory(all.files)
	if withHistory {
		tags.Go(func() error { return c.repo.fetchTags(ctx, c.head) })
	}

	if held, err = c.writeFiles(ctx, held); err != nil {
		return contents{}, err
	}
	now := contents{Repo: c.repo.dir, Tree: c.tree.ID()}
	if err := c.fillPointers(ctx, all.files); err != nil {
		return now, err
	}
	if now.Submodules, err = c.updateSubmodules(ctx, all.submodules, held.Submodules); err != nil {
		return now, err
	}

	linked := map[string]bool{}
	if err := tags.Wait(); err != nil {
		c.lacks("The history and tags", err)
	} else if withHistory {
		if err := c.gitDir().addHistory(ctx, c.repo, linked); err != nil {
			return now, err
		}
	}
	if err := c.gitDir().addObjects(ctx, c.repo, linked); err != nil {
		return now, err
	}
	return now, errors.Join(c.gitDir().dropUnlinked(linked), context.Cause(ctx))
}

// writeFiles has git check out what differs. It returns what it kept of held.
func (c clone) writeFiles(ctx context.Context, held contents) (contents, error) {
	from := plumbing.NewHash(held.Tree)
	if _, err := os.Stat(c.gitDir().path("index")); err != nil || held.Repo != c.repo.dir || !c.repo.store.has(from) {
		from = plumbing.ZeroHash
	}
	step, err := c.stepFrom(from)
	if step.newAttributes && !from.IsZero() { // the files that stay may be converted differently
		from = plumbing.ZeroHash
		step, err = c.stepFrom(from)
	}
	if err == nil {
		err = c.checkSizes(ctx, step.blobs)
	}
	if err != nil {
		return contents{}, err
	}
	if from.IsZero() {
		held, step.outgoing = contents{}, []string{"."}
	}
	for _, name := range step.outgoing {
		err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, name)))
	}
	if err := errors.Join(err, c.gitDir().create(c.repo.remote, c.head)); err != nil || len(step.entries) == 0 {
		return held, err
	}
	// These two take half the time of read-tree, which goes through the whole tree.
	if _, err = c.git().run(ctx, joinNUL(step.entries), "update-index", "-z", "--index-info"); err == nil {
		_, err = c.git().run(ctx, joinNUL(step.incoming), "checkout-index", "--index", "--force", "-z", "--stdin")
	}
	if exitCode(err) > 0 && c.repo.store.verify(ctx) {
		err = fmt.Errorf("%w: %w", errNotCached, err)
	}
	return held, err
}

// step is the work of moving a folder from one tree to another.
type step struct {
	outgoing, incoming []string // paths
	entries            []string // for the index
	blobs              []string // of what comes in
	newAttributes      bool
}

func (c clone) stepFrom(from plumbing.Hash) (s step, err error) {
	err = diffTrees(c.repo.store, from, c.tree.root, func(name string, was, is object.TreeEntry) error {
		s.newAttributes = s.newAttributes || path.Base(name) == attributesFile
		folderStays := was.Mode == is.Mode && (is.Mode == filemode.Dir || is.Mode == filemode.Submodule)
		if was.Mode != filemode.Empty && !folderStays {
			s.outgoing = append(s.outgoing, name)
		}
		if was.Mode == filemode.Dir || is.Mode == filemode.Dir {
			return nil
		}
		s.entries = append(s.entries, indexEntry(name, is))
		if is.Mode != filemode.Empty {
			s.incoming = append(s.incoming, name)
		}
		if is.Mode != filemode.Empty && is.Mode != filemode.Submodule {
			s.blobs = append(s.blobs, is.Hash.String())
		}
		return nil
	})
	return s, err
}

// indexEntry is a line for update-index --index-info. The zero entry removes the path.
func indexEntry(name string, e object.TreeEntry) string {
	return fmt.Sprintf("%o %s\t%s", uint32(e.Mode), e.Hash, name)
}

// checkSizes holds what is about to be written against the limits.
func (c clone) checkSizes(ctx context.Context, blobs []string) error {
	if len(blobs) == 0 {
		return nil
	}
	out, err := c.repo.store.git().run(ctx, strings.Join(blobs, "\n")+"\n", "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	written := c.written
	for line := range strings.Lines(out) {
		size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		if err != nil {
			return errors.Join(fmt.Errorf("a file is %w", errNotCached), c.repo.store.markDamaged())
		}
		if written += size; size > maxBlobSize {
			return tooLarge(maxBlobSize)
		}
	}
	if written > maxTreeSize {
		return fmt.Errorf("%w: its files hold more than %d GB", ErrUnsupported, maxTreeSize>>30)
	}
	c.written = written
	return nil
}
