package githubtest

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

// upload is a file that was attached to a comment.
type upload struct {
	repo                     *Repo
	path, content, signature string
}

// Upload attaches a file, and returns the address that a comment would hold. One with no name is an image.
func (r *Repo) Upload(name, content string) string {
	defer r.s.act()()
	u := upload{r, "/user-attachments/assets/" + uuid.NewString(), content, randomText(32)}
	if name != "" {
		u.path = fmt.Sprintf("/user-attachments/files/%d/%s", r.s.nextID(), name)
	}
	r.s.uploads = append(r.s.uploads, u)
	return r.s.URL + u.path
}

// serveUpload gives a private repository's files only to a signed address.
func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	defer s.look()()
	for _, u := range s.uploads {
		if u.path == r.URL.Path && (!u.repo.private || r.URL.Query().Get("jwt") == u.signature) {
			_, _ = io.WriteString(w, u.content)
			return
		}
	}
	http.NotFound(w, r)
}

// imagesHTML renders only the uploaded images of a comment.
func (s *Server) imagesHTML(body string) (html string) {
	for _, u := range s.uploads {
		if strings.Contains(u.path, "/assets/") && strings.Contains(body, u.path) {
			html += fmt.Sprintf(`<img alt="Image" src="%s%s?v=1&amp;jwt=%s">`, s.URL, u.path, u.signature)
		}
	}
	return html
}
