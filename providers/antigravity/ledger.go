package antigravity

import (
	"context"
	"crypto/sha256"
	"fmt"

	"poing/internal/lazy"
	"poing/providers"
)

const (
	// unconfirmed stands in for the id between sending a request and hearing back.
	unconfirmed = "?"
	// latestKey holds the id of the interaction that was started last.
	latestKey = "antigravity/latest"
)

// A ledger remembers, across a crash, which interaction answers one request.
type ledger struct {
	memo providers.Memo
	key  string
}

// volatile matches what differs between two runs of the same checks.
var volatile = lazy.Regexp(`\b[\d.]+ ?(?:[nµum]?s|seconds)\b|\b0x[0-9a-f]{6,}|/tmp/\S+|\d\d:\d\d:\d\d[\d.]*|goroutine \d+`)

func newLedger(memo providers.Memo, agent string, req providers.Request) ledger {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q", agent, req.Continuation, volatile().ReplaceAllString(req.Text(), ""), req.Files)
	return ledger{memo, fmt.Sprintf("antigravity/%x", hash.Sum(nil)[:16])}
}

// open returns the request's interaction. If it has none, open notes that one is
// about to start, and returns the orphan that a crash may have left running.
func (l ledger) open(ctx context.Context) (id, orphan string, err error) {
	if l.memo == nil {
		return "", "", nil
	}
	if id, err = l.load(ctx, l.key); id != "" || err != nil {
		return id, "", err
	}
	if orphan, err = l.load(ctx, latestKey); err != nil {
		return "", "", err
	}
	return "", orphan, l.save(ctx, l.key, unconfirmed)
}

// note records the interaction's id, or with "" that none was started.
func (l ledger) note(ctx context.Context, id string) error {
	if l.memo == nil {
		return nil
	}
	if err := l.save(ctx, l.key, id); err != nil {
		return err
	}
	return l.save(ctx, latestKey, id)
}

// close records that the interaction has ended, and so cannot become an orphan.
func (l ledger) close(ctx context.Context, id string) {
	if l.memo == nil {
		return
	}
	// At worst, an interaction that has ended is cancelled later.
	if latest, _ := l.load(ctx, latestKey); latest == id {
		_ = l.save(ctx, latestKey, "")
	}
}

func (l ledger) load(ctx context.Context, key string) (string, error) {
	data, err := l.memo.Load(ctx, key)
	if err != nil {
		return "", fmt.Errorf("looking up the agent's run: %w", err)
	}
	return string(data), nil
}

func (l ledger) save(ctx context.Context, key, id string) error {
	if err := l.memo.Save(ctx, key, []byte(id)); err != nil {
		return fmt.Errorf("recording the agent's run: %w", err)
	}
	return nil
}
