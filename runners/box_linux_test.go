package runners

import (
	"context"
	"testing"

	"poing/internal/testenv"
	"poing/runners/sandbox"
)

func TestResultsAreTheSameInTheSandbox(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bwrap")
	confined, err := sandbox.New(t.Context(), sandbox.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = confined.Prune(context.Background(), 0, 0) })
	for _, name := range []string{"unittest", "node", "node-built", "rust-compile", "make"} {
		t.Run(name, func(t *testing.T) {
			e := &example{folder: folder(t.TempDir())}
			archive := e.unpack(t, name)
			box, err := confined.Attach(t.Context(), sandbox.Tree{Dir: string(e.folder), Repository: "shop/" + name, Trusted: true})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = box.Close() })
			e.executor = box
			suite, session := e.start(t)
			var got, output string
			for _, c := range suite.Checks() {
				result := e.run(t, suite, session, c, Scope{})
				got, output = got+render(result), output+result.Output
			}
			if want := string(archive.Files[len(archive.Files)-1].Data); got != want {
				t.Errorf("got:\n%s\nwant:\n%s\n%s", got, want, output)
			}
		})
	}
}
