package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"poing/internal/tree"
)

// maxLayers bounds how many layers a view stacks.
const maxLayers = 12

// store keeps what the views of one tree have built, in layers that later views
// see on top of the user's own caches. The user's are never written to.
//
// Only a view of the unchanged tree, in which no model chose a command, leaves
// a layer for all. A view with changes leaves one for those same changes, so
// that one attempt cannot spoil another.
//
// A nil store keeps nothing.
type store struct {
	dir   string
	claim *os.File
	tidy  func()

	mu     sync.Mutex
	layers []keptLayer // lowest first
}

// keptLayer is a folder whose "files" mirror the host's root.
type keptLayer struct {
	dir     string
	changes string // whose it is; "" for all

	Made  time.Time
	Units map[string]unit // by the path on the host
}

// unit is a cache, or a build output, that is kept or dropped as a whole.
type unit struct {
	ByContent bool
	InTree    bool
	Extends   bool // the user had one too, without which this one is incomplete
}

// openStore returns nil if another run is using dir.
func openStore(dir string) *store {
	now := time.Now()
	if os.MkdirAll(filepath.Join(dir, "layers"), 0o700) != nil || os.Chtimes(dir, now, now) != nil {
		return nil
	}
	held, err := claim(dir, exclusive)
	if err != nil {
		return nil
	}
	s := &store{dir: dir, claim: held}
	s.tidy = sync.OnceFunc(func() {
		if s.merge() != nil {
			s.layers = nil
			_ = errors.Join(removeAll(s.path("layers")), os.Mkdir(s.path("layers"), 0o700))
		}
	})
	return s
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *store) close() error {
	if s == nil || s.claim == nil {
		return nil
	}
	err := errors.Join(removeAll(s.path("attempts")), s.claim.Close())
	s.claim = nil
	return err
}

func changesKey(changes []tree.Change) string {
	if len(changes) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, c := range changes {
		fmt.Fprintf(hash, "%q %t %t %x\n", c.Path, c.After.Exists, c.After.Executable, sha256.Sum256(c.After.Content))
	}
	return string(hash.Sum(nil))
}

// layersFor returns the layers that a view with changes gets.
func (s *store) layersFor(changes []tree.Change) []keptLayer {
	if s == nil {
		return nil
	}
	s.tidy()
	key := changesKey(changes)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.layers), func(l keptLayer) bool { return l.changes != "" && l.changes != key })
}

func (l keptLayer) file(path string) string { return filepath.Join(l.dir, "files", path) }

func (l keptLayer) save() error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(l.dir, "units.json"), data, 0o600)
}

// keep moves the caches out of a view's overlays, in which nothing runs any more.
func (s *store) keep(user surroundings, overlays []overlay, changes []tree.Change) {
	if s == nil || len(s.layersFor(changes)) >= maxLayers {
		return
	}
	layer := keptLayer{changes: changesKey(changes), Made: time.Now(), Units: map[string]unit{}}
	layer.dir = filepath.Join(s.path("layers"), fmt.Sprint(layer.Made.UnixNano()))
	if layer.changes != "" {
		layer.dir = filepath.Join(s.path("attempts"), filepath.Base(layer.dir))
	}
	take := func(path string, u unit) {
		if from := upperOf(overlays, path); from != "" && (u.ByContent || layer.changes == "") && holdsAnything(from) &&
			os.MkdirAll(filepath.Dir(layer.file(path)), 0o755) == nil && move(from, layer.file(path)) == nil {
			u.Extends = exists(path)
			layer.Units[path] = u
		}
	}
	for _, c := range user.caches() {
		take(c.dir, unit{ByContent: c.byContent})
	}
	for _, dir := range user.builtIn() {
		if upper := upperOf(overlays, dir); upper != "" && layer.changes == "" {
			for _, path := range buildOutputs(upper, dir) {
				take(path, unit{InTree: true})
			}
		}
	}
	if len(layer.Units) > 0 && (layer.changes != "" || layer.save() == nil) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.layers = append(s.layers, layer)
	}
}

// builtIn lists the folders in which tools put their outputs beside the sources.
func (u surroundings) builtIn() []string {
	if venv := u.folder("VIRTUAL_ENV", "", ""); venv != "" && !within(u.root, venv) {
		return []string{u.root, venv}
	}
	return []string{u.root}
}

// upperOf returns where the writes to path are, or "" if none are or a link leads there.
func upperOf(overlays []overlay, path string) string {
	for _, o := range slices.Backward(overlays) { // the innermost comes last
		if within(o.dir, path) {
			if upper := filepath.Join(o.upper, path[len(o.dir):]); exists(upper) && resolve(upper) == upper {
				return upper
			}
			break
		}
	}
	return ""
}

func holdsAnything(path string) bool {
	if !isDir(path) {
		info, err := os.Lstat(path)
		return err == nil && info.Mode().IsRegular()
	}
	entries, _ := os.ReadDir(path)
	return len(entries) > 0
}
