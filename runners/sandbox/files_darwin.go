package sandbox

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is when a file was last touched in any way. No program can set it.
func changeTime(info fs.FileInfo) time.Time { return time.Unix(stat(info).Ctimespec.Unix()) }

// cloneFile makes a copy that shares its blocks and keeps its times, if the file system can.
func cloneFile(source, target string) bool {
	return unix.Clonefile(source, target, unix.CLONE_NOFOLLOW) == nil
}
