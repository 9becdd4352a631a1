package gemini

import (
	"context"

	"google.golang.org/genai"

	"poing/providers"
)

// dimensions is the smallest size that Google recommends, a quarter of the full one.
const dimensions = 768

// Embeddings returns the service's embeddings. The vectors are not of unit length.
func Embeddings(endpoint providers.Endpoint, client *genai.Client) providers.EmbedFunc {
	return func(ctx context.Context, model string, purpose providers.Purpose, texts []string) ([][]float32, error) {
		config := &genai.EmbedContentConfig{TaskType: "RETRIEVAL_DOCUMENT", OutputDimensionality: new(int32(dimensions))}
		if purpose == providers.Query {
			config.TaskType = "CODE_RETRIEVAL_QUERY"
		}
		contents := make([]*genai.Content, len(texts))
		for i, text := range texts {
			contents[i] = genai.NewContentFromText(text, genai.RoleUser)
		}
		answer, err := client.Models.EmbedContent(ctx, model, contents, config)
		if err != nil {
			return nil, endpoint.Explain(ctx, err)
		}
		var vectors [][]float32
		for _, embedding := range answer.Embeddings {
			if embedding != nil {
				vectors = append(vectors, embedding.Values)
			}
		}
		return vectors, nil
	}
}
