package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"poing/internal/netguard"
)

// PrivateSubmodules lets a checkout read submodules that need a token. It is
// for a private repository's own branches only: tests can print what they read.
type PrivateSubmodules struct {
	// DefaultBranch is a commit that was fetched. Only the addresses in its
	// .gitmodules that are on the repository's own host get a token.
	DefaultBranch string
	// Token returns one that can read the repository OWNER/NAME.
	Token func(ctx context.Context, repository string) (string, error)
}

const (
	maxSubmodules     = 200
	maxSubmoduleDepth = 5
)

// updateSubmodules fills the folder of each submodule, or leaves it empty and says why.
func (c clone) updateSubmodules(ctx context.Context, commits map[string]string, held map[string]contents) (map[string]contents, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	now, declared := map[string]contents{}, c.tree.submodules()
	for _, name := range slices.Sorted(maps.Keys(commits)) {
		sub := clone{cloner: c.cloner, head: commits[name], dir: filepath.Join(c.dir, name), prefix: c.prefix + name + "/", depth: c.depth + 1}
		var err error
		if sub.repo, err = c.fetchSubmodule(ctx, declared[name], sub.head); err == nil {
			if sub.tree, err = sub.repo.Tree(sub.head); err == nil {
				now[name], err = sub.update(ctx, held[name])
			}
			sub.repo.Close()
		}
		if err == nil {
			continue
		}
		delete(now, name)
		if !errors.Is(err, errNotWanted) {
			c.lacks("The submodule "+c.prefix+name, err)
		}
		if err := errors.Join(emptyFolder(sub.dir), context.Cause(ctx)); err != nil {
			return nil, err
		}
	}
	return now, nil
}

func emptyFolder(dir string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)) }

var errNotWanted = errors.New("a recursive clone leaves it out too")

// fetchSubmodule returns a repository that has the commit. What a token
// fetched is cached apart, where a run without that token never looks.
func (c clone) fetchSubmodule(ctx context.Context, declared config.Options, sha string) (*Repo, error) {
	if declared.Get("update") == "none" {
		return nil, errNotWanted
	}
	if c.submodules++; c.submodules > maxSubmodules || c.depth == maxSubmoduleDepth {
		return nil, fmt.Errorf("a checkout has at most %d submodules, %d deep", maxSubmodules, maxSubmoduleDepth)
	}
	remote, err := c.locate(c.repo.remote, declared.Get("url"))
	if err != nil {
		return nil, err
	}
	remote.left = &c.download
	ctx, cancel := context.WithTimeout(ctx, min(remote.timeout(), time.Until(c.deadline)))
	defer cancel()
	repo, err := c.root.submodule(remote)
	if err != nil || repo.Has(sha) {
		return repo, err
	}
	if remote.Token = c.tokenFor(remote); remote.Token != nil {
		private, err := c.root.submodule(remote)
		if err == nil && private.download(ctx, []string{sha}) == nil {
			return private, nil
		}
	}
	return repo, repo.download(ctx, []string{sha}) // it may be public, and beyond the token's reach
}

func (r *Repo) submodule(remote Remote) (*Repo, error) {
	key := sha256.Sum256(fmt.Append(nil, remote.URL, " ", remote.Token != nil))
	return openRepo(filepath.Join(r.dir, submodulesDir, fmt.Sprintf("%x", key[:16])), remote, r.store.trees)
}

// tokenFor returns nil for an address that may not have a token.
func (c *cloner) tokenFor(remote Remote) func(context.Context) (string, error) {
	if c.private == nil || remote.foreign {
		return nil
	}
	rules, err := c.root.Tree(c.private.DefaultBranch)
	if err != nil {
		return nil
	}
	for _, declared := range rules.submodules() {
		if named, err := c.locate(c.root.remote, declared.Get("url")); err == nil && strings.EqualFold(named.URL, remote.URL) {
			parts := strings.Split(strings.TrimSuffix(named.URL, ".git"), "/")
			repository := strings.Join(parts[len(parts)-2:], "/")
			return func(ctx context.Context) (string, error) { return c.private.Token(ctx, repository) }
		}
	}
	return nil
}

var (
	scpLike      = regexp.MustCompile(`^(?:[^/@:]+@)?([^/@:]+):/?([^/:].*)$`)
	ownerAndName = regexp.MustCompile(`^/\w[\w-]*/\.?[\w-][\w.-]*$`)
)

// locate turns a submodule's address into an HTTP one with no credentials.
// Only a repository on the outermost one's own host may be on a private network.
func (c *cloner) locate(parent Remote, address string) (Remote, error) {
	home, err := url.Parse(c.root.remote.URL)
	if err != nil {
		return Remote{}, err
	}
	if address == "" {
		return Remote{}, errors.New(".gitmodules gives no address for it")
	}
	u, err := url.Parse(scpLike.ReplaceAllString(address, "ssh://$1/$2"))
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		if u, err = url.Parse(parent.URL); err == nil {
			u = u.JoinPath(address)
		}
	}
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"https", "http", "ssh", "git+ssh", "git"}, u.Scheme) {
		return Remote{}, netguard.ErrPrivate
	}
	web := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, "/")}
	atHome := strings.EqualFold(u.Host, home.Host)
	if !strings.HasPrefix(u.Scheme, "http") {
		web.Scheme, web.Host, atHome = "https", strings.TrimSuffix(u.Host, ":"+u.Port()), strings.EqualFold(u.Hostname(), home.Hostname())
	}
	if atHome = atHome && ownerAndName.MatchString(web.Path); atHome {
		web.Scheme, web.Host, web.Path = home.Scheme, home.Host, strings.TrimSuffix(web.Path, ".git")+".git"
	}
	return Remote{URL: web.String(), foreign: !atHome}, nil
}

// submodules returns the settings in .gitmodules, by path.
func (t *Tree) submodules() map[string]config.Options {
	declared := map[string]config.Options{}
	for _, section := range t.gitConfig(".gitmodules").Section("submodule").Subsections {
		declared[strings.TrimSuffix(section.Option("path"), "/")] = section.Options
	}
	return declared
}

// gitConfig reads as much as it can of a file in the format of git's configuration.
func (t *Tree) gitConfig(name string) *config.Config {
	content, _ := t.ReadFile(name)
	settings := config.New()
	_ = config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, utf8BOM))).Decode(settings)
	return settings
}
