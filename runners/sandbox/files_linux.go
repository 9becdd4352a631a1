package sandbox

import (
	"io/fs"
	"time"
)

// changeTime is when a file was last touched in any way. No program can set it.
func changeTime(info fs.FileInfo) time.Time { return time.Unix(stat(info).Ctim.Unix()) }

// cloneFile reports false: here io.Copy shares blocks where the file system can.
func cloneFile(_, _ string) bool { return false }
