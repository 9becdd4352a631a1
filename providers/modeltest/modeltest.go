// Package modeltest is a scripted model behind the OpenAI chat API. It serves
// tests of Poing's own logic and is never part of the shipped binary.
package modeltest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/sashabaranov/go-openai"

	"poing/providers"
)

// Answer returns the reply to a prompt, which is the whole conversation as one
// text. Calls count from 0, and may overlap.
type Answer func(call int, prompt string) string

// Replies answers with each reply in turn, and then with the last again.
func Replies(replies ...string) Answer {
	return func(call int, _ string) string { return replies[min(call, len(replies)-1)] }
}

// Server is a running scripted model.
type Server struct {
	*httptest.Server
	answer  Answer
	mu      sync.Mutex
	prompts []string
}

// Start starts a server on loopback. The caller closes it.
func Start(answer Answer) *Server {
	s := &Server{answer: answer}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	s.Server = httptest.NewServer(mux)
	return s
}

// Flags points poing at the server.
func (s *Server) Flags() []string {
	return []string{"--provider", "openai-compatible", "--api-base", s.URL + "/v1", "--model", "scripted"}
}

// Prompts returns every prompt so far.
func (s *Server) Prompts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.prompts...)
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model    string
		Messages []openai.ChatCompletionMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var prompt strings.Builder
	for _, message := range req.Messages {
		for _, part := range message.MultiContent {
			prompt.WriteString(part.Text)
		}
		prompt.WriteString(message.Content + "\n")
	}
	s.mu.Lock()
	call := len(s.prompts)
	s.prompts = append(s.prompts, prompt.String())
	s.mu.Unlock()

	text := s.answer(call, prompt.String())
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{
		Model: req.Model,
		Choices: []openai.ChatCompletionChoice{{
			Message:      openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: text},
			FinishReason: openai.FinishReasonStop,
		}},
		Usage: openai.Usage{
			PromptTokens:     providers.EstimateTokens(prompt.String()),
			CompletionTokens: providers.EstimateTokens(text),
		},
	})
}
