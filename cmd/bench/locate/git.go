package locate

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
)

// repository reads commits with no checkout. Most blobs are the same from one
// commit to the next, so it keeps them.
type repository struct {
	dir      string
	catFile  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader

	mu    sync.Mutex
	blobs map[string][]byte
	bags  map[string]bag
}

func openRepository(dir string) (*repository, error) {
	r := &repository{dir: dir, blobs: map[string][]byte{}, bags: map[string]bag{}}
	r.catFile = exec.Command("git", "-C", dir, "cat-file", "--batch")
	answers, err := r.catFile.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if r.requests, err = r.catFile.StdinPipe(); err != nil {
		return nil, err
	}
	r.answers = bufio.NewReader(answers)
	return r, r.catFile.Start()
}

func (r *repository) close() {
	if r != nil {
		_ = r.requests.Close()
		_ = r.catFile.Wait()
	}
}

func (r *repository) blob(id string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if content, ok := r.blobs[id]; ok {
		return content, nil
	}
	if _, err := fmt.Fprintln(r.requests, id); err != nil {
		return nil, err
	}
	header, err := r.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, fs.ErrNotExist
	}
	content := make([]byte, size+1) // a newline follows
	if _, err := io.ReadFull(r.answers, content); err != nil {
		return nil, err
	}
	r.blobs[id] = content[:size]
	return content[:size], nil
}

// tree is the regular files of one commit.
type tree struct {
	repo  *repository
	paths []string
	ids   map[string]string
}

func (r *repository) tree(commit string) (*tree, error) {
	out, err := exec.Command("git", "-C", r.dir, "ls-tree", "-rz", "--end-of-options", commit).Output()
	if err != nil {
		return nil, fmt.Errorf("listing %s in %s: %w", commit, r.dir, err)
	}
	t := &tree{repo: r, ids: map[string]string{}}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, "100") {
			t.paths, t.ids[path] = append(t.paths, path), about[strings.LastIndexByte(about, ' ')+1:]
		}
	}
	return t, nil
}

func (t *tree) Files() ([]string, error) { return t.paths, nil }

func (t *tree) ReadFile(path string) ([]byte, error) {
	id, ok := t.ids[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return t.repo.blob(id)
}
