package pack

import (
	"bufio"
	"bytes"
	"crypto"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/hash"
)

// Store puts the pack that source holds into dir, with its index, as git would.
// It indexes the objects as they arrive, and refuses one of over limit bytes.
// A pack that is refused or cut short leaves nothing behind.
func Store(dir string, source io.Reader, limit int64) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "tmp_pack_")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	in := &arrival{source: source, file: file}
	index, err := in.index(limit)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("storing the pack: %w", err)
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	// Readers look for packs, so the index is there first.
	path := filepath.Join(dir, fmt.Sprintf("pack-%x.pack", index.PackfileChecksum))
	if err := os.WriteFile(indexPath(path), encoded.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// arrival is a pack on its way into a file.
type arrival struct {
	source io.Reader
	file   *os.File
	size   int64 // so far

	starts []int64 // of each entry, and last of the checksum that ends the pack
	ids    map[int64]plumbing.Hash
}

// Read writes what it returns to the file, from where a delta's base is read again.
func (a *arrival) Read(p []byte) (int, error) {
	n, err := io.TeeReader(a.source, a.file).Read(p)
	a.size += int64(n)
	return n, err
}

func (a *arrival) index(limit int64) (*idxfile.MemoryIndex, error) {
	if err := a.identify(limit); err != nil {
		return nil, err
	}
	var index idxfile.Writer
	stored := bufio.NewReaderSize(io.NewSectionReader(a.file, 0, a.size), 64<<10)
	sum := hash.New(crypto.SHA1)
	if _, err := io.CopyN(sum, stored, a.starts[0]); err != nil {
		return nil, err
	}
	for i, start := range a.starts[:len(a.starts)-1] {
		crc := crc32.NewIEEE()
		if _, err := io.CopyN(io.MultiWriter(sum, crc), stored, a.starts[i+1]-start); err != nil {
			return nil, err
		}
		index.Add(a.ids[start], uint64(start), crc.Sum32())
	}
	checksum, err := io.ReadAll(stored)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(checksum, sum.Sum(nil)) {
		return nil, errors.New("it does not match its checksum")
	}
	if err := index.OnFooter(plumbing.Hash(checksum)); err != nil {
		return nil, err
	}
	return index.Index()
}

// identify reads the whole pack, and finds where each object starts and what its id is.
func (a *arrival) identify(limit int64) error {
	r := &entryReader{in: bufio.NewReaderSize(a, 64<<10)}
	position := func() int64 { return a.size - int64(r.in.Buffered()) }
	var header struct {
		Signature      [4]byte
		Version, Count uint32
	}
	if err := binary.Read(r.in, binary.BigEndian, &header); err != nil {
		return err
	}
	if string(header.Signature[:]) != "PACK" || header.Version != 2 {
		return errors.New("it is not a pack of version 2")
	}

	a.ids = map[int64]plumbing.Hash{}
	offsets := map[plumbing.Hash]int64{}
	soFar := &Pack{file: a.file, offsetOf: func(id plumbing.Hash) (int64, error) {
		if offset, found := offsets[id]; found {
			return offset, nil
		}
		return 0, plumbing.ErrObjectNotFound
	}}
	var waiting []int64 // deltas that came before their bases
	note := func(start int64, object Object, err error) error {
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			waiting = append(waiting, start)
			return nil
		}
		if err == nil {
			id := object.ID()
			a.ids[start], offsets[id] = id, start
		}
		return err
	}
	for range header.Count {
		start := position()
		a.starts = append(a.starts, start)
		e, err := r.read(start, limit)
		if err != nil {
			return err
		}
		object, err := soFar.resolve(e, limit, 0)
		if err := note(start, object, err); err != nil {
			return err
		}
	}
	a.starts = append(a.starts, position())
	for len(waiting) > 0 {
		again := waiting
		waiting = nil
		for _, start := range again {
			object, err := soFar.objectAt(start, limit, 0)
			if err := note(start, object, err); err != nil {
				return err
			}
		}
		if len(waiting) == len(again) {
			return errors.New("it lacks the base of a delta")
		}
	}
	_, err := io.Copy(io.Discard, r.in)
	return err
}
