package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"poing/app/bot/words"
	"poing/cmd/poing/terminal"
	"poing/config"
	"poing/fixer"
	"poing/fixer/verify"
	"poing/internal/redact"
	"poing/internal/tree"
	"poing/internal/workspace"
)

// verifyOptions is what poing verify was asked to do.
type verifyOptions struct {
	*globals
	checks    *checkFlags
	output    *format
	base      string
	head      string // a commit to judge in place of the work tree
	exercised bool   // all changed code must be run by a test
}

func newVerifyCommand(g *globals) *cobra.Command {
	o := &verifyOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Put anyone's change through the gate; needs no model",
		Long: `Run the checks with and without what is not committed, and say what the change
broke, what it did to the tests, and which test runs each changed line.

It exits with 1 if a test or check broke, or was lost, skipped or silenced.
Your files and your index stay as they are.`,
		Example: "  poing verify\n  poing verify --base origin/main --require exercised",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.verify(cmd.Context(), cmd.OutOrStdout()) },
	}
	o.checks, o.output = addCheckFlags(cmd), addOutputFlag(cmd)
	cmd.Flags().StringVar(&o.base, "base", "", "compare with the merge base with `REF`, not with HEAD")
	cmd.Flags().StringVar(&o.head, "head", "", "judge the commit `REF`, not the work tree; needs --base")
	cmd.Flags().Func("require", "with `exercised`, also fail if no passing test runs some changed code", func(value string) error {
		if o.exercised = value == "exercised"; !o.exercised {
			return errors.New("the one thing that can be required is exercised")
		}
		return nil
	})
	return cmd
}

func (o *verifyOptions) verify(ctx context.Context, out io.Writer) error {
	local, err := openTree(ctx, o.globals)
	if err != nil {
		return err
	}
	written := local.Watch(ctx)
	c, err := o.change(ctx, local)
	if err != nil {
		return err
	}
	settings, warnings, err := config.Load(readerBefore(local.Root(), c.held))
	if err != nil {
		return err
	}
	warn(warnings...)
	p := &project{tree: local, config: settings}
	o.checks.apply(p)
	defer p.Close()
	site := p.site()
	if site.Folder, err = p.folder(nil); err != nil {
		return err
	}
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Close()
	service := fixer.Service{Config: p.config, Redactor: redact.FromEnv(os.Environ()), Observe: progress.Observe, Baselines: verify.Store(cacheDir("suites"))}
	v, err := service.Verify(ctx, site, c.held, c.work)
	if progress.Close(); err != nil {
		return err
	}
	if paths := written(); len(paths) > 0 {
		v.Doubt(treeChanged(paths))
	}
	if v.NoteLeftOut(c.leftOut); o.exercised {
		v.RequireExercised()
	}
	if err := showVerification(out, *o.output, v); err != nil || v.OK {
		return err
	}
	return errBroken
}

// change is what poing verify judges.
type change struct {
	work    []tree.Change
	held    []tree.Change // from the same base to the user's tree
	leftOut []string      // what they cannot express
}

func (o *verifyOptions) change(ctx context.Context, local *workspace.Local) (c change, err error) {
	var held workspace.DiffOptions
	switch {
	case o.base != "":
		if held.Base, err = local.MergeBase(ctx, o.base, cmp.Or(o.head, "HEAD")); err != nil {
			return c, err
		}
	case o.head != "":
		return c, errors.New("--head needs --base, to say where the change starts")
	}
	if c.held, err = local.Work(ctx, held); err != nil {
		return c, err
	}
	untracked, err := local.Untracked()
	if err != nil {
		return c, err
	}
	// An untracked .env is the user's set-up, which both sides need. A commit has to do without.
	isSetUp := func(path string) bool {
		return o.head == "" && redact.SecretFile(path) && slices.Contains(untracked, path)
	}
	c.held = slices.DeleteFunc(c.held, func(f tree.Change) bool { return isSetUp(f.Path) })
	paths, err := local.ChangedPaths(ctx, held)
	c.work, c.leftOut = c.held, tree.Besides(slices.DeleteFunc(paths, isSetUp), c.held)
	if err != nil || o.head == "" {
		return c, err
	}
	// What cannot be taken out of the user's tree stays in the commit's views, so it is in doubt too.
	judged := workspace.DiffOptions{Range: held.Base + ".." + o.head}
	if c.work, err = local.Work(ctx, judged); err != nil {
		return c, err
	}
	paths, err = local.ChangedPaths(ctx, judged)
	c.leftOut = tree.Besides(append(paths, c.leftOut...), c.work)
	return c, err
}

// readerBefore reads files as they were before work, so that a change cannot choose its own checks.
func readerBefore(root string, work []tree.Change) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		switch at := slices.Index(tree.Paths(work), path); {
		case at < 0:
			return os.ReadFile(filepath.Join(root, path))
		case work[at].Before.Exists:
			return work[at].Before.Content, nil
		}
		return nil, fs.ErrNotExist
	}
}

func showVerification(w io.Writer, f format, v *fixer.Verification) error {
	switch f {
	case formatJSON:
		return writeJSON(w, struct {
			SchemaVersion string `json:"schemaVersion"`
			*fixer.Verification
		}{"poing.verify.v1", v})
	case formatMarkdown:
		_, err := fmt.Fprintln(w, terminal.Printable(words.Verification(v)))
		return err
	}
	terminal.New(w).Verification(v)
	return nil
}
