// Package reply reads a model's answer: one JSON object, the same for every
// provider, in whatever the model wrapped around it.
package reply

import (
	_ "embed"
	"encoding/json"

	"poing/fixer/patch"
)

// Schema is the JSON Schema of a reply. Models write keys in its order.
//
//go:embed schema.json
var Schema json.RawMessage

// Reply is a model's answer. A missing list is empty.
type Reply struct {
	Summary  string       `json:"summary"`
	Lookups  []Lookup     `json:"lookups,omitempty"`
	Edits    []patch.Edit `json:"edits,omitempty"`
	Declined []Decline    `json:"declined,omitempty"`
	Answers  []Answer     `json:"answers,omitempty"`
	// Dispute says why an alarm about the edits is false. They stay as they are.
	Dispute string `json:"dispute,omitempty"`
}

// Lookup asks for more context. Kind is read, search, explain or run.
type Lookup struct {
	Kind  string `json:"kind"`
	Path  string `json:"path,omitempty"`
	Line  int    `json:"line,omitempty"`
	End   int    `json:"end,omitempty"` // the last line to read
	Query string `json:"query,omitempty"`
}

// Answer replies to a finding that is a question.
type Answer struct {
	Finding string `json:"finding"`
	Text    string `json:"text"`
}

// Decline says why a finding gets no edit.
type Decline struct {
	Finding string `json:"finding"`
	Reason  string `json:"reason"`
}
