package ollama

import (
	"context"
	"slices"

	"poing/providers"
)

// EmbeddingModel returns the best embedding model that is installed.
func EmbeddingModel(ctx context.Context, endpoint providers.Endpoint) (string, error) {
	models, err := list(ctx, endpoint)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(models, installed.embeds); i >= 0 {
		return models[i].Name, nil
	}
	return "", providers.ErrNoEmbeddings
}

// Embeddings returns the server's embeddings. A text that is longer than the
// model's window is embedded by its beginning.
func Embeddings(endpoint providers.Endpoint) providers.EmbedFunc {
	return func(ctx context.Context, model string, purpose providers.Purpose, texts []string) ([][]float32, error) {
		if isCloud(model) {
			return nil, notLocal(endpoint, model)
		}
		request := struct {
			Model string   `json:"model"`
			Input []string `json:"input"`
		}{model, providers.Prefixed(model, purpose, texts)}
		var answer struct{ Embeddings [][]float32 }
		err := endpoint.Call(ctx, "/api/embed", request, &answer)
		return answer.Embeddings, advise(err, endpoint, model)
	}
}
