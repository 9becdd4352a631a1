package agent

import (
	"cmp"
	"context"
	"errors"
	"unicode/utf8"

	"poing/fixer/reply"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/providers"
)

// A hosted agent's sandbox takes this much inline, in bytes.
const (
	maxAgentFile  = 900 << 10
	maxAgentFiles = 1800 << 10
)

type systemData struct{ CanRun, Pushed, Agent bool }

// say adds a turn of ours to the conversation.
func (a *Agent) say(text string) {
	a.messages = append(a.messages, providers.Message{Role: providers.User, Text: a.Report.Redact(text)})
}

// ask sends the conversation, and adds the answer to it. One that is too long
// starts afresh from the edits so far, and then shows less.
func (a *Agent) ask(ctx context.Context, t task.Task) (providers.Response, error) {
	response, err := a.client.Ask(ctx, a.request(), a.Sizes.Answer)
	for shrunk := 0; errors.Is(err, providers.ErrTooLong) && shrunk < 3; shrunk++ {
		if err := a.client.LoadTraits(ctx); err != nil {
			return response, err
		}
		if len(a.messages) == 1 {
			a.Sizes = a.Sizes.Halved()
		}
		a.Sizes = a.Sizes.Within(sizesFor(a.client.Traits.Window))
		if err := a.open(ctx, t); err != nil {
			return response, err
		}
		response, err = a.client.Ask(ctx, a.request(), a.Sizes.Answer)
	}
	visible := reply.Visible(response.Text)
	if response.Stop == providers.CutOff {
		visible, response.Native = brief.Ends(visible, 600), nil
	}
	a.continuation = response.Continuation
	a.messages = append(a.messages, providers.Message{Role: providers.Assistant, Text: cmp.Or(visible, "(nothing)"), Native: response.Native})
	return response, err
}

func (a *Agent) request() providers.Request {
	takesFiles := a.client.Traits.TakesFiles
	req := providers.Request{
		System:   render("system", systemData{CanRun: a.work != nil, Pushed: a.Pushed, Agent: takesFiles}),
		Messages: a.messages, Schema: reply.Schema, Described: !a.malformed, Continuation: a.continuation, Temperature: 0.2,
	}
	if takesFiles && a.continuation == "" {
		req.Files = a.wholeFiles(a.trial.draft)
	}
	return req
}

// wholeFiles returns, whole, the files that the first prompt shows parts of, or maps.
func (a *Agent) wholeFiles(d task.Draft) []providers.File {
	var files []providers.File
	room, shown := maxAgentFiles, a.TreeOf(d)
	for _, path := range a.likely {
		if content, err := shown.ReadFile(path); err == nil && utf8.Valid(content) && len(content) <= min(room, maxAgentFile) {
			files, room = append(files, providers.File{Path: path, Content: a.Report.Redact(string(content))}), room-len(content)
		}
	}
	return files
}
