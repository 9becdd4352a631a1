package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/pkoukk/tiktoken-go"
	vocabulary "github.com/pkoukk/tiktoken-go-loader"
)

// meter stands in front of a model server and keeps each chat, so that every
// tool's tokens are counted in the same way, whatever the tool says.
type meter struct {
	*httptest.Server
	mu    sync.Mutex
	chats []chat
}

type chat struct{ request, response []byte }

func (b *bench) meter(server string) *meter {
	target, err := url.Parse(server)
	b.check(err)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	m := &meter{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // the server refuses half a request
		r.Body = io.NopCloser(bytes.NewReader(request))
		response := httptest.NewRecorder()
		if proxy.ServeHTTP(response, r); response.Code == http.StatusOK && strings.Contains(r.URL.Path, "/chat") {
			b.Logf("the model answered: %.1500s", response.Body)
			m.mu.Lock()
			m.chats = append(m.chats, chat{request, response.Body.Bytes()})
			m.mu.Unlock()
		}
		w.Header().Set("Content-Type", response.Header().Get("Content-Type"))
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Bytes())
	}))
	b.Cleanup(m.Close)
	return m
}

// take returns the chats since it was last called.
func (m *meter) take() (chats []chat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	chats, m.chats = m.chats, nil
	return chats
}

var tokenizer = sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
	tiktoken.SetBpeLoader(vocabulary.NewOfflineLoader())
	return tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE)
})

// inputTokens counts a request to OpenAI's API: its messages, and the schema
// that the answer is held to, which hosted models also charge for.
func (b *bench) inputTokens(c chat) int {
	var request struct {
		Messages []struct{ Content string }
		Format   json.RawMessage `json:"response_format"`
	}
	b.check(json.Unmarshal(c.request, &request))
	encoding, err := tokenizer()
	b.check(err)
	tokens := len(encoding.EncodeOrdinary(string(request.Format)))
	for _, message := range request.Messages {
		tokens += len(encoding.EncodeOrdinary(message.Content))
	}
	return tokens
}

// ollamaTokens returns the tokens in and out, as Ollama counted them.
func (b *bench) ollamaTokens(c chat) (tokens int) {
	for decoder := json.NewDecoder(bytes.NewReader(c.response)); decoder.More(); {
		var part struct {
			In  int `json:"prompt_eval_count"`
			Out int `json:"eval_count"`
		}
		b.check(decoder.Decode(&part))
		tokens += part.In + part.Out
	}
	return tokens
}
