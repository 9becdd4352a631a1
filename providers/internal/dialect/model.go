package dialect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"poing/providers"
)

// An adapter returns these beside the usage of an answer that is of no use.
var (
	// ErrOnlyReasoning says that a format kept the model from ever ending its
	// reasoning, so that the server filed the answer there.
	ErrOnlyReasoning = errors.New("the answer holds only reasoning")
	// ErrRecited says that the answer was blocked for repeating published text.
	ErrRecited = errors.New("the answer was blocked (RECITATION)")
)

// Google advises a different prompt after a recitation.
const (
	maxRecitations = 2
	recitationNote = "\n\nAn answer to this was blocked for repeating published text. Quote as little as you can, and write new code in your own way."
)

// Send makes one call to a service.
type Send func(context.Context, Request) (providers.Response, error)

// Model is a [providers.Model] that adapts to its service.
type Model struct {
	Name string
	Send Send
	// Describe names the model when Name is empty. It is called once.
	Describe func(context.Context) (providers.Traits, error)
	Notify   func(string) // hears of what the user asked for and cannot have
	Dialect  Dialect      // to start with; mu guards it

	mu    sync.Mutex
	small bool
}

// Traits implements [providers.Model].
func (m *Model) Traits(ctx context.Context) (providers.Traits, error) {
	traits, _, err := m.state(ctx)
	return traits, err
}

func (m *Model) state(ctx context.Context) (providers.Traits, Dialect, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Name == "" {
		traits, err := m.Describe(ctx)
		if err != nil {
			return traits, Dialect{}, err
		}
		m.Name, m.small, m.Dialect.Window = traits.Name, traits.Small, traits.Window
	}
	d := m.Dialect
	small := m.small || providers.IsSmall(providers.Parameters(m.Name), d.Window)
	return providers.Traits{Name: m.Name, Window: d.Window, Small: small, Sees: d.Sees}, d, nil
}

// Generate implements [providers.Model].
func (m *Model) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	traits, d, err := m.state(ctx)
	if err != nil {
		return providers.Response{}, err
	}
	var usage providers.Usage
	for recitations := 0; ; {
		resp, err := m.send(ctx, traits.Name, req, d)
		usage.Add(resp.Usage)
		resp.Usage = usage
		if errors.Is(err, ErrRecited) {
			if recitations++; recitations > maxRecitations {
				resp.Stop, resp.Text = providers.Refused, err.Error()
				return resp, nil
			}
			req.Messages = slices.Clone(req.Messages)
			req.Messages[len(req.Messages)-1].Text += recitationNote
			continue
		}
		next, again := d.after(err, req)
		m.learn(d, next)
		if d = next; !again {
			return resp, err
		}
	}
}

func (m *Model) send(ctx context.Context, name string, req providers.Request, d Dialect) (providers.Response, error) {
	adapted, err := d.apply(name, req)
	if err != nil {
		return providers.Response{}, err
	}
	resp, err := m.Send(ctx, adapted)
	resp.Model = cmp.Or(resp.Model, name)
	if errors.Is(err, providers.ErrBrokeOff) { // it is paid for all the same
		resp.Usage.ModelCalls = 1
	}
	if resp.Usage.ModelCalls > 0 && resp.Usage.Tokens() == 0 { // a budget must hold where the server counts nothing
		resp.Usage.InputTokens, resp.Usage.OutputTokens = providers.EstimateTokens(req.Text()), providers.EstimateTokens(resp.Text)
	}
	return resp, err
}

func (m *Model) learn(before, after Dialect) {
	if before == after {
		return
	}
	m.mu.Lock()
	m.Dialect = after
	m.mu.Unlock()
	if before.Sees && !after.Sees {
		m.Notify(m.Name + " refused the images, so they are not read")
	}
	if before.Effort != after.Effort {
		m.Notify(fmt.Sprintf("%s refused the reasoning effort %s; going on with %s", m.Name, before.Effort, cmp.Or(after.Effort, "its own")))
	}
}
