package githubtest

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var noCommit = strings.Repeat("0", 40)

// push is an entry in a repository's record of activity.
type push struct {
	id                      int64
	ref, before, after, who string
	at                      time.Time
}

// notePushes records each branch that has moved since the last call, and sends its event.
func (r *Repo) notePushes(sender string) {
	heads := map[string]string{}
	_ = fs.WalkDir(os.DirFS(r.dir), "refs/heads", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".lock") {
			heads[name] = r.ref(name)
		}
		return nil
	})
	for _, ref := range slices.Sorted(maps.Keys(heads)) {
		if heads[ref] == r.heads[ref] {
			continue
		}
		p := push{r.s.nextID(), ref, cmp.Or(r.heads[ref], noCommit), heads[ref], sender, r.s.now()}
		r.pushes = append(r.pushes, p)
		r.emit("push", "", sender, func() obj {
			return obj{"ref": ref, "before": p.before, "after": p.after, "created": p.before == noCommit, "deleted": false, "pusher": obj{"name": sender}}
		})
	}
	r.heads = heads
}

// RefuseNextPush has git refuse the next push, in some words.
func (r *Repo) RefuseNextPush(words string) {
	hooks := filepath.Join(r.dir, "hooks")
	must(0, os.MkdirAll(hooks, 0o755))
	must(0, os.WriteFile(filepath.Join(hooks, "pre-receive"), []byte("#!/bin/sh\nrm \"$0\"\ncat <<'END'\n"+words+"\nEND\nexit 1\n"), 0o755))
}

func listActivity(q *request) *reply {
	pushes := filter(q.repo.pushes, func(p push) bool { return cmp.Or(q.query("ref"), p.ref) == p.ref })
	slices.Reverse(pushes)
	return ok(page(q, pushes, func(p push) obj {
		return obj{"id": p.id, "ref": p.ref, "before": p.before, "after": p.after, "timestamp": p.at, "activity_type": "push", "actor": q.userJSON(p.who)}
	}))
}

func listCommits(q *request) *reply {
	head := q.repo.resolve(cmp.Or(q.query("sha"), DefaultBranch))
	if head == "" {
		return notFound()
	}
	commits := q.repo.log("-200", head)
	slices.Reverse(commits)
	return ok(page(q, commits, q.repo.commitJSON))
}

// mergeable is nil the first time that it is asked of two commits, as when GitHub starts working it out.
func (p *Pull) mergeable() *bool {
	base := p.repo.head(p.Base)
	if pair := base + p.headSHA; p.mergeAsked != pair {
		p.mergeAsked, p.merges = pair, nil
	} else if p.merges == nil {
		_, err := p.repo.run("", nil, "merge-tree", "--write-tree", base, p.headSHA)
		p.merges = new(err == nil)
	}
	return p.merges
}
