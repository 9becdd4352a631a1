package words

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

	"poing/app/bot/branch"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/config"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/fixer/patch"
	"poing/internal/testenv"
	"poing/providers"
	"poing/runners"
	"poing/webhook"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func change(path, before, after string) patch.Change {
	return patch.Change{
		Path: path, Before: patch.File{Exists: before != "", Content: []byte(before)}, After: patch.File{Exists: true, Content: []byte(after)},
	}
}

// pushed is a run on a pull request that went well.
func pushed() *Facts {
	const sha = "3f2a9c1d0b7e4a5f6c8d9e0a1b2c3d4e5f607182"
	changes := []patch.Change{change("cart/cart.go", "total += tax\ntotal -= discount\n", "total -= discount\ntotal += tax\n")}
	return &Facts{
		Redact: strings.Clone, RunID: "r1", Request: webhook.Request{Action: webhook.FixPR, Number: 12},
		Task: &task.Task{
			OnPull: true, Title: "Add discounts", Branch: "discounts", Pull: &github.Pull{Author: "ann"},
			Links: map[string]string{"t1": "https://github.com/acme/shop/pull/12#discussion_r1"},
		},
		Delivery: branch.Delivery{Outcome: &branch.Outcome{Commit: sha, Branch: "discounts"}, Tested: &branch.Tested{Head: "a81b6e0" + sha[7:], ResolveThreads: true, Result: &fixer.Result{
			Status: fixer.Fixed, Ready: true, Summary: "Apply the discount before tax\n\n`Total` taxed the full price, so discounted orders paid too much.",
			Findings: []fixer.Outcome{{Key: "t1", Origin: fixer.FromThread, Path: "cart/cart.go", Line: 41, Title: "Tax should come last.", Outcome: fixer.WasFixed,
				Evidence: evidence.Proven, Tests: []string{"TestTaxAfterDiscount"}, Settled: true}},
			Checks: []fixer.CheckReport{{
				Check:  runners.Check{Command: "go test ./..."},
				Before: fixer.Tally{Status: runners.Passed, Passed: 41}, After: &fixer.Tally{Status: runners.Passed, Passed: 42},
			}},
			Changes: changes, Diff: patch.Diff(changes), Model: "some-model", Usage: providers.Usage{ModelCalls: 1, InputTokens: 4100, OutputTokens: 212, CostUSD: 0.0123},
		}}},
	}
}

func onIssue(f *Facts) {
	f.Request.Action, f.Task.OnPull, f.Task.Title = webhook.WorkIssue, false, "Discounted orders pay too much tax"
	f.Task.Pull = nil
	f.Task.Branch, f.Outcome.Branch, f.Outcome.Pull = "fix/issue-12-tax", "fix/issue-12-tax", &github.Pull{Number: 13}
	r := f.Tested.Result
	r.Findings = []fixer.Outcome{{Origin: fixer.FromIssue, Outcome: fixer.WasFixed, Settled: true}}
	r.Changes = append(r.Changes, change("cart/tax_test.go", "", "package cart\n"))
	r.Reproduction, r.OldFailures = []string{"TestTaxAfterDiscount"}, []string{"TestExchangeRates"}
	r.Checks[0].Before, r.Checks[0].After = fixer.Tally{Status: runners.Failed, Passed: 41, Failed: 1}, &fixer.Tally{Status: runners.Failed, Passed: 42, Failed: 1}
}

func unchanged(f *Facts, status fixer.Status, verdict fixer.Verdict, note string) {
	r := f.Tested.Result
	f.Outcome, r.Status, r.Changes, r.Summary = &branch.Outcome{}, status, nil, ""
	r.Findings[0].Outcome, r.Findings[0].Note = verdict, note
}

// posted is everything that a run writes, under headings.
func posted(f *Facts, status, cause string) string {
	parts := []string{"======== status comment", Last(*f, task.Ending{Status: status, Cause: cause}).Text}
	if f.Outcome == nil {
		return text.Paragraphs(parts...)
	}
	for _, a := range Replies(*f) {
		parts = append(parts, fmt.Sprintf("======== reply (resolves: %v)", a.Resolve), a.Text)
	}
	if f.Outcome.Pull != nil {
		parts = append(parts, "======== pull request: "+NewPull(*f).Title, NewPull(*f).Body)
	}
	if f.Outcome.Commit != "" {
		parts = append(parts, "======== commit", CommitMessage(*f, github.Identity{})+"\n======== check run: "+CheckRun(*f).Title)
	}
	return text.Paragraphs(parts...)
}

