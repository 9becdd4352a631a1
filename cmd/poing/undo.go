package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"poing/cmd/poing/terminal"
	"poing/internal/workspace"
)

func newUndoCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "undo",
		Short: "Take back the last local fix, unless its files have changed since",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tree, err := openTree(cmd.Context(), g)
			if err != nil {
				return err
			}
			paths, err := tree.Undo()
			if errors.Is(err, workspace.ErrCannotUndo) {
				warn(err.Error())
				return errBroken
			} else if err != nil {
				return err
			}
			for _, path := range paths {
				fmt.Fprintln(cmd.OutOrStdout(), "restored", terminal.Printable(path))
			}
			return nil
		},
	}
}
