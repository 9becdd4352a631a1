package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/providers/modeltest"
)

func expectAfterThePush(t *testing.T, out string, wants ...string) {
	t.Helper()
	_, result, _ := strings.Cut(out, "poing-ai[bot] pushed")
	for _, want := range wants {
		if !strings.Contains(result, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
}

func TestTheDemoRepairsThePullRequestWithNoModel(t *testing.T) {
	testenv.Need(t, "git", "python3", "bwrap")
	var out strings.Builder
	if err := run(t.Context(), nil, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	expectAfterThePush(t, out.String(), "+    price = subtotal(order)", "+    return price - price * percent // 100", "resolved the thread", "2 passed")
}

func TestTheDemoTakesAProviderAndStaysUp(t *testing.T) {
	testenv.Need(t, "git", "python3", "bwrap")
	model := modeltest.Start(modeltest.Replies(`{"summary": "Cap the discount", "edits": [{"op": "replace", "path": "shop/discount.py",
		"find": "    if percent <= 0:", "replace": "    if percent > 100:\n        return 0\n    if percent <= 0:", "findings": ["F1"]}]}`))
	defer model.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r, w := io.Pipe()
	go func() { w.CloseWithError(run(ctx, append(model.Flags(), "-keep"), w)) }()

	var out strings.Builder
	dashboard, status := regexp.MustCompile(`dashboard is at (http://[\d.:]+)`), 0
	lines := bufio.NewScanner(io.TeeReader(r, &out))
	for lines.Scan() {
		if m := dashboard.FindStringSubmatch(lines.Text()); m != nil {
			if response, err := http.Get(m[1] + "/healthz"); err == nil {
				status = response.StatusCode
				response.Body.Close()
			}
			interrupt()
		}
	}
	if lines.Err() != nil || status != http.StatusOK {
		t.Fatalf("the demo ended with %v, and its server answered %d:\n%s", lines.Err(), status, &out)
	}
	expectAfterThePush(t, out.String(), "+    if percent > 100:", "+    price = subtotal(order)")
}
