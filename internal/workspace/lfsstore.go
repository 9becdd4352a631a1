package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// lfsStore is a folder of the LFS files that were downloaded, by their ids.
type lfsStore string

func (s lfsStore) path(p pointer) string { return filepath.Join(string(s), p.OID) }

// has counts as a use of the file.
func (s lfsStore) has(p pointer) bool {
	info, err := os.Stat(s.path(p))
	return err == nil && info.Size() == p.Size && os.Chtimes(s.path(p), time.Time{}, time.Now()) == nil
}

// lfsObject is the server's answer about one pointer.
type lfsObject struct {
	pointer
	Actions struct{ Download *lfsLink }
}

type lfsLink struct {
	Href   string
	Header map[string]string
}

// fetch downloads as many as it can of the files that are not here.
func (s lfsStore) fetch(ctx context.Context, remote Remote, pointers []pointer) error {
	ctx, cancel := context.WithTimeout(ctx, remote.timeout())
	defer cancel()
	var failed error
	for batch := range slices.Chunk(slices.DeleteFunc(pointers, s.has), lfsBatchSize) {
		if err := os.MkdirAll(string(s), 0o700); err != nil {
			return err
		}
		var downloads errgroup.Group
		downloads.SetLimit(lfsDownloads)
		err := remote.exchange(ctx, func(c connection) error {
			objects, err := askLFS(ctx, c, batch)
			for _, o := range objects {
				if o.Actions.Download != nil && slices.Contains(batch, o.pointer) {
					downloads.Go(func() error { return s.download(ctx, c, o.pointer, *o.Actions.Download) })
				}
			}
			return err
		})
		if failed = cmp.Or(failed, downloads.Wait()); err != nil {
			return err
		}
	}
	return failed
}

func askLFS(ctx context.Context, c connection, pointers []pointer) ([]lfsObject, error) {
	const mediaType = "application/vnd.git-lfs+json"
	body, err := json.Marshal(struct {
		Operation string    `json:"operation"`
		Transfers []string  `json:"transfers"`
		Objects   []pointer `json:"objects"`
	}{"download", []string{"basic"}, pointers})
	if err != nil {
		return nil, err
	}
	response, err := c.request(ctx, c.url.String()+"/objects/batch", http.Header{"Accept": {mediaType}, "Content-Type": {mediaType}}, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct{ Objects []lfsObject }
	err = json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&answer)
	return answer.Objects[:min(len(answer.Objects), len(pointers))], err
}

func (s lfsStore) download(ctx context.Context, c connection, p pointer, link lfsLink) error {
	header := http.Header{}
	for name, value := range link.Header {
		header.Set(name, value)
	}
	response, err := c.request(ctx, link.Href, header, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	file, err := renameio.NewPendingFile(s.path(p), renameio.WithTempDir(string(s)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(response.Body, p.Size)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != p.OID {
		return errors.New("what the server sent does not match the pointer")
	}
	return file.CloseAtomicallyReplace()
}
