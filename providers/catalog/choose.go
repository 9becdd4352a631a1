package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"poing/config"
	"poing/providers/ollama"
)

const (
	auto       = "auto"
	none       = "none"
	azure      = "azure"
	compatible = "openai-compatible"
)

// Efforts lists the values of --reasoning-effort.
var Efforts = []string{"low", "medium", "high", "max"}

type choice struct {
	config.Provider
	fallbacks  []string
	byOperator bool // the operator named the provider
}

// choose lays the flags over the environment over the repository's file. A model,
// its price and an address belong to the provider that they were given for, and are
// dropped when another one is chosen.
func (o Options) choose(ctx context.Context) (choice, error) {
	c := choice{Provider: o.operator()}
	if c.Name != "" && !slices.Contains(Names(), c.Name) {
		return c, fmt.Errorf("there is no provider %q; choose one of %s", c.Name, strings.Join(Names(), ", "))
	}
	if c.ReasoningEffort != "" && !slices.Contains(Efforts, c.ReasoningEffort) {
		return c, fmt.Errorf("there is no reasoning effort %q; choose one of %s", c.ReasoningEffort, strings.Join(Efforts, ", "))
	}
	wanted := named(o.Repo.Provider)
	c.byOperator = c.Name != ""
	if c.Name == "" {
		var err error
		if c.Name, err = o.implied(c.APIBase, wanted); err != nil {
			return c, err
		}
		switch {
		case wanted == "" && c.Name == "":
			c.Name = o.ollamaOrNone(ctx)
		case wanted == "" || wanted == c.Name:
		case c.Name == "":
			c.Name = wanted
		default:
			if c.Model != "" || c.APIBase != "" {
				o.Notify(fmt.Sprintf("poing.json chooses %s, so the model and address given for %s do not apply; name --provider to overrule it", wanted, c.Name))
			}
			c.Provider = config.Provider{Name: wanted, ReasoningEffort: c.ReasoningEffort}
		}
	}
	if wanted == "" || wanted == c.Name {
		c.Model, c.fallbacks = cmp.Or(c.Model, o.Repo.Model), o.Repo.FallbackModels
	}
	c.ReasoningEffort = cmp.Or(c.ReasoningEffort, o.Repo.ReasoningEffort)
	return c, nil
}

func (o Options) operator() config.Provider {
	flags := o.Operator
	env := config.Provider{Name: o.env("POING_PROVIDER"), Model: o.env("POING_MODEL"), APIBase: o.env("POING_API_BASE"), Price: o.env("POING_PRICE")}
	if flags.Name != "" && named(env.Name) != "" && named(flags.Name) != named(env.Name) {
		env = config.Provider{}
	}
	if flags.Model != "" && env.Model != "" && flags.Model != env.Model {
		env.Price = ""
	}
	return config.Provider{
		Name:    named(cmp.Or(flags.Name, env.Name)),
		Model:   cmp.Or(flags.Model, env.Model),
		APIBase: cmp.Or(flags.APIBase, env.APIBase),
		Price:   cmp.Or(flags.Price, env.Price),

		ReasoningEffort: strings.ToLower(cmp.Or(flags.ReasoningEffort, o.env("POING_REASONING_EFFORT"))),
	}
}

// named returns a provider's name, or "" if the choice is left open.
func named(name string) string {
	if name = strings.ToLower(name); name != auto {
		return name
	}
	return ""
}

// implied returns the provider that the operator's keys and address point to, if
// any. A vendor's key never goes to an address unless the operator names both.
func (o Options) implied(apiBase, wanted string) (string, error) {
	keyed := o.firstWithKey(wanted)
	switch {
	case apiBase == "":
		return keyed.name, nil
	case o.env("AI_API_KEY") != "":
		return compatible, nil
	case wanted == "ollama" || wanted == compatible || wanted == none:
		return wanted, nil
	case keyed.name == "anthropic" && wanted != keyed.name: // many have this key for other tools, beside a server of their own
	case keyed.name != "":
		return "", fmt.Errorf("--api-base needs --provider here: name %s to send %s to that address, or else openai-compatible or ollama", keyed.name, keyed.keyName)
	}
	if u, err := url.Parse(apiBase); err == nil && strings.Trim(u.Path, "/") != "" {
		return compatible, nil
	}
	return "ollama", nil
}

// firstWithKey returns the first vendor whose key is set, or the zero preset.
func (o Options) firstWithKey(wanted string) preset {
	for _, p := range presets {
		if p.selfHosted || p.cloud || o.env(p.keyName) == "" {
			continue
		}
		// Gemini and Antigravity are one service, with one key.
		if same, _ := presetNamed(wanted); same.keyName == p.keyName {
			return same
		}
		return p
	}
	return preset{}
}

func (o Options) ollamaOrNone(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	p, _ := presetNamed("ollama")
	if endpoint, err := o.endpoint(p, ""); err == nil && ollama.Running(ctx, endpoint) {
		return p.name
	}
	return none
}
