package main

import (
	"strings"
	"testing"

	"poing/internal/testenv"
)

func TestTheDemoRepairsThePullRequestWithNoModel(t *testing.T) {
	testenv.Need(t, "git", "bwrap")
	var out strings.Builder
	if err := run(t.Context(), nil, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	_, result, _ := strings.Cut(out.String(), "poing-ai[bot] pushed")
	for _, want := range []string{"+    price := order.Subtotal()", "+    return price - price*percent/100", "resolved the thread", "go test"} {
		if !strings.Contains(result, want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}
