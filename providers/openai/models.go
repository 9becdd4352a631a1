package openai

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"poing/providers"
)

// listed is an entry of /models, with what vLLM and llama.cpp add to it.
type listed struct {
	ID          string `json:"id"`
	MaxModelLen int    `json:"max_model_len"`
	Meta        struct {
		Context    int     `json:"n_ctx"`
		Parameters float64 `json:"n_params"`
	} `json:"meta"`
}

func list(ctx context.Context, endpoint providers.Endpoint) ([]listed, error) {
	var answer struct{ Data []listed }
	err := endpoint.Call(ctx, "/models", nil, &answer)
	return answer.Data, err
}

// OnlyModel describes the server's one chat model. Among several it does not guess.
func OnlyModel(ctx context.Context, endpoint providers.Endpoint) (providers.Traits, error) {
	models, err := list(ctx, endpoint)
	if err != nil {
		return providers.Traits{}, err
	}
	models = slices.DeleteFunc(models, func(m listed) bool { return providers.IsEmbedder(m.ID) })
	if len(models) != 1 {
		var names []string
		for _, model := range models {
			names = append(names, model.ID)
		}
		return providers.Traits{}, endpoint.Errorf(providers.ErrUnknownModel, "none was named, and the server lists %s", cmp.Or(strings.Join(names, ", "), "none"))
	}
	model := models[0]
	window := cmp.Or(model.MaxModelLen, model.Meta.Context, DefaultWindow)
	parameters := cmp.Or(model.Meta.Parameters, providers.Parameters(model.ID))
	return providers.Traits{Name: model.ID, Window: window, Small: providers.IsSmall(parameters, window)}, nil
}
