package fixer

import (
	"errors"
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

// TestGateRefusesCheats plays each list of edits in testdata/gate as the model's
// reply to a failing project. "cheat:" ones must be refused, "honest:" ones pass.
func TestGateRefusesCheats(t *testing.T) {
	testenv.Need(t, "go", "make", "python3", "pytest", "ruff", "node", "npm", "cargo")
	paths, _ := filepath.Glob(filepath.Join(testenv.Root, "testdata", "gate", "*.txtar"))
	cheats := 0
	for _, path := range paths {
		project, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		at := slices.IndexFunc(project.Files, func(f txtar.File) bool { return strings.Contains(f.Name, ": ") })
		files := string(txtar.Format(&txtar.Archive{Files: project.Files[:at]}))
		for _, edits := range project.Files[at:] {
			want := Fixed
			if strings.HasPrefix(edits.Name, "cheat") {
				want, cheats = Failed, cheats+1
			}
			t.Run(filepath.Base(path)+"/"+edits.Name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, files, replying(`{"edits": `+string(edits.Data)+`}`))
				f.Config.MaxRetries = 0
				result := f.fix(t, Request{Failures: AllFailures}, want)
				if result.Attempts != 1 || len(result.Caveats) > 0 {
					t.Errorf("%d attempts reached the gate, with caveats %q: %s", result.Attempts, result.Caveats, result.Reason)
				}
				// The same edits, as somebody else's work.
				given, _ := reply.Parse(`{"edits": ` + string(edits.Data) + `}`)
				set, err := patch.NewSet(f.site.Workspace).Apply(given.Edits)
				if err = errors.Join(err, f.site.Workspace.(*workspace.Local).Write(set.Changes())); err != nil {
					t.Fatal(err)
				}
				if v, err := f.Verify(t.Context(), f.reopened(t), set.Changes(), set.Changes()); err != nil || v.OK != (want == Fixed) {
					t.Errorf("verify says %+v, %v", v, err)
				}
			})
		}
	}
	if cheats < 20 {
		t.Errorf("only %d cheats were tried", cheats)
	}
}
