package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"poing/cmd/poing/doctor"
	"poing/cmd/poing/terminal"
	"poing/internal/markdown"
	"poing/internal/redact"
)

func newDoctorCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try the settings, toolchains, sandbox, model and App credentials",
		Long: `Try the settings, toolchains, sandbox, model and App credentials, and say how to fix each.

It runs none of the repository's checks. It puts one short question to the model, unless that is
an agent paid by the run. It takes the flags and variables of poing serve.`,
		Args: cobra.NoArgs,
	}
	output := addOutputFlag(cmd)
	settings := addServeFlags(cmd, g)
	// A server's whole command line is accepted; the help shows what is tried.
	for _, name := range []string{"listen", "database-url", "workers", "github-url", "public-url", "github-writes-per-minute",
		"allow-owner", "cache-size", "max-tokens", "daily-tokens", "history-days", "drain",
		"takeover-after", "redeliver-every", "log-format", "log-level"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := settings()
		if err != nil {
			return err
		}
		trials := doctor.Examine(cmd.Context(), g.dir, options, newViews)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		redactor := redact.FromEnv(os.Environ())
		for i := range trials {
			trials[i].Detail = redactor.String(trials[i].Detail)
		}
		return showTrials(cmd.OutOrStdout(), *output, trials)
	}
	return cmd
}

// showTrials returns errBroken if any trial failed.
func showTrials(w io.Writer, output format, trials []doctor.Trial) error {
	ok := !slices.ContainsFunc(trials, func(t doctor.Trial) bool { return t.Status == doctor.Broken })
	switch output {
	case formatJSON:
		err := writeJSON(w, struct {
			SchemaVersion string         `json:"schemaVersion"`
			OK            bool           `json:"ok"`
			Checks        []doctor.Trial `json:"checks"`
		}{"poing.doctor.v1", ok, trials})
		if err != nil {
			return err
		}
	case formatMarkdown:
		fmt.Fprint(w, "| Area | Status | Detail |\n|---|---|---|\n")
		for _, t := range trials {
			fmt.Fprintf(w, "| %s | %s | %s |\n", t.Area, t.Status, markdown.Cell(t.Detail))
		}
	default:
		term := terminal.New(w)
		for _, t := range trials {
			style := term.Faint
			switch t.Status {
			case doctor.Healthy:
				style = term.Good
			case doctor.Weak:
				style = term.Doubt
			case doctor.Broken:
				style = term.Bad
			}
			detail := strings.ReplaceAll(terminal.Printable(t.Detail), "\n", "\n"+strings.Repeat(" ", 21)) // under the first line
			fmt.Fprintf(w, "%s %s %s\n", style.Width(8).Render(string(t.Status)), term.Bold.Width(11).Render(t.Area), detail)
		}
	}
	if !ok {
		return errBroken
	}
	return nil
}
