package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/cmd/poing/terminal"
	"poing/config"
	"poing/fixer"
	"poing/fixer/verify"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/providers"
	"poing/providers/catalog"
)

// fixOptions is what poing fix was asked to do.
type fixOptions struct {
	*globals
	provider *config.Provider
	checks   *checkFlags
	output   *format
	github   *githubTarget

	request, issueTitle, issueBody string
	files                          []string
	beforeFiles                    int // how many arguments came before --files
	diff                           workspace.DiffOptions
	maxRetries                     int // below 0: the repository's own
	dryRun, local                  bool
}

func newFixCommand(g *globals) *cobra.Command {
	o := &fixOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "fix [REQUEST]",
		Short: "Repair the work tree; never commits or stages",
		Long: `Repair the work tree, and keep the change only if the checks bear it out.

What is fixed: REQUEST, or the issue given by flags, and the failing checks.
With no request the model also reviews the uncommitted changes for bugs.
"poing --local --fix" is the same command, and "poing undo" takes a fix back.`,
		Example: `  poing fix
  poing fix "Discount should apply before tax" --dry-run
  poing --local --fix --provider ollama --model qwen2.5-coder:7b
  poing fix --repo acme/shop --pr-number 12`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch err := o.readArgs(args); {
			case err != nil:
				return err
			case !cmd.Flags().Changed("max-retries"):
				o.maxRetries = -1
			case o.maxRetries < 0:
				return errors.New("--max-retries must be 0 or more")
			}
			// A reader that goes away, as in "2>&1 | head", must not kill the run with an edit untested.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			if o.github.given(cmd) {
				return o.fixFromGitHub(cmd.Context())
			}
			o.github.warnUnused()
			return o.fixLocally(cmd.Context())
		},
	}
	o.github = addGitHubFlags(cmd, g)
	o.provider, o.checks, o.output = addProviderFlags(cmd), addCheckFlags(cmd), addOutputFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.issueTitle, "issue-title", "", "the `TITLE` of an issue to fix")
	flags.StringVar(&o.issueBody, "issue-body", "", "that issue's `TEXT`")
	o.addFilesFlag(flags)
	flags.BoolVar(&o.diff.Staged, "staged", false, "review only what is staged")
	flags.StringVar(&o.diff.Range, "diff-target", "", "review `RANGE`, as git diff takes it")
	flags.IntVar(&o.maxRetries, "max-retries", config.Default().MaxRetries, "retry `N` times after the first attempt")
	flags.BoolVar(&o.dryRun, "dry-run", false, "test and print the change, then leave everything as it was")
	flags.BoolVar(&o.local, "local", false, "work in this tree and write nothing to GitHub")
	return cmd
}

