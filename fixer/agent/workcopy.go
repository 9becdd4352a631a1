package agent

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/redact"
	"poing/internal/tree"
	"poing/runners/sandbox"
)

// keptOutput is how much of a command's output is held in memory, in bytes.
const keptOutput = 256 << 10

// workCopy is the view of the tree in which a conversation's commands run. It
// follows the model's edits, and keeps what its commands built.
type workCopy struct {
	executor sandbox.Executor
	guard    *redact.Guard

	searched, secretHistory bool // whether git's history was searched for withheld files, and holds any

	session sandbox.Session
	holds   []tree.Change        // the edits that are in the view
	opened  map[string]tree.File // what the files that were edited since held at first
	scratch map[string]tree.File // what commands have created beside the edits
	stamp   time.Time            // of the last write
}

// outcome is what a command did.
type outcome struct {
	sandbox.Exit
	output string
	wrote  map[string]tree.File // the files that now differ from the edits, and did not before
}

// run runs a shell command on top of edits. If it changes a file of the
// repository, the caller either adopts that or closes the view.
func (w *workCopy) run(ctx context.Context, edits patch.Set, command string, limit time.Duration) (o outcome, err error) {
	if err := w.follow(ctx, edits.Changes()); err != nil {
		return o, err
	}
	out, times := brief.NewWriter(keptOutput), map[string]time.Time{}
	for path := range w.scratch {
		times[path] = w.modified(path)
	}
	o.Exit, err = w.session.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", command}, Stdout: out, Stderr: out, Timeout: limit, Untrusted: true,
		// Python trusts bytecode by size and second, so it would miss a quick edit of the same length.
		Env: []string{"PYTHONDONTWRITEBYTECODE=1"},
	})
	if o.output = out.String(); err != nil {
		return o, err
	}
	written, err := w.session.Written(ctx)
	o.wrote = maps.Clone(w.opened)
	for path := range w.scratch { // unless it is written, it has been removed
		o.wrote[path] = tree.File{}
	}
	maps.Copy(o.wrote, written)
	maps.DeleteFunc(o.wrote, func(path string, file tree.File) bool {
		if scratch, ok := w.scratch[path]; ok && file.Equal(scratch) && w.modified(path).Equal(times[path]) {
			return true
		}
		delete(w.scratch, path)
		want, err := edits.File(path)
		return err == nil && file.Equal(want) || !want.Exists && isCache(path)
	})
	return o, err
}

// modified tells a file that a command wrote again, as it was, from one that it left alone.
func (w *workCopy) modified(path string) time.Time {
	info, err := fs.Stat(w.session.Root().FS, path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// isCache knows the folders that tools fill even where git does not ignore them.
func isCache(path string) bool {
	return strings.Contains("/"+path, "/__pycache__/") || strings.Contains("/"+path, "/node_modules/")
}

// follow makes the view hold changes. It writes the difference into the view
// where it can; other dependencies, and removals, take a new one.
func (w *workCopy) follow(ctx context.Context, changes []tree.Change) error {
	delta := tree.Compose(tree.Reverse(w.holds), changes)
	if slices.ContainsFunc(delta, func(c tree.Change) bool { return !c.After.Exists || changesDependencies(c) }) {
		w.close()
	}
	for _, c := range delta {
		delete(w.scratch, c.Path)
	}
	files := map[string]tree.File{}
	if w.session == nil {
		masks := w.guard.Masks()
		session, err := w.executor.Open(ctx, tree.Compose(changes, masks)...)
		if err != nil {
			return fmt.Errorf("opening a working copy: %w", err)
		}
		w.session, w.opened, w.stamp, delta = session, map[string]tree.File{}, time.Now(), nil
		maps.Copy(files, w.scratch)
		if err := w.hideHistory(ctx, tree.Paths(masks)); err != nil {
			w.close()
			return fmt.Errorf("opening a working copy: %w", err)
		}
	}
	w.note(changes, delta)
	for _, c := range delta {
		files[c.Path] = c.After
	}
	return w.write(ctx, files)
}

func changesDependencies(c tree.Change) bool { return lang.IsManifest(c.Path) || lang.IsLock(c.Path) }

// adopt takes what a command wrote as a part of the edits, which are now changes.
func (w *workCopy) adopt(changes []tree.Change) {
	delta := tree.Compose(tree.Reverse(w.holds), changes)
	if w.note(changes, delta); slices.ContainsFunc(delta, changesDependencies) {
		w.close()
	}
}

// note records that the view holds changes, by way of delta.
func (w *workCopy) note(changes, delta []tree.Change) {
	w.holds = changes
	for _, c := range delta {
		if _, known := w.opened[c.Path]; !known {
			w.opened[c.Path] = c.Before
		}
	}
}

func (w *workCopy) write(ctx context.Context, files map[string]tree.File) error {
	if len(files) == 0 {
		return nil
	}
	// Caches such as Python's tell a file's versions apart only by the second.
	w.stamp = slices.MaxFunc([]time.Time{time.Now(), w.stamp.Add(time.Second)}, time.Time.Compare).Truncate(time.Second)
	var archive, out bytes.Buffer
	packer := tar.NewWriter(&archive)
	for path, file := range files {
		header := &tar.Header{Name: path, Mode: 0o644, Size: int64(len(file.Content)), ModTime: w.stamp}
		if file.Executable {
			header.Mode = 0o755
		}
		if err := packer.WriteHeader(header); err != nil {
			return err
		}
		if _, err := packer.Write(file.Content); err != nil {
			return err
		}
	}
	if err := packer.Close(); err != nil {
		return err
	}
	exit, err := w.session.Run(ctx, sandbox.Command{Args: []string{"tar", "-xof", "-"}, Stdin: archive.Bytes(), Stderr: &out, Untrusted: true})
	if err == nil && exit.Status != 0 {
		w.close()
		err = fmt.Errorf("writing the edits into the working copy: %s", brief.Line(out.String()))
	}
	return err
}

// keep leaves the files that a look-up created for later ones. What it did to the
// repository's own files is undone.
func (w *workCopy) keep(edits patch.Set, wrote map[string]tree.File) (undone, created []string) {
	for _, path := range slices.Sorted(maps.Keys(wrote)) {
		if file, err := edits.File(path); err != nil || file.Exists {
			undone = append(undone, path)
		} else {
			w.scratch[path], created = wrote[path], append(created, path)
		}
	}
	if undone != nil {
		w.close()
	}
	return undone, created
}

// close ends the view. The next command gets a new one.
func (w *workCopy) close() {
	if w.session != nil {
		_ = w.session.Close() // its folder is pruned later if it cannot be removed now
		w.session = nil
	}
}
