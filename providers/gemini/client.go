package gemini

import (
	"context"
	"fmt"
	"net/http"

	"google.golang.org/genai"

	"poing/providers"
	"poing/providers/internal/stream"
)

// NewClient returns a client of the Gemini API.
func NewClient(ctx context.Context, endpoint providers.Endpoint) (*genai.Client, error) {
	// Previews, aliases and agents exist only in v1beta.
	return newClient(ctx, endpoint, "v1beta", &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: endpoint.Key})
}

// NewVertexClient returns a client of Vertex AI. The endpoint authorizes its requests.
func NewVertexClient(ctx context.Context, endpoint providers.Endpoint, project, location string) (*genai.Client, error) {
	return newClient(ctx, endpoint, "v1beta1", &genai.ClientConfig{Backend: genai.BackendVertexAI, Project: project, Location: location})
}

// newClient gives the address and the API version, since the SDK would take
// each from the environment otherwise.
func newClient(ctx context.Context, endpoint providers.Endpoint, version string, config *genai.ClientConfig) (*genai.Client, error) {
	config.HTTPClient = &http.Client{Transport: asEvents{endpoint}}
	config.HTTPOptions = genai.HTTPOptions{BaseURL: endpoint.URL, APIVersion: version}
	client, err := genai.NewClient(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("setting up %s: %w", endpoint.Provider, err)
	}
	return client, nil
}

// asEvents hands the SDK a stream of bare data lines. It can read nothing else,
// not even a gateway's keep-alive comment.
type asEvents struct{ providers.Endpoint }

func (e asEvents) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := e.Client().Transport.RoundTrip(req)
	if err != nil || req.URL.Query().Get("alt") != "sse" {
		return resp, err
	}
	body, err := e.Events(resp)
	if err != nil {
		return nil, err
	}
	stream.Reframe(resp, body.Events, func(event []byte) string { return "data: " + string(event) })
	return resp, nil
}
