package main

import (
	"os"

	"github.com/spf13/cobra"

	"poing/fixer/plan"
	"poing/internal/redact"
)

func newExplainCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "explain [PATH] REF",
		Short: "Print a symbol's kind, place, signature and related refs as JSON",
		Long: `Print a symbol's kind, place, signature and related refs as JSON.

REF is poing://FILE#Name, as a diagnostic gives it, or just Name or Type.member,
which is looked for under PATH.`,
		Example: "  poing explain poing://cart/order.go#Order.Total\n  poing explain cart Order",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, err := openTree(cmd.Context(), g)
			if err != nil {
				return err
			}
			within := "."
			if len(args) == 2 {
				if within, err = fromRoot(tree.Root(), g.dir, args[0]); err != nil {
					return err
				}
			}
			e := plan.New(tree).ExplainIn(within, args[len(args)-1])
			if e.Found {
				e.Symbol.Signature = redact.FromEnv(os.Environ()).ForTree(tree, redact.Folder{Root: tree.Root()}).String(e.Symbol.Signature)
			}
			err = writeJSON(cmd.OutOrStdout(), struct {
				SchemaVersion string `json:"schemaVersion"`
				plan.Explanation
			}{"poing.explain.v1", e})
			if err == nil && !e.Found {
				return errBroken
			}
			return err
		},
	}
}
