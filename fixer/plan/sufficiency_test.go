package plan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"poing/fixer/plan"
	"poing/internal/testenv"
)

// The gate's counts may rise but never fall.
const (
	leastSingleStep = 93
	leastMultiStep  = 14
	leastModelFree  = 62
	leastRivals     = 6
	leastToolchains = 15
)

// toolchains holds the programs that each folder of testdata/plans needs.
var toolchains = map[string][]string{
	"go": {"go"}, "python": {"python3"}, "pytest": {"pytest"}, "ruff": {"ruff"}, "mypy": {"mypy"},
	"node": {"node"}, "jest": {"node"}, "tsc": {"node"}, "eslint": {"node"},
	"rust": {"cargo"}, "gcc": {"gcc"}, "java": {"javac"}, "maven": {"mvn"}, "dotnet": {"dotnet"}, "gdlint": {"gdlint"},
}

// project is a broken project. Its archive holds no fixed file: the comment
// only says what the first step of each plan in turn must be.
type project struct {
	name, archive string
	steps         []wantedStep
	needsModel    bool
}

type wantedStep struct {
	Code    string
	Place   string // PATH:LINE
	Span    string // the text of the span, where there is one right answer
	Choice  string // the one of the step's expected values to take
	Rival   string // another of them that also passes the checks
	Related string // a ref that the step must name
}

func projects(t *testing.T) []project {
	paths, err := filepath.Glob(filepath.Join(testenv.Root, "testdata", "plans", "*", "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	var all []project
	for _, path := range paths {
		data := readFile(t, path)
		p := project{name: filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".txtar"), archive: data}
		for line := range strings.Lines(string(txtar.Parse([]byte(data)).Comment)) {
			p.needsModel = p.needsModel || line == "model: needed\n"
			if text, ok := strings.CutPrefix(line, "step: "); ok {
				var step wantedStep
				if err := json.Unmarshal([]byte(text), &step); err != nil {
					t.Fatalf("%s: %v", path, err)
				}
				p.steps = append(p.steps, step)
			}
		}
		all = append(all, p)
	}
	return all
}

func TestGateCounts(t *testing.T) {
	var single, multi, modelFree, rivals int
	used := map[string]bool{}
	for _, p := range projects(t) {
		used[filepath.Dir(p.name)] = true
		if len(p.steps) > 1 {
			multi++
			continue
		}
		single++
		if !p.needsModel {
			modelFree++
		}
		if p.steps[0].Rival != "" {
			rivals++
		}
	}
	counts := fmt.Sprintf("%d single-step (%d need no model, %d have rivals), %d multi-step, %d toolchains", single, modelFree, rivals, multi, len(used))
	if single < leastSingleStep || multi < leastMultiStep || modelFree < leastModelFree || rivals < leastRivals || len(used) < leastToolchains {
		t.Errorf("the counts fell: %s", counts)
	}
	t.Log(counts)
}

// TestGate shows, with the real tools and no model, that a plan's first step
// is enough to repair from, and that poing fix makes only the certain repairs.
func TestGate(t *testing.T) {
	for _, p := range projects(t) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, toolchains[filepath.Dir(p.name)]...)
			dir := p.checkOut(t)
			for i, want := range p.steps {
				step := firstStep(t, dir, len(p.steps)-i)
				checkStep(t, dir, step, want)
				if t.Failed() {
					t.Fatalf("step %d is %+v", i+1, step)
				}
				if want.Rival != "" {
					repairFrom(t, dir, step, want.Rival)
					poing(t, dir, 0, "check")
					testenv.Git(t, dir, "checkout", "-q", ".")
				}
				repairFrom(t, dir, step, want.Choice)
			}
			poing(t, dir, 0, "check")
			repaired := testenv.Git(t, dir, "diff")

			testenv.Git(t, dir, "checkout", "-q", ".")
			status := 0
			if p.needsModel {
				status = 1
			}
			out := poing(t, dir, status, "fix", "--provider", "none", "-o", "json")
			got := testenv.Git(t, dir, "diff")
			right := got == repaired
			if p.needsModel {
				// Of several steps it may make some, but nothing of its own.
				right = got == "" || len(p.steps) > 1 && !slices.ContainsFunc(strings.Split(got, "\n"), func(line string) bool {
					return strings.HasPrefix(line, "+") && !slices.Contains(strings.Split(repaired, "\n"), line)
				})
			}
			if !right {
				t.Errorf("poing fix made\n%s\nwhere the steps gave\n%s\n%s", got, repaired, out)
			}
		})
	}
}

func (p project) checkOut(t *testing.T) string {
	dir := testenv.Repo(t, p.archive)
	if strings.Contains(p.archive, "devDependencies") {
		if err := os.Symlink(testenv.Tool(t, "node/node_modules"), filepath.Join(dir, "node_modules")); err != nil {
			t.Fatal(err)
		}
	}
	writeFile(t, filepath.Join(dir, ".git", "info", "exclude"), "node_modules\ntarget\nCargo.lock\n__pycache__\n.*_cache\n")
	return dir
}

// poing runs the shipped binary, and returns its standard output.
func poing(t *testing.T, dir string, status int, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"-C", dir}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("poing %s ended with %d, want %d\n%s%s", strings.Join(args, " "), got, status, out, &stderr)
	}
	return out
}

