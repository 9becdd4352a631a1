package main

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/internal/redact"
	"poing/internal/testenv"
)

func TestServeFlagsBeatVariables(t *testing.T) {
	for name, value := range map[string]string{
		"POING_WORKERS": "9", "POING_LISTEN": "127.0.0.1:1", "POING_ALLOW_OWNER": "acme, mona", "POING_NO_SANDBOX": "true",
		"POING_MAX_MEMORY": "2GiB", "POING_DATA_DIR": "data", "POING_DRAIN": "",
	} {
		t.Setenv(name, value)
	}
	cmd := &cobra.Command{}
	settings := addServeFlags(cmd, &globals{dir: "/srv"})
	if err := cmd.ParseFlags([]string{"--workers", "2"}); err != nil {
		t.Fatal(err)
	}
	o, err := settings()
	if err != nil {
		t.Fatal(err)
	}
	if o.workers != 2 || o.listen != "127.0.0.1:1" || !slices.Equal(o.allowOwners, []string{"acme", "mona"}) ||
		!o.sandbox.Disabled || o.sandbox.Limits.Memory != 2<<30 || o.dataDir != "/srv/data" || o.drain == 0 {
		t.Errorf("%+v", o)
	}
}

func TestEveryServeFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root, "docs", "operations.md"))
	if err != nil {
		t.Fatal(err)
	}
	newServeCommand(&globals{}).Flags().VisitAll(func(flag *pflag.Flag) {
		if !bytes.Contains(page, []byte("`--"+flag.Name+"`")) {
			t.Errorf("--%s is not in docs/operations.md", flag.Name)
		}
	})
}

func TestPagesURL(t *testing.T) {
	for api, want := range map[string]string{
		"https://api.github.com":              "https://github.com",
		"https://api.acme.ghe.com/":           "https://acme.ghe.com",
		"https://api.example.com:8443/api/v3": "https://api.example.com:8443",
	} {
		if got := pagesURL(api); got != want {
			t.Errorf("%s gives %s, want %s", api, got, want)
		}
	}
}

func TestLargeDeliveriesDoNotCrowdOutSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := fewLarge(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) }))
		statuses := make([]int, 6)
		var senders sync.WaitGroup
		for i, length := range []int64{20 << 20, -1, 2 << 20, 2 << 20, 2 << 20, 9000} {
			senders.Go(func() {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, &http.Request{ContentLength: length})
				statuses[i] = w.Code
			})
			synctest.Wait()
		}
		if senders.Wait(); !slices.Equal(statuses, []int{200, 200, 200, 200, 503, 200}) {
			t.Error(statuses)
		}
	})
}

func TestOldVectorsAreForgotten(t *testing.T) {
	s := &server{serveOptions: &serveOptions{dataDir: t.TempDir()}}
	testenv.Write(t, s.dataDir, "-- vectors/acme/old/m.vectors --\n-- vectors/acme/new/m.vectors --\n")
	err := errors.Join(os.Chtimes(filepath.Join(s.dataDir, "vectors/acme/old/m.vectors"), time.Time{}, time.Now().AddDate(0, -2, 0)), s.trimVectors())
	if left, _ := filepath.Glob(filepath.Join(s.dataDir, "vectors/*/*/*")); err != nil || len(left) != 1 || !strings.Contains(left[0], "acme/new") {
		t.Errorf("%v are left: %v", left, err)
	}
}

func TestTheServersLogHidesSecrets(t *testing.T) {
	const secret = "correct-horse-battery"
	for _, format := range []string{"text", "json"} {
		var out bytes.Buffer
		log := newServerLog(&out, format, slog.LevelInfo, redact.New(secret)).With("run", secret)
		log.Warn("a\n"+secret, "error", errors.New(secret), slog.Group("in", "list", []string{secret}))
		if text := out.String(); strings.Count(text, redact.Marker) != 4 || strings.Count(text, "\n") != 1 || !strings.Contains(text, "WARN") {
			t.Errorf("%s: %s", format, text)
		}
	}
}
