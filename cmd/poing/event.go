package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"poing/app/bot"
	"poing/app/worker"
	"poing/cmd/poing/terminal"
	"poing/config"
	"poing/fixer"
	"poing/webhook"
)

func newEventCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "event",
		Short: "Handle the event that started a GitHub Actions workflow",
		Long: `Handles the one event in GITHUB_EVENT_NAME and GITHUB_EVENT_PATH as the App
would, with GITHUB_TOKEN. An event that asks for nothing is not an error.`,
		Args: cobra.NoArgs,
	}
	provider, token := addProviderFlags(cmd), addTokenFlags(cmd, g)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := handleEvent(cmd.Context(), token, *provider)
		if err != nil {
			report.Status = bot.StatusError
		} else {
			fmt.Fprintln(cmd.OutOrStdout(), logLine(report.Status+": "+report.Message+" "+report.URL))
		}
		if err = errors.Join(err, writeOutputs(report)); err != nil {
			return errors.New(logLine(err.Error()))
		}
		if slices.Contains([]string{string(fixer.Partial), string(fixer.Failed), bot.StatusHandedOver, bot.StatusRejected}, report.Status) {
			return errBroken
		}
		return nil
	}
	return cmd
}

func handleEvent(ctx context.Context, token *tokenOptions, provider config.Provider) (bot.Report, error) {
	name, path := os.Getenv("GITHUB_EVENT_NAME"), os.Getenv("GITHUB_EVENT_PATH")
	if name == "" || path == "" {
		return bot.Report{}, errors.New("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not set: run this in a workflow, or use poing fix --repo")
	}
	payload, err := os.ReadFile(path)
	if err != nil {
		return bot.Report{}, fmt.Errorf("reading the event: %w", err)
	}
	req, asked, err := webhook.Parse(name, payload, "")
	if err != nil || !asked {
		return bot.Report{Status: bot.StatusIgnored, Message: "the event asks for nothing"}, err
	}
	return token.work(ctx, req, worker.Options{Provider: provider}, func(event fixer.Event) {
		if !event.Done || event.Phase != fixer.Delivering { // whose steps end in the words they began with
			warn(logLine(event.Text))
		}
	})
}

// logLine keeps a workflow's runner from reading a command in a line of text.
func logLine(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(terminal.Printable(text)), " "), "##[", "## [")
}

// writeOutputs hands the result to the workflow's later steps.
func writeOutputs(report bot.Report) error {
	path := os.Getenv("GITHUB_OUTPUT")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return fmt.Errorf("writing the step's outputs: %w", err)
	}
	_, err = fmt.Fprintf(file, "status=%s\ncommit=%s\nurl=%s\n", report.Status, report.Commit, logLine(report.URL))
	return errors.Join(err, file.Close())
}
