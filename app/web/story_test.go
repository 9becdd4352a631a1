package web

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"poing/app/bot"
	"poing/app/github"
	"poing/fixer"
	"poing/providers"
	"poing/runners"
)

const sampleDiff = `diff --git a/cart/cart.go b/cart/cart.go
--- a/cart/cart.go
+++ b/cart/cart.go
@@ -10,5 +10,5 @@ func Total(order Order) int {
 	sum := order.Subtotal()
-	sum += Tax(sum)
-	return sum - order.Discount
+	sum -= order.Discount
+	return sum + Tax(sum) // the tax is on what the customer pays, so the discount has to come off first of all
 }
`

var sampleResult = fixer.Result{
	Status: fixer.Partial, Summary: "Apply the discount before tax", Diff: sampleDiff, Model: "scripted",
	Caveats: []string{"The web tests did not run: npm is not installed."},
	Findings: []fixer.Outcome{
		{ID: "F1", Origin: fixer.FromThread, Title: "Tax is charged on the discount too", Path: "cart/cart.go", Line: 12, Outcome: fixer.WasFixed},
		{ID: "F2", Origin: fixer.FromThread, Title: "Should this be cached?", Path: "cart/tax.go", Line: 4, Outcome: fixer.WasDeclined, Note: "A question, not a change."},
	},
	Checks: []fixer.CheckReport{
		{Check: runners.Check{Name: "go test", Command: "go test ./..."},
			Before: fixer.Tally{Status: runners.Failed, Passed: 40, Failed: 2}, After: &fixer.Tally{Status: runners.Passed, Passed: 42}},
		{Check: runners.Check{Name: "web", Command: "npm test", Dir: "web"}, Before: fixer.Tally{Status: runners.NotRun, Cause: "npm is not installed"}},
	},
	Reproduction: []string{"cart/cart_test.go TestDiscountBeforeTax"},
}

// play records a step that takes a moment.
func play(run turn, begin, end fixer.Event) {
	start := time.Now()
	run.Journal.Record(begin)
	time.Sleep(100 * time.Millisecond)
	end.Phase, end.Attempt, end.Done, end.Elapsed = begin.Phase, begin.Attempt, true, time.Since(start)
	run.Journal.Record(end)
}

func TestInABrowser(t *testing.T) {
	adopted := make(chan github.NewCredentials, 1)
	s, setup, gh := newSetupScene(t, func(app github.NewCredentials) error { adopted <- app; return nil })
	b := newBrowser(t)

	b.open(s.url + setup.Link())
	b.eval(`document.getElementById("name").value = ""`)
	b.fill("#name", "Acme Fixer")
	b.fill("#organization", "acme")
	b.fill("#address", s.url)
	b.look("setup")
	b.click(".primary")
	b.see("main", "pull requests", s.url+"/webhook")
	b.look("review")
	b.click(".primary")
	b.see("h1", "Create GitHub App")
	b.click("#confirm")
	b.see("h1", "Install acme-fixer")
	b.look("done")
	if app := <-adopted; app.Owner != "acme" || app.WebhookSecret != gh.App().WebhookSecret {
		t.Errorf("adopted %s of %s", app.Slug, app.Owner)
	}
	b.open(b.eval(`document.getElementById("install").href`))
	b.see("h1", "Install acme-fixer")

	b.open(s.url)
	b.see("main", "No runs yet")
	b.look("empty")
	b.click(".masthead button")
	b.see("h1", "Log in")
	b.look("login")
	b.fill("#token", token+"\n")
	b.see("h1", "Runs")

	followARun(s, b)
	cancelAndRetry(s, b)
	b.open(s.url)
	b.look("runs")
	hostileText(s, b)

	choose := func(name, value string) {
		b.eval(`(s => { s.value = "` + value + `"; s.dispatchEvent(new Event("change", {bubbles: true})) })(document.getElementsByName("` + name + `")[0])`)
		b.see(`[name=`+name+`] [selected]`, value)
	}
	choose("repository", "acme/blog")
	choose("status", "stopped")
	if rows := b.eval(`[...document.querySelectorAll(".what a")].map(a => a.innerText)`); rows != "Speed up the feed" {
		t.Errorf("the filter shows %q", rows)
	}
}

