package agent

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/internal/brief"
	"poing/runners/sandbox"
)

// maxHistorySearch is how long a history is searched for withheld files. One that takes longer is taken to hold some.
const maxHistorySearch = 2 * time.Second

//go:embed history.sh
var cutHistory string

// listCommitted prints each file that git holds a version of. With no repository it prints nothing.
const listCommitted = `[ -e .git ] || exit 0
git ls-files -z --recurse-submodules && git log --all -z --format= --name-only --no-renames --diff-filter=A --no-show-signature`

// hideHistory keeps git from printing what the view's masked files held, or a credential file that has since been removed.
func (w *workCopy) hideHistory(ctx context.Context, masked []string) error {
	if !w.searched {
		w.searched, w.secretHistory = true, w.historyHolds(ctx, masked)
	}
	if !w.secretHistory {
		return nil
	}
	var out bytes.Buffer
	exit, err := w.session.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", cutHistory, "sh", w.session.Scratch().Path}, Stdin: []byte(strings.Join(masked, "\x00")),
		Stderr: &out, Timeout: maxLookupTime, Untrusted: true,
	})
	if err == nil && exit != (sandbox.Exit{}) {
		err = fmt.Errorf("taking the credential files out of git's history: %s", brief.Line(out.String()))
	}
	return err
}

func (w *workCopy) historyHolds(ctx context.Context, masked []string) bool {
	var out bytes.Buffer
	exit, err := w.session.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", listCommitted}, Stdout: &out, Timeout: maxHistorySearch, Untrusted: true})
	return err != nil || exit != (sandbox.Exit{}) || slices.ContainsFunc(strings.Split(out.String(), "\x00"), func(file string) bool {
		return slices.Contains(masked, file) || w.guard.CheckContent(file, nil) != nil
	})
}
