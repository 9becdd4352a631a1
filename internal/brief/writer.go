package brief

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// Writer keeps the start and the end of a stream, however long it is. It is
// safe for concurrent use, so one can take both of a command's outputs.
type Writer struct {
	mu         sync.Mutex
	half       int
	head, tail []byte
	total      int64
}

// NewWriter returns a Writer that keeps about limit bytes.
func NewWriter(limit int) *Writer { return &Writer{half: max(limit/2, 1)} }

// Write never fails.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.total += int64(len(p))
	n := min(len(p), w.half-len(w.head))
	w.head = append(w.head, p[:n]...)
	w.tail = append(w.tail, p[max(n, len(p)-w.half):]...)
	if len(w.tail) > 2*w.half {
		w.tail = bytes.Clone(w.tail[len(w.tail)-w.half:])
	}
	return len(p), nil
}

// String returns what was kept. Like [Ends] it leaves no half of a word, and
// it says how much is missing.
func (w *Writer) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.total <= 2*int64(w.half) {
		return string(w.head) + string(w.tail)
	}
	head, tail := wholeHead(string(w.head)), wholeTail(string(w.tail[len(w.tail)-w.half:]))
	gap := fmt.Sprintf("\n[%s %d bytes left out]\n", ellipsis, w.total-int64(len(head)+len(tail)))
	return strings.ToValidUTF8(strings.TrimRight(head, " \n")+gap+strings.TrimLeft(tail, " \n"), "")
}
