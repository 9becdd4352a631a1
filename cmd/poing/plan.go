package main

import (
	"github.com/spf13/cobra"

	"poing/fixer/plan"
	"poing/internal/diag"
	"poing/runners"
)

// checkSummary is how one check ended, in the JSON documents.
type checkSummary struct {
	runners.Check
	Status runners.Status `json:"status"`
	Cause  string         `json:"cause,omitempty"`
}

// checkDocument is the output of check-json and of repair-plan.
type checkDocument struct {
	SchemaVersion string            `json:"schemaVersion"`
	OK            bool              `json:"ok"`
	Diagnostics   []diag.Diagnostic `json:"diagnostics,omitzero"`
	Steps         []plan.Step       `json:"steps,omitzero"`
	Checks        []checkSummary    `json:"checks"`
	Outside       int               `json:"outside,omitempty"` // failures that PATH left out
}

func newCheckJSONCommand(g *globals) *cobra.Command {
	return newDocumentCommand(g, "check-json [PATH]", "Run the checks and print their failures as JSON", func(r *checkRun) checkDocument {
		return checkDocument{SchemaVersion: "poing.check.v1", Diagnostics: r.planner.Describe(r.diagnostics)}
	})
}

func newRepairPlanCommand(g *globals) *cobra.Command {
	return newDocumentCommand(g, "repair-plan [PATH]", "Run the checks and print the steps that would repair them, as JSON", func(r *checkRun) checkDocument {
		return checkDocument{SchemaVersion: "poing.repair-plan.v1", Steps: r.planner.Steps(r.diagnostics)}
	})
}

func newDocumentCommand(g *globals, use, short string, document func(*checkRun) checkDocument) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MaximumNArgs(1)}
	flags := addCheckFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := detectChecks(cmd, g, flags, args)
		if err != nil {
			return err
		}
		defer r.Close()
		summaries := []checkSummary{}
		err = r.run(cmd.Context(), cmd.ErrOrStderr(), func(result runners.Result) {
			summaries = append(summaries, checkSummary{result.Check, result.Status, result.Cause})
		})
		if err != nil {
			return err
		}
		verdict, doc := r.verdict(), document(r)
		doc.OK, doc.Checks, doc.Outside = verdict == nil, summaries, r.outside
		if err := writeJSON(cmd.OutOrStdout(), doc); err != nil {
			return err
		}
		return verdict
	}
	return cmd
}
