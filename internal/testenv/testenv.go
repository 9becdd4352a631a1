// Package testenv gives tests the real things they run on: the tools that
// .ci/setup installed, git repositories and the poing binary.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Root is the project's folder.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}()

// Tools is the folder that .ci/setup fills. Its bin is first on the PATH.
var Tools = func() string {
	dir := filepath.Join(Root, ".tools")
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	_ = os.Setenv("PATH", filepath.Join(dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	return dir
}()

// Need skips the test unless each program is on the PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

// Tool returns a path under Tools, and skips the test if nothing is there.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Tools, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("%s is not installed: run .ci/setup", name)
	}
	return path
}

// Write writes the files of a txtar archive into dir.
func Write(t testing.TB, dir, archive string) {
	t.Helper()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Repo makes a git repository whose one commit, on main, holds a txtar archive.
func Repo(t testing.TB, archive string) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, archive)
	Commit(t, dir)
	return dir
}

// Commit makes dir a git repository with one commit, on main.
func Commit(t testing.TB, dir string) {
	t.Helper()
	Git(t, dir, "init", "-q", "-b", "main")
	Git(t, dir, "add", "-A")
	Git(t, dir, "commit", "-q", "--allow-empty", "-m", "Start")
}

// Git runs git in dir, away from the user's settings, and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

var binary = filepath.Join(Root, "dist", "test", "poing")

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/poing")
	cmd.Dir = Root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd.CombinedOutput()
})

// Binary builds poing as it ships, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("building poing: %v\n%s", err, out)
	}
	return binary
}
