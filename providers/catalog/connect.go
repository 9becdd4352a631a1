package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"poing/providers"
	"poing/providers/anthropic"
	"poing/providers/antigravity"
	"poing/providers/cloud"
	"poing/providers/gemini"
	"poing/providers/internal/dialect"
	"poing/providers/ollama"
	"poing/providers/openai"
)

// A link is what an adapter is built from.
type link struct {
	Options
	preset   preset
	endpoint providers.Endpoint
	retrier  providers.Retrier
	effort   string
}

type connector func(context.Context, link) (service, error)

// A service is a provider's adapter.
type service struct {
	model func(name string) providers.Model
	embed providers.EmbedFunc // nil if it has no embeddings
	// embeddingModel asks a server which one it has. It is nil if the preset names one.
	embeddingModel func(context.Context, providers.Endpoint) (string, error)
}

// adapt returns a model that starts from d, and from what the catalogue knows of it.
func (l link) adapt(name string, send dialect.Send, d dialect.Dialect) *dialect.Model {
	if entry, found := l.preset.listing.Find(name); found {
		d.Window, d.Sees = cmp.Or(entry.Window, d.Window), entry.Sees
	}
	d.Effort = l.effort
	return &dialect.Model{Name: name, Send: send, Dialect: d, Notify: l.Notify}
}

func (l link) openAI(name string, endpoint providers.Endpoint, d dialect.Dialect) providers.Model {
	if d.Window = openai.DefaultWindow; l.preset.selfHosted {
		d.API = openai.APIFor(name)
	}
	d.MarksCache = d.MarksCache && anthropic.IsClaude(name)
	model := l.adapt(name, openai.Service{Endpoint: endpoint}.Send, d)
	model.Describe = func(ctx context.Context) (providers.Traits, error) { return openai.OnlyModel(ctx, endpoint) }
	return model
}

func (l link) claude(name string, s anthropic.Service) providers.Model {
	return l.adapt(name, s.Send, dialect.Dialect{Format: dialect.Schema, Window: anthropic.DefaultWindow, Sees: true, MarksCache: true})
}

// gemini requires every field of the schema, as Google advises against output that loops.
func (l link) gemini(name string, s gemini.Service) providers.Model {
	return l.adapt(name, s.Send, dialect.Dialect{Format: dialect.StrictSchema, Window: gemini.Window, Sees: true, Thinks: true})
}

// responses is the dialect of OpenAI's own models.
var responses = dialect.Dialect{API: dialect.Responses, Format: dialect.StrictSchema, Cap: dialect.MaxCompletionTokens, Sees: true}

func connectOpenAI(d dialect.Dialect) connector {
	return func(_ context.Context, l link) (service, error) {
		return service{
			model: func(name string) providers.Model { return l.openAI(name, l.endpoint, d) },
			embed: openai.Embeddings(l.endpoint), embeddingModel: openai.EmbeddingModel,
		}, nil
	}
}

func connectAzure(ctx context.Context, l link) (service, error) {
	key := l.endpoint.Key
	l.endpoint.Authorize = func(req *http.Request) error {
		req.Header.Set("Api-Key", key)
		return nil
	}
	return connectOpenAI(responses)(ctx, l)
}

func connectAnthropic(_ context.Context, l link) (service, error) {
	return service{model: func(name string) providers.Model { return l.claude(name, anthropic.New(l.endpoint)) }}, nil
}

func connectBedrock(ctx context.Context, l link) (service, error) {
	aws, err := cloud.LoadAWS(ctx, l.env("AWS_REGION"))
	if err != nil {
		return service{}, fmt.Errorf("bedrock: %w", err)
	}
	if aws.Region == "" && (l.endpoint.URL == "" || l.endpoint.Key == "") {
		return service{}, fmt.Errorf("bedrock: no region is set; put one, such as us-east-1, in AWS_REGION")
	}
	claude := aws.Endpoint(l.endpoint, "bedrock", "https://bedrock-runtime."+aws.Region+".amazonaws.com")
	others := aws.Endpoint(l.endpoint, "bedrock-mantle", "https://bedrock-mantle."+aws.Region+".api.aws")
	others.URL += "/openai/v1"
	return service{model: func(name string) providers.Model {
		// The ARN of an inference profile does not say what it is for.
		if anthropic.IsClaude(name) || strings.HasPrefix(name, "arn:") {
			return l.claude(name, anthropic.OnBedrock(claude))
		}
		return l.openAI(name, others, responses)
	}}, nil
}

func connectVertex(ctx context.Context, l link) (service, error) {
	vertex, err := cloud.LoadVertex(ctx, l.env)
	if err != nil {
		return service{}, fmt.Errorf("vertex: %w", err)
	}
	endpoint := vertex.Endpoint(l.endpoint)
	client, err := gemini.NewVertexClient(ctx, endpoint, vertex.Project, vertex.Location)
	return service{model: func(name string) providers.Model {
		if anthropic.IsClaude(name) {
			return l.claude(name, anthropic.OnVertex(endpoint, vertex.Parent()))
		}
		return l.gemini(name, gemini.Service{Endpoint: endpoint, Client: client})
	}}, err
}

func connectOllama(_ context.Context, l link) (service, error) {
	limit, err := strconv.ParseUint(cmp.Or(l.env("OLLAMA_CONTEXT_LENGTH"), "0"), 10, 30)
	if err != nil {
		return service{}, fmt.Errorf("ollama: OLLAMA_CONTEXT_LENGTH is %q; set it to a number of tokens, such as 32768", l.env("OLLAMA_CONTEXT_LENGTH"))
	}
	return service{
		model: func(name string) providers.Model { return ollama.New(l.endpoint, name, int(limit), l.effort) },
		embed: ollama.Embeddings(l.endpoint), embeddingModel: ollama.EmbeddingModel,
	}, nil
}

func connectGemini(ctx context.Context, l link) (service, error) {
	client, err := gemini.NewClient(ctx, l.endpoint)
	return service{
		model: func(name string) providers.Model {
			return l.gemini(name, gemini.Service{Endpoint: l.endpoint, Client: client})
		},
		embed: gemini.Embeddings(l.endpoint, client),
	}, err
}

func connectAntigravity(ctx context.Context, l link) (service, error) {
	client, err := gemini.NewClient(ctx, l.endpoint)
	return service{
		model: func(name string) providers.Model {
			return antigravity.Agent{Endpoint: l.endpoint, Client: client, Name: name, Memo: l.Memo, Retrier: l.retrier}
		},
		embed: gemini.Embeddings(l.endpoint, client),
	}, err
}
