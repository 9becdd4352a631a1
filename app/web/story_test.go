package web

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"poing/app/bot"
	"poing/app/github"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/providers"
	"poing/runners"
	"poing/webhook"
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
		{ID: "F1", Origin: fixer.FromThread, Title: "Tax is charged on the discount too", Path: "cart/cart.go", Line: 12, Outcome: fixer.WasFixed,
			Evidence: evidence.Proven, Tests: []string{"cart_test.go::TestDiscountBeforeTax"}},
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
func play(run call, begin, end fixer.Event) {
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

	filterAndGoBack(s, b)
	readWhileRunsArrive(s, b)
	seeTheOverview(s, b)
}

func (b *browser) choose(name, value string) {
	b.Helper()
	b.eval(`(s => { s.focus(); s.value = "` + value + `"; s.dispatchEvent(new Event("change", {bubbles: true})) })(document.getElementsByName("` + name + `")[0])`)
	b.expect(`[new URL(location).searchParams.get("`+name+`"), document.activeElement.name]`, value+","+name)
}

func narrow(b *browser) { run(b, chromedp.EmulateViewport(375, 700)) }

func filterAndGoBack(s *scene, b *browser) {
	// What the form says, and what the list holds.
	const state = `[...new FormData(document.querySelector(".filters")).values(), ...[...document.querySelectorAll(".runs .badge")].map(b => b.innerText)].join("|")`
	b.choose("repository", "acme/blog")
	b.choose("status", "stopped")
	b.expect(state, "|acme/blog|stopped|stopped")
	b.click(".what a")
	b.see("h1", "Speed up the feed")
	b.eval(`history.back()`)
	b.expect(state, "|acme/blog|stopped|stopped")
	b.eval(`history.back()`)
	b.expect(state, "|acme/blog||handed-over|fixed|stopped")
	for _, search := range []string{"#128", "DISCOUNT check"} {
		b.open(s.url)
		b.fill("[name=q]", search+"\n")
		b.expect(state, search+"|||partial")
	}
}

func readWhileRunsArrive(s *scene, b *browser) {
	stranger := pullRequest("wiki", 3, "Filler")
	stranger.Sender = "stranger"
	for range 20 {
		s.accept(stranger)
	}
	b.open(s.url)
	narrow(b)
	b.eval(`(a => { a.focus(); window.held = a; window.was = Math.round(a.getBoundingClientRect().top) })(document.querySelectorAll(".what a")[15])`)
	run := s.start(pullRequest("wiki", 4, "A newcomer"))
	b.see("#runs", "A newcomer")
	b.expect(`[document.activeElement === held, scrollY > 0, Math.round(held.getBoundingClientRect().top) - was]`, "true,true,0")
	s.finish(run, bot.Report{Status: "clean"})
	b.click(".runs li:nth-child(2) a")
	b.see("#notices", "stranger has no write access")
}

func seeTheOverview(s *scene, b *browser) {
	s.accept(webhook.Request{Action: webhook.Merged, Owner: "acme", Repo: "shop", Number: 128})
	b.click("nav a[href='/overview']")
	b.see("#outcomes", "partial", "handed-over", "stopped")
	b.choose("repository", "acme/shop")
	b.choose("days", "7")
	b.expect(`[...document.querySelectorAll("#finished dd, #merged dd, #cost dd")].map(d => d.firstChild.data.trim())`, "1,1,$0.0172")
	b.expect(`[...document.querySelectorAll("#runs-plot g")].map(g => g.querySelector(".warn")?.getBBox().height > 100)`, "false,false,false,false,false,false,true")
	b.see("#evidence", "proven")
	b.look("overview")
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
		fixer.Event{Text: "scripted answered", Reply: `{"edits": []}`, Usage: providers.Usage{ModelCalls: 1, InputTokens: 4200, CachedTokens: 1000, OutputTokens: 310, CostUSD: 0.0172}})
	b.see("#timeline", "scripted answered")
	b.click("details[id^=prompt] summary")
	run.Journal.Record(fixer.Event{Phase: fixer.Editing, Attempt: 1, Done: true, Text: "edited cart/cart.go", Diff: sampleDiff})
	run.Journal.Record(fixer.Event{Phase: fixer.Verifying, Attempt: 1, Text: "running go test ./..."})
	began := time.Now()
	b.see(".step.open", "running go test")
	b.click("details[id^=diff] summary")
	b.look("running")

	// An update leaves the reader where they were, and the clock goes on without one.
	narrow(b)
	b.eval(`(p => { p.focus(); window.held = p })(document.querySelector("details[id^=diff] pre"))`)
	b.eval(`held.scrollLeft = 30`)
	run.Journal.Record(fixer.Event{Phase: fixer.LookingUp, Attempt: 1, Done: true, Text: "read cart/tax.go"})
	b.see("#timeline", "read cart/tax.go")
	b.expect(`[document.activeElement === held, held.scrollLeft]`, "true,30")
	b.eval(`window.shown = document.querySelector("#took").innerText`)
	b.expect(`document.querySelector("#took").innerText > shown`, "true")

	run.Journal.Record(fixer.Event{Phase: fixer.Verifying, Attempt: 1, Done: true, Elapsed: time.Since(began), Text: "go test: 42 passed"})
	run.Journal.Record(fixer.Event{Phase: fixer.Judging, Attempt: 1, Done: true, Text: "the change passes"})
	s.finish(run, bot.Report{Status: "partial", Commit: "4f2a9c1d00", URL: "https://example.invalid/acme/shop/pull/128", Result: &sampleResult})
	b.see("#status", "partial")
	b.see("#timeline", "Tax is charged on the discount too", "sum -= order.Discount") // still open
	b.see("#findings", "cart/cart.go:12", "proven", "declined", "A question")
	b.see("#checks", "40 passed, 2 failed", "42 passed", "npm is not installed", "TestDiscountBeforeTax")
	b.see("#spent", "Checks before", "4,510", "1,000", "$0.0172")
	b.look("run")
}

func cancelAndRetry(s *scene, b *browser) {
	run := s.start(pullRequest("blog", 7, "Speed up the feed"))
	b.open(s.url + "/runs/" + run.ID)
	b.click("#cancel")
	b.see("main", "Stopped by the operator", "Retry")
	if text := b.eval(`document.body.innerText`); strings.Contains(text, "canceled") {
		s.Errorf("the page says:\n%s", text)
	}
	b.click("#retry")
	again := s.next()
	b.see(".eyebrow", again.ID)
	s.finish(again, bot.Report{Status: "fixed"})
	b.see("#status", "fixed")
	b.click("#original")
	b.see(".retry", again.ID, "fixed")
	b.click("#retry")
	later := s.next()
	b.see(".eyebrow", later.ID)
	s.finish(later, bot.Report{Status: bot.StatusHandedOver, Message: "GitHub refused the push."})
	b.see("#status .warn", "handed-over")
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
		Request webhook.Request
		Event   fixer.Event
		Report  bot.Report
	}
	fill(reflect.ValueOf(&all).Elem())
	all.Event.Phase, all.Report.Status, all.Report.URL = fixer.Asking, "failed", "javascript:alert(1)"
	// These are Poing's own words.
	result, verification := all.Report.Result, all.Report.Verification
	result.Findings[0].Outcome, result.Findings[0].Evidence, verification.Changes[0].Evidence = fixer.NotFixed, evidence.Unknown, evidence.Unexercised
	for _, check := range []*fixer.CheckReport{&result.Checks[0], &verification.Checks[0]} {
		check.Before.Status, check.After.Status = runners.Failed, runners.Failed
	}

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
