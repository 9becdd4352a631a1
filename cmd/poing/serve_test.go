package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	if o.Workers != 2 || o.Listen != "127.0.0.1:1" || !slices.Equal(o.AllowOwners, []string{"acme", "mona"}) ||
		!o.Sandbox.Disabled || o.Sandbox.Limits.Memory != 2<<30 || o.DataDir != "/srv/data" || o.Drain == 0 {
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
