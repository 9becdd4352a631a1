//go:build live

package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"poing/config"
	"poing/fixer/reply"
	"poing/internal/testenv"
	"poing/providers"
)

// A target is a real server.
type target struct {
	config.Provider
	env      map[string]string
	hosted   bool // costs money, and has a window too large to fill
	embeds   bool
	anyModel bool // answers under whatever name it is asked
}

func (tg target) open(t *testing.T, change func(*Options)) Connection {
	t.Helper()
	opts := Options{Operator: tg.Provider, Getenv: getenv(tg.env)}
	if change != nil {
		change(&opts)
	}
	conn, err := Open(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func say(text string) providers.Request {
	return providers.Request{Messages: []providers.Message{{Role: providers.User, Text: text}}}
}

func TestLiveOllama(t *testing.T) {
	url := testenv.Ollama(t)
	// Small contexts keep the prompts that overflow them quick.
	native := target{Provider: config.Provider{Name: "ollama", APIBase: url}, env: map[string]string{"OLLAMA_CONTEXT_LENGTH": "512"}, embeds: true}
	t.Run("native", native.suite)
	t.Run("v1", target{Provider: config.Provider{Name: compatible, APIBase: url + "/v1"}, embeds: true}.suite)
	t.Run("auto", func(t *testing.T) {
		conn := target{env: map[string]string{"OLLAMA_HOST": strings.TrimPrefix(url, "http://")}}.open(t, nil)
		traits, err := conn.Model.Traits(t.Context())
		if want := (providers.Traits{Name: testenv.ChatModel, Window: 8192, Small: true}); err != nil || traits != want {
			t.Errorf("got %+v, %v", traits, err)
		}
	})
}

func TestLiveLlamaServer(t *testing.T) {
	const key = "the-servers-own-key"
	cmd := exec.Command(testenv.Tool(t, "llama/bin/llama-server"), "--offline", "--model", testenv.Tool(t, "ollama-models/smollm2.gguf"),
		"--host", "127.0.0.1", "--port", "0", "--ctx-size", "512", "--parallel", "1", "--threads", "1", "--api-key", key)
	url := testenv.Serve(t, cmd, `server is listening on (\S+)`)
	target{Provider: config.Provider{Name: compatible, APIBase: url + "/v1"}, env: map[string]string{"AI_API_KEY": key}, anyModel: true}.suite(t)
}

// TestLiveHosted runs the suite against each provider whose key is in the
// environment. The agent is paid by the run, and a cloud needs more than a key,
// so these run only as POING_PROVIDER, with POING_MODEL and POING_API_BASE.
func TestLiveHosted(t *testing.T) {
	for _, p := range presets {
		named := os.Getenv("POING_PROVIDER") == p.name
		if !p.selfHosted && (named || os.Getenv(p.keyName) != "" && p.name != "antigravity" && !p.cloud) {
			tg := target{Provider: config.Provider{Name: p.name}, env: map[string]string{}, hosted: true, embeds: p.embeddingModel != ""}
			for _, name := range []string{p.keyName, "AWS_REGION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"} {
				tg.env[name] = os.Getenv(name)
			}
			if named {
				tg.Model, tg.APIBase = os.Getenv("POING_MODEL"), os.Getenv("POING_API_BASE")
			}
			t.Run(p.name, tg.suite)
		}
	}
}

func (tg target) suite(t *testing.T) {
	t.Run("schema", tg.followsASchema)
	t.Run("reply schema", tg.takesTheReplySchema)
	t.Run("second turn", tg.takesItsTurnBack)
	if tg.Name != "antigravity" { // it takes no limit on its output
		t.Run("cut off", tg.reportsACut)
	}
	if !tg.hosted {
		t.Run("too long", tg.neverCutsThePrompt)
	}
	if !tg.anyModel {
		t.Run("unknown model", func(t *testing.T) {
			tg.fails(t, providers.ErrUnknownModel, func(o *Options) { o.Operator.Model = "no-such-model" })
		})
	}
	if p, _ := presetNamed(tg.Name); tg.env[p.keyName] != "" {
		t.Run("wrong key", func(t *testing.T) {
			tg.fails(t, providers.ErrKey, func(o *Options) { o.Getenv = getenv(map[string]string{p.keyName: "not-the-right-key"}) })
		})
	}
	t.Run("embeddings", tg.embedsByMeaning)
}

func (tg target) followsASchema(t *testing.T) {
	req := say("What colour is grass? Answer in JSON.")
	req.Schema = []byte(`{"type":"object","properties":{"colour":{"type":"string","enum":["green","red"]}},"required":["colour"],"additionalProperties":false}`)
	resp, err := tg.open(t, nil).Model.Generate(t.Context(), req)
	var got struct{ Colour string }
	text := strings.Trim(reply.Visible(resp.Text), "`json\n")
	if err != nil || resp.Stop != providers.Done || json.Unmarshal([]byte(text), &got) != nil || got.Colour != "green" && got.Colour != "red" {
		t.Fatalf("got %+v, %v", resp, err)
	}
	if resp.Model == "" || resp.Usage.ModelCalls != 1 || resp.Usage.InputTokens < 5 || resp.Usage.OutputTokens < 3 {
		t.Errorf("got %+v", resp)
	}
}

// A tiny model may ramble, so what it writes must be a reply or the start of one.
func (tg target) takesTheReplySchema(t *testing.T) {
	req := say("Reply with the summary: nothing to do.")
	if req.Schema = reply.Schema; !tg.hosted {
		req.MaxOutputTokens = 24
	}
	resp, err := tg.open(t, nil).Model.Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if _, err = reply.Parse(resp.Text); err != nil && (resp.Stop != providers.CutOff || !errors.Is(err, reply.ErrCutOff)) {
		t.Errorf("%+v gave %v", resp, err)
	}
}

func (tg target) takesItsTurnBack(t *testing.T) {
	// The first turn is long, so that a count without the cached tokens would look like a cut.
	model, req := tg.open(t, nil).Model, say(strings.Repeat("Think of a meadow. ", 30)+"What colour is grass? Answer in one word.")
	if !tg.hosted {
		req.MaxOutputTokens = 24
	}
	for range 2 {
		resp, err := model.Generate(t.Context(), req)
		if err != nil || resp.Text == "" {
			t.Fatalf("got %+v, %v", resp, err)
		}
		req.Continuation = resp.Continuation
		req.Messages = append(req.Messages, providers.Message{Role: providers.Assistant, Text: resp.Text, Native: resp.Native}, say("And snow?").Messages[0])
	}
}

func (tg target) reportsACut(t *testing.T) {
	req := say("Write a long story about a lighthouse keeper.")
	req.MaxOutputTokens = 16
	if resp, err := tg.open(t, nil).Model.Generate(t.Context(), req); err != nil || resp.Stop != providers.CutOff {
		t.Errorf("got %+v, %v", resp, err)
	}
}

func (tg target) neverCutsThePrompt(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "line %d\n", i)
	}
	// Servers cut one long message, and drop the oldest of several.
	one, several := say(text.String()), say(text.String())
	several.Messages = append(several.Messages, question.Messages[1:]...)
	model := tg.open(t, nil).Model
	for _, req := range []providers.Request{several, one} {
		req.MaxOutputTokens = 1
		if resp, err := model.Generate(t.Context(), req); !errors.Is(err, providers.ErrTooLong) {
			t.Fatalf("%d messages: got %+v, %v", len(req.Messages), resp, err)
		}
	}
	if traits, err := model.Traits(t.Context()); err != nil || traits.Window != 512 {
		t.Errorf("afterwards the traits are %+v, %v", traits, err)
	}
}

func (tg target) fails(t *testing.T, cause error, change func(*Options)) {
	_, err := tg.open(t, change).Model.Generate(t.Context(), say("Hello"))
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	t.Log(err)
}

func (tg target) embedsByMeaning(t *testing.T) {
	embedder := tg.open(t, nil).Embedder
	if embedder == nil {
		if tg.embeds {
			t.Error("there is no embedder")
		}
		return
	}
	texts := []string{"the price is wrong after a discount", "def apply_coupon(total, percent):", "def rotate_log_files(folder):", strings.Repeat("long ", 2000)}
	v, err := embedder.Embed(t.Context(), providers.Document, texts)
	if !tg.embeds && errors.Is(err, providers.ErrNoEmbeddings) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if near, far := cosine(v[0], v[1]), cosine(v[0], v[2]); near <= far {
		t.Errorf("%s puts the coupon at %.2f and the logs at %.2f", embedder.Name(), near, far)
	}
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float32
	for i := range a {
		ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
	}
	return float64(ab) / math.Sqrt(float64(aa*bb))
}
