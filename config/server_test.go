package config

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var sampleKey = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: bytes.Repeat([]byte("not a real key \xfb\xff"), 20)}))

func TestAKeyWorksHoweverItWasPasted(t *testing.T) {
	for name, pasted := range map[string]string{
		"as it is":         sampleKey,
		`with \n`:          strings.ReplaceAll(sampleKey, "\n", `\n`),
		`quoted, with \\n`: `"` + strings.ReplaceAll(sampleKey, "\n", `\\n`) + `"`,
		"with CRLF":        "\uFEFF" + strings.ReplaceAll(sampleKey, "\n", "\r\n"),
		"with spaces":      strings.ReplaceAll(sampleKey, "\n", " "),
		"on one line":      strings.ReplaceAll(sampleKey, "\n", ""),
		"indented":         strings.ReplaceAll("\n"+sampleKey, "\n", "\n    "),
		"in base64":        base64.StdEncoding.EncodeToString([]byte(sampleKey)) + "\n",
	} {
		if c, err := LoadCredentials(t.TempDir(), App{ID: 1, PrivateKey: pasted}); err != nil || c.PrivateKey != sampleKey {
			t.Errorf("%s: %q, %v", name, c.PrivateKey, err)
		}
	}
}

func TestIncompleteCredentialsNameWhatIsWrongAndNeverTheKey(t *testing.T) {
	for want, app := range map[string]App{
		"no GitHub App":        {},
		"--app-id":             {PrivateKey: sampleKey},
		"--private-key-file":   {ID: 1, WebhookSecret: "secret"},
		"no whole private key": {ID: 1, PrivateKey: sampleKey[:200]},
		"POING_PRIVATE_KEY":    {ID: 1, PrivateKeyFile: sampleKey},
		"no such file":         {ID: 1, PrivateKeyFile: filepath.Join(t.TempDir(), "app.pem")},
	} {
		_, err := LoadCredentials(t.TempDir(), app)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), sampleKey[40:60]) || errors.Is(err, ErrNoApp) != (app == App{}) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStoredCredentials(t *testing.T) {
	dir, stored := t.TempDir(), Credentials{AppID: 7, PrivateKey: sampleKey, WebhookSecret: "old"}
	if err := stored.Store(dir); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, CredentialsFile)
	if file, err := os.Stat(path); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", file, err)
	}
	for app, want := range map[App]Credentials{
		{}:                             stored,
		{WebhookSecret: "new\n"}:       {7, sampleKey, "new"},
		{ID: 8, PrivateKey: sampleKey}: {8, sampleKey, ""}, // another App's secret is of no use
	} {
		if got, err := LoadCredentials(dir, app); err != nil || got != want {
			t.Errorf("%+v gives %+v, %v", app, got, err)
		}
	}
	if err := os.Truncate(path, 50); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadCredentials(dir, App{}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a damaged file gives %v", err)
	}
}

func TestTheDashboardTokenIsMadeOnce(t *testing.T) {
	dir := t.TempDir()
	first, err := DashboardToken(dir, "")
	again, _ := DashboardToken(dir, "")
	other, _ := DashboardToken(t.TempDir(), "")
	given, _ := DashboardToken(dir, "the operator's own token\n")
	if err != nil || first != again || first == other || given != "the operator's own token" {
		t.Errorf("%q, %q, %q, %q: %v", first, again, other, given, err)
	}
	if err := os.Truncate(filepath.Join(dir, TokenFile), 0); err != nil {
		t.Fatal(err)
	}
	if _, err := DashboardToken(dir, ""); err == nil {
		t.Error("an empty token is accepted")
	}
}
