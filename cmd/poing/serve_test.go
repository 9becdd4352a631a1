package main

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
