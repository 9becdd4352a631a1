package recipe

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"poing/internal/lang"
	"poing/runners"
	"poing/runners/deps"
)

// dated returns a trial's recipe with the packages of the day of the checkout's
// commit, if a release since then may be what broke its tests.
func (s *search) dated(ctx context.Context, checkout Checkout, t *trial) (Recipe, bool) {
	r := t.recipe
	if !s.mayDate(t) {
		return r, false
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(sandboxTools{checkout.Box.Bare()}.output(ctx, "git log -1 --format=%ct")), 10, 64)
	day := time.Unix(seconds, 0).UTC().AddDate(0, 0, 1)
	r.AsOf = day.Format(time.DateOnly)
	return r, err == nil && time.Since(day) > 0
}

func (s *search) mayDate(t *trial) bool {
	return !t.accepted() && (t.failed > 0 || t.obstacle != "") && len(s.Failed) == 0 && slices.ContainsFunc(s.source.suite.Projects(), s.source.drifts)
}

// drifts reports whether a project gets the newest release of each dependency, from a registry that knows their dates.
func (s *source) drifts(p runners.Project) bool {
	return (slices.Contains(p.Extensions, ".py") || slices.Contains(p.Extensions, ".js")) && !slices.ContainsFunc(s.files, func(file string) bool {
		return lang.IsLock(file) && (path.Dir(file) == "." || path.Dir(file) == p.Dir)
	})
}

// variables are the recipe's own, and those that hold package managers to its day.
func (r Recipe) variables() map[string]string {
	if r.AsOf == "" {
		return r.Env
	}
	moment := r.AsOf + "T00:00:00Z"
	return merged(map[string]string{deps.PipDate: moment, "UV_EXCLUDE_NEWER": moment, "npm_config_before": moment}, r.Env)
}
