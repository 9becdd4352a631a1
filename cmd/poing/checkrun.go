package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"poing/cmd/poing/terminal"
	"poing/fixer/plan"
	"poing/fixer/verify"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/runners"
)

// checkRun is one run of the checks that cover a path.
type checkRun struct {
	*project
	suite    *runners.Suite
	within   string // from the root; "." is everything
	checks   []runners.Check
	redactor *redact.Guard

	results     []runners.Result
	planner     *plan.Planner     // once the checks have run
	diagnostics []diag.Diagnostic // redacted
	outside     int               // how many more lie outside within
}

// detectChecks finds the checks for the optional PATH in args, and runs nothing. The caller closes the result.
func detectChecks(cmd *cobra.Command, g *globals, flags *checkFlags, args []string) (*checkRun, error) {
	p, err := openProject(cmd.Context(), g)
	if err != nil {
		return nil, err
	}
	flags.apply(p)
	folder, err := p.folder(nil)
	if err != nil {
		return nil, err
	}
	r := &checkRun{project: p, within: ".", redactor: redact.FromEnv(os.Environ()).ForTree(p.tree, folder)}
	if len(args) > 0 {
		if r.within, err = fromRoot(p.tree.Root(), g.dir, args[0]); err != nil {
			return nil, err
		}
	}
	if r.suite, err = runners.Detect(p.tree, p.config); err != nil {
		return nil, err
	}
	r.checks = r.suite.Checks()
	if r.within != "." {
		files, err := p.tree.Files()
		if err != nil {
			return nil, err
		}
		r.checks = r.suite.Covering(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !plan.Within(file, r.within) }))
	}
	return r, nil
}

// run runs the checks in order, and calls done after each.
func (r *checkRun) run(ctx context.Context, progress io.Writer, done func(runners.Result)) error {
	session, err := r.views.Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	var whole []runners.Result // unredacted
	for _, check := range r.checks {
		fmt.Fprintf(progress, "running %s\n", r.line(check.Name))
		result, err := r.suite.Run(ctx, session, r.tree, check, runners.Scope{})
		if err != nil {
			return fmt.Errorf("running %s: %w", check.Name, err)
		}
		whole = append(whole, result)
		result.Check.Command, result.Cause = r.redactor.String(check.Command), r.redactor.String(result.Cause)
		for _, d := range result.Diagnostics {
			inside := func(f diag.Frame) bool { return plan.Within(f.Path, r.within) }
			// A failure with no place may be anywhere, so it always counts.
			if d.Path == "" || plan.Within(d.Path, r.within) || slices.ContainsFunc(d.Frames, inside) {
				r.diagnostics = append(r.diagnostics, r.redacted(d))
			} else {
				r.outside++
			}
		}
		r.results = append(r.results, result)
		done(result)
	}
	r.planner = plan.New(r.tree)
	r.planner.Suspicious = verify.Suspects(ctx, r.suite, session, r.tree, whole)
	return nil
}

func (r *checkRun) redacted(d diag.Diagnostic) diag.Diagnostic {
	d.Expected = slices.Clone(d.Expected)
	for i := range d.Expected {
		d.Expected[i] = r.redactor.String(d.Expected[i])
	}
	for _, text := range []*string{&d.Message, &d.Actual, &d.Repair, &d.Test, &d.Detail} {
		*text = r.redactor.String(*text)
	}
	// A fix with the marker in it would do harm, so it is left out.
	if slices.ContainsFunc(d.Fix, func(e diag.TextEdit) bool { return r.redactor.String(e.Text) != e.Text }) {
		d.Fix = nil
	}
	return d
}

// line makes outside text safe to print on one line of a terminal.
func (r *checkRun) line(text string) string {
	return strings.ReplaceAll(terminal.Printable(r.redactor.String(text)), "\n", " ")
}

// verdict is nil only if every check ran and none failed within the path.
func (r *checkRun) verdict() error {
	if len(r.diagnostics) > 0 {
		return errBroken
	}
	if len(r.checks) == 0 {
		if len(r.suite.Checks()) > 0 {
			return fmt.Errorf("no check covers %s; poing check --list shows the checks", r.within)
		}
		return errors.New(r.suite.Hint())
	}
	var causes []error
	for _, result := range r.results {
		if result.Status == runners.NotRun || result.Status == runners.TimedOut {
			causes = append(causes, fmt.Errorf("%s did not run to its end: %s", r.line(result.Check.Name), r.line(result.Cause)))
		}
	}
	return errors.Join(causes...)
}