func TestPostedTexts(t *testing.T) {
	whole := func(arrange func(*Facts)) func(*Facts) string {
		return func(f *Facts) string { arrange(f); return posted(f, "", "") }
	}
	for name, write := range map[string]func(*Facts) string{
		"fixed": whole(func(*Facts) {}),
		"partial": whole(func(f *Facts) {
			r := f.Tested.Result
			r.Status, r.Reason = fixer.Partial, "the model gave no edit that fixes what is left"
			r.Caveats = []string{"The change alters the test `TestTotal` in cart/cart_test.go."}
			r.Ready, r.Findings[0].Settled, r.Findings[0].Caveats = false, false, r.Caveats
			f.Task.Findings = []fixer.Finding{{Key: "app", ByApp: true}}
			r.Findings = append(r.Findings,
				fixer.Outcome{Key: "app", Origin: fixer.FromThread, Path: "cart/empty.go", Line: 3, Title: "Panics on an empty cart.", Outcome: fixer.WasFixed, Evidence: evidence.Proven, Tests: []string{"TestEmpty", "TestNil"}, Settled: true},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/sum.go", Line: 5, Title: "Use a loop.", Outcome: fixer.WasFixed, Evidence: evidence.Exercised, Tests: []string{"TestSum"}, Settled: true},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/log.go", Line: 8, Title: "Log the id.", Outcome: fixer.WasFixed, Evidence: evidence.Unexercised},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/rate.go", Line: 2, Title: "Is this cached?", Outcome: fixer.WasAnswered, Note: "Yes, for each request:\n\n```go\nrates := cache.For(r)\n```"},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/tax.go", Line: 9, Title: "Why a map?", Outcome: fixer.WasDeclined, Note: "Rates are looked up by country."},
				fixer.Outcome{Origin: fixer.FromThread, Path: "cart/order.go", Title: "Split this file.", Outcome: fixer.NotFixed, Note: r.Reason},
				fixer.Outcome{Origin: fixer.FromCI, Title: "CI: windows", Outcome: fixer.Unconfirmed, Note: "This failure could not be reproduced here, so only CI can confirm the fix."})
			f.Task.Skipped = []task.Skipped{{Place: "cart/cart.go:7", Why: task.ByStranger}, {Place: "README.md", Why: task.EditedSince}}
		}),
		"failed": whole(func(f *Facts) {
			const reason = "no attempt passed the gate. TestTotal passed before and fails now"
			unchanged(f, fixer.Failed, fixer.NotFixed, reason)
			f.Tested.Result.Reason, f.Tested.Result.Checks[0].After = reason, &fixer.Tally{Status: runners.Failed, Passed: 40, Failed: 1}
		}),
		"update": whole(func(f *Facts) {
			r := f.Tested.Result
			f.Task.Pull.Author, f.Outcome = "dependabot[bot]", &branch.Outcome{Obstacle: "the fix changes tests, and nobody has asked for that"}
			r.Ready, r.NeedsPermission, r.Caveats = false, true, []string{"The change alters or drops an assertion of the test TestTotal in cart/cart_test.go."}
			r.Findings = []fixer.Outcome{{Origin: fixer.FromCheck, Title: "TestTotal: got 2", Outcome: fixer.WasFixed, Evidence: evidence.Proven, Tests: []string{"TestTax", "TestTotal"}, Caveats: r.Caveats}}
			r.Summary = "tests: expect the new total"
			lint := fixer.Tally{Status: runners.Failed}
			r.Checks[0].Before = fixer.Tally{Status: runners.Failed, Passed: 40, Failed: 2}
			r.Checks, r.OldFailures = append(r.Checks, fixer.CheckReport{Check: runners.Check{Name: "lint"}, Before: lint, After: &lint}), []string{"lint failed: exit status 2"}
		}),
		"unchecked": whole(func(f *Facts) {
			unchanged(f, fixer.Clean, "", "")
			r := f.Tested.Result
			r.Findings, r.Summary, r.Usage, r.Caveats = nil, "", providers.Usage{}, []string{"test gave no result: go is not installed"}
			r.Checks[0].Name, r.Checks[0].Before, r.Checks[0].After = "test", fixer.Tally{Status: runners.NotRun}, nil
		}),
		"nothing": whole(func(f *Facts) {
			unchanged(f, fixer.Clean, "", "")
			r := f.Tested.Result
			r.Findings, r.Checks[0].After, r.Usage = nil, nil, providers.Usage{}
		}),
		"fork":      whole(func(f *Facts) { f.Outcome = &branch.Outcome{Obstacle: "the fork does not allow edits by maintainers"} }),
		"protected": whole(func(f *Facts) { f.Outcome.Branch, f.Outcome.Pull = "poing/pr-12-a1b2c3", &github.Pull{Number: 13} }),
		"issue":     whole(onIssue),
		"question": whole(func(f *Facts) {
			onIssue(f)
			unchanged(f, fixer.Clean, fixer.WasDeclined, "Which country was the order from? Tax is rounded per line only for Japan.")
		}),
		"verify": func(f *Facts) string {
			return VerifiedCommit(&fixer.Verification{
				Refusals: []string{"skips the test cart_test.go::TestTotal"}, Caveats: []string{"The new test `TestNil` passes without the change too."},
				Checks: f.Tested.Result.Checks, Changes: []evidence.Span{
					{Path: "cart/cart.go", StartLine: 41, EndLine: 42, Evidence: evidence.Proven, Tests: []string{"TestTaxAfterDiscount"}},
					{Path: "cart/log.go", StartLine: 8, EndLine: 8, Evidence: evidence.Unexercised, Why: "no passing test runs line 8"},
				},
			}, f.Tested.Head)
		},
		"help": func(*Facts) string {
			return Help("acme-fixer", config.Default(), nil, []string{"push (for conflicts)"})
		},
		"stopped": func(f *Facts) string {
			f.Outcome = nil
			return posted(f, task.Stopped, "stopped by ann")
		},
		"error": func(f *Facts) string {
			f.Outcome, f.Tested = nil, nil
			return posted(f, task.Failed, "the provider gemini needs a key: set GEMINI_API_KEY")
		},
		"working": func(f *Facts) string {
			return Working(new(Activities).After(fixer.Event{Phase: fixer.Verifying, Attempt: 2}))
		},
		"stranger": func(*Facts) string { return Refusal(webhook.Request{Sender: "ann"}) },
		"describe": func(f *Facts) string { return strings.TrimSpace(Describe(f.Tested.Result)) },
	} {
		got, path := write(pushed())+"\n", filepath.Join("testdata", name+".md")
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
	f := pushed()
	r, long := f.Tested.Result, strings.Repeat("&", 100_000)
	r.Summary, r.Reason, f.Outcome = long, long, &branch.Outcome{Obstacle: long}
	r.Changes = []patch.Change{change("a", "", strings.Repeat("a line\n", inlinePatch/9))}
	for range 1000 {
		r.Caveats, r.Notes, r.OldFailures = append(r.Caveats, long), append(r.Notes, long), append(r.OldFailures, long)
		r.Findings = append(r.Findings, fixer.Outcome{Path: long, Title: long, Note: long[1:], Outcome: fixer.NotFixed})
		r.Checks = append(r.Checks, fixer.CheckReport{Check: runners.Check{Command: long, Dir: long}, Before: fixer.Tally{Cause: long}})
		f.Task.Skipped = append(f.Task.Skipped, task.Skipped{Place: long})
	}
	f.Outcome.Branch = f.Task.Branch
	last := Last(*f, task.Ending{})
	for _, body := range append(last.Attachments, last.Text, NewPull(*f).Body) {
		if len(body) > github.MaxBody-200 {
			t.Errorf("a body has %d bytes", len(body))
		}
	}
	if !strings.Contains(last.Text, "git apply") || !strings.Contains(NewPull(*f).Body, "Closes #12") {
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
		f := pushed()
		f.Tested.Result.Changes = []patch.Change{change("a.txt", "a\n", content)}
		said, attachments := handOver(*f, inlinePatch)
		// What a person does: copy the blocks, and run the command.
		var saved string
		for _, match := range block.FindAllStringSubmatch(text.Paragraphs(said, text.Paragraphs(attachments...)), -1) {
			saved += strings.ToValidUTF8(strings.ReplaceAll(match[1]+match[2], "\r", ""), "?")
		}
		words := strings.Split(said, "`")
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

func TestEvidenceIsShownWhereThePullRequestIsAPersons(t *testing.T) {
	f := pushed()
	onIssue(f)
	f.Task.Pull = f.Outcome.Pull
	if said := Result(*f, "").Text; !strings.Contains(said, "TestTaxAfterDiscount") {
		t.Errorf("the status comment is:\n%s", said)
	}
}

func TestALintersOldFindingsDoNotFillTheReport(t *testing.T) {
	finding := "cart.go: the string " + strings.Repeat("x", 70) + " has 3 occurrences"
	if got := observations(&fixer.Result{OldFailures: []string{finding, finding, finding}}); !strings.HasSuffix(got, "occurrences` and 2 more.") {
		t.Error(got)
	}
}

func TestABrokenTestThatTheFixRenamesIsCounted(t *testing.T) {
	r := &fixer.Result{Checks: []fixer.CheckReport{{Before: fixer.Tally{Failed: 2}, After: &fixer.Tally{Passed: 2}}}}
	r.Checks[0].Kind = runners.Tests
	if got := testNames(r, []string{"TestTax"}); got != "2 tests, among them `TestTax`" {
		t.Error(got)
	}
}
