package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// gitRunner runs git on a folder of the cache. Git reads no configuration but
// ours, so a filter, merge driver or hook that a repository names is never defined.
type gitRunner struct {
	gitDir   string
	workTree string   // optional
	config   []string // each KEY=VALUE
	env      []string
}

var (
	gitEnv = []string{
		"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=http", "GIT_NO_LAZY_FETCH=1",
		"GIT_ALLOC_LIMIT=1g", // a small delta can describe a huge file
	}
	// Nothing is synced to the disk, since a damaged cache is noticed and fetched again.
	gitConfig = []string{"core.fsync=none", "gc.auto=0", "maintenance.auto=false", "protocol.version=2", "checkout.workers=0"}
)

// run returns what git printed, also if it failed.
func (g gitRunner) run(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = g.gitDir, slices.Concat(gitEnv, g.env, []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + g.gitDir})
	if g.workTree != "" {
		cmd.Dir, cmd.Env = g.workTree, append(cmd.Env, "GIT_WORK_TREE="+g.workTree)
	}
	config := slices.Concat(gitConfig, g.config)
	cmd.Env = append(cmd.Env, fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, setting := range config {
		key, value, _ := strings.Cut(setting, "=")
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its helpers end with it
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second

	err := cmd.Run()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w: git is not installed where Poing runs", ErrUnsupported)
	default:
		err = fmt.Errorf("git %s: %w: %.500s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), err
}

// exitCode is -1 for an error that is not git's own exit.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// joinNUL and splitNUL write and read the lists of git's -z options.
func joinNUL(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

func splitNUL(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(list, "\x00"), "\x00")
}
