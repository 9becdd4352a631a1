// Package catalog knows the providers by name, chooses one and connects to it.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"poing/config"
	"poing/providers"
	"poing/providers/internal/price"
)

// Options say who wants which model.
type Options struct {
	// Pause asks for a [providers.OutageError] in place of a long wait.
	Pause bool
	// Operator holds the flags. What they leave open comes from their
	// variables, such as POING_PROVIDER, and then from Repo.
	Operator config.Provider
	Repo     config.Fix
	Getenv   func(string) string // nil: the process's environment
	Memo     providers.Memo      // optional
	Notify   func(string)        // optional; hears of waits, fallbacks and ignored settings
}

// Connection is a provider, ready for one run. It lasts as long as the context
// that it was opened with.
type Connection struct {
	Name     string
	Model    providers.Model    // nil for the provider "none"
	Embedder providers.Embedder // nil if the provider is known to have no embeddings
	unpriced *unpriced
}

// backoff is the first wait after a failure for which the service names none.
var backoff = time.Second

// Open chooses the provider and checks its settings. It sends nothing, except
// that "auto" with no key asks whether Ollama is running, and "vertex" with no
// credentials file asks whether it is on Google Cloud.
func Open(ctx context.Context, opts Options) (Connection, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Notify == nil {
		opts.Notify = func(string) {}
	}
	choice, err := opts.choose(ctx)
	if err != nil {
		return Connection{}, err
	}
	if choice.Name == none {
		return Connection{Name: none}, nil
	}
	preset, _ := presetNamed(choice.Name)
	endpoint, err := opts.endpoint(preset, choice.APIBase)
	if err != nil {
		return Connection{}, err
	}
	if preset.ambient && endpoint.Key == "" && !choice.byOperator {
		return Connection{}, fmt.Errorf("%s: poing.json alone cannot put this machine's cloud credentials to use; pass --provider %[1]s", preset.name)
	}
	l := link{opts, preset, endpoint, providers.Retrier{Notify: opts.Notify, Backoff: backoff, Pause: opts.Pause}, choice.ReasoningEffort}
	service, err := preset.connect(ctx, l)
	if err != nil {
		return Connection{}, err
	}
	conn := Connection{Name: preset.name, unpriced: &unpriced{capped: opts.Repo.MaxCost > 0, notify: opts.Notify}}
	if conn.Model, err = l.models(choice, service, conn.unpriced.add); err != nil {
		return Connection{}, err
	}
	switch name := cmp.Or(opts.env("POING_EMBEDDING_MODEL"), preset.embeddingModel); {
	case name == none || service.embed == nil:
	case name != "":
		conn.Embedder = providers.NewEmbedder(preset.name, func() (string, error) { return name, nil }, service.embed)
	case preset.selfHosted:
		conn.Embedder = providers.NewEmbedder(preset.name, func() (string, error) {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			return service.embeddingModel(ctx, endpoint)
		}, service.embed)
	}
	return conn, nil
}

// models returns the chosen model, with its fallbacks behind it.
func (l link) models(c choice, s service, unpriced func(model string)) (providers.Model, error) {
	names := []string{cmp.Or(c.Model, l.preset.model)}
	if names[0] == "" && !l.preset.selfHosted {
		return nil, fmt.Errorf("%s: no model is named; give your deployment's name with --model", l.preset.name)
	}
	for _, name := range c.fallbacks {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	given, err := givenPrice(c.Price)
	if err != nil {
		return nil, err
	}
	if l.preset.name == "ollama" { // it runs on the user's own machines
		unpriced = func(string) {}
	}
	models := make([]providers.Model, len(names))
	for i, name := range names {
		model := providers.OwnTurns(s.model(name), l.preset.name+"/"+name)
		models[i] = price.Model{Model: model, Name: name, Given: given, Listing: l.preset.listing, Unknown: unpriced}
		given = nil
	}
	return l.retrier.Model(models...), nil
}

// env drops what a value brings along from a file: a line break, and the quotes
// that docker run --env-file leaves in.
func (o Options) env(name string) string {
	return strings.Trim(strings.TrimSpace(o.Getenv(name)), `"'`)
}

func (o Options) endpoint(p preset, apiBase string) (providers.Endpoint, error) {
	endpoint := providers.Endpoint{Provider: p.name, KeyName: p.keyName}
	if p.keyName != "" {
		endpoint.Key = o.env(p.keyName)
	}
	if p.selfHosted {
		endpoint.Timeout = time.Hour // a large model on a CPU is that slow
	} else if endpoint.Key == "" && !p.ambient {
		return endpoint, fmt.Errorf("%s: no key is set; put one in %s, or choose another --provider", p.name, p.keyName)
	}
	if strings.ContainsFunc(endpoint.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return endpoint, fmt.Errorf("%s: %s holds a line break or another character that no key has; set it again", p.name, p.keyName)
	}
	if p.name == "ollama" {
		apiBase = ollamaURL(cmp.Or(apiBase, o.env("OLLAMA_HOST")))
	}
	var err error
	endpoint.URL, err = p.address(apiBase)
	endpoint.Reached = o.reached(p.name+" "+endpoint.URL, apiBase == "")
	return endpoint, err
}

// reachedBefore holds an *atomic.Bool for each address. A paused run comes back
// with a new connection, which must know that the address is right.
var reachedBefore sync.Map

func (o Options) reached(address string, vendors bool) *atomic.Bool {
	reached := new(atomic.Bool)
	if !o.Pause {
		return reached
	}
	reached.Store(vendors)
	known, _ := reachedBefore.LoadOrStore(address, reached)
	return known.(*atomic.Bool)
}
