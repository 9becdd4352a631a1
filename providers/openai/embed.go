package openai

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
)

// Embedder is an embedding model of a service.
type Embedder struct {
	endpoint providers.Endpoint
	client   *sdk.Client
	model    func() (string, error)
}

// NewEmbedder returns the named model or, with no name, the first embedding
// model that the server lists when it is first needed.
func NewEmbedder(endpoint providers.Endpoint, name string) *Embedder {
	return &Embedder{endpoint, newClient(endpoint), sync.OnceValues(func() (string, error) {
		if name != "" {
			return name, nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		models, err := list(ctx, endpoint)
		if errors.Is(err, providers.ErrKey) || errors.Is(err, providers.ErrUnreachable) {
			return "", err
		}
		if i := slices.IndexFunc(models, func(m listed) bool { return providers.IsEmbedder(m.ID) }); i >= 0 {
			return models[i].ID, nil
		}
		return "", providers.ErrNoEmbeddings
	})}
}

// Name implements [providers.Embedder].
func (e *Embedder) Name() string {
	model, _ := e.model()
	return e.endpoint.Provider + "/" + model
}

// Embed implements [providers.Embedder].
func (e *Embedder) Embed(ctx context.Context, purpose providers.Purpose, texts []string) ([][]float32, error) {
	model, err := e.model()
	if err != nil {
		return nil, err
	}
	answer, err := e.client.CreateEmbeddings(ctx, sdk.EmbeddingRequestStrings{
		Model: sdk.EmbeddingModel(model), Input: providers.Prefixed(model, purpose, texts),
	})
	if err != nil {
		return nil, e.endpoint.Explain(ctx, err)
	}
	slices.SortStableFunc(answer.Data, func(a, b sdk.Embedding) int { return cmp.Compare(a.Index, b.Index) })
	vectors := make([][]float32, len(answer.Data))
	for i, item := range answer.Data {
		vectors[i] = item.Embedding
	}
	return vectors, nil
}
