package githubtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func (r *Repo) store(kind, content string) (string, error) {
	sha, err := r.run(content, nil, "hash-object", "-w", "--stdin", "-t", kind)
	return strings.TrimSpace(sha), err
}

func unprocessable(message any) *reply {
	return failure(http.StatusUnprocessableEntity, fmt.Sprint(message))
}

func createBlob(q *request) *reply {
	in := input[struct{ Content, Encoding string }](q)
	if in.Encoding == "base64" {
		content, err := base64.StdEncoding.DecodeString(in.Content)
		if err != nil {
			return unprocessable(err)
		}
		in.Content = string(content)
	}
	return created(obj{"sha": must(q.repo.store("blob", in.Content))})
}

func createTree(q *request) *reply {
	in := input[struct {
		BaseTree string `json:"base_tree"`
		Tree     []struct {
			Path, Mode, SHA string
			Content         *string
		}
	}](q)
	var entries strings.Builder
	for _, e := range in.Tree {
		switch {
		case strings.HasPrefix(e.Path, workflows) && q.who.account != "" && !q.who.can(q.repo, writeWorkflow):
			return failure(http.StatusForbidden, inaccessible)
		case e.Content != nil:
			e.SHA = must(q.repo.store("blob", *e.Content))
		case e.SHA == "":
			e.Mode, e.SHA = "0", strings.Repeat("0", 40)
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", e.Mode, e.SHA, e.Path)
	}
	index := filepath.Join(q.repo.dir, "api-index")
	defer os.Remove(index)
	env := []string{"GIT_INDEX_FILE=" + index}
	_, errRead := q.repo.run("", env, "read-tree", cmp.Or(in.BaseTree, "--empty"))
	_, errUpdate := q.repo.run(entries.String(), env, "update-index", "-z", "--index-info")
	sha, errWrite := q.repo.run("", env, "write-tree")
	if err := cmp.Or(errRead, errUpdate, errWrite); err != nil {
		return unprocessable(err)
	}
	return created(obj{"sha": strings.TrimSpace(sha), "truncated": false})
}

// createCommit signs only an App's commit that names no author or committer.
func createCommit(q *request) *reply {
	in := input[struct {
		Message, Tree     string
		Parents           []string
		Author, Committer *person
	}](q)
	signed := in.Author == nil && in.Committer == nil && q.who.account != ""
	author := cmp.Or(in.Author, &person{Name: q.who.login, Email: q.email(q.who.login)})
	committer, signature := cmp.Or(in.Committer, author), ""
	if signed {
		committer = &person{Name: "GitHub", Email: "noreply@github.com"}
		signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n " + randomText(64) + "\n -----END PGP SIGNATURE-----\n"
	}
	if kind, _ := q.repo.run("", nil, "cat-file", "-t", "--", in.Tree); kind != "tree\n" {
		return unprocessable("Tree SHA does not exist")
	}
	text := "tree " + in.Tree + "\n"
	for _, parent := range in.Parents {
		if q.repo.resolve(parent) != parent {
			return unprocessable("Parent SHA does not exist or is not a commit object")
		}
		text += "parent " + parent + "\n"
	}
	line := func(p *person) string {
		return fmt.Sprintf("%s <%s> %d +0000", p.Name, p.Email, cmp.Or(p.Date, q.now()).Unix())
	}
	sha, err := q.repo.store("commit", fmt.Sprintf("%sauthor %s\ncommitter %s\n%s\n%s", text, line(author), line(committer), signature, in.Message))
	if err != nil {
		return unprocessable(err)
	}
	q.signed[sha] = signed
	return created(q.repo.gitCommitJSON(q.repo.log("-1", sha)[0]))
}

// Verified reports whether GitHub signed a commit.
func (r *Repo) Verified(sha string) bool {
	defer r.s.look()()
	return r.s.signed[sha]
}

func (r *Repo) gitCommitJSON(c commit) obj {
	verification := obj{"verified": false, "reason": "unsigned"}
	if r.s.signed[c.sha] {
		verification = obj{"verified": true, "reason": "valid"}
	}
	return obj{
		"sha": c.sha, "html_url": r.url() + "/commit/" + c.sha, "message": c.message, "author": c.author, "committer": c.committer,
		"tree": obj{"sha": c.tree}, "parents": convert(c.parents, func(sha string) obj { return obj{"sha": sha} }), "verification": verification,
	}
}

func (r *Repo) commitJSON(c commit) obj {
	inner := r.gitCommitJSON(c)
	return obj{
		"sha": c.sha, "html_url": inner["html_url"], "commit": inner, "parents": inner["parents"],
		"author": r.s.userJSON(c.author.Name), "committer": r.s.userJSON(c.committer.Name),
	}
}

func refJSON(name, sha string) obj {
	return obj{"ref": name, "object": obj{"type": "commit", "sha": sha}}
}

func getRef(q *request) *reply {
	name := "refs/" + q.param("ref")
	if q.repo.ref(name) == "" {
		return notFound()
	}
	return ok(refJSON(name, q.repo.ref(name)))
}

func listRefs(q *request) *reply {
	refs := []obj{}
	for name := range strings.FieldsSeq(q.repo.git("for-each-ref", "--format=%(refname)")) {
		if strings.HasPrefix(name, "refs/"+q.param("ref")) {
			refs = append(refs, refJSON(name, q.repo.ref(name)))
		}
	}
	return ok(refs)
}

func createRef(q *request) *reply {
	in := input[struct{ Ref, SHA string }](q)
	if q.repo.ref(in.Ref) != "" {
		return unprocessable("Reference already exists")
	}
	return cmp.Or(q.moveRef(in.Ref, "", in.SHA, true), created(refJSON(in.Ref, in.SHA)))
}

func updateRef(q *request) *reply {
	name := "refs/" + q.param("ref")
	in := input[struct {
		SHA   string
		Force bool
	}](q)
	old := q.repo.ref(name)
	if old == "" {
		return unprocessable("Reference does not exist")
	}
	return cmp.Or(q.moveRef(name, old, in.SHA, in.Force), ok(refJSON(name, in.SHA)))
}

// moveRef returns nil if the ref was moved.
func (q *request) moveRef(name, old, sha string, force bool) *reply {
	if !isSHA(sha) || q.repo.resolve(sha) == "" {
		return unprocessable("Object does not exist")
	}
	if !force && q.repo.mergeBase(old, sha) != old {
		return unprocessable("Update is not a fast forward")
	}
	if refused := q.repo.judge(q.who, name, sha); refused != nil {
		return refused.api
	}
	if _, err := q.repo.run("", nil, "update-ref", "--", name, sha, old); err != nil {
		return unprocessable("Reference update failed")
	}
	q.repo.refsMoved(q.who.login)
	return nil
}

func getContents(q *request) *reply {
	name, sha := q.param("path"), q.repo.resolve(cmp.Or(q.query("ref"), DefaultBranch))
	content, err := q.repo.run("", nil, "cat-file", "blob", sha+":"+name)
	if err != nil {
		return notFound()
	}
	return ok(obj{
		"type": "file", "path": name, "name": path.Base(name), "size": len(content), "sha": q.repo.git("rev-parse", sha+":"+name),
		"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)),
	})
}

// compare lists at most 300 files, and only on the first page.
func compare(q *request) *reply {
	from, to, _ := strings.Cut(q.param("basehead"), "...")
	base, head := q.repo.resolve(from), q.repo.resolve(to)
	common := q.repo.mergeBase(base, head)
	if common == "" {
		return notFound()
	}
	ahead, behind := q.repo.log(base+".."+head), q.repo.log(head+".."+base)
	status := "diverged"
	switch {
	case base == head:
		status = "identical"
	case common == base:
		status = "ahead"
	case common == head:
		status = "behind"
	}
	answer := obj{
		"base_commit": q.repo.commitJSON(q.repo.log("-1", base)[0]), "merge_base_commit": q.repo.commitJSON(q.repo.log("-1", common)[0]),
		"status": status, "ahead_by": len(ahead), "behind_by": len(behind), "total_commits": len(ahead),
		"commits": convert(ahead[max(len(ahead)-250, 0):], q.repo.commitJSON),
	}
	if q.query("page")+q.query("per_page") != "" {
		answer["commits"] = page(q, ahead, q.repo.commitJSON)
	}
	if cmp.Or(q.query("page"), "1") == "1" {
		files := q.repo.diff(common, head, 3)
		answer["files"] = convert(files[:min(len(files), 300)], fileDiff.json)
	}
	return ok(answer)
}
