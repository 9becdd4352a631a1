package githubtest

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// A route names a kind of request. For REST it is the method and the path as
// GitHub's description spells it: "GET /repos/{owner}/{repo}". For GraphQL it
// is "query", or "mutation" and the field: "mutation resolveReviewThread". These
// are the rest.
const (
	GitRefs  = "git refs" // the listing that starts a fetch or a push
	GitFetch = "git fetch"
	GitPush  = "git push"
)

// The routes by which a branch is moved, or made, through the API.
const (
	MoveRef   = "PATCH /repos/{owner}/{repo}/git/refs/{ref}"
	CreateRef = "POST /repos/{owner}/{repo}/git/refs"
)

// Call is a request that was answered.
type Call struct {
	Route   string
	Status  int
	Limited bool // refused by a rate limit
	At      time.Time
}

// Fault interferes with requests.
type Fault struct {
	Route string // empty for any
	Skip  int    // requests that pass first
	Times int    // 0 is once
	// Do runs first, and may act on the server: somebody else got there sooner.
	Do func()
	// Status, if set, is the answer.
	Status int
	// After makes the request take effect although Status is the answer.
	After bool
}

// The budgets of the primary rate limit.
const (
	Core    = "core"
	GraphQL = "graphql"
)

const hourlyLimit = 5000

type budget struct {
	remaining int
	reset     time.Time
}

type traffic struct {
	calls       []Call
	faults      []*Fault
	violations  []string
	budgets     map[string]*budget
	writes      []time.Time
	writeLimit  int
	writeWindow time.Duration
}

// Calls returns the requests so far on any of the routes, or all if none is given.
func (s *Server) Calls(routes ...string) []Call {
	defer s.look()()
	return filter(s.calls, func(c Call) bool { return len(routes) == 0 || slices.Contains(routes, c.Route) })
}

// Inject adds a fault. Of several that match a request, the first one acts.
func (s *Server) Inject(fault Fault) {
	defer s.look()()
	fault.Times = max(fault.Times, 1)
	s.faults = append(s.faults, &fault)
}

// LimitRate leaves so many requests in a budget, which is full again after resetIn.
func (s *Server) LimitRate(resource string, remaining int, resetIn time.Duration) {
	defer s.look()()
	*s.budget(resource) = budget{remaining, time.Now().Add(resetIn + time.Second - 1).Truncate(time.Second)}
}

// LimitWrites turns on the secondary rate limit: at most n requests that
// create content in any window. GitHub allows 80 a minute.
func (s *Server) LimitWrites(n int, window time.Duration) {
	defer s.look()()
	s.writeLimit, s.writeWindow = n, window
}

// TakeViolations returns, and forgets, the ways in which traffic broke GitHub's descriptions.
func (s *Server) TakeViolations() []string {
	defer s.look()()
	violations := s.violations
	s.violations = nil
	return violations
}

func (s *Server) violate(what string, err error) {
	s.violations = append(s.violations, fmt.Sprintf("%s: %v", what, err))
}

// interfere returns the fault for a request, or the zero one, having run its
// Do. It is called without the lock.
func (s *Server) interfere(route string) (fault Fault) {
	s.mu.Lock()
	for _, f := range s.faults {
		if f.Times == 0 || cmp.Or(f.Route, route) != route {
			continue
		}
		if f.Skip--; f.Skip < 0 {
			f.Times--
			fault = *f
			break
		}
	}
	s.mu.Unlock()
	if fault.Do != nil {
		fault.Do()
	}
	return fault
}

func (s *Server) budget(resource string) *budget {
	if s.budgets == nil {
		s.budgets = map[string]*budget{Core: {}, GraphQL: {}}
	}
	b := s.budgets[resource]
	if now := time.Now(); !now.Before(b.reset) {
		*b = budget{hourlyLimit, now.Add(time.Hour).Truncate(time.Second)}
	}
	return b
}

// spend charges a request to a primary limit, and reports whether it may go on.
func (s *Server) spend(h http.Header, resource string) bool {
	b := s.budget(resource)
	allowed := b.remaining > 0
	b.remaining = max(b.remaining-1, 0)
	h.Set("X-Ratelimit-Limit", strconv.Itoa(hourlyLimit))
	h.Set("X-Ratelimit-Remaining", strconv.Itoa(b.remaining))
	h.Set("X-Ratelimit-Used", strconv.Itoa(hourlyLimit-b.remaining))
	h.Set("X-Ratelimit-Reset", strconv.FormatInt(b.reset.Unix(), 10))
	h.Set("X-Ratelimit-Resource", resource)
	return allowed
}

// throttle charges a write to the secondary limit, and returns the refusal if there is one.
func (s *Server) throttle(h http.Header) *reply {
	if s.writeLimit == 0 {
		return nil
	}
	s.writes = filter(s.writes, func(at time.Time) bool { return time.Since(at) < s.writeWindow })
	if len(s.writes) < s.writeLimit {
		s.writes = append(s.writes, time.Now())
		return nil
	}
	wait := s.writeWindow - time.Since(s.writes[0])
	h.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	return &reply{status: http.StatusForbidden, limited: true, body: obj{
		"message":           "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
		"documentation_url": docsURL + "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits",
	}}
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func convert[T, U any](items []T, to func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}

// first returns nil if nothing matches.
func first[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
