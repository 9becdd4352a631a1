// Package pack stores and reads git's pack files, which gitformat-pack(5)
// describes. The index and the deltas are go-git's. Its reader is not used,
// since it inflates each object twice to index a pack, hashes every byte of
// the file on each read, and serves one goroutine at a time.
package pack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// ErrTooLarge is an object over the limit that its reader gave.
var ErrTooLarge = errors.New("a file is too large")

const (
	maxChain     = 4095      // deltas on top of each other, as in git
	maxBaseSize  = 512 << 20 // git makes no delta of a larger object
	maxKeptBases = 8 << 20   // bytes
)

// Object is a commit, a tree or a blob.
type Object struct {
	Kind    plumbing.ObjectType
	Content []byte
}

// ID hashes the object.
func (o Object) ID() plumbing.Hash { return plumbing.ComputeHash(o.Kind, o.Content) }

// Pack is an open pack file. It is safe for concurrent use.
type Pack struct {
	file     *os.File
	offsetOf func(plumbing.Hash) (int64, error)

	mu        sync.Mutex
	bases     map[int64]Object // of recent deltas, by offset
	basesSize int
}

// Open opens the pack at path, and loads the index beside it.
func Open(path string) (*Pack, error) {
	indexFile, err := os.Open(indexPath(path))
	if err != nil {
		return nil, err
	}
	defer indexFile.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(indexFile).Decode(index); err != nil {
		return nil, fmt.Errorf("reading %s: %w", indexFile.Name(), err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &Pack{file: file, offsetOf: index.FindOffset}, nil
}

func indexPath(packPath string) string { return strings.TrimSuffix(packPath, ".pack") + ".idx" }

// Close closes the file.
func (p *Pack) Close() error { return p.file.Close() }

// Has reports whether the index lists an object.
func (p *Pack) Has(id plumbing.Hash) bool {
	_, err := p.offsetOf(id)
	return err == nil
}

// Object reads an object of at most limit bytes. It is for the caller to check it against its id.
func (p *Pack) Object(id plumbing.Hash, limit int64) (Object, error) {
	offset, err := p.offsetOf(id)
	if err != nil {
		return Object{}, err
	}
	return p.objectAt(offset, limit, 0)
}

// objectAt reads the object at an offset. The chain counts the deltas that wait for it.
func (p *Pack) objectAt(offset, limit int64, chain int) (Object, error) {
	r := entryReaders.Get().(*entryReader)
	r.in.Reset(io.NewSectionReader(p.file, offset, math.MaxInt64-offset))
	e, err := r.read(offset, limit)
	entryReaders.Put(r)
	if err != nil {
		return Object{}, err
	}
	return p.resolve(e, limit, chain)
}

// resolve makes an entry whole: a delta is applied to its base.
func (p *Pack) resolve(e entry, limit int64, chain int) (_ Object, err error) {
	if !e.kind.IsDelta() {
		return Object{e.kind, e.data}, nil
	}
	if chain >= maxChain {
		return Object{}, errors.New("a chain of deltas does not end")
	}
	if resultSize(e.data) > uint64(limit) {
		return Object{}, ErrTooLarge
	}
	if e.kind == plumbing.REFDeltaObject {
		if e.baseOffset, err = p.offsetOf(e.baseID); err != nil {
			return Object{}, err
		}
	}
	base, kept := p.keptBase(e.baseOffset)
	if !kept {
		if base, err = p.objectAt(e.baseOffset, maxBaseSize, chain+1); err != nil {
			return Object{}, err
		}
		p.keepBase(e.baseOffset, base)
	}
	content, err := packfile.PatchDelta(base.Content, e.data)
	return Object{base.Kind, content}, err
}

// resultSize reads a delta's second number; the first is the size of its base.
func resultSize(delta []byte) uint64 {
	_, n := binary.Uvarint(delta)
	size, _ := binary.Uvarint(delta[max(n, 0):])
	return size
}

func (p *Pack) keptBase(offset int64) (Object, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	base, kept := p.bases[offset]
	return base, kept
}

// keepBase starts afresh when it is full: files that are alike are read close together.
func (p *Pack) keepBase(offset int64, base Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bases == nil || p.basesSize > maxKeptBases {
		p.bases, p.basesSize = map[int64]Object{}, 0
	}
	p.bases[offset], p.basesSize = base, p.basesSize+len(base.Content)
}
