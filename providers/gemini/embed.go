package gemini

import (
	"context"

	"google.golang.org/genai"

	"poing/providers"
)

// dimensions is the smallest size that Google recommends, a quarter of the full one.
const dimensions = 768

// Embedder is one Gemini embedding model.
type Embedder struct {
	Endpoint providers.Endpoint
	Client   *genai.Client
	Model    string
}

// Name implements [providers.Embedder].
func (e Embedder) Name() string { return "gemini/" + e.Model }

// Embed implements [providers.Embedder]. The vectors are not of unit length.
func (e Embedder) Embed(ctx context.Context, purpose providers.Purpose, texts []string) ([][]float32, error) {
	config := &genai.EmbedContentConfig{TaskType: "RETRIEVAL_DOCUMENT", OutputDimensionality: new(int32(dimensions))}
	if purpose == providers.Query {
		config.TaskType = "CODE_RETRIEVAL_QUERY"
	}
	contents := make([]*genai.Content, len(texts))
	for i, text := range texts {
		contents[i] = genai.NewContentFromText(text, genai.RoleUser)
	}
	answer, err := e.Client.Models.EmbedContent(ctx, e.Model, contents, config)
	if err != nil {
		return nil, e.Endpoint.Explain(ctx, err)
	}
	var vectors [][]float32
	for _, embedding := range answer.Embeddings {
		if embedding != nil {
			vectors = append(vectors, embedding.Values)
		}
	}
	return vectors, nil
}
