package brief

import (
	"fmt"
	"testing"
)

func TestWriterKeepsBothEnds(t *testing.T) {
	w := NewWriter(20)
	fmt.Fprint(w, "one two\n", "three four\n")
	if got := w.String(); got != "one two\nthree four\n" {
		t.Errorf("a short stream became %q", got)
	}
	for range 100_000 {
		fmt.Fprintln(w, "y")
	}
	fmt.Fprint(w, "a-long-last-word the end\n")
	if got, want := w.String(), "one two\n[… 200027 bytes left out]\nthe end\n"; got != want || cap(w.tail) > 100 {
		t.Errorf("got %q in %d bytes, want %q", got, cap(w.tail), want)
	}
}
