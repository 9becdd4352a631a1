package main

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
)

// format is the value of -o.
type format string

const (
	formatTerminal format = "terminal"
	formatJSON     format = "json"
	formatMarkdown format = "markdown"
)

var formats = []string{string(formatTerminal), string(formatJSON), string(formatMarkdown)}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(value string) error {
	if !slices.Contains(formats, value) {
		return errors.New("use terminal, json or markdown")
	}
	*f = format(value)
	return nil
}

func addOutputFlag(cmd *cobra.Command) *format {
	f := formatTerminal
	cmd.Flags().VarP(&f, "output", "o", "terminal, json or markdown")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return &f
}

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
