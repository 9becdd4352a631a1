package verify

import (
	"context"

	"poing/runners/sandbox"
)

func (w withMerge) OpenCopy(ctx context.Context) (sandbox.Session, error) { return w.Open(ctx) }

// OpenCopy is Open.
func (v *Verifier) OpenCopy(ctx context.Context) (sandbox.Session, error) { return v.Open(ctx) }
