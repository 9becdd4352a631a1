package words

import (
	"poing/app/bot/text"

	"bytes"
	"compress/gzip"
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

// roomAfter is how much of a patch fits in a comment that starts with start.
func roomAfter(start string) int {
	const closingWords = 1000
	return max(closingWords, min(inlinePatch, github.MaxBody-len(start)-closingWords))
}

func diffBlock(diff string) string { return markdown.Block("diff", diff) }

// handOver writes the tested change as a patch for a person to apply. One that
// a comment would damage, or cannot hold, is encoded, and goes into further
// comments if need be.
func handOver(f Facts, room int) (words string, attachments []string) {
	t := f.Tested
	changes, intro, apply := t.Result.Changes, "To apply it to "+text.Short(t.Head)+", ", "git apply"
	if t.Patch != nil || t.Merge != nil {
		changes = t.Patch
	}
	if t.Merge != nil {
		if intro, apply = mergeByHand(t), "git apply --index"; len(changes) == 0 {
			return intro, nil
		}
		intro += "\n\nBefore you commit, "
	}
	diff := patch.Diff(changes)
	if len(diffBlock(diff)) <= room && markdown.Printable(diff) == diff && f.Redact(diff) == diff {
		return intro + "save this as `fix.patch` and run `" + apply + " fix.patch`:\n\n" + diffBlock(diff), nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(diff)) // a buffer takes everything
	_ = zip.Close()
	var lines []string
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString(packed.Bytes())), lineWidth) {
		lines = append(lines, string(line))
	}
	unpack := "as `fix.txt` and run `base64 -d < fix.txt | gunzip | " + apply + "`."
	block := func(lines []string) string { return markdown.Block("base64", strings.Join(lines, "\n")) }
	if len(block(lines)) <= room {
		return text.Paragraphs(intro+"save this "+unpack, folded("The patch, encoded so that every byte arrives", block(lines))), nil
	}
	parts := slices.Collect(slices.Chunk(lines, partLines))
	for i, part := range parts {
		attachments = append(attachments, folded(fmt.Sprintf("The patch, part %d of %d", i+1, len(parts)), block(part)))
	}
	return intro + "save the encoded patch from the next " + text.Count(len(parts), "comment") + ", in order, " + unpack, attachments
}

// withPatch adds the tested change to a comment.
func withPatch(c Comment, f Facts) Comment {
	patch, attachments := handOver(f, roomAfter(c.Text))
	return Comment{text.Paragraphs(c.Text, patch), attachments}
}
