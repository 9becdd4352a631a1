package catalog

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"poing/config"
)

// settings reads "name model address", with "-" for a gap.
func settings(text string) config.Provider {
	fields := append(strings.Fields(text), "-", "-", "-")
	for i, field := range fields {
		fields[i] = strings.TrimPrefix(field, "-")
	}
	return config.Provider{Name: fields[0], Model: fields[1], APIBase: fields[2]}
}

func TestWhoChooses(t *testing.T) {
	running, stopped := serve(t), serve(t)
	stopped.Close()
	for _, c := range []struct{ name, env, flags, file, want string }{
		{"nothing", "", "", "", "none"},
		{"a running Ollama", "OLLAMA_HOST=" + running.URL, "", "", "ollama"},
		{"the first key", "GROQ_API_KEY=k OPENAI_API_KEY=k", "auto", "", "openai"},
		{"Anthropic after the others", "ANTHROPIC_API_KEY=k OPENROUTER_API_KEY=k", "", "", "openrouter"},
		{"and before Ollama", "ANTHROPIC_API_KEY=k OLLAMA_HOST=" + running.URL, "", "", "anthropic"},
		{"its key leaves an address alone", "ANTHROPIC_API_KEY=k", "- f http://f/v1", "", "openai-compatible f http://f/v1"},
		{"no cloud by itself", "AZURE_OPENAI_API_KEY=k AWS_BEARER_TOKEN_BEDROCK=k", "", "", "none"},
		{"Gemini before all", "GEMINI_API_KEY=k OPENAI_API_KEY=k", "", "auto m", "gemini m"},
		{"the file among the keys", "GEMINI_API_KEY=k GROQ_API_KEY=k", "", "groq m", "groq m"},
		{"environment over file", "POING_PROVIDER=groq POING_MODEL=e", "", "groq m", "groq e"},
		{"flags over environment", "POING_PROVIDER=groq POING_MODEL=e POING_API_BASE=http://e", "Groq f", "groq m", "groq f http://e"},
		{"the file's model stays with its provider", "", "ollama", "gemini m", "ollama"},
		{"the file cannot leave a named provider", "GEMINI_API_KEY=k", "ollama", "gemini", "ollama"},
		{"quotes from an env file", `POING_PROVIDER="groq"`, "", "", "groq"},
		{"an address does not follow a flag", "POING_PROVIDER=groq POING_MODEL=e POING_API_BASE=http://e", "gemini", "", "gemini"},
		{"a model does not follow the file", "GEMINI_API_KEY=k GROQ_API_KEY=k", "- f", "groq", "groq"},
		{"nor an address", "AI_API_KEY=k GROQ_API_KEY=k", "- f http://f/v1", "groq", "groq"},
		{"nor from a server with no key", "", "- f http://f/v1", "gemini", "gemini"},
		{"one service, two providers", "GEMINI_API_KEY=k", "- a", "antigravity", "antigravity a"},
		{"a bare address with a path", "", "- f http://f/v1", "", "openai-compatible f http://f/v1"},
		{"a bare address without", "", "- - http://f:11434", "", "ollama - http://f:11434"},
		{"the file names the server's kind", "GEMINI_API_KEY=k", "- - http://f", "openai-compatible m", "openai-compatible m http://f"},
	} {
		env := map[string]string{"OLLAMA_HOST": stopped.URL}
		for entry := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		file := settings(c.file)
		opts := Options{Operator: settings(c.flags), Repo: config.Fix{Provider: file.Name, Model: file.Model}, Getenv: getenv(env), Notify: func(string) {}}
		if got, err := opts.choose(t.Context()); err != nil || got.Provider != settings(c.want) {
			t.Errorf("%s: got %+v, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestOpenNamesWhatIsMissing(t *testing.T) {
	env := map[string]string{"GROQ_API_KEY": "two\nlines", "OLLAMA_CONTEXT_LENGTH": "32k"}
	for _, c := range []struct{ flags, file, want string }{
		{"gemini", "", "put one in GEMINI_API_KEY"},
		{"", "openai", "put one in OPENAI_API_KEY"},
		{"", compatible, "--api-base"},
		{"claude", "", "choose one of auto, gemini,"},
		{"- - http://127.0.0.1:1/v1", "", "name groq to send GROQ_API_KEY"},
		{"- - http://127.0.0.1:1/v1", "groq", "needs --provider"},
		{"groq", "", "GROQ_API_KEY holds a line break"},
		{"ollama", "", "OLLAMA_CONTEXT_LENGTH"},
		{compatible + " m localhost:8000", "", "the address is not usable"},
	} {
		_, err := Open(t.Context(), Options{Operator: settings(c.flags), Repo: config.Fix{Provider: c.file}, Getenv: getenv(env)})
		wantAll(t, fmt.Sprint(err), c.want)
	}
}

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		"ollama":                            "http://127.0.0.1:11434",
		"anthropic - https://proxy/v1/":     "https://proxy",
		"azure - https://openai.example/":   "https://openai.example/openai/v1",
		"azure - https://n/gate/openai/v1/": "https://n/gate/openai/v1",
		"azure - https://n/openai/deployments/d/chat/completions?api-version=1": "https://n/openai/v1",
		"ollama - gpu":                               "http://gpu:11434",
		"ollama - :9000":                             "http://127.0.0.1:9000",
		"ollama - 0.0.0.0":                           "http://127.0.0.1:11434",
		"ollama - http://[::]:9000":                  "http://[::1]:9000",
		"ollama - [::1]":                             "http://[::1]:11434",
		"ollama - https://gpu/v1/":                   "https://gpu",
		"ollama - http://api":                        "http://api",
		"gemini - https://proxy/g/v1beta/":           "https://proxy/g",
		"openai - https://proxy/v1/chat/completions": "https://proxy/v1",
	} {
		s := settings(given)
		p, _ := presetNamed(s.Name)
		if got, err := (Options{Getenv: getenv(keys)}).endpoint(p, s.APIBase); err != nil || got.URL != want {
			t.Errorf("%s: got %q, %v", given, got.URL, err)
		}
	}
}

func TestPoingJSONKnowsTheSameProviders(t *testing.T) {
	field, _ := reflect.TypeFor[config.Fix]().FieldByName("Provider")
	if listed := strings.Split(field.Tag.Get("enum"), ","); !slices.Equal(listed, Names()) {
		t.Errorf("config has %q, the catalog %q", listed, Names())
	}
}
