package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"poing/providers"
)

// suggested writes good patches and fits a machine with 8 GB of memory.
const suggested = "qwen2.5-coder:7b"

// installed is an entry of /api/tags.
type installed struct {
	Name       string `json:"name"`
	RemoteHost string `json:"remote_host"`
	Details    struct {
		Family string `json:"family"`
		Size   string `json:"parameter_size"`
	} `json:"details"`
}

func (m installed) embeds() bool {
	return providers.IsEmbedder(m.Name) || strings.Contains(m.Details.Family, "bert")
}

// merit ranks by size. Training on code is worth about a doubling, and a model
// that only completes text is the last resort.
func (m installed) merit() float64 {
	merit, name := providers.Parameters(m.Details.Size), strings.ToLower(m.Name)
	switch {
	case strings.Contains(name, "base") || strings.Contains(name, "-text") || strings.Contains(name, "starcoder") || strings.Contains(name, "guard"):
		return merit / 1000
	case strings.Contains(name, "code") || strings.Contains(name, "devstral"):
		return merit * 2
	}
	return merit
}

// list returns the models that run on the server itself, best first.
func list(ctx context.Context, endpoint providers.Endpoint) ([]installed, error) {
	var answer struct{ Models []installed }
	if err := endpoint.Call(ctx, "/api/tags", nil, &answer); err != nil {
		return nil, advise(err, endpoint, suggested)
	}
	models := slices.DeleteFunc(answer.Models, func(m installed) bool { return m.RemoteHost != "" || isCloud(m.Name) })
	slices.SortFunc(models, func(a, b installed) int {
		return cmp.Or(cmp.Compare(b.merit(), a.merit()), cmp.Compare(a.Name, b.Name))
	})
	return models, nil
}

// Running reports whether an Ollama answers at the endpoint.
func Running(ctx context.Context, endpoint providers.Endpoint) bool {
	_, err := list(ctx, endpoint)
	return err == nil
}

func isCloud(name string) bool {
	return strings.HasSuffix(name, ":cloud") || strings.HasSuffix(name, "-cloud")
}

// notLocal keeps the promise that nothing leaves the machine, which Ollama
// would break by passing the prompt on to its own service.
func notLocal(endpoint providers.Endpoint, name string) error {
	err := endpoint.Errorf(providers.ErrUnknownModel, "%s runs in Ollama's cloud", name)
	err.Advice = "name a local model, or use --provider openai-compatible to send code there"
	return err
}

type info struct {
	providers.Traits
	architecture string
	thinks       bool
}

func describe(ctx context.Context, endpoint providers.Endpoint, name string, limit int) (info, error) {
	if name == "" {
		models, err := list(ctx, endpoint)
		if err != nil {
			return info{}, err
		}
		if models = slices.DeleteFunc(models, installed.embeds); len(models) == 0 {
			err := endpoint.Errorf(providers.ErrUnknownModel, "no chat model is installed")
			err.Advice = "run `ollama pull " + suggested + "`"
			return info{}, err
		}
		name = models[0].Name
	}
	if isCloud(name) {
		return info{}, notLocal(endpoint, name)
	}
	var shown struct {
		installed
		Capabilities []string                   `json:"capabilities"`
		Info         map[string]json.RawMessage `json:"model_info"`
	}
	if err := endpoint.Call(ctx, "/api/show", map[string]string{"model": name}, &shown); err != nil {
		return info{}, advise(err, endpoint, name)
	}
	if shown.RemoteHost != "" {
		return info{}, notLocal(endpoint, name)
	}
	architecture := strings.Trim(string(shown.Info["general.architecture"]), `"`)
	trained, _ := strconv.Atoi(string(shown.Info[architecture+".context_length"]))
	parameters, _ := strconv.ParseFloat(string(shown.Info["general.parameter_count"]), 64)
	parameters = cmp.Or(parameters, providers.Parameters(shown.Details.Size), providers.Parameters(name))
	window := min(cmp.Or(max(trained, 0), firstContext), limit)
	return info{
		Traits:       providers.Traits{Name: name, Window: window, Small: providers.IsSmall(parameters, window), Sees: slices.Contains(shown.Capabilities, "vision")},
		architecture: architecture,
		thinks:       slices.Contains(shown.Capabilities, "thinking"),
	}, nil
}
