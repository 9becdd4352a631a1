package providers

import (
	"context"
	"encoding/json"
	"slices"
)

// OwnTurns returns a model that signs each [Response.Native] as author's, and
// gets back only those. Another model's reasoning would be refused.
func OwnTurns(model Model, author string) Model { return ownTurns{model, author} }

type ownTurns struct {
	Model
	author string
}

type signedTurn struct {
	Author string          `json:"author"`
	Turn   json.RawMessage `json:"turn"`
}

func (m ownTurns) Generate(ctx context.Context, req Request) (Response, error) {
	req.Messages = slices.Clone(req.Messages)
	for i, message := range req.Messages {
		var signed signedTurn
		if json.Unmarshal(message.Native, &signed) != nil || signed.Author != m.author {
			signed.Turn = nil
		}
		req.Messages[i].Native = signed.Turn
	}
	resp, err := m.Model.Generate(ctx, req)
	turn := resp.Native
	// Services refuse a turn that is unfinished or holds reasoning alone.
	if resp.Native = nil; err == nil && turn != nil && resp.Stop == Done && neverEmpty(resp.Text) == resp.Text {
		resp.Native, err = json.Marshal(signedTurn{m.author, turn})
	}
	return resp, err
}
