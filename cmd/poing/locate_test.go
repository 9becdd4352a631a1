package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"poing/internal/testenv"
)

const locateShop = `
-- .gitignore --
ignored/
-- ignored/discount.go --
func Discount() {}
-- .env --
Discount=tax
-- cart/cart.go --
package cart

// The password is hunter2-hunter2-hunter2.
func Discount(total int) int { return total / 10 }
-- cart/tax.go --
package cart

func Tax(total int) int { return total / 5 }
-- ship/ship.go --
package ship
`

func runLocate(t *testing.T, dir, stdin string, args ...string) (output string, status int) {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), append([]string{"-C", dir, "locate"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POING_EMBEDDING_MODEL=embedder", "SHOP_PASSWORD=hunter2-hunter2-hunter2"}
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestLocate(t *testing.T) {
	dir := testenv.Repo(t, locateShop)
	for _, c := range []struct {
		stdin      string
		args       []string
		status     int
		has, lacks string
	}{
		{"", []string{"Discount ignores the tax"}, 0, "defines Discount", "ignored/"},
		{"Discount() is wrong\nfor the total", []string{"-n", "1", "-o", "json", "-"}, 0, `"path": "cart/cart.go"`, "tax.go"},
		{"", []string{"-o", "markdown", "Discount", "in", ".env"}, 0, "1. `cart/cart.go`: defines Discount", ".env"},
		{"", []string{"-o", "json", "zebra"}, 0, "\"poing.locate.v1\",\n  \"files\": []", "path"},
		{"", []string{"zebra"}, 0, "no file shares a word", "cart"},
		{" \n", []string{"-"}, 2, "the text is empty", "cart"},
		{strings.Repeat("x", maxLocateText+1), []string{"-"}, 2, "over 8 MB", "cart"},
		{"", []string{"-n", "0", "tax"}, 2, "at least 1", "cart"},
	} {
		if out, status := runLocate(t, dir, c.stdin, c.args...); status != c.status || !strings.Contains(out, c.has) || strings.Contains(out, c.lacks) {
			t.Errorf("%q: want status %d with %q and without %q, got %d:\n%s", c.args, c.status, c.has, c.lacks, status, out)
		}
	}
}

func TestLocateEmbedsOnlyWithTheProviderFlag(t *testing.T) {
	var mu sync.Mutex
	var sent []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		type embedding struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		}
		var data []embedding
		for i := range request.Input {
			data = append(data, embedding{i, []float32{1, 2}})
		}
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, request.Input...)
		_ = json.NewEncoder(w).Encode(map[string][]embedding{"data": data})
	}))
	defer server.Close()
	dir := testenv.Repo(t, locateShop)
	locate := func(args ...string) string {
		if out, status := runLocate(t, dir, "", append(args, "--api-base", server.URL+"/v1", "Discount")...); status != 0 || !strings.HasPrefix(out, "cart/cart.go") {
			t.Fatalf("status %d:\n%s", status, out)
		}
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(sent, "\n")
	}
	if got := locate(); got != "" {
		t.Errorf("sent without --provider:\n%s", got)
	}
	if got := locate("--provider", "openai-compatible"); !strings.Contains(got, "func Discount") || strings.Contains(got, "hunter2") || strings.Contains(got, "Discount=tax") {
		t.Errorf("want the code and no secret, sent:\n%s", got)
	}
}
