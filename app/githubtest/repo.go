package githubtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// DefaultBranch is each repository's default branch.
const DefaultBranch = "main"

// Repo is a repository.
type Repo struct {
	Owner, Name string

	s         *Server
	id        int64
	dir       string
	parent    *Repo // of a fork
	forks     []*Repo
	private   bool
	roles     map[string]string
	protected map[string]bool
	needsSig  bool
	noDrafts  bool
	issues    []*Issue // pull requests too; the first is number 1
	checks    []*Check
	statuses  []Status
	heads     map[string]string // by ref, as of the last of pushes
	pushes    []push
}

// File is what a commit does to one path.
type File struct {
	Path    string
	Content string // a link's target; a submodule's commit
	Mode    Mode
}

// Mode is a kind of file.
type Mode string

// The modes. The zero one is a plain file.
const (
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Deleted    Mode = "deleted"
)

// Files reads a txtar archive: each file follows a line "-- path --".
func Files(archive string) []File {
	return convert(txtar.Parse([]byte(archive)).Files, func(f txtar.File) File { return File{Path: f.Name, Content: string(f.Data)} })
}

// CreateRepo makes the private repository OWNER/NAME with one commit, lets
// Maintainer write to it, and installs the App on its owner.
func (s *Server) CreateRepo(fullName string, files ...File) *Repo {
	defer s.act()()
	owner, name, _ := strings.Cut(fullName, "/")
	r := s.newRepo(owner, name, nil)
	r.private, r.roles[Maintainer] = true, "write"
	s.install(owner)
	r.commit(DefaultBranch, Maintainer, "", files)
	return r
}

// Fork makes the repository public, and forks its default branch. The App is not installed on the fork.
func (r *Repo) Fork(owner string) *Repo {
	defer r.s.act()()
	r.private = false
	fork := r.s.newRepo(owner, r.Name, r)
	fork.setRef("refs/heads/"+DefaultBranch, r.head(DefaultBranch))
	r.forks = append(r.forks, fork)
	return fork
}

func (s *Server) newRepo(owner, name string, parent *Repo) *Repo {
	r := &Repo{
		Owner: owner, Name: name, s: s, id: s.nextID(), parent: parent,
		roles: map[string]string{owner: "admin"}, protected: map[string]bool{},
	}
	r.dir = must(filepath.Abs(filepath.Join(s.dir, owner, name+".git")))
	must(0, os.MkdirAll(filepath.Join(r.dir, "refs", "heads"), 0o755))
	must(0, os.WriteFile(filepath.Join(r.dir, "HEAD"), []byte("ref: refs/heads/"+DefaultBranch+"\n"), 0o644))
	must(0, os.WriteFile(filepath.Join(r.dir, "config"), []byte(gitConfig), 0o644))
	if objects := filepath.Join(r.dir, "objects"); parent == nil {
		must(0, os.Mkdir(objects, 0o755))
	} else { // as on GitHub, a network of forks shares its objects
		must(0, os.Symlink(filepath.Join(parent.dir, "objects"), objects))
	}
	s.repos[strings.ToLower(r.FullName())] = r
	return r
}

// FullName is OWNER/NAME.
func (r *Repo) FullName() string { return r.Owner + "/" + r.Name }

// CloneURL is where git is served.
func (r *Repo) CloneURL() string { return r.url() + ".git" }

// Dir is the bare repository on disk.
func (r *Repo) Dir() string { return r.dir }

func (r *Repo) url() string { return r.s.URL + "/" + r.FullName() }

// MakePublic lets anyone read the repository.
func (r *Repo) MakePublic() {
	defer r.s.act()()
	r.private = false
}

// Grant gives a person the role "admin", "write" or "read". As for a private
// member of an organisation, their author_association does not show it.
func (r *Repo) Grant(login, role string) {
	defer r.s.act()()
	r.roles[login] = role
}

