package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/app/bot"
	"poing/app/worker"
	"poing/cmd/poing/terminal"
	"poing/runners/recipe"
	"poing/runners/sandbox"
	"poing/webhook"
)

// githubTarget is the pull request or issue that poing fix takes its findings from.
type githubTarget struct {
	*tokenOptions
	repository  string
	pull, issue int
}

func addGitHubFlags(cmd *cobra.Command, g *globals) *githubTarget {
	t := &githubTarget{tokenOptions: addTokenFlags(cmd, g)}
	cmd.Flags().StringVar(&t.repository, "repo", "", "work on GitHub's `OWNER/NAME`, with GITHUB_TOKEN (default: GITHUB_REPOSITORY)")
	cmd.Flags().IntVar(&t.pull, "pr-number", 0, "fix pull request `N`'s review threads and failing checks")
	cmd.Flags().IntVar(&t.issue, "issue-number", 0, "open a pull request for issue `N`")
	return t
}

func (t *githubTarget) given(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("repo") || cmd.Flags().Changed("pr-number") || cmd.Flags().Changed("issue-number")
}

// warnUnused names the flags that were given to a run which does not work on GitHub.
func (t *githubTarget) warnUnused() {
	t.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != noSandbox {
			warn("--" + flag.Name + " has no effect without --repo")
		}
	})
}

func (t *githubTarget) request(instructions string) (req webhook.Request, err error) {
	req = webhook.Request{Trigger: webhook.ByTerminal, Action: webhook.FixPR, Number: cmp.Or(t.pull, t.issue), Instructions: instructions, At: time.Now()}
	repository := cmp.Or(t.repository, os.Getenv("GITHUB_REPOSITORY"))
	switch {
	case req.Number < 1 || t.pull != 0 && t.issue != 0:
		return req, errors.New("give either --pr-number or --issue-number, with a number of 1 or more")
	case repository == "":
		return req, errors.New("give the repository as --repo OWNER/NAME")
	case t.issue != 0:
		req.Action = webhook.WorkIssue
	}
	req.Owner, req.Repo, err = webhook.SplitRepository(repository)
	return req, err
}

// fixFromGitHub is poing fix with a pull request or an issue.
func (o *fixOptions) fixFromGitHub(ctx context.Context) error {
	req, err := o.github.request(o.request)
	switch {
	case err != nil:
		return err
	case o.issueTitle != "" || o.issueBody != "":
		return errors.New("--issue-title and --issue-body stand in for an issue on GitHub: give them, or a number, but not both")
	case len(o.checks.passEnv) > 0:
		return errors.New("--pass-env does not go with a pull request or an issue: work that other people steer gets none of your variables")
	case o.local:
		return o.bringHome(ctx, req)
	case o.dryRun || len(o.files) > 0 || o.diff.Staged || o.diff.Range != "":
		return errors.New("--dry-run, --files, --staged and --diff-target are about your work tree: add --local to fix it there")
	}
	return o.fixOnGitHub(ctx, req)
}

// fixOnGitHub runs the App's flow under the user's token.
func (o *fixOptions) fixOnGitHub(ctx context.Context, req webhook.Request) error {
	progress := terminal.NewProgress(os.Stderr)
	report, err := o.github.work(ctx, req, worker.Options{Provider: *o.provider, Override: o.override}, progress.Observe)
	progress.Close()
	if err != nil {
		return err
	}
	if report.Status == bot.StatusIgnored || report.Status == bot.StatusStopped || report.Result == nil {
		return errors.New(report.Message)
	}
	err = o.show(report.Result, delivery{Message: report.Message, URL: report.URL, Commit: report.Commit})
	if err == nil && report.Status == bot.StatusHandedOver {
		return errBroken
	}
	return err
}

// bringHome fixes GitHub's findings in the user's tree, and writes nothing to
// GitHub. Other people steer the edits, so the checks run in the sandbox.
func (o *fixOptions) bringHome(ctx context.Context, req webhook.Request) error {
	tree, err := openTree(ctx, o.globals)
	if err != nil {
		return err
	}
	client, err := o.github.connect(req)
	if err != nil {
		return err
	}
	// From the default branch: the tree's own poing.json may be a stranger's.
	settings, warnings, err := bot.Settings(ctx, client, req)
	if err != nil {
		return fmt.Errorf("the settings on the default branch of %s: %w", req.Repository(), err)
	}
	warn(warnings...)
	p := &project{tree: tree, config: settings}
	confined, err := o.github.openSandbox(ctx)
	if err != nil {
		return err
	}
	work, err := o.localRequest(ctx, p.tree)
	if err != nil {
		return err
	}
	req.Instructions = "" // they are among the local findings
	remote, skipped, err := bot.Findings(ctx, client, req, func(commit, path string) bool {
		theirs, err := exec.CommandContext(ctx, "git", "-C", p.tree.Root(), "cat-file", "blob", commit+":"+path).Output()
		mine, readErr := p.tree.ReadFile(path)
		return err == nil && readErr == nil && bytes.Equal(mine, theirs)
	})
	if err != nil {
		return err
	}
	warn(skipped...)
	work.Findings, work.Background = append(remote.Findings, work.Findings...), remote.Background
	work.Images, work.Reproduce, work.Review = remote.Images, remote.Reproduce, false

	private, err := p.private(ctx, work.Focus)
	if err != nil {
		return err
	}
	box, err := confined.Attach(ctx, sandbox.Tree{Dir: p.tree.Root(), Repository: req.Repository(), Hide: private})
	if err != nil {
		return err
	}
	defer box.Close()
	o.override(&p.config)
	env, err := recipe.Prepare(ctx, recipe.Options{
		Checkout: recipe.Checkout{Tree: p.tree, Box: box}, Config: p.config, Repository: req.Repository(), Say: func(text string) { warn(text) },
	})
	if err != nil {
		return err
	}
	warn(env.Notes...)
	site := worker.SandboxedSite(p.tree, box, env.Installer)
	p.config, site.Baseline = env.Config, env.Baseline()
	return o.repair(ctx, p, site, work)
}

// private lists the user's files that other people's code must not find, since its
// install has a network. The ignored ones are not enough: the branch chooses them.
func (p *project) private(ctx context.Context, named []string) ([]string, error) {
	folder, err := p.folder(named)
	if err != nil {
		return nil, err
	}
	ignored, err := p.tree.Ignored(ctx)
	return append(ignored, folder.Withheld(p.tree)...), err
}
