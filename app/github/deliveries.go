package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"

	"poing/webhook"
)

// maxDeliveries is how often an event is tried that is only news, or that the
// server cannot read. A command is asked for as long as GitHub keeps it.
const maxDeliveries = 5

// Redeliver asks GitHub to send again, oldest first, each possible trigger
// since the given time that never got through. It returns how many it asked for.
func (a *App) Redeliver(ctx context.Context, since time.Time) (int, error) {
	deliveries, err := a.deliveries(ctx, since)
	if err != nil {
		return 0, err
	}
	attempts, settled := map[string]int{}, map[string]bool{}
	for _, d := range deliveries {
		event, triggers := webhook.Find(d.GetEvent(), d.GetAction())
		if event.For != "" || d.GetStatusCode() == http.StatusBadRequest {
			attempts[d.GetGUID()]++
		}
		// A timeout has status 0, which GitHub's own filter for failures misses.
		if !triggers || d.GetStatusCode()/100 == 2 || attempts[d.GetGUID()] >= maxDeliveries {
			settled[d.GetGUID()] = true
		}
	}
	asked := 0
	for _, d := range slices.Backward(deliveries) {
		if settled[d.GetGUID()] {
			continue
		}
		settled[d.GetGUID()] = true
		_, _, err := a.rest.Apps.RedeliverHookDelivery(repeatable(ctx), d.GetID())
		if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted || err == nil {
			asked++
		} else if err = wrap("asking for a missed delivery", err); !Refused(err) { // refused: too old by now
			return asked, err
		}
	}
	return asked, nil
}

// deliveries lists the attempts since a time, newest first.
func (a *App) deliveries(ctx context.Context, since time.Time) ([]*gh.HookDelivery, error) {
	var found []*gh.HookDelivery
	for options := (&gh.ListCursorOptions{PerPage: 100}); ; {
		page, resp, err := a.rest.Apps.ListHookDeliveries(ctx, options)
		if err != nil {
			return nil, wrap("listing the App's deliveries", err)
		}
		for _, d := range page {
			if d.GetDeliveredAt().Before(since.Truncate(time.Second)) {
				return found, nil
			}
			found = append(found, d)
		}
		if options.Cursor = resp.Cursor; resp.Cursor == "" {
			return found, nil
		}
	}
}
