package bot

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"poing/app/github"
	"poing/fixer/patch"
	"poing/internal/markdown"
)

const (
	// inlinePatch is the most of a patch that shares a comment with the report.
	inlinePatch = 25_000
	// partLines is how many lines of an encoded patch fill one comment.
	partLines = 700
	lineWidth = 76
)

// roomAfter is how much of a patch fits in a comment that starts with text.
func roomAfter(text string) int {
	const closingWords = 1000
	return max(closingWords, min(inlinePatch, github.MaxBody-len(text)-closingWords))
}

func diffBlock(diff string) string { return markdown.Block("diff", diff) }

// handOver writes the tested change as a patch for a person to apply. One that
// a comment would damage, or cannot hold, is encoded, and goes into further
// comments if need be.
func (j *job) handOver(room int) (text string, attachments []string) {
	diff := patch.Diff(j.tested.Result.Changes)
	intro := "To apply it to " + short(j.tested.Head) + ", "
	if len(diffBlock(diff)) <= room && markdown.Printable(diff) == diff && j.Redact(diff) == diff {
		return intro + "save this as `fix.patch` and run `git apply fix.patch`:\n\n" + diffBlock(diff), nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(diff)) // a buffer takes everything
	_ = zip.Close()
	var lines []string
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString(packed.Bytes())), lineWidth) {
		lines = append(lines, string(line))
	}
	const unpack = "as `fix.txt` and run `base64 -d < fix.txt | gunzip | git apply`."
	block := func(lines []string) string { return markdown.Block("base64", strings.Join(lines, "\n")) }
	if len(block(lines)) <= room {
		return paragraphs(intro+"save this "+unpack, folded("The patch, encoded so that every byte arrives", block(lines))), nil
	}
	parts := slices.Collect(slices.Chunk(lines, partLines))
	for i, part := range parts {
		attachments = append(attachments, folded(fmt.Sprintf("The patch, part %d of %d", i+1, len(parts)), block(part)))
	}
	return intro + "save the encoded patch from the next " + count(len(parts), "comment") + ", in order, " + unpack, attachments
}

// attach posts the comments that hold a large patch.
func (j *job) attach(ctx context.Context, attachments []string) error {
	for i, text := range attachments {
		markLine := markPart.line(fmt.Sprintf("%d run=%s", i+1, j.ID))
		if _, _, err := j.comment(ctx, fmt.Sprint("part/", i), markLine, text); err != nil {
			return err
		}
	}
	return nil
}

func folded(title, text string) string {
	return paragraphs("<details><summary>"+title+"</summary>", text, "</details>")
}
