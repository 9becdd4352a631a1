package bot

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"poing/app/github"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/testenv"
	"poing/providers"
	"poing/runners"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func change(path, before, after string) patch.Change {
	return patch.Change{
		Path: path, Before: patch.File{Exists: before != "", Content: []byte(before)}, After: patch.File{Exists: true, Content: []byte(after)},
	}
}

// pushed is a run on a pull request that went well.
func pushed() *job {
	const sha = "3f2a9c1d0b7e4a5f6c8d9e0a1b2c3d4e5f607182"
	changes := []patch.Change{change("cart/cart.go", "total += tax\ntotal -= discount\n", "total -= discount\ntotal += tax\n")}
	return &job{
		Bot: &Bot{Redact: strings.Clone},
		Run: Run{ID: "r1", Request: Request{Action: FixPR, Number: 12}},
		task: &task{
			OnPull: true, Title: "Add discounts", Branch: "discounts",
			Links: map[string]string{"t1": "https://github.com/acme/shop/pull/12#discussion_r1"},
		},
		outcome: &outcome{Commit: sha, Branch: "discounts"},
		tested: &tested{Head: "a81b6e0" + sha[7:], ResolveThreads: true, Result: &fixer.Result{
			Status: fixer.Fixed, Summary: "Apply the discount before tax\n\n`Total` taxed the full price, so discounted orders paid too much.",
			Findings: []fixer.Outcome{{Key: "t1", Origin: fixer.FromThread, Path: "cart/cart.go", Line: 41, Title: "Tax should come last.", Outcome: fixer.WasFixed}},
			Checks: []fixer.CheckReport{{
				Check:  runners.Check{Command: "go test ./..."},
				Before: fixer.Tally{Status: runners.Passed, Passed: 41}, After: &fixer.Tally{Status: runners.Passed, Passed: 42},
			}},
			Changes: changes, Diff: patch.Diff(changes), Model: "some-model", Usage: providers.Usage{ModelCalls: 1, InputTokens: 4100, OutputTokens: 212},
		}},
	}
}

func onIssue(j *job) {
	j.Request.Action, j.task.OnPull, j.task.Title = WorkIssue, false, "Discounted orders pay too much tax"
	j.task.Branch, j.outcome.Branch, j.outcome.Pull = "fix/issue-12-tax", "fix/issue-12-tax", &github.Pull{Number: 13}
	r := j.tested.Result
	r.Findings = []fixer.Outcome{{Origin: fixer.FromIssue, Outcome: fixer.WasFixed}}
	r.Changes = append(r.Changes, change("cart/tax_test.go", "", "package cart\n"))
	r.Reproduction, r.OldFailures = []string{"TestTaxAfterDiscount"}, []string{"TestExchangeRates"}
	r.Checks[0].Before, r.Checks[0].After = fixer.Tally{Status: runners.Failed, Passed: 41, Failed: 1}, &fixer.Tally{Status: runners.Failed, Passed: 42, Failed: 1}
}

func unchanged(j *job, status fixer.Status, verdict fixer.Verdict, note string) {
	r := j.tested.Result
	j.outcome, r.Status, r.Changes, r.Summary = &outcome{}, status, nil, ""
	r.Findings[0].Outcome, r.Findings[0].Note = verdict, note
}

// posted is everything that a run writes, under headings.
func posted(j *job, status, cause string) string {
	text, _ := j.lastWords(status, cause)
	parts := []string{"======== status comment", text}
	if j.outcome == nil {
		return paragraphs(parts...)
	}
	for _, a := range j.answers() {
		parts = append(parts, fmt.Sprintf("======== reply (resolves: %v)", a.resolve), a.text)
	}
	if j.outcome.Pull != nil {
		parts = append(parts, "======== pull request: "+j.pullTitle(), j.pullBody())
	}
	if j.outcome.Commit != "" {
		parts = append(parts, "======== commit", j.commitMessage()+"\n======== check run: "+checkTitle(j.tested.Result))
	}
	return paragraphs(parts...)
}

