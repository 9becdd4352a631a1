package catalog

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/providers/internal/dialect"
	"poing/providers/internal/price"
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
	cloud          bool // "auto" passes it over
	ambient        bool // finds its address, and credentials in place of a key, as its cloud's tools do
	listing        price.Listing
	connect        connector
}

const googleURL = "https://generativelanguage.googleapis.com"

var (
	googleEndings = []string{"/v1beta", "/v1"}
	chatEndings   = []string{"/chat/completions", "/responses"}
)

// presets is in the order in which "auto" looks for a key.
var presets = []preset{
	{
		name: "gemini", keyName: "GEMINI_API_KEY", url: googleURL, pasted: googleEndings,
		model: "gemini-3.8-flash", embeddingModel: "gemini-embedding-001", listing: price.Listing{"gemini"}, connect: connectGemini,
	},
	{
		name: "antigravity", keyName: "GEMINI_API_KEY", url: googleURL, pasted: googleEndings,
		model: "antigravity-preview-09-2026", embeddingModel: "gemini-embedding-001", connect: connectAntigravity,
	},
	{
		name: "openai", keyName: "OPENAI_API_KEY", url: "https://api.openai.com/v1", pasted: chatEndings,
		model: "gpt-5.6", embeddingModel: "text-embedding-3-small", listing: price.Listing{"openai"}, connect: connectOpenAI(responses),
	},
	{
		name: "deepseek", keyName: "DEEPSEEK_API_KEY", url: "https://api.deepseek.com/v1", pasted: chatEndings,
		model: "deepseek-flash", listing: price.Listing{"deepseek"},
		connect: connectOpenAI(dialect.Dialect{API: dialect.Chat, Format: dialect.JSONObject}),
	},
	{
		name: "groq", keyName: "GROQ_API_KEY", url: "https://api.groq.com/openai/v1", pasted: chatEndings,
		model: "openai/gpt-oss-120b", listing: price.Listing{"groq"},
		connect: connectOpenAI(dialect.Dialect{API: dialect.Chat, Format: dialect.StrictSchema, Cap: dialect.MaxCompletionTokens}),
	},
	{
		name: "openrouter", keyName: "OPENROUTER_API_KEY", url: "https://openrouter.ai/api/v1", pasted: chatEndings,
		model: "google/gemini-3.8-flash", listing: price.Listing{"openrouter"},
		connect: connectOpenAI(dialect.Dialect{API: dialect.Chat, Format: dialect.StrictSchema, Sees: true, MarksCache: true}),
	},
	{
		name: "anthropic", keyName: "ANTHROPIC_API_KEY", url: "https://api.anthropic.com", pasted: []string{"/v1/messages", "/v1"},
		model: "claude-sonnet-5-5", listing: price.Listing{"anthropic"}, connect: connectAnthropic,
	},
	{name: azure, keyName: "AZURE_OPENAI_API_KEY", cloud: true, listing: price.Listing{"azure"}, connect: connectAzure},
	{
		name: "bedrock", keyName: "AWS_BEARER_TOKEN_BEDROCK", pasted: []string{"/openai/v1"}, cloud: true, ambient: true,
		model: "us.anthropic.claude-sonnet-5-5", listing: price.Listing{"bedrock", "bedrock-europe"}, connect: connectBedrock,
	},
	{
		name: "vertex", pasted: []string{"/v1beta1", "/v1"}, cloud: true, ambient: true,
		model: "gemini-3.8-flash", listing: price.Listing{"vertexai"}, connect: connectVertex,
	},
	{
		name: compatible, keyName: "AI_API_KEY", pasted: chatEndings, selfHosted: true,
		connect: connectOpenAI(dialect.Dialect{Format: dialect.Schema, Sees: true}),
	},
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

// address checks the operator's address, or returns the vendor's. An error does
// not quote it, since it may hold a password.
func (p preset) address(apiBase string) (string, error) {
	address := strings.TrimRight(cmp.Or(apiBase, p.url), "/")
	switch {
	case address == "" && p.ambient:
		return "", nil
	case address == "" && p.name == azure:
		return "", fmt.Errorf("%s: no address is set; pass --provider %[1]s --api-base https://NAME.openai.azure.com", p.name)
	case address == "":
		return "", fmt.Errorf("%s: no address is set; pass --provider %[1]s --api-base http://localhost:8000/v1, or the like", p.name)
	case p.name == azure:
		address = azureURL(address)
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

var azurePathPattern = lazy.Regexp(`(://[^?]+?)(?:/openai(?:/(?:v1|deployments|responses)[^?]*)?)?/?(?:\?.*)?$`)

// azureURL finds a resource's current API in any address that Azure's portal shows for it.
func azureURL(address string) string {
	return azurePathPattern().ReplaceAllString(address, "$1/openai/v1")
}
