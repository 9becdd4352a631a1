package providers

import (
	"strconv"
	"strings"
	"unicode"

	"poing/internal/lazy"
)

// This file holds what can be told about an open-weight model, whoever serves it.

// IsSmall reports whether a model needs a short prompt and a simple task. A
// count of 0 means that it is unknown.
func IsSmall(parameters float64, window int) bool {
	return parameters > 0 && parameters < 10e9 || window < 16<<10
}

var sizePattern = lazy.Regexp(`(?i)(?:^|[-_:/ ])(\d+(?:\.\d+)?)([bm])(?:$|[-_:. ])`)

// Parameters reads the size in a name such as "qwen2.5-coder:7b", or returns 0.
func Parameters(name string) float64 {
	m := sizePattern().FindStringSubmatch(name)
	if m == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	if strings.EqualFold(m[2], "b") {
		return n * 1e9
	}
	if n < 20 { // "-1m" is a context length
		return 0
	}
	return n * 1e6
}

// MinContext is the least that a server is set to. One that read less of a
// prompt dropped whole messages.
const MinContext = 512

// WasCut reports whether a server that read so many tokens must have dropped part
// of the prompt. Every tokenizer spends a token on each word, number and
// free-standing sign; a tenth is allowed for the exceptions.
func WasCut(prompt string, read int) bool {
	least := 0
	for field := range strings.FieldsSeq(prompt) {
		words := strings.FieldsFunc(field, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
		least += max(len(words), 1)
	}
	return read > 0 && read < least*9/10
}

// IsEmbedder reports whether a name is that of a well-known kind of embedding model.
func IsEmbedder(name string) bool {
	return mentions(name, "embed", "minilm", "bge-", "e5-", "gte-", "mpnet") && !mentions(name, "rerank")
}

// Prefixed puts before each text the words that the model was trained to expect there.
func Prefixed(model string, purpose Purpose, texts []string) []string {
	var query, document string
	switch {
	case mentions(model, "nomic-embed-text"):
		query, document = "search_query: ", "search_document: "
	case mentions(model, "e5-"):
		query, document = "query: ", "passage: "
	case mentions(model, "mxbai-embed"):
		query = "Represent this sentence for searching relevant passages: "
	}
	prefix := map[Purpose]string{Query: query, Document: document}[purpose]
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = prefix + text
	}
	return out
}
