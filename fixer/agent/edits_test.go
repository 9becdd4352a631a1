package agent

import (
	"slices"
	"strings"
	"testing"

	"poing/fixer/task"
)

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

func TestTwoLikeEditsThatAreSentAgainKeepTheirFindings(t *testing.T) {
	const first = `"edits": [{"op": "create", "path": "a.py", "replace": "x = 0\nx = 0\n", "findings": ["F1"]}]`
	const like = `"edits": [{"path": "a.py", "find": "x = 0", "replace": "x = 1", "line": 1, "findings": ["F1"]},
		{"path": "a.py", "find": "x = 0", "replace": "x = 1", "line": 2, "findings": ["F2"]}]`
	a, _, work := start(thread, `{`+first+`, `+read+`}`, `{`+like+`, `+read+`}`, `{`+like+`}`)
	work.Items = append(work.Items, task.Item{Finding: thread, ID: "F2", Open: true})
	var lines []int
	for _, edit := range propose(t, a, work).Draft.Edits[1:] {
		lines = append(lines, edit.Line)
	}
	if !slices.Equal(lines, []int{1, 2}) {
		t.Errorf("the edits are of the lines %v", lines)
	}
}

func TestAnEditThatWasUndoneCanBeSentAgain(t *testing.T) {
	const undo = `"edits": [{"path": "calc.py", "find": "n / 2", "replace": "n / 3"}]`
	a, _, work := start(thread, `{`+fix+`, `+read+`}`, `{`+undo+`, `+read+`}`, `{`+fix+`}`)
	if file, _ := propose(t, a, work).Draft.Set.File("calc.py"); !strings.Contains(string(file.Content), "n / 2") {
		t.Errorf("the file holds %q", file.Content)
	}
}

func TestEditsThatBuildOnEachOtherCanBeSentAgain(t *testing.T) {
	const add, alter = `{"path": "calc.py", "find": "def half", "replace": "import os\ndef half"}`, `{"path": "calc.py", "find": "import os", "replace": "from sys import argv"}`
	a, _, work := start(thread, `{"edits": [`+add+`], `+read+`}`, `{"edits": [`+alter+`], `+read+`}`, `{"edits": [`+add+`, `+alter+`]}`)
	if file, _ := propose(t, a, work).Draft.Set.File("calc.py"); string(file.Content) != "from sys import argv\n"+calc {
		t.Errorf("the file holds %q", file.Content)
	}
}

func TestARefusalNamesTheTriedEditsThatWentWithIt(t *testing.T) {
	a, model, work := start(thread, `{"edits": [{"op": "create", "path": "helper.py", "replace": "x = 1"}], `+read+`}`, `{`+fix+`}`, `{"dispute": "No."}`)
	propose(t, a, work)
	work.Last, work.Objections = task.TakenBack, []string{"It silences a linter."}
	if propose(t, a, work); !strings.Contains(model.lastTurn(), "tried in helper.py") {
		t.Errorf("the model was told:\n%s", model.lastTurn())
	}
}

func TestATriedRevertIsAppliedOnce(t *testing.T) {
	const revert = `"edits": [{"path": "calc.py", "find": "(n):\n", "replace": "(n):\n    return n / 3\n"}, {"path": "calc.py", "find": "half", "replace": "third"}]`
	a, _, work := start(thread, `{"edits": [{"path": "calc.py", "find": "    return n / 3\n", "replace": ""}]}`, `{`+revert+`, `+read+`}`, `{`+revert+`}`)
	work.Draft, work.Last = *propose(t, a, work).Draft, task.InPlace
	if file, _ := propose(t, a, work).Draft.Set.File("calc.py"); string(file.Content) != strings.Replace(calc, "half", "third", 1) {
		t.Errorf("the file holds %q", file.Content)
	}
}
