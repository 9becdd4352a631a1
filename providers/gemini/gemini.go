// Package gemini adapts Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/genai"

	"poing/providers"
	"poing/providers/internal/schema"
)

// Window is the input limit of the current Gemini models.
const Window = 1 << 20

// NewClient returns a client whose key, address, back end and API version are
// all given, since the SDK would take each from the environment otherwise.
func NewClient(ctx context.Context, endpoint providers.Endpoint) (*genai.Client, error) {
	client, err := genai.NewClient(ctx, &genai.ClientConfig{
		Backend:    genai.BackendGeminiAPI,
		APIKey:     endpoint.Key,
		HTTPClient: endpoint.Client(),
		// Previews, aliases and agents exist only in v1beta.
		HTTPOptions: genai.HTTPOptions{BaseURL: endpoint.URL, APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, fmt.Errorf("setting up %s: %w", endpoint.Provider, err)
	}
	return client, nil
}

// Model is one Gemini model.
type Model struct {
	Endpoint providers.Endpoint
	Client   *genai.Client
	Name     string
}

// Traits implements [providers.Model].
func (m Model) Traits(context.Context) (providers.Traits, error) {
	return providers.Traits{Name: m.Name, Window: Window}, nil
}

// Generate implements [providers.Model].
func (m Model) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	config := &genai.GenerateContentConfig{
		MaxOutputTokens:       int32(req.MaxOutputTokens),
		AutomaticContinuation: new(false), // else the SDK spends outside the budget
	}
	if req.System != "" {
		config.SystemInstruction = genai.NewContentFromText(req.System, genai.RoleUser)
	}
	if req.Schema != nil {
		ordered, err := schema.Ordered(req.Schema)
		if err != nil {
			return providers.Response{}, err
		}
		config.ResponseMIMEType, config.ResponseJsonSchema = "application/json", ordered
	}
	var contents []*genai.Content
	for _, message := range req.Messages {
		role := genai.Role(genai.RoleUser)
		if message.Role == providers.Assistant {
			role = genai.RoleModel
		}
		contents = append(contents, genai.NewContentFromText(message.Text, role))
	}
	answer, err := m.Client.Models.GenerateContent(ctx, m.Name, contents, config)
	if err != nil {
		return providers.Response{}, m.Endpoint.Explain(ctx, err)
	}
	return m.read(answer)
}

func (m Model) read(answer *genai.GenerateContentResponse) (providers.Response, error) {
	resp := providers.Response{Model: cmp.Or(answer.ModelVersion, m.Name), Usage: providers.Usage{ModelCalls: 1}}
	if usage := answer.UsageMetadata; usage != nil {
		resp.Usage.InputTokens = int(usage.PromptTokenCount)
		resp.Usage.CachedTokens = int(usage.CachedContentTokenCount)
		resp.Usage.OutputTokens = int(usage.CandidatesTokenCount + usage.ThoughtsTokenCount)
	}
	if feedback := answer.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
		resp.Stop, resp.Text = providers.Refused, fmt.Sprintf("the prompt was blocked (%s)", feedback.BlockReason)
		return resp, nil
	}
	if len(answer.Candidates) == 0 || answer.Candidates[0] == nil {
		return resp, m.Endpoint.Errorf(providers.ErrBrokeOff, "it holds no message")
	}
	candidate := answer.Candidates[0]
	switch reason := candidate.FinishReason; reason {
	case genai.FinishReasonStop:
		resp.Stop, resp.Text = providers.Done, text(candidate.Content)
	case genai.FinishReasonMaxTokens, "CONTINUATION":
		resp.Stop, resp.Text = providers.CutOff, text(candidate.Content)
	case genai.FinishReasonSafety, genai.FinishReasonRecitation, genai.FinishReasonLanguage,
		genai.FinishReasonBlocklist, genai.FinishReasonProhibitedContent, genai.FinishReasonSPII:
		resp.Stop, resp.Text = providers.Refused, fmt.Sprintf("the answer was blocked (%s)", reason)
	default:
		return resp, m.Endpoint.Errorf(providers.ErrBrokeOff, "%s", cmp.Or(reason, "no reason given"))
	}
	return resp, nil
}

// text is the SDK's Text without its warnings on standard error.
func text(content *genai.Content) string {
	if content == nil {
		return ""
	}
	var out strings.Builder
	for _, part := range content.Parts {
		if part != nil && !part.Thought {
			out.WriteString(part.Text)
		}
	}
	return out.String()
}
