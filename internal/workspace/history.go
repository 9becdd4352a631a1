package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// History is kept apart from the commits' files, in a repository with every
// commit and tree but no file's content. In one repository, git would tell the
// server that it has files which it lacks.

// LogEntry is one commit of a history.
type LogEntry struct{ SHA, Author, Email, Message string }

// inHistory fetches the history of some refs or commits, and calls do with their ids while it is there.
func (r *Repo) inHistory(ctx context.Context, names []string, do func(shas []string) error) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	shas, err := r.resolve(ctx, names...)
	if err != nil {
		return err
	}
	unlock, err := r.lock(ctx, historyLock)
	if err != nil {
		return err
	}
	defer unlock()
	r.touch()
	if slices.ContainsFunc(shas, func(sha string) bool { return !r.history.hasTip(sha) }) {
		if err := r.history.fetch(ctx, r.remote, slices.Compact(slices.Clone(shas)), noContent); err != nil {
			return fmt.Errorf("fetching the history: %w", err)
		}
	}
	if err = do(shas); exitCode(err) > 0 {
		r.history.verify(ctx)
	}
	return err
}

const noContent = "blob:none"

// Commits lists the commits that lead from one commit to another along first
// parents, the oldest first, with to and without from.
func (r *Repo) Commits(ctx context.Context, from, to string) (commits []LogEntry, err error) {
	err = r.inHistory(ctx, []string{from, to}, func(shas []string) error {
		commits, err = r.history.log(ctx, "--first-parent", "--reverse", shas[0]+".."+shas[1])
		return err
	})
	return commits, err
}

// MergeBase returns the best common ancestor of two commits, or "" if they have none.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (base string, err error) {
	err = r.inHistory(ctx, []string{a, b}, func(shas []string) error {
		bases, err := r.history.mergeBases(ctx, shas)
		if len(bases) > 0 {
			base = bases[0]
		}
		return err
	})
	return base, err
}

// Contains reports whether head is a commit or descends from it. The remote need not know that commit.
func (r *Repo) Contains(ctx context.Context, head, sha string) (found bool, err error) {
	err = r.inHistory(ctx, []string{head}, func(shas []string) error {
		ancestors, err := r.history.git().run(ctx, "", "rev-list", shas[0])
		found = slices.Contains(strings.Fields(ancestors), sha)
		return err
	})
	return found, err
}

// Recent lists up to n commits that lead to a ref or commit, the newest first
// and without merges. It fetches only those, and remembers the last answer.
func (r *Repo) Recent(ctx context.Context, refOrSHA string, n int) ([]LogEntry, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	shas, err := r.resolve(ctx, refOrSHA)
	if err != nil {
		return nil, err
	}
	var last map[string][]LogEntry
	key, path := fmt.Sprint(shas[0], " ", n), filepath.Join(r.dir, recentFile)
	if saved, _ := os.ReadFile(path); json.Unmarshal(saved, &last) == nil && last[key] != nil {
		return last[key], nil
	}
	dir, err := os.MkdirTemp("", "poing-log-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	shallow := bareRepo{filepath.Join(dir, "git")}
	// One more, since git cannot tell whether the deepest is a merge.
	if err := shallow.fetch(ctx, r.remote, shas, "tree:0", fmt.Sprint("--depth=", n+1)); err != nil {
		return nil, fmt.Errorf("fetching recent commits: %w", err)
	}
	commits, err := shallow.log(ctx, "--no-merges", fmt.Sprint("--max-count=", n), shas[0])
	if err == nil {
		saved, _ := json.Marshal(map[string][]LogEntry{key: commits})
		_ = renameio.WriteFile(path, saved, 0o600) // it only spares a fetch
	}
	return commits, err
}

func (b bareRepo) log(ctx context.Context, selection ...string) ([]LogEntry, error) {
	out, err := b.git().run(ctx, "", append([]string{"--literal-pathspecs", "log", "-z", "--format=%H%n%an%n%ae%n%B"}, selection...)...)
	var commits []LogEntry
	for _, record := range splitNUL(out) {
		if f := strings.SplitN(record, "\n", 4); len(f) == 4 {
			commits = append(commits, LogEntry{SHA: f[0], Author: f[1], Email: f[2], Message: strings.TrimSpace(f[3])})
		}
	}
	return commits, err
}

func (b bareRepo) mergeBases(ctx context.Context, shas []string) ([]string, error) {
	out, err := b.git().run(ctx, "", append([]string{"merge-base", "--all", "--octopus"}, shas...)...)
	if exitCode(err) == 1 {
		return nil, nil
	}
	return strings.Fields(out), err
}
