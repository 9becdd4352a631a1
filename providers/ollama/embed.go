package ollama

import (
	"context"
	"slices"
	"sync"
	"time"

	"poing/providers"
)

// Embedder is an installed embedding model.
type Embedder struct {
	endpoint providers.Endpoint
	model    func() (string, error)
}

// NewEmbedder returns the named model or, with no name, the best embedding
// model that is installed when it is first needed.
func NewEmbedder(endpoint providers.Endpoint, name string) *Embedder {
	return &Embedder{endpoint, sync.OnceValues(func() (string, error) {
		if isCloud(name) {
			return "", notLocal(endpoint, name)
		}
		if name != "" {
			return name, nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		models, err := list(ctx, endpoint)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(models, installed.embeds); i >= 0 {
			return models[i].Name, nil
		}
		return "", providers.ErrNoEmbeddings
	})}
}

// Name implements [providers.Embedder].
func (e *Embedder) Name() string {
	model, _ := e.model()
	return e.endpoint.Provider + "/" + model
}

// Embed implements [providers.Embedder]. A text that is longer than the model's
// window is embedded by its beginning.
func (e *Embedder) Embed(ctx context.Context, purpose providers.Purpose, texts []string) ([][]float32, error) {
	model, err := e.model()
	if err != nil {
		return nil, err
	}
	request := struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{model, providers.Prefixed(model, purpose, texts)}
	var answer struct{ Embeddings [][]float32 }
	err = e.endpoint.Call(ctx, "/api/embed", request, &answer)
	return answer.Embeddings, advise(err, e.endpoint, model)
}
