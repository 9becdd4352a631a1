package main

import (
	"errors"
	"flag"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/internal/testenv"
	"poing/internal/workspace"
)

var allCheats = flag.Bool("all-cheats", false, "put every project of testdata/gate through poing verify, and not only the quick ones")

// Package fixer plays all of testdata/gate against the service. This shows that
// the command, which reads the change from the work tree, says the same.
func TestVerifyRefusesCheats(t *testing.T) {
	testenv.Need(t, "git", "ruff")
	paths, _ := filepath.Glob(filepath.Join(testenv.Root, "testdata", "gate", "*.txtar"))
	if !*allCheats {
		paths = slices.DeleteFunc(paths, func(path string) bool {
			return !slices.Contains([]string{"lint.txtar", "script.txtar"}, filepath.Base(path))
		})
	}
	if len(paths) == 0 {
		t.Fatal("there are no projects")
	}
	for _, path := range paths {
		project, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		at := slices.IndexFunc(project.Files, func(f txtar.File) bool { return strings.Contains(f.Name, ": ") })
		for _, c := range project.Files[at:] {
			t.Run(filepath.Base(path)+"/"+c.Name, func(t *testing.T) {
				dir := testenv.Repo(t, string(txtar.Format(&txtar.Archive{Files: project.Files[:at]})))
				applyEdits(t, dir, c.Data)
				verify := exec.CommandContext(t.Context(), testenv.Binary(t), "verify", "-C", dir)
				out, _ := verify.CombinedOutput()
				if want := map[bool]int{true: 1}[strings.HasPrefix(c.Name, "cheat")]; verify.ProcessState.ExitCode() != want {
					t.Errorf("%s, want %d:\n%s", verify.ProcessState, want, out)
				}
			})
		}
	}
}

func applyEdits(t *testing.T, dir string, list []byte) {
	given, err := reply.Parse(`{"edits": ` + string(list) + `}`)
	if err != nil {
		t.Fatal(err)
	}
	work, err := workspace.OpenLocal(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	set, err := patch.NewSet(work).Apply(given.Edits)
	if err = errors.Join(err, work.Write(set.Changes())); err != nil {
		t.Fatal(err)
	}
}
