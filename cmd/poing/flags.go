package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/config"
	"poing/runners/sandbox"
)

// checkFlags choose the checks, in place of the repository's settings.
type checkFlags struct {
	command string
	timeout time.Duration
	passEnv []string
	flags   *pflag.FlagSet
}

func addCheckFlags(cmd *cobra.Command) *checkFlags {
	f := &checkFlags{flags: cmd.Flags()}
	cmd.Flags().StringVar(&f.command, "test-command", "", "run `COMMAND` instead of the detected checks")
	cmd.Flags().Func("test-timeout", "stop a check after `TIME`, such as 90s", func(value string) (err error) {
		if f.timeout, err = time.ParseDuration(value); err != nil || f.timeout <= 0 {
			return errors.New("give a time of more than zero, such as 90s or 10m")
		}
		return nil
	})
	cmd.Flags().Func("pass-env", "let the checks see the variable `NAME`, though it is named like a secret", func(value string) error {
		for name := range strings.SplitSeq(value, ",") {
			if name = strings.TrimSpace(name); name == "" || strings.Contains(name, "=") {
				return errors.New("give a variable's name, without a value")
			}
			f.passEnv = append(f.passEnv, name)
		}
		return nil
	})
	if cmd.Flags().Lookup(noSandbox) == nil { // one that works on GitHub has it already
		cmd.Flags().Bool(noSandbox, false, "run the checks in an unconfined copy of the tree")
	}
	return f
}

const noSandbox = "no-sandbox"

func (f *checkFlags) unconfined() bool { return f.flags.Lookup(noSandbox).Value.String() == "true" }

// args gives the flags as another command would take them.
func (f *checkFlags) args() (args []string) {
	if f.command != "" {
		args = append(args, "--test-command="+f.command)
	}
	if f.timeout > 0 {
		args = append(args, "--test-timeout="+f.timeout.String())
	}
	for _, name := range f.passEnv {
		args = append(args, "--pass-env="+name)
	}
	if f.unconfined() {
		args = append(args, "--"+noSandbox)
	}
	return args
}

// apply puts the flags above a project's settings.
func (f *checkFlags) apply(p *project) {
	f.override(&p.config)
	p.views = newViews(p.tree, p.config, sandbox.LocalOptions{PassEnv: f.passEnv, Unconfined: f.unconfined()})
}

func (f *checkFlags) override(settings *config.Fix) {
	if f.command != "" {
		settings.TestCommand, settings.Checks = f.command, nil
	}
	if f.timeout > 0 {
		settings.TestTimeout = f.timeout
	}
}

// fromRoot turns a path argument, which is relative to dir, into a path from the root.
func fromRoot(root, dir, arg string) (string, error) {
	path := arg
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s is not a file or folder: %w", arg, err)
	}
	if path, err = filepath.Rel(root, path); err != nil || !filepath.IsLocal(path) {
		return "", fmt.Errorf("%s is outside the repository %s; use -C to work in another", arg, root)
	}
	return filepath.ToSlash(path), nil
}

// cacheDir is a folder of the user's cache, or "" if they have none.
func cacheDir(name string) string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "poing", name)
}
