// Package dialect learns what a service accepts. A request asks for all that
// would help; what the service refuses is left out, and the request is sent again.
package dialect

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"poing/internal/lazy"
	"poing/providers"
	"poing/providers/internal/schema"
)

// Format is how the shape of the answer is asked for.
type Format int

// The formats, strongest first.
const (
	StrictSchema Format = iota
	Schema
	JSONObject
	PlainText
)

// Cap is the field that limits the length of the answer.
type Cap int

// The fields. Only chat completions have two.
const (
	MaxTokens Cap = iota
	MaxCompletionTokens
	NoCap
)

// API is one of the two ways to ask a server of OpenAI's kind.
type API int

// The APIs.
const (
	OnlyAPI API = iota // a service of another kind
	Chat
	Responses
)

// Dialect is what a model's service accepts.
type Dialect struct {
	API        API
	Format     Format
	Cap        Cap
	Window     int    // tokens of prompt and answer together
	Effort     string // low, medium, high or max; "" leaves it to the model
	Sees       bool
	Thinks     bool // its thoughts are asked for, unless NoReplay
	MarksCache bool // the service caches only a prompt that says how far

	NoStream, NoStreamUsage, NoCacheKey, NoReplay, NoJSONMode bool

	maxOutput int  // 0 until a larger cap is refused
	triedBoth bool // APIs
}

// Without a cap, some services stop after 2,048 tokens, and others ask for
// credit to cover the model's maximum. Reasoning counts against it.
const (
	usualCap    = 32_000
	thinkingCap = 64_000
	leastCap    = 1024
)

// Request is a request as a dialect has it: without what would be refused, and
// with the schema in the system prompt where it cannot be enforced.
type Request struct {
	providers.Request
	Model   string
	Dialect Dialect
	// JSON asks for any JSON object. Schema is nil then.
	JSON bool
}

func (d Dialect) apply(model string, req providers.Request) (_ Request, err error) {
	out := Request{Request: req, Model: model, Dialect: d}
	out.MaxOutputTokens = d.capFor(req)
	out.Messages = slices.Clone(req.Messages)
	for i := range out.Messages {
		message := &out.Messages[i]
		if d.NoReplay {
			message.Native = nil
		}
		if !d.Sees && len(message.Images) > 0 {
			message.Images, message.Text = nil, message.Text+"\n\n(The images could not be shown to you.)"
		}
	}
	switch {
	case req.Schema == nil:
	case req.Described && (!d.NoJSONMode || d.Format >= JSONObject):
		out.Schema, out.JSON = nil, d.Format != PlainText
	case d.Format == Schema:
	case d.Format == StrictSchema:
		out.Schema, err = schema.Strict(req.Schema)
	default:
		out.System += schema.Instruction(req.Schema)
		out.Schema, out.JSON = nil, d.Format == JSONObject
	}
	return out, err
}

func (d Dialect) capFor(req providers.Request) int {
	if d.Cap == NoCap {
		return 0
	}
	want := usualCap
	if d.Effort == "high" || d.Effort == "max" {
		want = thinkingCap
	}
	want = cmp.Or(req.MaxOutputTokens, want)
	// Some servers refuse a cap that does not fit beside the prompt.
	return min(want, cmp.Or(d.maxOutput, want), max(d.room(req), leastCap))
}

// room is what the window leaves for the answer.
func (d Dialect) room(req providers.Request) int {
	const template = 200 // what a server puts around the messages
	return d.Window - providers.EstimateTokens(req.Text()+string(req.Schema)) - template
}

var (
	numberPattern = lazy.Regexp(`\b\d+\b`)
	imagePattern  = lazy.Regexp(`(?i)image|\bvision\b|multimodal`)
	streamPattern = lazy.Regexp(`(?i)\bstream(?:ing)?\b`)
)

