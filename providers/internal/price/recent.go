package price

import "charm.land/catwalk/pkg/catwalk"

// recent has the default models that are newer than the catalogue, whose later
// releases need a newer Go. The list prices are those of LiteLLM 1.115.1. A row
// goes once the catalogue has its model.
var recent = map[catwalk.InferenceProvider]map[string]Price{
	"gemini":    {"gemini-3.8-flash": {In: 0.75, Cached: 0.075, Out: 3.75}},
	"vertexai":  {"gemini-3.8-flash": {In: 0.75, Cached: 0.075, Out: 3.75}},
	"openai":    {"gpt-5.6": {In: 5, Cached: 0.5, Out: 30, CacheWrite: 6.25}},
	"deepseek":  {"deepseek-flash": {In: 0.3, Cached: 0.006, Out: 1.2}},
	"groq":      {"openai/gpt-oss-120b": {In: 0.33, Cached: 0.165, Out: 0.71}},
	"anthropic": {"claude-sonnet-5-5": {In: 2, Cached: 0.1, Out: 10, CacheWrite: 2.5}},
	"bedrock":   {"us.anthropic.claude-sonnet-5-5": {In: 2.2, Cached: 0.11, Out: 11, CacheWrite: 2.75}},
}

// Price returns the list price of the first of names that has one.
func (l Listing) Price(names ...string) (Price, bool) {
	for _, name := range names {
		if entry, found := l.Find(name); found && entry.Priced {
			return entry.Price, true
		}
		for _, provider := range l {
			if p, found := recent[provider][name]; found {
				return p, true
			}
		}
	}
	return Price{}, false
}
