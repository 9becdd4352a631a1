package worker

import (
	"context"
	"sync"

	"poing/app/bot"
	"poing/fixer"
	"poing/fixer/setup"
	"poing/internal/redact"
	"poing/providers"
	"poing/providers/catalog"
	"poing/runners/recipe"
)

// fix runs the fixer on a checkout, in the sandbox.
func (o Options) fix(ctx context.Context, work bot.Work) (*fixer.Result, error) {
	result := &fixer.Result{Status: fixer.Failed}
	connection, err := catalog.Open(ctx, catalog.Options{
		Operator: o.Provider, Repo: work.Config, Memo: work.Journal, Pause: o.App != nil,
		Notify: func(text string) {
			work.Observe(fixer.Event{Phase: fixer.Asking, Done: true, Text: o.Redactor.String(text)})
		},
	})
	if err != nil {
		return result, err
	}
	connection.Model = work.Metered(connection.Model)
	// Only the App hears what CI says afterwards.
	work.Request.CIFollows = o.App != nil && recipe.HasCI(work.Checkout)
	guard := o.guard(work)
	adviser := &setup.Adviser{Model: connection.Model, Redact: hiding(guard), Withheld: func(file string) bool { return guard().Withheld(file) }}
	var spent providers.Usage
	notes, err := o.inSandbox(ctx, work, adviser, guard, func(ctx context.Context, service fixer.Service, site fixer.Site) (err error) {
		spent.Add(result.Usage) // under a recipe that was given up
		service.Model, service.Embedder = connection.Model, connection.Embedder
		result, err = service.Fix(ctx, site, work.Request)
		return err
	})
	result.Usage.Add(spent)
	result.Notes = append(result.Notes, notes...)
	if note := connection.CostNote(); note != "" && work.Config.MaxCost > 0 {
		result.Notes = append(result.Notes, note)
	}
	if result.Usage.Add(adviser.Usage); result.Status == fixer.Failed && result.Diff != "" { // it is only shown
		result.Diff = guard().String(result.Diff)
	}
	return result, err
}

// verify puts a checkout's own change through the gate, in the sandbox.
func (o Options) verify(ctx context.Context, work bot.Work) (*fixer.Verification, error) {
	var v *fixer.Verification
	guard := o.guard(work)
	notes, err := o.inSandbox(ctx, work, &setup.Adviser{Redact: hiding(guard)}, guard, func(ctx context.Context, service fixer.Service, site fixer.Site) (err error) {
		v, err = service.Verify(ctx, site, work.Request.Work, work.Request.Work)
		return err
	})
	if err != nil {
		return nil, err
	}
	v.Notes = append(v.Notes, notes...)
	return v, nil
}

// guard returns what knows the checkout's secrets as well as Poing's. It reads the tree once.
func (o Options) guard(work bot.Work) func() *redact.Guard {
	return sync.OnceValue(func() *redact.Guard { return o.Redactor.ForTree(work.Checkout, redact.Folder{}) })
}

func hiding(guard func() *redact.Guard) func(string) string {
	return func(text string) string { return guard().String(text) }
}
