package bot

import (
	"context"

	"poing/app/bot/words"
	"poing/webhook"
)

// Request is [webhook.Request], until every caller names that.
type Request = webhook.Request

// The constants of package webhook, likewise.
const (
	FixPR      = webhook.FixPR
	WorkIssue  = webhook.WorkIssue
	Stop       = webhook.Stop
	ByComment  = webhook.ByComment
	ByLabel    = webhook.ByLabel
	ByOpening  = webhook.ByOpening
	ByTerminal = webhook.ByTerminal
)

// Describe is [words.Describe].
var Describe = words.Describe

// Admit is [Bot.Decide] for a caller that queues nothing further.
func (b *Bot) Admit(ctx context.Context, req Request) (bool, error) {
	decision, err := b.Decide(ctx, req)
	return decision.Taken, err
}