// followARun watches a run from its start to its result, without a reload.
func followARun(s *scene, b *browser) {
	b.open(s.url)
	req := pullRequest("shop", 128, "Add discount codes to the checkout")
	req.Instructions = "Keep the rounding as it is."
	run := s.start(req)
	b.see("#run-"+run.ID, "running", "acme/shop#128")
	b.open(s.url + "/runs/" + run.ID)

	play(run, fixer.Event{Phase: fixer.Delivering, Text: "reading the pull request"}, fixer.Event{})
	play(run, fixer.Event{Phase: fixer.Baseline, Text: "running go test ./..."}, fixer.Event{Text: "go test: 40 passed, 2 failed", Detail: "--- FAIL: TestTotal"})
	play(run, fixer.Event{Phase: fixer.Asking, Attempt: 1, Text: "asking", Prompt: "F1 cart/cart.go:12\nTax is charged on the discount too"},
		fixer.Event{Text: "scripted answered", Reply: `{"edits": []}`, Usage: providers.Usage{ModelCalls: 1, InputTokens: 4200, CachedTokens: 1000, OutputTokens: 310}})
	b.see("#timeline", "scripted answered")
	b.click("details[id^=prompt] summary")
	run.Journal.Record(fixer.Event{Phase: fixer.Editing, Attempt: 1, Done: true, Text: "edited cart/cart.go", Diff: sampleDiff})
	run.Journal.Record(fixer.Event{Phase: fixer.Verifying, Attempt: 1, Text: "running go test ./..."})
	began := time.Now()
	b.see(".step.open", "running go test")
	b.click("details[id^=diff] summary")
	b.look("running")

	run.Journal.Record(fixer.Event{Phase: fixer.Verifying, Attempt: 1, Done: true, Elapsed: time.Since(began), Text: "go test: 42 passed"})
	run.Journal.Record(fixer.Event{Phase: fixer.Judging, Attempt: 1, Done: true, Text: "the change passes"})
	s.finish(run, bot.Report{Status: "partial", Commit: "4f2a9c1d00", Result: &sampleResult})
	b.see("#status", "partial")
	b.see("#timeline", "Tax is charged on the discount too", "sum -= order.Discount") // still open
	b.see("#findings", "cart/cart.go:12", "declined", "A question")
	b.see("#checks", "40 passed, 2 failed", "42 passed", "npm is not installed", "TestDiscountBeforeTax")
	b.see("#spent", "Checks before", "4,510", "1,000")
	b.look("run")
}

func cancelAndRetry(s *scene, b *browser) {
	run := s.start(pullRequest("blog", 7, "Speed up the feed"))
	b.open(s.url + "/runs/" + run.ID)
	b.click("#cancel")
	b.see("main", "stopped by the operator", "Retry")
	b.click("#retry")
	again := s.next()
	b.see(".eyebrow", again.ID)
	s.finish(again, bot.Report{Status: "fixed"})
	b.see("#status", "fixed")
}

// hostileText puts markup in every text that a repository or a model writes.
func hostileText(s *scene, b *browser) {
	markup := `"'></pre></title><img class=injected src=x onerror="document.title='run'"><script class=injected>alert(1)</script>` + strings.Repeat("W", 300)
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			v.SetString(markup)
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					fill(value)
				}
			}
		}
	}
	var all struct {
		Request bot.Request
		Event   fixer.Event
		Report  bot.Report
	}
	fill(reflect.ValueOf(&all).Elem())
	all.Event.Phase, all.Report.Status, all.Report.URL = fixer.Asking, "failed", "javascript:alert(1)"
	all.Report.Result.Findings[0].Outcome = fixer.NotFixed
	all.Report.Result.Checks[0].Before.Status, all.Report.Result.Checks[0].After.Status = runners.Failed, runners.Failed

	run := s.start(all.Request)
	b.open(s.url + "/runs/" + run.ID)
	run.Journal.Record(all.Event)
	s.finish(run, all.Report)
	for i, path := range []string{"", "/runs/" + run.ID, "/"} { // first as the script puts it in
		if path != "" {
			b.open(s.url + path)
		}
		b.see("main", markup, "failed")
		if found := b.eval(`document.querySelectorAll(".injected, [href^=javascript]").length`); found != "0" {
			s.Errorf("%q holds %s elements made of text", path, found)
		}
		b.look(fmt.Sprint("hostile", i))
	}
}
