package bot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/checkpoint"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/config"
	"poing/internal/tree"
	"poing/internal/workspace"
	"poing/webhook"
)

const (
	// ownerRepo holds the defaults for all of an owner's repositories.
	ownerRepo   = ".github"
	switchedOff = "Poing is switched off in this repository's poing.json."
)

// rules is what governs a run. It comes from the default branch, never from the work in hand.
type rules struct {
	files    tree.Tree
	settings config.Fix
	warnings []string
	// broken is what is wrong with a settings file. The settings are then the defaults.
	broken error
}

// readFile reads a settings file; a missing one is [fs.ErrNotExist].
type readFile = func(path string) ([]byte, error)

// rules reads them from git, as they stood when the run began.
func (h *handling) rules(ctx context.Context) (rules, error) {
	if err := ctx.Err(); err != nil {
		return rules{}, err
	}
	var files *workspace.Tree
	r, err := loadRules(ctx, h.gh, h.Request, func() (_ readFile, err error) {
		files, err = h.branch.Rules(ctx)
		return files.ReadFile, err
	})
	switch {
	case err != nil:
		return r, err
	case r.broken != nil:
		return r, task.Fail("%s\n\nCorrect the file on the default branch.", r.broken)
	case !r.settings.Enabled:
		return r, task.Ignore(switchedOff)
	}
	r.files = files
	h.Configure(&r.settings)
	return r, nil
}

// fetchRules reads the settings without cloning the repository.
func fetchRules(ctx context.Context, gh *github.Client, req webhook.Request) (rules, error) {
	return loadRules(ctx, gh, req, func() (readFile, error) { return fetchFiles(ctx, gh, config.Files) })
}

// Settings reads a repository's settings from its default branch, over its owner's. It also returns the warnings on them.
func Settings(ctx context.Context, gh *github.Client, req webhook.Request) (config.Fix, []string, error) {
	r, err := fetchRules(ctx, gh, req)
	return r.settings, r.warnings, cmp.Or(err, r.broken)
}

// loadRules lays a repository's settings over its owner's, and fetches both at once.
func loadRules(ctx context.Context, gh *github.Client, req webhook.Request, fetch func() (readFile, error)) (r rules, err error) {
	var owner errgroup.Group
	owner.Go(func() (err error) {
		r, err = ownerRules(ctx, gh, req)
		return err
	})
	read, err := fetch()
	if err = cmp.Or(err, owner.Wait()); err != nil {
		return rules{}, err
	}
	if r.broken == nil {
		var warnings []string
		r.settings, warnings, r.broken = config.LoadOver(r.settings, read)
		r.warnings = append(r.warnings, warnings...)
	}
	if r.broken != nil {
		r.settings = config.Default()
	}
	return r, nil
}

func ownerRules(ctx context.Context, gh *github.Client, req webhook.Request) (rules, error) {
	r := rules{settings: config.Default()}
	if strings.EqualFold(req.Repo, ownerRepo) {
		return r, nil
	}
	shared, err := gh.Sibling(ctx, ownerRepo)
	if err != nil || shared == nil {
		return r, err
	}
	read, err := fetchFiles(ctx, shared, config.OwnerFiles)
	if err == nil {
		r.settings, r.warnings, r.broken = config.LoadOwner(req.Owner, read)
	}
	return r, err
}

// fetchFiles reads some files of the default branch, all at once.
func fetchFiles(ctx context.Context, gh *github.Client, paths []string) (readFile, error) {
	type file struct {
		content []byte
		err     error
	}
	files := map[string]*file{}
	var g errgroup.Group
	for _, path := range paths {
		f := &file{}
		files[path] = f
		g.Go(func() error {
			if f.content, f.err = gh.ReadFile(ctx, path); errors.Is(f.err, fs.ErrNotExist) {
				return nil
			}
			return github.Optional(f.err)
		})
	}
	return func(path string) ([]byte, error) { return files[path].content, files[path].err }, g.Wait()
}

// settingsCache spares most calls for the notices, which far outnumber commands.
type settingsCache struct {
	mu      sync.Mutex
	since   time.Time
	byOwner map[string]*sync.Map // rules, by repository and the default branch's commit
}

// settingsAge bounds how long another process can miss a change to an owner's defaults.
const settingsAge = 10 * time.Minute

// get returns the rules of a repository whose default branch is at head.
func (c *settingsCache) get(ctx context.Context, gh *github.Client, req webhook.Request, head string) (rules, error) {
	c.mu.Lock()
	if time.Since(c.since) > settingsAge {
		c.since, c.byOwner = time.Now(), map[string]*sync.Map{}
	}
	if c.byOwner[req.Owner] == nil || req.Repo == ownerRepo && req.Trigger == webhook.ByPush {
		c.byOwner[req.Owner] = new(sync.Map)
	}
	known, key := c.byOwner[req.Owner], req.Repo+"@"+head
	c.mu.Unlock()
	if r, ok := known.Load(key); ok {
		return r.(rules), nil
	}
	r, err := fetchRules(ctx, gh, req)
	if err == nil {
		known.Store(key, r)
	}
	return r, err
}

// writeHelp answers "/poing help".
func (h *handling) writeHelp(ctx context.Context) (err error) {
	h.help, err = checkpoint.Remember(ctx, h.Journal, "help", func() (string, error) {
		r, err := fetchRules(ctx, h.gh, h.Request)
		if err != nil {
			return "", err
		}
		if h.Configure(&r.settings); r.broken != nil {
			r.warnings = []string{"Nothing runs until this is corrected: " + r.broken.Error()}
		}
		var info github.AppInfo
		var lacking []string
		if h.App != nil {
			info, err = h.App.Info(ctx)
			lacking = info.SwitchOn()
		}
		return h.Redact(words.Help(info.Slug, r.settings, r.warnings, lacking)), err
	})
	return err
}
