package agent

import "testing"

func TestAFileThatWasTriedCanBeWrittenAnew(t *testing.T) {
	anew := func(content string) string {
		return `"edits": [{"op": "delete", "path": "calc.py"}, {"op": "create", "path": "calc.py", "replace": "` + content + `"}]`
	}
	for _, content := range []string{"half = 1", "half = 2"} {
		a, _, work := start(thread, `{`+anew("half = 1")+`, `+read+`}`, `{`+anew(content)+`}`)
		if file, _ := propose(t, a, work).Draft.Set.File("calc.py"); string(file.Content) != content {
			t.Errorf("the file holds %q, want %q", file.Content, content)
		}
	}
}

func TestATriedScriptCanBeSentAgainAsExecutable(t *testing.T) {
	const script = `"edits": [{"op": "create", "path": "x.sh", "replace": "true"`
	a, _, work := start(thread, `{`+script+`}], `+read+`}`, `{`+script+`, "executable": true}]}`)
	if file, _ := propose(t, a, work).Draft.Set.File("x.sh"); !file.Executable || string(file.Content) != "true" {
		t.Errorf("got %+v", file)
	}
}
