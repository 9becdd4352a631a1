package task

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/markdown"
	"poing/internal/textfile"
	"poing/providers"
)

const (
	maxReferences = 6
	maxUpload     = 3 << 20 // providers take images of 5 MB, encoded
)

// reference is something that a comment points to, and what was read there.
type reference struct {
	address string
	comment string // the node that holds it

	text   string
	image  *providers.Image
	unread *Reason
}

var (
	notShown    = lazy.Regexp("(?s)<!--.*?(?:-->|$)|```.*?(?:```|$)|`[^`\n]*`")
	pointer     = lazy.Regexp(`(!\[[^\]]*\]\(<?|\bsrc=["']?)?(https?://[^\s<>"')\]]*[^\s<>"')\].,;:])|(?:^|[\s(])#(\d{1,9})\b`)
	onGitHub    = lazy.Regexp(`^(https?://[^/]+)(/[\w.-]+/[\w.-]+)/(?:(?:issues|pull)/(\d+)|actions/runs/(\d+)(?:/job/(\d+))?)`)
	imageFormat = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
)

// findReferences lists what people's words point to, the latest words first:
// issues, pull requests, runs of Actions, attachments and images.
func findReferences(comments []github.Comment, repository string, own int) (found []reference) {
	seen := map[string]bool{fmt.Sprint(repository, "/issues/", own): true}
	for _, c := range slices.Backward(comments) {
		for _, m := range pointer().FindAllStringSubmatch(notShown().ReplaceAllString(c.Body, ""), -1) {
			address, page := m[2], onGitHub().FindStringSubmatch(m[2])
			switch {
			case m[3] != "":
				address = repository + "/issues/" + m[3]
			case page != nil && strings.HasPrefix(repository, page[1]+"/"):
				address = strings.Replace(page[0], page[2]+"/pull/", page[2]+"/issues/", 1)
			case m[1] == "" && !github.IsUpload(address, repository):
				continue
			}
			if !seen[address] {
				seen[address], found = true, append(found, reference{address: address, comment: c.NodeID})
			}
		}
	}
	return found
}

// addReferences reads what the words that the model is shown point to, or lists it as unread.
func (r *reader) addReferences(ctx context.Context, t *Task) error {
	references := findReferences(r.shown, t.Repository.URL, r.req.Number)
	g, ctx := errgroup.WithContext(ctx)
	for i := range references {
		ref := &references[i]
		if i >= maxReferences {
			ref.unread = new(TooManyReferences)
			continue
		}
		g.Go(func() error {
			err := r.readReference(ctx, t.Repository.URL, ref)
			if err != nil && ctx.Err() == nil && !errors.As(err, new(*github.LimitError)) { // a run can do without
				ref.unread, err = new(Unreadable), nil
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	for _, ref := range references {
		switch {
		case ref.unread != nil:
			t.skip(strings.TrimPrefix(ref.address, t.Repository.URL+"/"), ref.address, *ref.unread)
		case ref.image != nil:
			t.Images = append(t.Images, *ref.image)
		default:
			t.Background = text.Paragraphs(t.Background, ref.text)
		}
	}
	return nil
}

func (r *reader) readReference(ctx context.Context, repository string, ref *reference) error {
	page := onGitHub().FindStringSubmatch(ref.address)
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(page[i], 10, 64) // GitHub knows no 0
		return n
	}
	switch {
	case github.IsUpload(ref.address, repository):
		return r.readUpload(ctx, ref)
	case page == nil || !strings.EqualFold(page[1]+page[2], repository):
		ref.unread = new(Elsewhere)
		return nil
	case page[3] != "":
		return r.readLinkedIssue(ctx, int(number(3)), ref)
	}
	return r.readRun(ctx, number(4), number(5), ref)
}

// readLinkedIssue reads the opening text of an issue or pull request, as it stood at the request.
func (r *reader) readLinkedIssue(ctx context.Context, number int, ref *reference) error {
	issue, err := r.gh.Issue(ctx, number)
	if github.NotFound(err) { // "#333" may be a colour
		return nil
	} else if err != nil {
		return err
	}
	opening := github.Comment{NodeID: issue.NodeID, Body: issue.Body, Author: issue.Author, ByBot: github.IsBot(issue.Author)}
	trusted := r.trusts(opening)
	if !trusted {
		if trusted, err = r.gh.CanWrite(ctx, issue.Author); err != nil {
			return err
		}
	}
	if !trusted {
		ref.unread = new(StrangersPage)
	} else if err := r.rewindTo(ctx, r.req.At, &opening); err != nil {
		return err
	} else if r.altered(opening) {
		ref.unread = new(EditedSince)
	}
	lead := fmt.Sprintf("The linked #%d, by %s", number, issue.Author)
	if r.isWriter(issue.Author) { // a title has no history to rewind
		lead += ", " + strconv.Quote(markdown.Printable(issue.Title))
	}
	ref.text = text.Paragraphs(lead+":", brief.Cut(markdown.Visible(opening.Body), 3000))
	return nil
}

// readRun reads the log of one job of a run of Actions: the given one, or else the first that failed.
func (r *reader) readRun(ctx context.Context, run, job int64, ref *reference) (err error) {
	if job == 0 {
		if job, err = r.gh.FailedJob(ctx, run); err != nil {
			return err
		} else if job == 0 {
			ref.text = fmt.Sprintf("No job of the linked run %d failed.", run)
			return nil
		}
	}
	log, err := r.jobLog(ctx, job)
	ref.text = text.Paragraphs(fmt.Sprintf("From the log of the linked run %d:", run), markdown.Block("", brief.Ends(log, 8000)))
	return err
}

func (r *reader) readUpload(ctx context.Context, ref *reference) error {
	content, err := r.gh.ReadUpload(ctx, ref.address, ref.comment, maxUpload+1)
	if err != nil {
		return err
	}
	decoded, isText := textfile.Decode(content)
	switch kind := http.DetectContentType(content); {
	case len(content) > maxUpload:
		ref.unread = new(Unreadable)
	case slices.Contains(imageFormat, kind):
		ref.image = &providers.Image{MediaType: kind, Data: content}
	case isText && strings.HasPrefix(kind, "text/"):
		log, err := failingPart(bytes.NewReader(decoded))
		ref.text = text.Paragraphs("From the attached "+markdown.Printable(path.Base(ref.address))+":", markdown.Block("", brief.Ends(log, 8000)))
		return err
	default:
		ref.unread = new(Unreadable)
	}
	return nil
}
