package sandbox

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	markName = "POING_SUPERVISOR"
	waitAll  = 0
	launchd  = 1
	zombie   = 5 // SZOMB in sys/proc.h
)

func executable() (string, error) { return os.Executable() }

// adoptOrphans marks the environment, because macOS hands every orphan to launchd.
func adoptOrphans() { _ = os.Setenv(markName, strconv.Itoa(os.Getpid())) }

// processes lists this user's processes, with marked orphans as this one's children.
func processes() []process {
	pid := os.Getpid()
	mark := []byte("\x00" + markName + "=" + strconv.Itoa(pid) + "\x00")
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var table []process
	for _, row := range rows {
		p := process{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), ended: row.Proc.P_stat == zombie}
		if p.parent == launchd && p.pid != pid {
			if block, _ := unix.SysctlRaw("kern.procargs2", p.pid); bytes.Contains(block, mark) {
				p.parent = pid
			}
		}
		table = append(table, p)
	}
	return table
}
