package pack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

// entry is an object as a pack holds it: whole, or as a delta.
type entry struct {
	kind       plumbing.ObjectType
	data       []byte
	baseOffset int64         // of an OFSDeltaObject
	baseID     plumbing.Hash // of a REFDeltaObject
}

// entryReader reads entries from in, and not a byte more.
type entryReader struct {
	in       *bufio.Reader
	inflater io.ReadCloser // costly to make, so it is used again
}

var entryReaders = sync.Pool{New: func() any { return &entryReader{in: bufio.NewReader(nil)} }}

var errEntry = errors.New("an entry of the pack is malformed")

// read reads the next entry, which starts at offset in its pack.
func (r *entryReader) read(offset, limit int64) (e entry, err error) {
	// The header is one number, with the kind in bits 4 to 6 and the size around it.
	header, err := binary.ReadUvarint(r.in)
	if err != nil {
		return e, err
	}
	e.kind = plumbing.ObjectType(header >> 4 & 7)
	size := int64(header>>7<<4 | header&15)
	switch {
	case !e.kind.Valid():
		err = errEntry
	case size > limit:
		err = ErrTooLarge
	case e.kind == plumbing.REFDeltaObject:
		e.baseID, err = gitbinary.ReadHash(r.in)
	case e.kind == plumbing.OFSDeltaObject:
		var back int64
		if back, err = gitbinary.ReadVariableWidthInt(r.in); err == nil && (back <= 0 || back > offset) {
			err = errEntry
		}
		e.baseOffset = offset - back
	}
	if err == nil {
		e.data, err = r.inflate(size)
	}
	return e, err
}

func (r *entryReader) inflate(size int64) (data []byte, err error) {
	if r.inflater == nil {
		r.inflater, err = zlib.NewReader(r.in)
	} else {
		err = r.inflater.(zlib.Resetter).Reset(r.in, nil)
	}
	if err != nil {
		return nil, err
	}
	data = make([]byte, size)
	if _, err := io.ReadFull(r.inflater, data); err != nil {
		return nil, err
	}
	// Reading to the end takes in the stream's checksum.
	if extra, err := io.CopyN(io.Discard, r.inflater, 1); extra > 0 {
		return nil, errEntry
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data, nil
}
