package openai

import (
	"cmp"
	"context"
	"errors"
	"slices"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
)

// EmbeddingModel returns the first embedding model that the server lists. Many
// servers have no list, and so none.
func EmbeddingModel(ctx context.Context, endpoint providers.Endpoint) (string, error) {
	models, err := list(ctx, endpoint)
	if errors.Is(err, providers.ErrKey) || errors.Is(err, providers.ErrUnreachable) {
		return "", err
	}
	if i := slices.IndexFunc(models, func(m listed) bool { return providers.IsEmbedder(m.ID) }); i >= 0 {
		return models[i].ID, nil
	}
	return "", providers.ErrNoEmbeddings
}

// Embeddings returns the service's embeddings.
func Embeddings(endpoint providers.Endpoint) providers.EmbedFunc {
	return func(ctx context.Context, model string, purpose providers.Purpose, texts []string) ([][]float32, error) {
		answer, err := newClient(endpoint).CreateEmbeddings(ctx, sdk.EmbeddingRequestStrings{
			Model: sdk.EmbeddingModel(model), Input: providers.Prefixed(model, purpose, texts),
		})
		if err != nil {
			return nil, endpoint.Explain(ctx, err)
		}
		slices.SortStableFunc(answer.Data, func(a, b sdk.Embedding) int { return cmp.Compare(a.Index, b.Index) })
		vectors := make([][]float32, len(answer.Data))
		for i, item := range answer.Data {
			vectors[i] = item.Embedding
		}
		return vectors, nil
	}
}