// Protect refuses clients' pushes to a branch.
func (r *Repo) Protect(branch string) {
	defer r.s.act()()
	r.protected[branch] = true
}

// RequireSignatures refuses clients' commits unless GitHub signed them.
func (r *Repo) RequireSignatures() {
	defer r.s.act()()
	r.needsSig = true
}

// RefuseDrafts makes the repository one whose plan has no draft pull requests.
func (r *Repo) RefuseDrafts() {
	defer r.s.act()()
	r.noDrafts = true
}

// Commit pushes a person's commit, and returns its id. A new branch starts from the default one.
func (r *Repo) Commit(branch, login string, files ...File) string {
	defer r.s.act()()
	return r.commit(branch, login, "", files)
}

// CommitAs is Commit with a message of one's own.
func (r *Repo) CommitAs(branch, login, message string, files ...File) string {
	defer r.s.act()()
	return r.commit(branch, login, message, files)
}

// Head returns a branch's commit, or "" if there is no such branch.
func (r *Repo) Head(branch string) string {
	defer r.s.look()()
	return r.head(branch)
}

// ReadFile returns a file at a branch or commit, or "" if it is not there.
func (r *Repo) ReadFile(revision, path string) string {
	content, _ := r.run("", nil, "cat-file", "blob", revision+":"+path)
	return content
}

// Git runs git in the bare repository, and returns its output, trimmed. Pull
// requests follow any branch that it moves.
func (r *Repo) Git(args ...string) string {
	defer r.s.act()()
	defer r.refsMoved(Maintainer)
	return r.git(args...)
}

func (r *Repo) commit(branch, login, message string, files []File) string {
	var script strings.Builder
	data := func(text string) { fmt.Fprintf(&script, "data %d\n%s\n", len(text), text) }
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter %s <%s> %d +0000\n", branch, login, r.s.email(login), r.s.now().Unix())
	if message != "" {
		data(message + "\n")
	} else if len(files) == 1 {
		data("Change " + files[0].Path + "\n")
	} else {
		data(fmt.Sprintf("Change %d files\n", len(files)))
	}
	if parent := cmp.Or(r.head(branch), r.head(DefaultBranch)); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, file := range files {
		switch file.Mode {
		case Deleted:
			fmt.Fprintf(&script, "D %s\n", file.Path)
		case Submodule:
			fmt.Fprintf(&script, "M %s %s %s\n", file.Mode, file.Content, file.Path)
		default:
			fmt.Fprintf(&script, "M %s inline %s\n", cmp.Or(file.Mode, "100644"), file.Path)
			data(file.Content)
		}
	}
	must(r.run(script.String(), nil, "fast-import", "--quiet"))
	r.refsMoved(login)
	return r.head(branch)
}

func (r *Repo) role(login string) string {
	if r.private {
		return cmp.Or(r.roles[login], "none")
	}
	return cmp.Or(r.roles[login], "read")
}

func (r *Repo) association(login string) string {
	switch {
	case login == r.Owner:
		return "OWNER"
	case r.roles[login] != "":
		return "CONTRIBUTOR"
	}
	return "NONE"
}

func (r *Repo) json() obj {
	visibility := "public"
	if r.private {
		visibility = "private"
	}
	return obj{
		"id": r.id, "node_id": nodeID("R", r.id), "name": r.Name, "full_name": r.FullName(), "owner": r.s.userJSON(r.Owner),
		"private": r.private, "visibility": visibility, "fork": r.parent != nil, "default_branch": DefaultBranch,
		"html_url": r.url(), "url": r.apiURL(), "clone_url": r.CloneURL(), "pushed_at": r.s.now(),
	}
}

func (r *Repo) apiURL() string { return r.s.APIURL + "/repos/" + r.FullName() }

func getRepo(q *request) *reply { return ok(q.repo.json()) }

func getPermission(q *request) *reply {
	login := q.param("username")
	role := q.repo.role(login)
	return ok(obj{"permission": role, "role_name": role, "user": q.userJSON(login)})
}
