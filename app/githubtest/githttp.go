package githubtest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// serveGit checks the token and the repository's rules, and leaves the rest to git http-backend.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, fullName, service string) {
	if path, ok := strings.CutPrefix(service, "info/lfs/"); ok {
		s.serveLFS(w, r, fullName, path)
		return
	}
	route := map[string]string{"info/refs": GitRefs, "git-upload-pack": GitFetch, "git-receive-pack": GitPush}[service]
	body, err := io.ReadAll(r.Body)
	if route == "" || err != nil {
		http.NotFound(w, r)
		return
	}
	if bytes.Contains(body[:min(len(body), 64)], []byte("command=ls-refs")) {
		route = GitRefs
	}
	fault := s.interfere(route)
	answer := httptest.NewRecorder()
	var repo *Repo
	var login string
	if fault.Status == 0 || fault.After {
		repo, login = s.admitGit(answer, r, fullName, body)
	}
	if repo != nil {
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		r.URL.Path = "/" + service
		backend := cgi.Handler{
			Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
			Env: append([]string{"GIT_PROJECT_ROOT=" + repo.dir, "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...),
		}
		backend.ServeHTTP(answer, r)
	}
	if fault.Status != 0 {
		answer = httptest.NewRecorder()
		http.Error(answer, http.StatusText(fault.Status), fault.Status)
	}

	done := s.serve()
	if repo != nil && route == GitPush {
		repo.refsMoved(login)
	}
	s.calls = append(s.calls, Call{Route: route, Status: answer.Code, At: time.Now()})
	done()
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// admitGit returns the repository, or writes the refusal and returns nil.
func (s *Server) admitGit(w http.ResponseWriter, r *http.Request, fullName string, body []byte) (*Repo, string) {
	defer s.look()()
	_, token, sent := r.BasicAuth()
	who, repo := s.authenticate(token), s.repos[strings.ToLower(fullName)]
	pushing := strings.HasSuffix(r.URL.Path+r.URL.RawQuery, "git-receive-pack")
	switch {
	case !sent && !pushing && repo != nil && !repo.private:
		return repo, ""
	case who == nil:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case repo == nil || !who.can(repo, readContents):
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case pushing && !repo.mayPush(who, ""):
		http.Error(w, fmt.Sprintf("Permission to %s.git denied to %s.", repo.FullName(), who.login), http.StatusForbidden)
	case !pushing || !repo.refusePack(w, who, body):
		return repo, who.login
	}
	return nil, ""
}

// refusePack answers a push that breaks a rule as GitHub does, and reports whether it did.
func (r *Repo) refusePack(w http.ResponseWriter, who *caller, body []byte) bool {
	push := packp.NewReferenceUpdateRequest()
	if push.Decode(bytes.NewReader(body)) != nil || push.Commands[0].Action() == packp.Delete {
		return false
	}
	if _, err := r.run(string(must(io.ReadAll(push.Packfile))), nil, "unpack-objects", "-q", "--strict"); err != nil {
		return false // git says what is wrong with it
	}
	for _, command := range push.Commands {
		refused := r.judge(who, command.Name.String(), command.New.String())
		if refused == nil {
			continue
		}
		w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
		report := packp.ReportStatus{UnpackStatus: "ok", CommandStatuses: []*packp.CommandStatus{{ReferenceName: command.Name, Status: refused.status}}}
		if !push.Capabilities.Supports(capability.Sideband64k) {
			_ = report.Encode(w)
			return true
		}
		mux := sideband.NewMuxer(sideband.Sideband64k, w)
		_, _ = mux.WriteChannel(sideband.ProgressMessage, []byte(refused.remote))
		_ = report.Encode(mux)
		_ = pktline.NewEncoder(w).Flush()
		return true
	}
	return false
}

// mayPush takes an empty ref for any. Whoever may write upstream may write to
// the branches of a fork whose pull requests allow it.
func (r *Repo) mayPush(who *caller, ref string) bool {
	return who.can(r, writeContents) || r.parent != nil && who.can(r.parent, writeContents) &&
		slices.ContainsFunc(r.parent.pulls(), func(p *Pull) bool {
			return p.from == r && p.maintainersMayEdit && !p.closed && (ref == "" || ref == "refs/heads/"+p.Branch)
		})
}

// refusal is a broken rule, in the words of git's report, of its "remote:" lines and of the API.
type refusal struct {
	status, remote string
	api            *reply
}

// judge holds a change of a ref against the repository's rules.
func (r *Repo) judge(who *caller, ref, sha string) *refusal {
	if !r.mayPush(who, ref) {
		return &refusal{status: "permission denied", api: failure(http.StatusForbidden, inaccessible)}
	}
	if r.protected[strings.TrimPrefix(ref, "refs/heads/")] {
		reason := fmt.Sprintf("Protected branch update failed for %s.\n\n- Changes must be made through a pull request.\n", ref)
		return &refusal{"protected branch hook declined", "error: GH006: " + reason, failure(http.StatusUnprocessableEntity, reason)}
	}
	if r.needsSig && slices.ContainsFunc(r.log(sha, "--not", "--all"), func(c commit) bool { return !r.s.signed[c.sha] }) {
		const rule = "Commits must have verified signatures.\n"
		return &refusal{
			"push declined due to repository rule violations",
			fmt.Sprintf("error: GH013: Repository rule violations found for %s.\n\n- %s", ref, rule),
			failure(http.StatusUnprocessableEntity, "Repository rule violations found\n\n"+rule),
		}
	}
	if who.account != "" && !who.can(r, writeWorkflow) {
		if paths := strings.Fields(r.git("log", "--format=", "--name-only", sha, "--not", "--all", "--", workflows)); len(paths) > 0 {
			status := fmt.Sprintf("refusing to allow a GitHub App to create or update workflow `%s` without `workflows` permission", paths[0])
			return &refusal{status: status, api: failure(http.StatusForbidden, inaccessible)}
		}
	}
	return nil
}

const workflows = ".github/workflows/"
