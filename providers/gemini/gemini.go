// Package gemini adapts Google's Gemini models, in the Gemini API and in Vertex AI.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/genai"

	"poing/providers"
	"poing/providers/internal/dialect"
	"poing/providers/internal/schema"
)

// Window is the input limit of the current Gemini models.
const Window = 1 << 20

// Service is Gemini at one address.
type Service struct {
	Endpoint providers.Endpoint
	Client   *genai.Client
}

// Send is a [dialect.Send].
func (s Service) Send(ctx context.Context, req dialect.Request) (providers.Response, error) {
	config, err := newConfig(req)
	if err != nil {
		return providers.Response{}, err
	}
	contents := make([]*genai.Content, len(req.Messages))
	for i, message := range req.Messages {
		contents[i] = newContent(message)
	}
	var whole answer
	for chunk, err := range s.Client.Models.GenerateContentStream(ctx, req.Model, contents, config) {
		if err != nil {
			return providers.Response{}, s.Endpoint.Explain(ctx, err)
		}
		whole.add(chunk)
	}
	return s.read(&whole)
}

func newConfig(req dialect.Request) (*genai.GenerateContentConfig, error) {
	config := &genai.GenerateContentConfig{
		MaxOutputTokens:       int32(req.MaxOutputTokens),
		AutomaticContinuation: new(false), // else the SDK spends outside the budget
		// Their summaries keep the stream from falling silent.
		ThinkingConfig: &genai.ThinkingConfig{IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(req.Dialect.Effort))},
	}
	if req.Dialect.Effort == "max" {
		config.ThinkingConfig.ThinkingLevel = genai.ThinkingLevelXhigh
	} else if req.Dialect.NoReplay && req.Dialect.Effort == "" {
		config.ThinkingConfig = nil
	}
	if req.System != "" {
		config.SystemInstruction = genai.NewContentFromText(req.System, genai.RoleUser)
	}
	if req.Schema != nil || req.JSON {
		config.ResponseMIMEType = "application/json"
	}
	if req.Schema != nil {
		ordered, err := schema.Ordered(req.Schema)
		if err != nil {
			return nil, err
		}
		config.ResponseJsonSchema = ordered
	}
	return config, nil
}

func newContent(message providers.Message) *genai.Content {
	content := &genai.Content{Role: genai.RoleUser}
	if message.Role == providers.Assistant {
		content.Role = genai.RoleModel
	}
	if json.Unmarshal(message.Native, &content.Parts) == nil && len(content.Parts) > 0 {
		return content
	}
	for _, image := range message.Images {
		content.Parts = append(content.Parts, genai.NewPartFromBytes(image.Data, image.MediaType))
	}
	content.Parts = append(content.Parts, genai.NewPartFromText(message.Text))
	return content
}

// answer gathers the chunks of a stream.
type answer struct {
	model     string
	usage     genai.GenerateContentResponseUsageMetadata
	blocked   genai.BlockedReason
	finish    genai.FinishReason
	text      strings.Builder
	signature []byte // stands for the model's thoughts; it may come on an empty part
}

func (a *answer) add(chunk *genai.GenerateContentResponse) {
	a.model = cmp.Or(chunk.ModelVersion, a.model)
	a.usage = *cmp.Or(chunk.UsageMetadata, &a.usage)
	if chunk.PromptFeedback != nil {
		a.blocked = cmp.Or(chunk.PromptFeedback.BlockReason, a.blocked)
	}
	if len(chunk.Candidates) == 0 {
		return
	}
	candidate := chunk.Candidates[0]
	a.finish = cmp.Or(candidate.FinishReason, a.finish)
	for _, part := range cmp.Or(candidate.Content, &genai.Content{}).Parts {
		if part != nil && !part.Thought {
			a.text.WriteString(part.Text)
		}
		if part != nil && len(part.ThoughtSignature) > 0 {
			a.signature = part.ThoughtSignature
		}
	}
}

func (s Service) read(a *answer) (resp providers.Response, err error) {
	resp = providers.Response{Model: a.model, Usage: providers.Usage{
		ModelCalls: 1, InputTokens: int(a.usage.PromptTokenCount), CachedTokens: int(a.usage.CachedContentTokenCount),
		OutputTokens: int(a.usage.CandidatesTokenCount + a.usage.ThoughtsTokenCount),
	}}
	if a.blocked != "" {
		resp.Stop, resp.Text = providers.Refused, fmt.Sprintf("the prompt was blocked (%s)", a.blocked)
		return resp, nil
	}
	switch a.finish {
	case genai.FinishReasonStop:
		resp.Stop, resp.Text = providers.Done, a.text.String()
		// This is the turn as it comes when it is not streamed.
		resp.Native, err = json.Marshal([]*genai.Part{{Text: resp.Text, ThoughtSignature: a.signature}})
	case genai.FinishReasonMaxTokens, "CONTINUATION":
		resp.Stop, resp.Text = providers.CutOff, a.text.String()
	case genai.FinishReasonRecitation:
		err = dialect.ErrRecited
	case genai.FinishReasonSafety, genai.FinishReasonLanguage, genai.FinishReasonBlocklist, genai.FinishReasonProhibitedContent, genai.FinishReasonSPII:
		resp.Stop, resp.Text = providers.Refused, fmt.Sprintf("the answer was blocked (%s)", a.finish)
	default:
		err = s.Endpoint.Errorf(providers.ErrBrokeOff, "%s", cmp.Or(a.finish, "no reason given"))
	}
	return resp, err
}