// after returns the dialect that err teaches, and whether it is worth asking again in it.
// The services have no codes for the field that they refuse, so their words decide.
func (d Dialect) after(err error, req providers.Request) (_ Dialect, again bool) {
	if errors.Is(err, ErrOnlyReasoning) {
		d.Format = PlainText
		return d, true
	}
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok {
		return d, false
	}
	before, sentCap := d, d.capFor(req)
	namesCap := sentCap > 0 && failure.Mentions("max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens", "max_new_tokens")
	hasImages := d.Sees && slices.ContainsFunc(req.Messages, func(m providers.Message) bool { return len(m.Images) > 0 })
	switch {
	case hasImages && !errors.Is(err, providers.ErrRateLimit) && imagePattern().MatchString(failure.Detail): // some refuse them with a status of 500
		d.Sees = false
	case d.API != OnlyAPI && !d.triedBoth && d.lacksAPI(failure):
		d.API, d.triedBoth = Chat+Responses-d.API, true
	case errors.Is(err, providers.ErrTooLong):
		d.Window = min(d.Window, cmp.Or(failure.Window, d.Window))
		countsCap := namesCap || failure.Mentions("requested")
		return d, countsCap && d.room(req) >= leastCap && d.capFor(req) < sentCap
	case failure.Status == http.StatusPaymentRequired && namesCap: // the credit does not cover so long an answer
		if affordable := largestBelow(sentCap, failure.Detail); affordable >= leastCap {
			d.maxOutput = affordable * 3 / 4
		}
	case !errors.Is(err, providers.ErrRejected):
	case namesCap && d.API == Chat && d.Cap == MaxTokens && failure.Mentions("max_completion_tokens"):
		d.Cap = MaxCompletionTokens
	case namesCap:
		if d.maxOutput = cmp.Or(largestBelow(sentCap, failure.Detail), sentCap/4); d.maxOutput < leastCap {
			d.Cap = NoCap
		}
	default:
		switch d = d.without(failure, req); {
		case d != before:
		case d.API == Responses && !d.triedBoth: // a gateway may know only a part of it
			d.API, d.triedBoth = Chat, true
		case hasImages: // the server takes no list as a message's content
			d.Sees = false
		}
	}
	return d, d != before
}

// lacksAPI reports whether a server, a gateway before it or the key's scope rules out d's API.
func (d Dialect) lacksAPI(failure *providers.Error) bool {
	return failure.NoRoute() || failure.Status < 500 && failure.Mentions("responses api", "v1/responses") ||
		d.API == Responses && (failure.Status == http.StatusForbidden || failure.Mentions("api.responses", "not implemented"))
}

// without drops the option that a refusal names.
func (d Dialect) without(failure *providers.Error, req providers.Request) Dialect {
	replays := slices.ContainsFunc(req.Messages, func(m providers.Message) bool { return m.Native != nil })
	namesReasoning := failure.Mentions("reasoning", "thinking", "thought", "signature")
	namesEffort := d.Effort != "" && failure.Mentions("effort", "level", "adaptive")
	switch {
	case !d.NoStreamUsage && failure.Mentions("stream_options", "include_usage"):
		d.NoStreamUsage = true
	case !d.NoStream && streamPattern().MatchString(failure.Detail):
		d.NoStream = true
	case !d.NoCacheKey && failure.Mentions("prompt_cache_key"):
		d.NoCacheKey = true
	case d.MarksCache && failure.Mentions("cach"):
		d.MarksCache = false
	case !d.NoReplay && !namesEffort && ((replays || d.Thinks && d.Effort == "") && namesReasoning || failure.Mentions("encrypted")):
		d.NoReplay = true
	case d.Effort == "max" && (namesEffort || namesReasoning):
		d.Effort = "high"
	case d.Effort != "" && (namesEffort || namesReasoning):
		d.Effort = ""
	case req.Schema != nil && d.Format != PlainText && failure.Mentions("format", "schema", "json", "grammar", "structured", "output_config"):
		if req.Described && !d.NoJSONMode && d.Format < JSONObject { // some servers take a schema or nothing
			d.NoJSONMode = true
		} else {
			d.Format = max(d.Format+1, JSONObject)
		}
	}
	return d
}

// largestBelow finds the limit that a refusal names, or returns 0.
func largestBelow(refused int, text string) (largest int) {
	for _, digits := range numberPattern().FindAllString(text, -1) {
		if n, _ := strconv.Atoi(digits); n >= leastCap && n < refused {
			largest = max(largest, n)
		}
	}
	return largest
}
