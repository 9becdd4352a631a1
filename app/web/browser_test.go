package web

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"poing/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page, light and dark, wide and narrow, in this folder")

// browser is a real Chromium. Anything that a page logs, such as a script's
// error or a breach of the content policy, fails the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	testenv.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it refuses to start otherwise
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); stop(); watching.Wait() })
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Source != "network" && m.Source != "recommendation" {
				t.Errorf("the page logged: %s", m)
			}
		}
	})
	return &browser{t, ctx}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b *browser) open(url string)       { b.Helper(); run(b, chromedp.Navigate(url)) }
func (b *browser) click(selector string) { b.Helper(); run(b, chromedp.Click(chromedp.CSS(selector))) }
func (b *browser) fill(selector, text string) {
	b.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}
func (b *browser) eval(script string) string {
	b.Helper()
	return run(b, chromedp.Evaluate[string]("String("+script+")"))
}

// expect waits until a script gives a value, across any navigation.
func (b *browser) expect(script, want string) {
	b.Helper()
	b.await(script, func(got string) bool { return got == want }, want)
}

// see waits until an element shows all the words, across any navigation.
func (b *browser) see(selector string, words ...string) {
	b.Helper()
	script := fmt.Sprintf(`document.readyState == "complete" && document.querySelector(%q)?.innerText || ""`, selector)
	b.await(script, func(text string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}, words...)
}

func (b *browser) await(script string, good func(string) bool, want ...string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
		if err == nil && good(got) {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s gives %q (%v), want %q", script, got, err, want)
		}
	}
}

// look checks that the page fits a phone and a desk, and takes its pictures if asked.
func (b *browser) look(name string) {
	b.Helper()
	for _, width := range []int64{375, 1200} {
		run(b, chromedp.EmulateViewport(width, 700))
		if b.eval(`document.documentElement.scrollWidth > innerWidth`) != "false" {
			b.Errorf("%s scrolls sideways at %d pixels", name, width)
		}
		for _, scheme := range []string{"dark", "light"} {
			if *screenshots == "" {
				break
			}
			media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
			if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
				b.Fatal(err)
			}
			file := filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme))
			if err := os.WriteFile(file, run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
				b.Fatal(err)
			}
		}
	}
}
