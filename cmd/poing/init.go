package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/config"
	"poing/fixer/setup"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/providers/catalog"
	"poing/runners/recipe"
	"poing/runners/sandbox"
)

// What the installs of poing init may keep.
const (
	initCacheSize = 10 << 30
	initCacheAge  = 30 * 24 * time.Hour
)

// initOptions is what poing init was asked to do.
type initOptions struct {
	*globals
	provider *config.Provider
	output   *format
	sandbox  sandbox.Options
	write    bool
}

func newInitCommand(g *globals) *cobra.Command {
	o := &initOptions{globals: g}
	operators := pflag.NewFlagSet("", pflag.ContinueOnError)
	addSandboxFlags(operators, &o.sandbox)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Install and run the checks in the sandbox, as the App would",
		Long: `Install and run the repository's checks in the sandbox, as the App would, and say what ran, what did not and why.

It works on a clone with your uncommitted changes, and without your ignored files. If no recipe
works and there is a provider, the model tries others. It exits 0 only if tests ran.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := readEnvironment(operators); err != nil {
				return err
			}
			report, err := o.run(cmd.Context())
			if err != nil {
				return err
			}
			return report.show(cmd.OutOrStdout(), *o.output)
		},
	}
	o.provider, o.output = addProviderFlags(cmd), addOutputFlag(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.write, "write", false, "save the recipe as .github/poing.json, or in the poing.json that there is")
	flags.AddFlagSet(operators)
	return cmd
}

func (o *initOptions) run(ctx context.Context) (*initReport, error) {
	p, err := openProject(ctx, o.globals)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	checkout, remove, err := o.checkOut(ctx, p.tree)
	if err != nil {
		return nil, err
	}
	defer remove()
	folder, err := p.folder(nil)
	if err != nil {
		return nil, err
	}
	// Of the user's tree, since the clone knows nothing of their ignored secrets.
	guard := redact.FromEnv(os.Environ()).ForTree(p.tree, folder)
	options := recipe.Options{
		Checkout: checkout, Config: p.config, Trusted: true, Repository: p.tree.Root(), Dir: cacheDir("recipes"),
		Everything: true, Say: func(text string) { warn(guard.String(text)) },
	}
	connection, err := catalog.Open(ctx, catalog.Options{Operator: *o.provider, Repo: p.config, Notify: options.Say})
	if err != nil {
		return nil, err
	}
	adviser := &setup.Adviser{Model: connection.Model, Redact: guard.String, Withheld: guard.Withheld}
	if connection.Model != nil {
		options.Adviser = adviser
	}
	env, err := recipe.Prepare(ctx, options)
	failure, stuck := errors.AsType[*recipe.Failure](err)
	if err != nil && !stuck {
		return nil, err
	}
	report := newInitReport(ctx, env, failure, guard.String)
	if report.Usage = adviser.Usage; o.write && report.OK {
		report.Written, err = writeRecipe(p.tree.Root(), env.Settings())
		return report, err
	}
	return report, nil
}

// checkOut attaches a sandbox to a clone of the work tree. The tree's own .git may hold credentials.
func (o *initOptions) checkOut(ctx context.Context, tree *workspace.Local) (_ recipe.Checkout, remove func(), err error) {
	if o.sandbox.Dir = cacheDir("sandbox"); o.sandbox.Dir == "" {
		return recipe.Checkout{}, nil, errors.New("there is no cache folder to install into; set HOME or XDG_CACHE_HOME")
	}
	confined, err := sandbox.New(ctx, o.sandbox)
	if err != nil {
		return recipe.Checkout{}, nil, err
	}
	dir, err := os.MkdirTemp(cacheDir(""), "init-")
	if err != nil {
		return recipe.Checkout{}, nil, err
	}
	clone, err := cloneWorkTree(ctx, tree, dir)
	var box *sandbox.Box
	if err == nil {
		box, err = confined.Attach(ctx, sandbox.Tree{Dir: dir, Repository: fmt.Sprintf("local/%x", sha256.Sum256([]byte(tree.Root()))), Trusted: true, Clone: true})
	}
	if err != nil {
		return recipe.Checkout{}, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return recipe.Checkout{Tree: clone, Box: box}, func() {
		if err := errors.Join(box.Close(), os.RemoveAll(dir), confined.Prune(ctx, initCacheSize, initCacheAge)); err != nil && ctx.Err() == nil {
			warn(err.Error())
		}
	}, nil
}

// writeRecipe returns the name of the file that it wrote.
func writeRecipe(root string, settings config.Recipe) (string, error) {
	name, content := config.Files[0], []byte(settings.String()+"\n")
	for _, candidate := range slices.Backward(config.Files) {
		if _, err := os.Stat(filepath.Join(root, candidate)); err == nil {
			name = candidate
		}
	}
	file := filepath.Join(root, name)
	old, err := os.ReadFile(file)
	if err == nil {
		content, err = settings.Into(name, old)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(file), 0o755)
	}
	if err == nil {
		err = renameio.WriteFile(file, content, 0o644)
	}
	if err != nil {
		return "", fmt.Errorf("saving the recipe: %w", err)
	}
	return name, nil
}