// firstStep returns only what a reader of the plan's JSON would know. The
// plan may have no more steps than there are faults left.
func firstStep(t *testing.T, dir string, faults int) plan.Step {
	t.Helper()
	var document struct{ Steps []json.RawMessage }
	out := poing(t, dir, 1, "repair-plan")
	if err := json.Unmarshal(out, &document); err != nil || len(document.Steps) == 0 {
		t.Fatalf("no steps (%v):\n%s", err, out)
	}
	var compact bytes.Buffer
	var step plan.Step
	if err := errors.Join(json.Compact(&compact, document.Steps[0]), json.Unmarshal(document.Steps[0], &step)); err != nil {
		t.Fatal(err)
	}
	if compact.Len() >= 1200 {
		t.Errorf("the step has %d characters", compact.Len())
	}
	t.Logf("the first of %d steps, in %d characters: %s", len(document.Steps), compact.Len(), &compact)
	if len(document.Steps) > faults {
		t.Errorf("repeats were not folded:\n%s", out)
	}
	return step
}

func checkStep(t *testing.T, dir string, step plan.Step, want wantedStep) {
	t.Helper()
	if place := fmt.Sprintf("%s:%d", step.Path, step.Span.Start.Line); place != want.Place || step.Code != want.Code {
		t.Fatalf("the step is %s at %s, want %s at %s", step.Code, place, want.Code, want.Place)
	}
	src, start := readFile(t, filepath.Join(dir, step.Path)), step.Span.Start
	if before := src[:start.Offset]; strings.Count(before, "\n")+1 != start.Line || start.Offset-strings.LastIndex(before, "\n") != start.Column {
		t.Errorf("the offset of %+v is not at its line and column", start)
	}
	if text := src[start.Offset:step.Span.End.Offset]; want.Span != "" && text != want.Span {
		t.Errorf("the span holds %q, want %q", text, want.Span)
	}
	for _, choice := range []string{want.Choice, want.Rival} {
		if choice != "" && !slices.Contains(step.Expected, choice) {
			t.Errorf("expected is %q, which lacks %q", step.Expected, choice)
		}
	}
	if want.Related != "" && !slices.Contains(step.RelatedRefs, want.Related) {
		t.Errorf("relatedRefs is %q, which lacks %s", step.RelatedRefs, want.Related)
	}
	if step.Repair == "" || !strings.HasPrefix(step.Ref, "poing://"+step.Path) {
		t.Errorf("the step has the repair %q and the ref %q", step.Repair, step.Ref)
	}
}

// repairFrom edits the project by one fixed recipe for each code, knowing
// nothing but the step and the choice among its expected values.
func repairFrom(t *testing.T, dir string, step plan.Step, choice string) {
	t.Helper()
	path := step.Path
	src := readFile(t, filepath.Join(dir, path))
	start, end := step.Span.Start.Offset, step.Span.End.Offset
	lineStart, lineEnd := strings.LastIndex(src[:start], "\n")+1, start+strings.Index(src[start:], "\n")
	replace := func(start, end int, text string) {
		src := readFile(t, filepath.Join(dir, path))
		writeFile(t, filepath.Join(dir, path), src[:start]+text+src[end:])
	}
	switch {
	case len(step.Fix) > 0:
		for _, edit := range slices.Backward(step.Fix) {
			path = edit.Path
			replace(edit.Start, edit.End, edit.Text)
		}
	case strings.HasPrefix(step.Code, "unknown-"):
		replace(start, end, choice)
	case step.Code == "invalid-name":
		writeFile(t, filepath.Join(dir, path), regexp.MustCompile(`\b`+step.Actual+`\b`).ReplaceAllString(src, choice))
	case step.Code == "unused-import":
		replace(lineStart, lineEnd+1, "")
	case step.Code == "syntax-error":
		replace(lineEnd, lineEnd, choice)
	case step.Code == "missing-import" && strings.HasSuffix(path, ".go"):
		at := strings.Index(src, "\n")
		replace(at, at, "\n\nimport \""+choice+"\"")
	case step.Code == "missing-import":
		replace(0, 0, "import "+choice+"\n")
	case step.Code == "type-mismatch":
		conversion := map[string]string{".go": "%[2]s(%[1]s)", ".py": "%[2]s(%[1]s)", ".rs": "%s as %s", ".java": "(%[2]s) %[1]s"}
		replace(start, end, fmt.Sprintf(conversion[filepath.Ext(path)], src[start:end], choice))
	case step.Code == "assertion-failed" && len(step.Expected) == 1:
		// Find the wrong value in the definitions that the step names.
		wrong, right := strings.Trim(step.Actual, `"'`), strings.Trim(step.Expected[0], `"'`)
		for _, ref := range step.RelatedRefs {
			var e plan.Explanation
			if err := json.Unmarshal(poing(t, dir, 0, "explain", ref), &e); err != nil {
				t.Fatal(err)
			}
			path, start = e.Symbol.Path, e.Symbol.Span.Start.Offset
			if i := strings.Index(readFile(t, filepath.Join(dir, path))[start:e.Symbol.Span.End.Offset], wrong); i >= 0 {
				replace(start+i, start+i+len(wrong), right)
				return
			}
		}
		t.Fatalf("none of %q holds %q", step.RelatedRefs, wrong)
	default:
		t.Fatalf("the step does not say how to repair: %+v", step)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
