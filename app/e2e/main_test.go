package e2e

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"
)

// TestMain runs more stories at once than there are cores, since most of a
// story's time is spent waiting: for a pause, a retry or the disk.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", fmt.Sprint(3*runtime.GOMAXPROCS(0))) // the command line is read later, and wins
	os.Exit(m.Run())
}
