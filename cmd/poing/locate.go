package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"poing/cmd/poing/terminal"
	"poing/config"
	"poing/fixer/retrieve"
	"poing/internal/markdown"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/providers/catalog"
)

// maxLocateText is the most that is read from standard input, in bytes.
const maxLocateText = 8 << 20

func newLocateCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locate TEXT",
		Short: "Rank the files that an issue is about",
		Long: "Rank the repository's files for an issue's text, whose first line is its title; - reads standard input.\n" +
			"It needs no model and no index. With --provider, embeddings refine the order.",
		Example: "  poing locate \"Discount is applied after tax\"\n  poing locate -n 5 -o json - < issue.md",
		Args:    cobra.MinimumNArgs(1),
	}
	n := cmd.Flags().IntP("number", "n", 10, "list at most `N` files")
	output, provider := addOutputFlag(cmd), addProviderFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *n < 1 {
			return errors.New("-n must be at least 1")
		}
		text, err := locateText(cmd.Context(), args, cmd.InOrStdin())
		if err != nil {
			return err
		}
		tree, err := openTree(cmd.Context(), g)
		if err != nil {
			return err
		}
		options, err := locateOptions(cmd.Context(), tree, *provider)
		if err != nil {
			return err
		}
		matches, err := retrieve.New(tree, options).Locate(cmd.Context(), text, *n)
		if err != nil {
			return err
		}
		return writeMatches(cmd.OutOrStdout(), *output, matches)
	}
	return cmd
}

func locateText(ctx context.Context, args []string, stdin io.Reader) (string, error) {
	text := strings.Join(args, " ")
	if text == "-" {
		input, err := readAll(ctx, io.LimitReader(stdin, maxLocateText+1))
		if err != nil {
			return "", fmt.Errorf("reading standard input: %w", err)
		}
		text = string(input)
	}
	switch {
	case len(text) > maxLocateText:
		return "", fmt.Errorf("the text is over %d MB; give the issue's title and description alone", maxLocateText>>20)
	case strings.TrimSpace(text) == "":
		return "", errors.New("the text is empty; give an issue's title and description")
	}
	return text, nil
}

// readAll gives up when ctx ends, which a read from a terminal does not.
func readAll(ctx context.Context, r io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(r)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// locateOptions asks for embeddings only when the flag does: a key in the
// environment is no reason to send code anywhere.
func locateOptions(ctx context.Context, tree *workspace.Local, provider config.Provider) (retrieve.Options, error) {
	if provider.Name == "" {
		return retrieve.Options{}, nil
	}
	untracked, err := tree.Untracked()
	if err != nil {
		return retrieve.Options{}, err
	}
	secrets := redact.FromEnv(os.Environ()).ForTree(tree, redact.Folder{Root: tree.Root(), Untracked: untracked})
	notify := func(message string) { warn(secrets.String(message)) }
	connection, err := catalog.Open(ctx, catalog.Options{Operator: provider, Notify: notify})
	return retrieve.Options{Embedder: connection.Embedder, VectorDir: cacheDir("vectors"), Redact: secrets.String, Withhold: secrets.CheckContent, Notify: notify}, err
}

func writeMatches(w io.Writer, output format, matches []retrieve.Match) error {
	if output == formatJSON {
		return writeJSON(w, struct {
			SchemaVersion string           `json:"schemaVersion"`
			Files         []retrieve.Match `json:"files"`
		}{"poing.locate.v1", matches})
	}
	if len(matches) == 0 {
		warn("no file shares a word with the text; name a function, a message or a path")
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, m := range matches {
		if output == formatMarkdown {
			fmt.Fprintf(table, "%d. %s: %s\n", i+1, markdown.Code(m.Path), markdown.Line(m.Why))
		} else {
			fmt.Fprintf(table, "%s\t%5.1f\t%s\n", terminal.Printable(m.Path), m.Score, terminal.Printable(m.Why))
		}
	}
	return table.Flush()
}
