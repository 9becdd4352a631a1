package redact

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"poing/internal/brief"
)

// random is made at run time, so that no scanner takes this file for a leak.
func random(n int) string { return strings.Repeat("a1B2c3D4e5F6g7H8", 20)[:n] }

func TestTokensAreHiddenWhereverTheyStand(t *testing.T) {
	for _, token := range []string{
		"ghp_" + random(36), "gho_" + random(36), "github_pat_" + random(22) + "_" + random(59),
		"ghs_12345_eyJ" + random(30) + ".eyJ" + random(200) + "." + random(40) + "-_" + random(40),
		"AIza" + random(35), "sk-proj-" + random(60), "sk-" + random(32), "sk-or-v1-" + random(64), "gsk_" + random(52),
		"AKIA" + strings.ToUpper(random(16)), "xoxb-1234-5678-" + random(24), "npm_" + random(36), "hf_" + random(34),
		"eyJ" + random(20) + ".eyJ" + random(30) + "." + random(43),
	} {
		for _, form := range []string{"%s", `key = "%s"`, `{"log":"a\n%s"}`, "https://x-access-token:%s@host/r.git", "q=key%%3D%s&b", "\x1b[31m%s\x1b[0m"} {
			if got, want := New().String(fmt.Sprintf(form, token)), fmt.Sprintf(form, Marker); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	r := FromEnv([]string{"POSTGRES_PASSWORD=postgres", "TOKENIZERS_PARALLELISM=enabled-by-default", "SSH_KEY=/home/me/key", "API_KEY=test"})
	for _, text := range []string{
		`class="sk-fading-circle-with-a-rather-long-modifier-2"`,
		"task-" + random(40),
		"ghp_" + strings.Repeat("x", 36),
		"AKIAIOSFODNN7EXAMPLE",
		"postgres://postgres:postgres@localhost:5432/test, enabled-by-default in /home/me/key",
		"https://user:${DATABASE_PASSWORD}@host",
		"commit 3f786850e387550fdab836ed7e6dc881de23001b",
		`if strings.HasPrefix(key, "-----BEGIN RSA PRIVATE KEY-----") { return parse(key) } // up to -----END RSA PRIVATE KEY-----`,
		"-----BEGIN CERTIFICATE-----\n" + random(64) + "\n-----END CERTIFICATE-----",
	} {
		if got := r.String(text); got != text {
			t.Errorf("got %q, want it unchanged", got)
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	short, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(random(32))))
	for _, block := range []*pem.Block{
		{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaKey)},
		{Type: "PRIVATE KEY", Bytes: short},
		{Type: "EC PRIVATE KEY", Bytes: []byte(random(105)), Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}},
	} {
		key := string(pem.EncodeToMemory(block))
		for name, text := range map[string]string{
			"plain":        key,
			"CRLF":         strings.ReplaceAll(key, "\n", "\r\n"),
			"in JSON":      strconv.Quote(key),
			"concatenated": strings.ReplaceAll(key, "\n", "\\n\" +\n\t\""),
		} {
			got := New().String(text + "\nafter")
			for line := range strings.SplitSeq(key, "\n") {
				if len(line) > 8 && !strings.Contains(line, "-") && strings.Contains(got, line) {
					t.Errorf("%s, %s: %q is left in\n%s", block.Type, name, line, got)
				}
			}
			if strings.Count(got, "\n") != strings.Count(text, "\n")+1 || !strings.HasSuffix(got, "after") {
				t.Errorf("%s, %s: the lines moved:\n%s", block.Type, name, got)
			}
		}
	}
	if got := New().String("-----BEGIN PRIVATE KEY-----\n" + random(64)); strings.Contains(got, random(8)) {
		t.Errorf("a key that was cut short is left in %q", got)
	}
}

