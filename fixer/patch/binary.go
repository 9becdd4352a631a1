package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/ascii85"
	"fmt"
	"slices"
	"strings"
)

// writeBinary writes a change in git's binary form, which holds each version whole.
func writeBinary(out *strings.Builder, c Change) {
	fmt.Fprintf(out, "index %x..%x\nGIT binary patch\n", blobID(c.Before), blobID(c.After))
	writeLiteral(out, c.After.Content)
	writeLiteral(out, c.Before.Content) // for git apply -R
}

func blobID(f File) (id [sha1.Size]byte) {
	if !f.Exists {
		return id
	}
	return sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(f.Content)), f.Content...))
}

const (
	// Git's base 85 is ASCII85 in other digits, and with no short form for zeros.
	digits85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	// lengths holds the letter that starts a line of 1 to 52 bytes.
	lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

func writeLiteral(out *strings.Builder, content []byte) {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(content) // a buffer cannot fail
	_ = w.Close()
	fmt.Fprintf(out, "literal %d\n", len(content))
	for line := range slices.Chunk(packed.Bytes(), len(lengths)) {
		out.WriteByte(lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var word [4]byte
			copy(word[:], group)
			digits := []byte("!!!!!")
			if word != [4]byte{} {
				ascii85.Encode(digits, word[:])
			}
			for _, digit := range digits {
				out.WriteByte(digits85[digit-'!'])
			}
		}
		out.WriteByte('\n')
	}
	out.WriteByte('\n')
}
