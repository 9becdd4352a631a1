package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"poing/providers"
)

// completion gathers the chunks of a chat's answer. A whole answer is its own one chunk.
type completion struct {
	begun                             bool
	model, fingerprint, refusal       string
	finish                            sdk.FinishReason
	text, reasoning, reasoningContent strings.Builder
	details                           []detail
	usage                             chatUsage
}

// reasoning has a field for each name that servers give it. It goes back as it came.
type reasoning struct {
	Reasoning string   `json:"reasoning,omitempty"`
	Content   string   `json:"reasoning_content,omitempty"`
	Details   []detail `json:"reasoning_details,omitempty"`
}

// detail is a block of reasoning as OpenRouter passes it on.
type detail struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

type chatUsage struct {
	Prompt     int                            `json:"prompt_tokens"`
	Completion int                            `json:"completion_tokens"`
	Details    sdk.ResponseInputTokensDetails `json:"prompt_tokens_details"`
	bill
}

func (u chatUsage) counted() providers.Usage {
	return providers.Usage{
		ModelCalls: 1, InputTokens: u.Prompt, OutputTokens: u.Completion,
		CachedTokens: u.Details.CachedTokens, CacheWriteTokens: u.Details.CacheWriteTokens, CostUSD: u.dollars(),
	}
}

// bill is what OpenRouter adds to the usage.
type bill struct {
	Cost   json.RawMessage `json:"cost"` // other services have an object here
	OwnKey bool            `json:"is_byok"`
	Costs  struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (b bill) dollars() (cost float64) {
	_ = json.Unmarshal(b.Cost, &cost)
	if b.OwnKey { // the cost is only the fee
		cost += b.Costs.Upstream
	}
	return max(cost, 0)
}

type delta struct {
	Content content `json:"content"`
	Refusal string  `json:"refusal"`
	reasoning
}

// content is a string, or a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []sdk.ChatMessagePart
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c += content(part.Text)
	}
	return err
}

func (c *completion) add(event json.RawMessage) error {
	var chunk struct {
		Model       string
		Fingerprint string `json:"system_fingerprint"`
		Choices     []struct {
			Delta, Message *delta
			Finish         sdk.FinishReason `json:"finish_reason"`
		}
		Usage *chatUsage
		Groq  struct{ Usage *chatUsage } `json:"x_groq"`
	}
	if err := json.Unmarshal(event, &chunk); err != nil {
		return err
	}
	c.model, c.fingerprint = cmp.Or(chunk.Model, c.model), cmp.Or(chunk.Fingerprint, c.fingerprint)
	c.usage = *cmp.Or(chunk.Usage, chunk.Groq.Usage, &c.usage)
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	said := cmp.Or(choice.Delta, choice.Message, &delta{})
	c.begun, c.finish = true, cmp.Or(choice.Finish, c.finish)
	c.refusal += said.Refusal
	c.text.WriteString(string(said.Content))
	c.reasoning.WriteString(said.Reasoning)
	c.reasoningContent.WriteString(said.reasoning.Content)
	for _, piece := range said.Details {
		c.addDetail(piece)
	}
	return nil
}

// addDetail joins the pieces of a block, since its signature is of the whole.
func (c *completion) addDetail(piece detail) {
	if n := len(c.details); n > 0 && piece.Data == "" {
		if last := &c.details[n-1]; last.Type == piece.Type && last.Index == piece.Index {
			last.Text += piece.Text
			last.Summary += piece.Summary
			last.Signature = cmp.Or(piece.Signature, last.Signature)
			return
		}
	}
	c.details = append(c.details, piece)
}

func (c *completion) thought() bool { return c.reasoning.Len()+c.reasoningContent.Len() > 0 }

func (c *completion) native() (json.RawMessage, error) {
	switch {
	case len(c.details) > 0: // they hold the text as well
		return json.Marshal(reasoning{Details: c.details})
	case c.thought():
		return json.Marshal(reasoning{Reasoning: c.reasoning.String(), Content: c.reasoningContent.String()})
	}
	return nil, nil
}
