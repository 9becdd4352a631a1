package github

import (
	"context"
	"html"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/shurcooL/githubv4"

	"poing/internal/lazy"
)

var imageSource = lazy.Regexp(`<img [^>]*?\bsrc="([^"]+)"`)

// ReadUpload returns at most limit bytes of a file that somebody attached to a
// comment. The address must be GitHub's. A private repository's uploads take no
// App's token, but the comment's HTML holds a signed address for each image.
func (c *Client) ReadUpload(ctx context.Context, address, commentNode string, limit int64) (content []byte, err error) {
	const action = "reading an attachment"
	read := func(body io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(body, limit))
		return err
	}
	if err = download(ctx, address, read); !Refused(err) || commentNode == "" {
		return content, wrap(action, err)
	}
	var query struct {
		Node struct {
			Comment struct {
				BodyHTML string `graphql:"bodyHTML"`
			} `graphql:"... on Comment"`
		} `graphql:"node(id:$id)"`
	}
	if err := c.graphQL.Query(ctx, &query, map[string]any{"id": githubv4.ID(commentNode)}); err != nil {
		return nil, wrap(action, err)
	}
	for _, match := range imageSource().FindAllStringSubmatch(query.Node.Comment.BodyHTML, -1) {
		if signed := html.UnescapeString(match[1]); strings.Contains(signed, path.Base(address)) && IsUpload(signed, address) {
			err = download(ctx, signed, read)
			break
		}
	}
	return content, wrap(action, err)
}

var (
	uploadPath = lazy.Regexp(`^/(?:user-attachments|[\w.-]+/[\w.-]+)/(?:assets|files)/[\w-]+`)
	uploadHost = lazy.Regexp(`^https://(?:private-)?user-images\.githubusercontent\.com/`)
	webOrigin  = lazy.Regexp(`^https?://[^/]+`)
)

// IsUpload reports whether an address is that of an attachment on the GitHub that serves page.
func IsUpload(address, page string) bool {
	rest, onSite := strings.CutPrefix(address, webOrigin().FindString(page))
	return onSite && uploadPath().MatchString(rest) || uploadHost().MatchString(address)
}

// download hands a file to read. It sends no token: the file's host must not see one.
func download(ctx context.Context, address string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Transport: network(), Timeout: time.Minute}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return &Error{Status: resp.StatusCode, Message: http.StatusText(resp.StatusCode)}
	}
	return read(resp.Body)
}