func TestPostedTexts(t *testing.T) {
	whole := func(arrange func(*job)) func(*job) string {
		return func(j *job) string { arrange(j); return posted(j, "", "") }
	}
	for name, text := range map[string]func(*job) string{
		"fixed": whole(func(*job) {}),
		"partial": whole(func(j *job) {
			r := j.tested.Result
			r.Status, r.Reason = fixer.Partial, "the model gave no edit that fixes what is left"
			r.Caveats = []string{"The change alters the test `TestTotal` in cart/cart_test.go."}
			r.Findings = append(r.Findings,
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/tax.go", Line: 9, Title: "Why a map?", Outcome: fixer.WasDeclined, Note: "Rates are looked up by country."},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/order.go", Title: "Split this file.", Outcome: fixer.NotFixed, Note: r.Reason},
				fixer.Outcome{Origin: fixer.FromCI, Title: "CI: windows", Outcome: fixer.Unconfirmed, Note: "This failure could not be reproduced here, so only CI can confirm the fix."})
			j.task.Skipped = []skipped{{Place: "cart/cart.go:7", Why: byStranger}, {Place: "README.md", Why: editedSince}}
		}),
		"failed": whole(func(j *job) {
			const reason = "no attempt passed the gate. TestTotal passed before and fails now"
			unchanged(j, fixer.Failed, fixer.NotFixed, reason)
			j.tested.Result.Reason, j.tested.Result.Checks[0].After = reason, &fixer.Tally{Status: runners.Failed, Passed: 40, Failed: 1}
		}),
		"nothing": whole(func(j *job) {
			unchanged(j, fixer.Clean, "", "")
			r := j.tested.Result
			r.Findings, r.Checks[0].After, r.Usage = nil, nil, providers.Usage{}
		}),
		"fork":      whole(func(j *job) { j.outcome = &outcome{Obstacle: "the fork does not allow edits by maintainers"} }),
		"protected": whole(func(j *job) { j.outcome.Branch, j.outcome.Pull = "poing/pr-12-a1b2c3", &github.Pull{Number: 13} }),
		"issue":     whole(onIssue),
		"question": whole(func(j *job) {
			onIssue(j)
			unchanged(j, fixer.Clean, fixer.WasDeclined, "Which country was the order from? Tax is rounded per line only for Japan.")
		}),
		"stopped": func(j *job) string {
			j.outcome = nil
			return posted(j, StatusStopped, (&StoppedError{By: "ann"}).Error())
		},
		"error": func(j *job) string {
			j.outcome, j.tested = nil, nil
			return posted(j, StatusError, "the provider gemini needs a key: set GEMINI_API_KEY")
		},
		"working":  func(j *job) string { return working(j.doing.after(fixer.Event{Phase: fixer.Verifying, Attempt: 2})) },
		"stranger": func(*job) string { return refusal(Request{Sender: "ann"}) },
		"describe": func(j *job) string { return strings.TrimSpace(Describe(j.tested.Result)) },
	} {
		got, path := text(pushed())+"\n", filepath.Join("testdata", name+".md")
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("%s differs; run the test with -update and read the change. It is now:\n%s", path, got)
		}
	}
}

func TestTheLongestReportStillFits(t *testing.T) {
	j := pushed()
	r, long := j.tested.Result, strings.Repeat("&", 100_000)
	r.Summary, r.Reason, j.outcome = long, long, &outcome{Obstacle: long}
	r.Changes = []patch.Change{change("a", "", strings.Repeat("a line\n", inlinePatch/9))}
	for range 1000 {
		r.Caveats, r.Notes, r.OldFailures = append(r.Caveats, long), append(r.Notes, long), append(r.OldFailures, long)
		r.Findings = append(r.Findings, fixer.Outcome{Path: long, Title: long, Note: long[1:], Outcome: fixer.NotFixed})
		r.Checks = append(r.Checks, fixer.CheckReport{Check: runners.Check{Command: long, Dir: long}, Before: fixer.Tally{Cause: long}})
		j.task.Skipped = append(j.task.Skipped, skipped{Place: long})
	}
	text, attachments := j.lastWords("", "")
	for _, body := range append(attachments, text, j.pullBody()) {
		if len(body) > github.MaxBody-200 {
			t.Errorf("a body has %d bytes", len(body))
		}
	}
	if !strings.Contains(text, "git apply") || !strings.Contains(j.pullBody(), "Closes #12") {
		t.Error("the patch or the closing line was lost")
	}
}

func TestAHandedOverPatchApplies(t *testing.T) {
	noise, random := make([]byte, 90_000), rand.New(rand.NewPCG(1, 2))
	for i := range noise {
		noise[i] = byte('!' + random.IntN(90))
	}
	block := regexp.MustCompile("(?sm)^(?:```diff|```base64)\n(.*?)^```$|^````diff\n(.*?)^````$")
	for name, content := range map[string]string{
		"plain": "b\n", "a fence": "```\nb\n```", "CRLF": "b\r\n", "Latin-1": "caf\xe9\n", "a BOM": "\ufeffb\n", "large": string(noise),
	} {
		dir := testenv.Repo(t, "-- a.txt --\na\n")
		j := pushed()
		j.tested.Result.Changes = []patch.Change{change("a.txt", "a\n", content)}
		text, attachments := j.handOver(inlinePatch)
		// What a person does: copy the blocks, and run the command.
		var saved string
		for _, match := range block.FindAllStringSubmatch(paragraphs(text, paragraphs(attachments...)), -1) {
			saved += strings.ToValidUTF8(strings.ReplaceAll(match[1]+match[2], "\r", ""), "?")
		}
		words := strings.Split(text, "`")
		if err := os.WriteFile(filepath.Join(dir, words[1]), []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		apply := exec.Command("sh", "-c", words[3])
		apply.Dir = dir
		out, err := apply.CombinedOutput()
		if got, _ := os.ReadFile(filepath.Join(dir, "a.txt")); err != nil || string(got) != content || (name == "large") != (len(attachments) == 2) {
			t.Errorf("%s, in %d further comments: %v %s", name, len(attachments), err, out)
		}
	}
}

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"Crash on EMPTY cart!":            "crash-on-empty-cart",
		"--snake_case -- kept":            "snake_case----kept",
		"日本語":                             "fix",
		strings.Repeat("a", 29) + " tail": strings.Repeat("a", 29),
	} {
		if got := slug(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestFailingPartOfALongLog(t *testing.T) {
	log := "\ufeff##[group]Run make\nenv: SECRET\n##[endgroup]\n" + strings.Repeat("noise\n", 500) + strings.Repeat("x", 1<<20) +
		"\r\n##[error]boom\n##[group]Run cleanup\n##[endgroup]\nlater\n"
	got, err := failingPart(strings.NewReader(log))
	if err != nil || !strings.HasPrefix(got, "$ make\nnoise\n") || !strings.HasSuffix(got, "x…\n##[error]boom") || strings.Count(got, "\n") != logLines {
		t.Errorf("got %q, %v", got, err)
	}
}
