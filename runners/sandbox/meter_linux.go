package sandbox

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"poing/internal/prune"
)

const (
	meterEvery = 50 * time.Millisecond
	// diskReserve is the free space that commands must leave to the server.
	diskReserve = 256 << 20
)

// meter measures a jail from outside. Resource limits hold for one process or
// one file, and cgroups are seldom at a server's disposal; it adds them all up.
type meter struct {
	limits   Limits
	proc     *os.File // the jail's own /proc
	segments *os.File // its System V shared memory
	dir      string
	written  []string // the folders that commands write to

	given     int64 // bytes in written that were copied there
	firstFree int64
	used      int64 // at the last count
	lastFree  int64
	nextCount time.Time
}

func newMeter(s *boxSession, proc, segments *os.File) *meter {
	m := &meter{limits: s.box.sandbox.limits, proc: proc, segments: segments, dir: s.dir}
	for _, name := range []string{"repo", "home", "tmp", "shm", "scratch"} {
		m.written = append(m.written, filepath.Join(s.dir, name))
	}
	m.given, _ = m.countFiles()
	m.firstFree = m.free()
	m.lastFree, m.nextCount = m.firstFree, time.Now().Add(time.Second)
	return m
}

// watch calls stop at the first limit passed, and returns when ctx ends.
// Counting files can take long, so memory does not wait for it.
func (m *meter) watch(ctx context.Context, stop func(error)) {
	var checks sync.WaitGroup
	for _, check := range []func() error{m.checkProcesses, m.checkDisk} {
		checks.Go(func() {
			ticker := time.NewTicker(meterEvery)
			defer ticker.Stop()
			for {
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
					if err := check(); err != nil {
						stop(err)
						return
					}
				}
			}
		})
	}
	checks.Wait()
}

// afterwards names the limit that a command passed too quickly to be seen.
func (m *meter) afterwards(status int) error {
	if status == statusSignal+int(syscall.SIGXFSZ) {
		return sizeLimit("disk", m.limits.Disk)
	}
	return m.checkDisk()
}

func (m *meter) checkProcesses() error {
	var threads, memory int64
	pids := m.pids()
	for _, pid := range pids {
		status := readProc(pid, "status", "RssAnon:")
		threads += sumFields(status, "Threads:")
		memory += sumFields(status, "RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:") << 10
	}
	if threads > int64(m.limits.Processes) {
		return limitError(fmt.Sprintf("the limit of %d processes and threads", m.limits.Processes))
	}
	unmapped, _ := unnamedFiles(pids)
	unmapped += m.segmentBytes()
	if memory+unmapped <= m.limits.Memory {
		return nil
	}
	// That counted shared pages once for each process. The exact sum costs more.
	var private, shared int64
	for _, pid := range pids {
		if shares := readProc(pid, "smaps_rollup", "Pss_Anon:"); shares != "" {
			private += sumFields(shares, "Pss_Anon:", "SwapPss:")<<10 + sumFields(readProc(pid, "status", "VmPTE:"), "VmPTE:")<<10
			shared += sumFields(shares, "Pss_Shmem:") << 10
		} else {
			private += sumFields(readProc(pid, "status", "RssAnon:"), "RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:") << 10
		}
	}
	if private+max(shared, unmapped) > m.limits.Memory {
		return sizeLimit("memory", m.limits.Memory)
	}
	return nil
}

// checkDisk counts the files now and then, and at once if the disk has lost
// more space than the session had left.
func (m *meter) checkDisk() error {
	free := m.free()
	if free < diskReserve && free < m.firstFree-diskReserve/16 {
		return errFullDisk
	}
	if m.used+m.lastFree-free <= m.limits.Disk && time.Now().Before(m.nextCount) {
		return nil
	}
	start := time.Now()
	named, complete := m.countFiles()
	_, deleted := unnamedFiles(m.pids())
	m.used = named - m.given + deleted
	if !complete { // a command has locked a folder: take all lost space for its doing
		m.used = max(m.used, m.firstFree-free)
	}
	m.lastFree, m.nextCount = free, time.Now().Add(max(time.Second, 20*time.Since(start)))
	if m.used > m.limits.Disk {
		return sizeLimit("disk", m.limits.Disk)
	}
	return nil
}

func (m *meter) countFiles() (bytes int64, complete bool) {
	complete = true
	for _, dir := range m.written {
		size, all := prune.DiskUse(dir)
		bytes, complete = bytes+size, complete && all
	}
	return bytes, complete
}

func (m *meter) free() int64 {
	var stat syscall.Statfs_t
	_ = syscall.Statfs(m.dir, &stat)
	return int64(stat.Bavail) * stat.Bsize
}

// pids lists the /proc folders of the commands' processes.
func (m *meter) pids() []string {
	proc := fdPath(m.proc)
	entries, _ := os.ReadDir(proc)
	var dirs []string
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			dirs = append(dirs, proc+"/"+entry.Name())
		}
	}
	return dirs
}

// segmentBytes adds up System V shared memory, which needs no process to hold it.
func (m *meter) segmentBytes() (bytes int64) {
	table, _ := io.ReadAll(io.NewSectionReader(m.segments, 0, 1<<20))
	for row := range strings.Lines(string(table)) {
		if fields := strings.Fields(row); len(fields) > 14 {
			resident, _ := strconv.ParseInt(fields[14], 10, 64)
			bytes += resident
		}
	}
	return bytes
}

// unnamedFiles adds up the open files that no folder lists.
func unnamedFiles(pids []string) (inMemory, onDisk int64) {
	seen := map[[2]uint64]bool{}
	for _, pid := range pids {
		entries, _ := os.ReadDir(pid + "/fd")
		for _, entry := range entries {
			fd := pid + "/fd/" + entry.Name()
			target, _ := os.Readlink(fd)
			var stat syscall.Stat_t
			if !strings.HasSuffix(target, " (deleted)") || syscall.Stat(fd, &stat) != nil || seen[[2]uint64{stat.Dev, stat.Ino}] {
				continue
			}
			seen[[2]uint64{stat.Dev, stat.Ino}] = true
			if strings.HasPrefix(target, "/memfd:") {
				inMemory += stat.Blocks * 512
			} else {
				onDisk += stat.Blocks * 512
			}
		}
	}
	return inMemory, onDisk
}

// readProc reads a process's file that holds field. Once the first thread has
// ended, only the other threads' files do.
func readProc(pid, name, field string) string {
	text, _ := os.ReadFile(pid + "/" + name)
	if strings.Contains(string(text), field) {
		return string(text)
	}
	threads, _ := fs.Glob(os.DirFS(pid), "task/*")
	for _, thread := range threads {
		if text, _ := os.ReadFile(pid + "/" + thread + "/" + name); strings.Contains(string(text), field) {
			return string(text)
		}
	}
	if name == "status" {
		return string(text) // a zombie still counts as a process
	}
	return ""
}

// sumFields adds up the numbers on the lines that start with the given names.
func sumFields(text string, names ...string) (sum int64) {
	for _, name := range names {
		if _, rest, ok := strings.Cut(text, "\n"+name); ok {
			line, _, _ := strings.Cut(rest, "\n")
			number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
			sum += number
		}
	}
	return sum
}