func (o *fixOptions) addFilesFlag(flags *pflag.FlagSet) {
	flags.FuncP("files", "f", "show the model these `PATHS`, and review only their changes", func(paths string) error {
		if len(o.files) == 0 {
			o.beforeFiles = flags.NArg()
		}
		names, err := csv.NewReader(strings.NewReader(paths)).Read()
		if o.files = append(o.files, names...); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}

var looksLikePath = lazy.Regexp(`^\S*(?:/\S*|\.\w+)$`)

// readArgs parts the request from the files, since "-f src/*.go" gives the flag only the first of them.
func (o *fixOptions) readArgs(args []string) error {
	var request []string
	unquoted := false // a request has begun word by word, and a word of it may be a folder's name too
	for i, arg := range args {
		_, err := os.Stat(o.path(arg))
		switch listed := len(o.files) > 0 && i >= o.beforeFiles && !unquoted; {
		case listed && err == nil:
			o.files = append(o.files, arg)
		case listed && looksLikePath().MatchString(arg): // a typo must not become a paid request
			return fmt.Errorf("there is no file %q; a request goes in quotes, or before --files", arg)
		default:
			request, unquoted = append(request, arg), unquoted || listed && len(strings.Fields(arg)) == 1
		}
	}
	if o.request = strings.TrimSpace(strings.Join(request, " ")); o.request == "" && len(request) > 0 {
		return errors.New("the request is empty")
	}
	return nil
}

// override puts the flags above a repository's settings.
func (o *fixOptions) override(settings *config.Fix) {
	o.checks.override(settings)
	if o.maxRetries >= 0 {
		settings.MaxRetries = o.maxRetries
	}
}

func (o *fixOptions) fixLocally(ctx context.Context) error {
	p, err := openProject(ctx, o.globals)
	if err != nil {
		return err
	}
	defer p.Close()
	o.checks.apply(p)
	req, err := o.localRequest(ctx, p.tree)
	if err != nil {
		return err
	}
	if !p.views.Confined(ctx) {
		warn("the model's edits will run in " + p.views.Describe(ctx))
	}
	return o.repair(ctx, p, p.site(), req)
}

// site is the user's tree with their own dependencies.
func (p *project) site() fixer.Site {
	return fixer.Site{Workspace: p.tree, Executor: p.views, Confined: p.views.Confined, Repository: p.tree.Root(), Trusted: true}
}

// folder says what the user's tree has beyond a commit. named are the files that they pointed at.
func (p *project) folder(named []string) (redact.Folder, error) {
	untracked, err := p.tree.Untracked()
	return redact.Folder{Root: p.tree.Root(), Untracked: untracked, Named: named}, err
}

// localRequest gathers the findings that are given on the command line.
func (o *fixOptions) localRequest(ctx context.Context, tree *workspace.Local) (req fixer.Request, err error) {
	req.Failures = fixer.AllFailures
	if o.request != "" {
		req.Findings = append(req.Findings, fixer.Finding{Origin: fixer.FromRequest, Text: o.request, WriterText: o.request})
	}
	if text := strings.TrimSpace(o.issueTitle + "\n" + o.issueBody); text != "" {
		req.Findings = append(req.Findings, fixer.Finding{Origin: fixer.FromIssue, Title: o.issueTitle, Text: cmp.Or(o.issueBody, o.issueTitle), WriterText: text})
		req.Reproduce = true
	}
	for _, file := range o.files {
		path, err := fromRoot(tree.Root(), o.dir, file)
		if err != nil {
			return req, err
		}
		o.diff.Paths = append(o.diff.Paths, path)
		if info, err := os.Stat(filepath.Join(tree.Root(), path)); err == nil && !info.IsDir() {
			req.Focus = append(req.Focus, path)
		}
	}
	req.Review = len(req.Findings) == 0
	if req.Review || o.diff.Staged || o.diff.Range != "" {
		req.Work, err = tree.Work(ctx, o.diff)
	}
	return req, err
}

// repair runs the loop on the user's tree, and shows the result.
func (o *fixOptions) repair(ctx context.Context, p *project, site fixer.Site, req fixer.Request) error {
	o.override(&p.config)
	release, err := p.tree.Hold()
	if err != nil {
		return err
	}
	defer release()
	if site.Folder, err = p.folder(req.Focus); err != nil {
		return err
	}
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Close()
	// After a kill, the next fix of this tree picks up an agent that is being paid for.
	memo := &providers.FolderMemo{Dir: cacheDir(fmt.Sprintf("agents/%x", sha256.Sum256([]byte(p.tree.Root()))))}
	options := catalog.Options{Operator: *o.provider, Repo: p.config, Notify: progress.Say}
	if memo.Dir != "" {
		options.Memo = memo
	}
	connection, err := catalog.Open(ctx, options)
	if err != nil {
		return err
	}
	service := &fixer.Service{
		Model: connection.Model, Embedder: connection.Embedder, VectorDir: cacheDir("vectors"),
		Config: p.config, Redactor: redact.FromEnv(os.Environ()), Observe: progress.Observe, Baselines: verify.Store(cacheDir("suites")),
	}
	written := p.tree.Watch(ctx)
	result, err := service.Fix(ctx, site, req)
	if err := memo.Forget(); err != nil {
		progress.Say(err.Error())
	}
	progress.Close()
	if err == nil && len(result.Changes) > 0 {
		doubt(result, written())
	}
	if err == nil && !o.dryRun && len(result.Changes) > 0 {
		err = write(p.tree, result)
	}
	if err != nil {
		if result.Usage.ModelCalls > 0 {
			warn("nothing was changed; " + terminal.Spent(result))
		}
		return err
	}
	return o.show(result, delivery{DryRun: o.dryRun})
}

// doubt qualifies a result if the user wrote files meanwhile, since some views had them and others did not.
func doubt(result *fixer.Result, written []string) {
	if len(written) > 0 {
		result.Ready = false
		result.Caveats = append(result.Caveats, treeChanged(written))
	}
}

func treeChanged(written []string) string {
	return fmt.Sprintf(`Your tree changed while the checks ran (%s), so they did not all see the same code. "poing verify" checks it as it is now.`, brief.List(written, 3))
}

// write puts a change into the user's tree. If it cannot, as when they have
// edited one of its files meanwhile, the change is kept as a patch.
func write(tree *workspace.Local, result *fixer.Result) error {
	err := tree.Write(result.Changes)
	if err == nil {
		return nil
	}
	file, saveErr := os.CreateTemp("", "poing-*.patch")
	if saveErr != nil {
		return errors.Join(err, saveErr)
	}
	_, saveErr = file.WriteString(result.Diff)
	return errors.Join(fmt.Errorf("%w; the change that passed is in %s, for git apply", err, file.Name()), saveErr, file.Close())
}

// show prints a result, and turns it into the exit status.
func (o *fixOptions) show(result *fixer.Result, where delivery) error {
	if err := showResult(os.Stdout, *o.output, result, where); err != nil {
		return err
	}
	if result.Status == fixer.Partial || result.Status == fixer.Failed {
		return errBroken
	}
	return nil
}
