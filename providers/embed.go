package providers

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Purpose says which side of a search a text is on.
type Purpose string

// The purposes of an embedding.
const (
	Query    Purpose = "query"
	Document Purpose = "document"
)

// Embedder turns texts into vectors.
type Embedder interface {
	// Embed returns one vector per text, in order, or [ErrNoEmbeddings].
	Embed(ctx context.Context, purpose Purpose, texts []string) ([][]float32, error)
	// Name identifies the model; vectors under different names do not compare.
	Name() string
}

// EmbedFunc is one request to a service's embedding model.
type EmbedFunc func(ctx context.Context, model string, purpose Purpose, texts []string) ([][]float32, error)

// embedBatch is within every service's limits on texts and tokens per request.
const embedBatch = 64

// NewEmbedder returns an embedder that takes any number of texts. It calls model
// once, when it is first needed, since that may ask the service. It never waits
// out a failure: ranking by words is better than a minute's delay.
func NewEmbedder(provider string, model func() (string, error), embed EmbedFunc) Embedder {
	return embedder{provider, sync.OnceValues(model), embed}
}

type embedder struct {
	provider string
	model    func() (string, error)
	embed    EmbedFunc
}

func (e embedder) Name() string {
	model, _ := e.model() // Embed reports the error
	return e.provider + "/" + model
}

func (e embedder) Embed(ctx context.Context, purpose Purpose, texts []string) ([][]float32, error) {
	model, err := e.model()
	if err != nil {
		return nil, err
	}
	all := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(slices.Clone(texts), embedBatch) {
		for i, text := range batch {
			batch[i] = neverEmpty(text)
		}
		vectors, err := e.embed(ctx, model, purpose, batch)
		if err != nil {
			return nil, err
		}
		all = append(all, vectors...)
		if len(vectors) != len(batch) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(all[0]) }) {
			return nil, fmt.Errorf("%s did not return one vector for each text; check POING_EMBEDDING_MODEL", e.Name())
		}
	}
	return all, nil
}
