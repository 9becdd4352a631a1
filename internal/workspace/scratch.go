package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"poing/internal/tree"
)

// scratch is a throw-away repository whose work tree holds a tree's
// .gitattributes files, so that git can apply them without a checkout.
type scratch struct {
	gitRunner
	store *objectStore
}

func inScratch(rules map[string][]byte, do func(scratch) error) error {
	dir, err := os.MkdirTemp("", "poing-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := scratch{gitRunner{gitDir: filepath.Join(dir, "git"), workTree: filepath.Join(dir, "files")}, &objectStore{}}
	s.store.dir = s.gitDir
	defer s.store.close()
	err = errors.Join(s.store.create(), os.Mkdir(s.workTree, 0o700))
	for name, content := range rules {
		err = errors.Join(err, s.write(name, content))
	}
	if err != nil {
		return err
	}
	return do(s)
}

func (s scratch) write(name string, content []byte) error {
	path := filepath.Join(s.workTree, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// stage puts files into the index as they are.
func (s scratch) stage(ctx context.Context, names []string, files map[string]tree.File) error {
	var entries []string
	storage := s.store.storage()
	for _, name := range names {
		if file := files[name]; file.Exists {
			if _, err := storage.SetEncodedObject(inMemory(plumbing.BlobObject, file.Content)); err != nil {
				return err
			}
			entries = append(entries, indexEntry(name, fileEntry(name, file)))
		}
	}
	_, err := s.run(ctx, joinNUL(entries), "update-index", "-z", "--index-info")
	return err
}

// checkOut turns the named files from what git stores into what it checks out.
func (s scratch) checkOut(ctx context.Context, names []string, files map[string]tree.File) error {
	if err := s.stage(ctx, names, files); err != nil {
		return err
	}
	out := filepath.Join(s.gitDir, "out") + "/"
	// The rules on disk count where the index has none.
	if _, err := s.run(ctx, "", "checkout-index", "--all", "--prefix="+out); err != nil {
		return err
	}
	for _, name := range names {
		content, err := os.ReadFile(out + name)
		if err != nil {
			return err
		}
		files[name] = withContent(files[name], content)
	}
	return nil
}

// add is the reverse of checkOut. Git leaves line ends alone where the file that it had before has a CRLF.
func (s scratch) add(ctx context.Context, names []string, before, files map[string]tree.File) error {
	err := s.stage(ctx, names, before)
	for _, name := range names {
		err = errors.Join(err, s.write(name, files[name].Content))
	}
	if err != nil {
		return err
	}
	if _, err := s.run(ctx, joinNUL(names), "update-index", "--add", "-z", "--stdin"); err != nil {
		return err
	}
	listed, err := s.run(ctx, "", "ls-files", "--stage", "-z")
	for _, line := range splitNUL(listed) {
		entry, name, _ := strings.Cut(line, "\t")
		content, err := s.store.blob(plumbing.NewHash(strings.Fields(entry)[1]), maxBlobSize)
		if err != nil {
			return err
		}
		files[name] = withContent(files[name], content)
	}
	return err
}

func withContent(file tree.File, content []byte) tree.File {
	file.Content = content
	return file
}
