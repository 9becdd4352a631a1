package main

import (
	"strings"

	"github.com/spf13/cobra"

	"poing/config"
	"poing/providers/catalog"
)

// addProviderFlags gives cmd the flags that choose a model. The result holds the
// flags alone: [catalog.Open] reads their variables, because it must know which
// provider an address was meant for.
func addProviderFlags(cmd *cobra.Command) *config.Provider {
	p := &config.Provider{}
	flags := cmd.Flags()
	flags.StringVarP(&p.Name, "provider", "p", "", "the model service, by `NAME`: "+strings.Join(catalog.Names(), ", ")+" (POING_PROVIDER)")
	flags.StringVarP(&p.Model, "model", "m", "", "the provider's `MODEL`; for antigravity, the agent (POING_MODEL)")
	flags.StringVar(&p.APIBase, "api-base", "", "the provider's `URL`, in place of the vendor's (POING_API_BASE)")
	flags.StringVar(&p.ReasoningEffort, "reasoning-effort", "", "how long the model thinks, by `LEVEL`: "+strings.Join(catalog.Efforts, ", ")+" (POING_REASONING_EFFORT)")
	flags.Func("price", "the model's dollars per million tokens, as `IN,CACHED,OUT` (POING_PRICE)", func(value string) error {
		p.Price = value
		return catalog.CheckPrice(value)
	})
	_ = cmd.RegisterFlagCompletionFunc("reasoning-effort", cobra.FixedCompletions(catalog.Efforts, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(catalog.Names(), cobra.ShellCompDirectiveNoFileComp))
	return p
}
