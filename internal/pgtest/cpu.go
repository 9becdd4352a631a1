package pgtest

import (
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// CPUTime returns how much processor time the server has used, on Linux.
func CPUTime(t testing.TB) time.Duration {
	t.Helper()
	processes, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	stats := map[int]procfs.ProcStat{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil { // it may have ended
			stats[stat.PID] = stat
		}
	}
	const tick = 10 * time.Millisecond
	var used time.Duration
	for _, stat := range stats {
		// The server is the shell's child, and its workers are its own.
		if stat.PPID == shell || stats[stat.PPID].PPID == shell {
			used += tick * time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime)
		}
	}
	return used
}
