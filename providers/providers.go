// Package providers defines what Poing needs from a model service. Each
// sub-package adapts one service; retries and fallback are written once, here.
package providers

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Model answers prompts.
type Model interface {
	// Generate returns the model's next message. Usage is filled in as far as
	// it is known even when an error is returned. A service's failure is an
	// [*Error]; after [ErrTooLong], Traits may report a smaller window.
	Generate(ctx context.Context, req Request) (Response, error)
	// Traits says what the model can take.
	Traits(ctx context.Context) (Traits, error)
}

// Traits describes a model, so that the prompt can be sized to it.
type Traits struct {
	Name       string
	Window     int  // tokens of prompt and answer together
	Small      bool // needs a short prompt and a simple task
	TakesFiles bool // works on Request.Files in a sandbox of its own
	Sees       bool // takes images
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role   Role
	Text   string
	Images []Image // only for a model whose Traits say that it sees
	// Native is an assistant's turn as the provider sent it, reasoning
	// included. Only the provider and model that wrote it read it.
	Native json.RawMessage
}

// Image is a picture in a user's turn.
type Image struct {
	MediaType string // such as image/png
	Data      []byte
}

// File is a repository file handed to an agent.
type File struct {
	Path    string
	Content string
}

// Request is a whole conversation, which ends with a user's message.
type Request struct {
	System          string
	Messages        []Message
	Schema          json.RawMessage // JSON Schema of the answer; nil for free text
	MaxOutputTokens int             // reasoning included; 0 for the usual limit
	Temperature     float64         // only local models follow it
	TokensLeft      int             // of the run's budget, for agents that spend on their own
	Files           []File
	Continuation    string // from the previous Response
	// Described says that System gives the answer's shape. Schema is then left
	// out wherever it would be paid for as input, and only JSON is asked for.
	Described bool
}

// Text joins everything that a request puts before the model.
func (r Request) Text() string {
	var text strings.Builder
	text.WriteString(r.System)
	for _, message := range r.Messages {
		text.WriteString("\n" + message.Text)
	}
	return text.String()
}

// Stop says why a model stopped writing.
type Stop string

// The reasons to stop.
const (
	Done    Stop = "done"
	CutOff  Stop = "cut off" // Text is incomplete and must not be used
	Refused Stop = "refused" // a refusal or safety block; Text holds the reason
)

// Response is a model's message.
type Response struct {
	Text         string
	Stop         Stop
	Model        string // the model that answered, which may be a fallback
	Continuation string
	Native       json.RawMessage // for the next request's Message
	Usage        Usage
}

// Usage counts what was spent. InputTokens includes those read from the cache
// and written to it, and OutputTokens includes reasoning.
type Usage struct {
	ModelCalls   int `json:"modelCalls"`
	InputTokens  int `json:"inputTokens"`
	CachedTokens int `json:"cachedTokens"`
	OutputTokens int `json:"outputTokens"`
	// CacheWriteTokens are counted by the services that charge more for them.
	CacheWriteTokens int `json:"cacheWriteTokens,omitempty"`
	// CostUSD is 0 where the price is not known.
	CostUSD float64 `json:"costUSD,omitempty"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.ModelCalls += other.ModelCalls
	u.InputTokens += other.InputTokens
	u.CachedTokens += other.CachedTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
}

// Tokens is what counts against a budget.
func (u Usage) Tokens() int { return u.InputTokens + u.OutputTokens }

// BytesPerToken is a cautious ratio for source code, used to size prompts.
const BytesPerToken = 3

// EstimateTokens guesses, on the high side, how many tokens text takes.
func EstimateTokens(text string) int { return (len(text) + BytesPerToken - 1) / BytesPerToken }

// Dollars writes an amount in cents, or in hundredths of one where those would hide it.
func Dollars(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return fmt.Sprintf("$%.4f", max(amount, 0.0001))
	}
	return fmt.Sprintf("$%.2f", amount)
}
