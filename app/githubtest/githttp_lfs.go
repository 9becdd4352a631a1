package githubtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// AddLFS stores content in the repository's Git LFS, and returns the pointer to commit.
func (r *Repo) AddLFS(content string) string {
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	must(0, os.MkdirAll(filepath.Dir(r.lfsPath(oid)), 0o755))
	must(0, os.WriteFile(r.lfsPath(oid), []byte(content), 0o644))
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content))
}

// lfsPath lies among git's objects, which a network of forks shares.
func (r *Repo) lfsPath(oid string) string {
	return filepath.Join(r.dir, "objects", "lfs", filepath.Base(oid))
}

// serveLFS answers the batch API for downloads, and the links that it gives out.
func (s *Server) serveLFS(w http.ResponseWriter, r *http.Request, fullName, path string) {
	repo, _ := s.admitGit(w, r, fullName, nil)
	if repo == nil {
		return
	}
	if oid, ok := strings.CutPrefix(path, "content/"); ok {
		http.ServeFile(w, r, repo.lfsPath(oid))
		return
	}
	var batch struct {
		Operation string
		Objects   []obj
	}
	body, _ := io.ReadAll(r.Body)
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if path != "objects/batch" || decoder.Decode(&batch) != nil || batch.Operation != "download" || len(batch.Objects) > 100 {
		http.Error(w, `{"message": "Validation failed"}`, http.StatusUnprocessableEntity)
		return
	}
	for _, o := range batch.Objects {
		oid := fmt.Sprint(o["oid"])
		if _, err := os.Stat(repo.lfsPath(oid)); err != nil {
			o["error"] = obj{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
		} else {
			o["actions"] = obj{"download": obj{"href": repo.CloneURL() + "/info/lfs/content/" + oid}}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(obj{"objects": batch.Objects})
}
