package catalog

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"poing/config"
	"poing/providers"
)

var accountKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 1024) })

// useMadeUpClouds gives each cloud's SDK credentials that lead to loopback, so
// that none looks for the machine's own or asks a metadata service.
func useMadeUpClouds(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"token-of-google","token_type":"Bearer","expires_in":3600}`)
	}))
	t.Cleanup(tokens.Close)
	key, err := accountKey()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	account := fmt.Sprintf(`{"type":"service_account","project_id":"proj","client_email":"bot@example.test","token_uri":%q,"private_key":%q}`,
		tokens.URL, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	if err := os.WriteFile(filepath.Join(dir, "account.json"), []byte(account), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(dir, "account.json"), "GCE_METADATA_HOST": strings.TrimPrefix(tokens.URL, "http://"),
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": filepath.Join(dir, "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
		"AWS_ACCESS_KEY_ID": "AKIDMADEUP", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "eu-west-1",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_BEARER_TOKEN_BEDROCK": "",
	} {
		t.Setenv(name, value)
	}
}

func TestEachCloudIsAskedAtItsOwnPath(t *testing.T) {
	useMadeUpClouds(t)
	const parent = "/projects/proj/locations/global/publishers/"
	for _, c := range []struct {
		provider, model string
		answer          answer
		want            []string
	}{
		{azure, "mine", responsesProtocol.hello, []string{"POST /gate/openai/v1/responses ", "Api-Key: secret-of-azure", `"model":"mine"`}},
		{"bedrock", "us.anthropic.claude-x-v1:0", onBedrock(messageEvents...), []string{
			"POST /gate/model/us.anthropic.claude-x-v1%3A0/invoke-with-response-stream ", "Bearer secret-of-bedrock", `"anthropic_version":"bedrock-2023-05-31"`, `!"model"`, "!X-Api-Key",
		}},
		{"bedrock", "openai.gpt-5.6", responsesProtocol.hello, []string{"POST /gate/openai/v1/responses ", "Bearer secret-of-bedrock"}},
		{"vertex", "gemini-x", geminiProtocol.hello, []string{"POST /gate/v1beta1" + parent + "google/models/gemini-x:streamGenerateContent?alt=sse ", "Bearer token-of-google"}},
		{"vertex", "claude-x@2026", messagesProtocol.hello, []string{
			"POST /gate/v1" + parent + "anthropic/models/claude-x@2026:streamRawPredict ", "Bearer token-of-google", `"anthropic_version":"vertex-2023-10-16"`, `"stream":true`, `!"model"`,
		}},
	} {
		s := serve(t, c.answer)
		s.URL += "/gate"
		if resp, err := s.open(t, c.provider, c.model).Model.Generate(t.Context(), question); err != nil || resp.Text != "hello" {
			t.Errorf("%s on %s: got %+v, %v", c.model, c.provider, resp, err)
			continue
		}
		wantAll(t, s.calls[0].dump, c.want...)
	}
}

func TestAnExceptionInBedrocksStreamIsRetried(t *testing.T) {
	useMadeUpClouds(t)
	s := serve(t, onBedrock("throttlingException"), onBedrock("validationException"))
	if _, err := s.open(t, "bedrock", "").Model.Generate(t.Context(), question); !errors.Is(err, providers.ErrRejected) || len(s.calls) != 2 {
		t.Errorf("got %v after %d calls", err, len(s.calls))
	}
}

// The signature is made again from what arrived, as AWS does.
func TestWithNoKeyBedrocksRequestsAreSigned(t *testing.T) {
	useMadeUpClouds(t)
	for service, c := range map[string]struct {
		model  string
		answer answer
	}{"bedrock": {"eu.anthropic.claude-x-v1:0", onBedrock(messageEvents...)}, "bedrock-mantle": {"m", responsesProtocol.hello}} {
		s := serve(t, c.answer)
		conn, err := Open(t.Context(), Options{Operator: config.Provider{Name: "bedrock", Model: c.model, APIBase: s.URL}, Getenv: getenv(nil)})
		if err == nil {
			_, err = conn.Model.Generate(t.Context(), question)
		}
		if err != nil {
			t.Fatal(err)
		}
		head, body, _ := strings.Cut(s.calls[0].dump, "\r\n\r\n")
		again, _ := http.NewRequest(http.MethodPost, s.URL+strings.Fields(head)[1], strings.NewReader(body))
		again.Header = s.calls[0].header.Clone()
		again.Header.Del("Accept-Encoding") // added after the signing
		at, _ := time.Parse("20060102T150405Z", again.Header.Get("X-Amz-Date"))
		sum := sha256.Sum256([]byte(body))
		err = v4.NewSigner().SignHTTP(t.Context(), aws.Credentials{AccessKeyID: "AKIDMADEUP", SecretAccessKey: "made-up"}, again, hex.EncodeToString(sum[:]), service, "eu-west-1", at)
		if got, want := s.calls[0].header.Get("Authorization"), again.Header.Get("Authorization"); err != nil || got != want {
			t.Errorf("got  %s\nwant %s, %v", got, want, err)
		}
	}
}

func TestWhatACloudLacksIsNamed(t *testing.T) {
	useMadeUpClouds(t)
	t.Setenv("AWS_REGION", "")
	env := map[string]string{"AZURE_OPENAI_API_KEY": "k", "GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(t.TempDir(), "missing.json")}
	for _, c := range []struct{ flags, file, want string }{
		{azure, "", "--api-base https://NAME.openai.azure.com"},
		{azure + " - http://127.0.0.1:1", "", "deployment's name"},
		{"bedrock", "", "AWS_REGION"},
		{"vertex", "", "gcloud auth application-default login"},
		{"", "bedrock", "pass --provider bedrock"},
		{"", "vertex", "pass --provider vertex"},
	} {
		_, err := Open(t.Context(), Options{Operator: settings(c.flags), Repo: config.Fix{Provider: c.file}, Getenv: getenv(env)})
		wantAll(t, fmt.Sprint(err), c.want)
	}
}