func TestKnownValues(t *testing.T) {
	r := FromEnv([]string{"GEMINI_API_KEY=open sesame 1\n", "POING_DATABASE_URL=postgres://poing:hunter2-pw@db/poing", "HOME=/home/somebody"})
	r.Add("sesame 1 and more")
	if got := FromEnv([]string{"POING_MIRROR=a.test,https://ci:hunter2-pw@b.test c.test"}).String("hunter2-pw"); got != Marker {
		t.Errorf("a password in a list of addresses became %q", got)
	}
	got := r.String("open sesame 1 and more; ?k=open+sesame+1; hunter2-pw; /home/somebody")
	if want := Marker + "; ?k=" + Marker + "; " + Marker + "; /home/somebody"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoKnownValueSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[AB]{8,10}`), 1, 3).Draw(t, "secrets")
		piece := rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[AB\n ]{0,5}`))
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		got := New(secrets...).String(text)
		if slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(got, s) }) || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func TestEnviron(t *testing.T) {
	kept := []string{
		"PATH=/bin", "PWD=/src", "OLDPWD=/", "DATABASE_URL=postgres://localhost/test", "MAX_TOKENS=5", "TOKENIZERS_PARALLELISM=1",
		"GIT_CONFIG_KEY_0=user.name", "GIT_AUTHOR_NAME=a", "XAUTHORITY=/x", "KEYMAP=us", "SECRET_KEY=for-the-tests",
		"POING_MIRROR=https://nexus.test/repository", "REDIS_URL=redis://:pw@localhost",
	}
	dropped := []string{
		"OPENAI_API_KEY=a", "GITHUB_TOKEN=b", "POING_WEBHOOK_SECRET=c", "POING_PRIVATE_KEY_FILE=d", "POING_DATABASE_URL=e", "AWS_SECRET_ACCESS_KEY=f",
		"AWS_ACCESS_KEY_ID=g", "AWS_BEARER_TOKEN_BEDROCK=h", "PGPASSWORD=i", "MYSQL_PWD=j", "npm_config__authToken=k", "GOOGLE_APPLICATION_CREDENTIALS=l",
		"STRIPE_KEY=m", "SSH_AUTH_SOCK=n", "SECRET_KEY_BASE=o", "GITHUB_PAT=p", "DEPLOY=ghp_" + random(36),
		"POING_MIRROR=a.test,https://ci:pw@nexus.test/repository", "POING_GITHUB_API_URL=https://token@hub.test",
	}
	if got := Environ(slices.Concat(dropped, kept), "SECRET_KEY"); !slices.Equal(got, kept) {
		t.Errorf("got %q", got)
	}
}

func TestSecretFile(t *testing.T) {
	for file, want := range map[string]bool{
		".env": true, "api/.ENV.local": true, "prod.env": true, "certs/server.key": true, "a/id_ed25519": true, ".aws/credentials": true,
		".env~": true, "..env.swp": true, "#.env#": true, "prod.env.bak": true, "id_rsa.old": true, "kubeconfig": true, "a.tfstate.backup": true,
		".env.example": false, "id_rsa.pub": false, "env.go": false, "src/.environment.ts": false, "secrets.go": false, "keyboard.js": false,
	} {
		if SecretFile(file) != want {
			t.Errorf("SecretFile(%q) is not %v", file, want)
		}
	}
}

func BenchmarkString(b *testing.B) {
	files, _ := filepath.Glob("../../*/*.go")
	var text strings.Builder
	for _, file := range files {
		data, _ := os.ReadFile(file)
		text.Write(data)
	}
	r := New(random(40), "another secret")
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		r.String(text.String())
	}
}

func TestAPassphraseThatWasCutStaysHidden(t *testing.T) {
	const passphrase = "correct-horse battery-staple tangerine marmalade"
	r := New(passphrase)
	for _, text := range []string{"it was given " + passphrase + " as the key", "first\nit was given " + passphrase + " as the key\nlast"} {
		for limit := range len(text) {
			stream := brief.NewWriter(limit)
			fmt.Fprint(stream, text)
			for _, cut := range []string{brief.Ends(text, limit), brief.Start(text, limit), stream.String()} {
				if got := r.String(cut); slices.ContainsFunc(strings.Fields(passphrase), func(word string) bool { return strings.Contains(got, word) }) {
					t.Errorf("%q became %q", cut, got)
				}
			}
		}
	}
}
