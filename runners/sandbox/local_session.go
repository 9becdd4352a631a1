package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"poing/internal/tree"
)

// localScratch is the scratch folder as confined commands see it.
const localScratch = "/run/poing/scratch"

// localSession is a session of a Local.
type localSession struct {
	local   *Local
	dir     string // its own files
	claim   *os.File
	root    string // as commands see it
	environ variables
	origin  origin

	jail     *jail     // nil when unconfined
	overlays []overlay // the jail's
	slot     *slot     // holds the copy, if the tree is not overlaid

	untrusted bool
	closed    sync.Once
}

// view is the tree as commands see it, by a path that this process can use.
func (s *localSession) view() string {
	if s.jail == nil {
		return s.root
	}
	return s.jail.repoView()
}

func (s *localSession) Root() Folder { return folder(s.root, s.view()) }

func (s *localSession) Scratch() Folder {
	if s.jail == nil {
		return folder(s.origin.scratch, s.origin.scratch)
	}
	return folder(localScratch, s.origin.scratch)
}

func (s *localSession) Written(ctx context.Context) (map[string]tree.File, error) {
	return s.origin.written(ctx, s, s.view())
}

func (s *localSession) Run(ctx context.Context, cmd Command) (exit Exit, err error) {
	if err := cmd.check(); err != nil {
		return Exit{}, err
	}
	cmd.Timeout = cmp.Or(cmd.Timeout, localTimeout)
	dir := filepath.Join(s.root, cmd.Dir)
	environ := slices.Concat(s.environ, []string{"CI=true", "PWD=" + dir}, s.local.options.Env, cmd.Env)
	if s.jail == nil {
		exit, err = supervised(ctx, cmd, dir, withRedirect(environ, s.dir))
	} else {
		exit, err = s.jail.run(ctx, func(error) {}, cmd, dir, environ)
	}
	// A build that was killed may have left half a file.
	s.untrusted = s.untrusted || cmd.Untrusted || err != nil || exit.TimedOut || exit.Limit != ""
	return exit, err
}

// Close keeps the build caches at once, for the next session. The rest happens
// behind the caller's back.
func (s *localSession) Close() error {
	s.closed.Do(func() {
		if s.jail != nil && !s.untrusted {
			s.local.store.keep(s.local.user, s.overlays, s.origin.changes)
		}
		if s.jail != nil && s.slot != nil {
			s.jail.close()
		}
		s.slot.release()
		remove := func() {
			if s.jail != nil {
				s.jail.close()
			}
			_ = removeAll(s.dir) // a later run prunes what is left
			_ = s.claim.Close()
		}
		if s.local.cacheDir == "" {
			remove()
		} else {
			s.local.cleanup.Go(remove)
		}
	})
	return nil
}
