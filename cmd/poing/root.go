package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
)

// globals holds the flags that every command takes.
type globals struct {
	dir string
}

// path reads a file's name from a flag, as if Poing had been started in -C's folder.
func (g *globals) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(g.dir, name)
}

func newRootCommand() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:           "poing",
		Short:         "Turn review comments, issues and failing checks into tested commits",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&g.dir, "directory", "C", ".", "work in `DIR` instead of the current folder")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newFixCommand(g), newVerifyCommand(g), newUndoCommand(g), newInitCommand(g),
		newCheckCommand(g), newCheckJSONCommand(g), newRepairPlanCommand(g), newExplainCommand(g), newLocateCommand(g),
		newServeCommand(g), newEventCommand(g), newMCPCommand(g), newDoctorCommand(g),
	)
	return root
}

// expandFixFlag reads "poing --local --fix" as "poing fix --local". After a
// command's name the flag stays, or that name would become a request.
func expandFixFlag(root *cobra.Command, args []string) []string {
	at := slices.Index(args, "--fix")
	if at < 0 || slices.Contains(args[:at], "--") {
		return args
	}
	if named, _, _ := root.Find(args[:at]); named != root {
		return args
	}
	return slices.Concat([]string{"fix"}, args[:at], args[at+1:])
}
