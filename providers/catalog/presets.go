package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"poing/providers"
	"poing/providers/antigravity"
	"poing/providers/gemini"
	"poing/providers/ollama"
	"poing/providers/openai"
)

// A preset is all that Poing knows about one provider.
type preset struct {
	name           string
	keyName        string
	url            string
	pasted         []string // endings of an address that the adapter adds itself
	model          string   // "" leaves the choice to the adapter
	embeddingModel string
	selfHosted     bool // needs no key, and is asked which models it has
	connect        connector
}

type connector func(context.Context, providers.Endpoint, Options, providers.Retrier) (service, error)

// A service is a provider's adapter.
type service struct {
	model func(name string) providers.Model
	embed providers.EmbedFunc
	// embeddingModel asks a server which one it has. It is nil if the preset names one.
	embeddingModel func(context.Context, providers.Endpoint) (string, error)
}

const googleURL = "https://generativelanguage.googleapis.com"

var (
	googleEndings = []string{"/v1beta", "/v1"}
	chatEndings   = []string{"/chat/completions"}
)

// presets is in the order in which "auto" looks for a key.
var presets = []preset{
	{
		name: "gemini", keyName: "GEMINI_API_KEY", url: googleURL, pasted: googleEndings,
		model: "gemini-3.8-flash", embeddingModel: "gemini-embedding-001", connect: connectGemini,
	},
	{
		name: "antigravity", keyName: "GEMINI_API_KEY", url: googleURL, pasted: googleEndings,
		model: "antigravity-preview-09-2026", embeddingModel: "gemini-embedding-001", connect: connectAntigravity,
	},
	{
		name: "openai", keyName: "OPENAI_API_KEY", url: "https://api.openai.com/v1", pasted: chatEndings,
		model: "gpt-5.6", embeddingModel: "text-embedding-3-small", connect: connectOpenAI(openai.StrictSchema, openai.MaxCompletionTokens),
	},
	{
		name: "deepseek", keyName: "DEEPSEEK_API_KEY", url: "https://api.deepseek.com/v1", pasted: chatEndings,
		model: "deepseek-flash", connect: connectOpenAI(openai.JSONObject, openai.MaxTokens),
	},
	{
		name: "groq", keyName: "GROQ_API_KEY", url: "https://api.groq.com/openai/v1", pasted: chatEndings,
		model: "openai/gpt-oss-120b", connect: connectOpenAI(openai.StrictSchema, openai.MaxCompletionTokens),
	},
	{
		name: "openrouter", keyName: "OPENROUTER_API_KEY", url: "https://openrouter.ai/api/v1", pasted: chatEndings,
		model: "google/gemini-3.8-flash", connect: connectOpenAI(openai.StrictSchema, openai.MaxTokens),
	},
	{name: compatible, keyName: "AI_API_KEY", pasted: chatEndings, selfHosted: true, connect: connectOpenAI(openai.Schema, openai.MaxTokens)},
	{name: "ollama", pasted: []string{"/v1", "/api"}, selfHosted: true, connect: connectOllama},
}

// Names lists the values of --provider.
func Names() []string {
	names := []string{auto}
	for _, p := range presets {
		names = append(names, p.name)
	}
	return append(names, none)
}

func presetNamed(name string) (preset, bool) {
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.name == name }); i >= 0 {
		return presets[i], true
	}
	return preset{}, false
}

func connectOpenAI(format openai.Format, limit openai.Cap) connector {
	return func(_ context.Context, endpoint providers.Endpoint, _ Options, _ providers.Retrier) (service, error) {
		return service{
			model: func(name string) providers.Model {
				return openai.New(endpoint, name, openai.Dialect{Format: format, Cap: limit})
			},
			embed: openai.Embeddings(endpoint), embeddingModel: openai.EmbeddingModel,
		}, nil
	}
}

func connectOllama(_ context.Context, endpoint providers.Endpoint, opts Options, _ providers.Retrier) (service, error) {
	limit, err := strconv.ParseUint(cmp.Or(opts.env("OLLAMA_CONTEXT_LENGTH"), "0"), 10, 30)
	if err != nil {
		return service{}, fmt.Errorf("ollama: OLLAMA_CONTEXT_LENGTH is %q; set it to a number of tokens, such as 32768", opts.env("OLLAMA_CONTEXT_LENGTH"))
	}
	return service{
		model: func(name string) providers.Model { return ollama.New(endpoint, name, int(limit)) },
		embed: ollama.Embeddings(endpoint), embeddingModel: ollama.EmbeddingModel,
	}, nil
}

func connectGemini(ctx context.Context, endpoint providers.Endpoint, _ Options, _ providers.Retrier) (service, error) {
	client, err := gemini.NewClient(ctx, endpoint)
	return service{
		model: func(name string) providers.Model { return gemini.Model{Endpoint: endpoint, Client: client, Name: name} },
		embed: gemini.Embeddings(endpoint, client),
	}, err
}

func connectAntigravity(ctx context.Context, endpoint providers.Endpoint, opts Options, retrier providers.Retrier) (service, error) {
	client, err := gemini.NewClient(ctx, endpoint)
	return service{
		model: func(name string) providers.Model {
			return antigravity.Agent{Endpoint: endpoint, Client: client, Name: name, Memo: opts.Memo, Retrier: retrier}
		},
		embed: gemini.Embeddings(endpoint, client),
	}, err
}

// address checks the operator's address, or returns the vendor's. An error does
// not quote it, since it may hold a password.
func (p preset) address(apiBase string) (string, error) {
	address := strings.TrimRight(cmp.Or(apiBase, p.url), "/")
	if address == "" {
		return "", fmt.Errorf("%s: no address is set; pass --provider %[1]s --api-base http://localhost:8000/v1, or the like", p.name)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(address, "?#") {
		return "", fmt.Errorf("%s: the address is not usable; give --api-base as http://HOST:PORT/PATH or https://HOST/PATH, with no query", p.name)
	}
	for _, ending := range p.pasted {
		if path, ok := strings.CutSuffix(u.Path, ending); ok {
			u.Path = path
			break
		}
	}
	// OLLAMA_HOST is often 0.0.0.0, for the server's sake. That is this machine,
	// but unlike loopback it would be reached through HTTP_PROXY.
	if ip := net.ParseIP(u.Hostname()); ip.IsUnspecified() {
		loopback := "[::1]"
		if ip.To4() != nil {
			loopback = "127.0.0.1"
		}
		u.Host = strings.TrimSuffix(loopback+":"+u.Port(), ":")
	}
	return u.String(), nil
}

// ollamaURL reads an address as Ollama reads OLLAMA_HOST, where the scheme, the
// host and the port may each be left out.
func ollamaURL(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	address, path, _ := strings.Cut(address, "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), "11434"
	}
	return "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port) + "/" + path
}
