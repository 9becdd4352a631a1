package github

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// DefaultPace is how many comments a minute are written in bulk. GitHub allows
// 80, and 500 an hour; the rest is left for other runs' status comments.
const DefaultPace = 70

// limits is what is known of one installation's or token's rate limits.
type limits struct {
	perMinute int // 0 is no pacing

	mu      sync.Mutex
	blocked map[string]time.Time // by bucket
	strikes int                  // secondary limits in a row that named no time
	writes  []time.Time          // of the last hour, oldest first
}

// The buckets that a limit can empty.
const (
	restBucket    = "rest"
	graphQLBucket = "graphql"
	// A secondary limit on writing must not hold up the reads that precede a push.
	writeBucket = "write"
)

func newLimits(perMinute int) *limits {
	return &limits{perMinute: perMinute, blocked: map[string]time.Time{}}
}

// until returns when a call may next be made.
func (l *limits) until(c call) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.blocked[c.bucket]
	if c.writes && l.blocked[writeBucket].After(until) {
		return l.blocked[writeBucket]
	}
	return until
}

// limited reports whether an answer is a rate limit, and remembers how long it holds.
func (l *limits) limited(c call, resp *http.Response, message string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	spent := resp.Header.Get("X-Ratelimit-Remaining") == "0"
	wait, waitErr := strconv.Atoi(resp.Header.Get("Retry-After"))
	message = strings.ToLower(message)
	// GraphQL's type comes first. Further on, the same letters can be part of a branch's name.
	worded := strings.Contains(message, "rate limit") || strings.HasPrefix(message, "rate_limit") ||
		strings.Contains(message, "submitted too quickly")
	status := resp.StatusCode
	if status != http.StatusTooManyRequests && !worded && (status != http.StatusForbidden || !spent && waitErr != nil) {
		if status < http.StatusBadRequest && c.writes {
			l.strikes = 0
		}
		return false
	}
	bucket := c.bucket
	if c.writes && !spent {
		bucket = writeBucket
	}
	reset, resetErr := strconv.ParseInt(resp.Header.Get("X-Ratelimit-Reset"), 10, 64)
	var pause time.Duration
	switch {
	case waitErr == nil:
		pause = time.Duration(wait) * time.Second
	case spent && resetErr == nil:
		// The reset is by GitHub's clock, which may differ from ours.
		now, err := http.ParseTime(resp.Header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		pause = time.Unix(reset, 0).Sub(now)
	default:
		pause = time.Minute << min(l.strikes, 5)
		l.strikes++
	}
	l.blocked[bucket] = time.Now().Add(max(pause, time.Second))
	return true
}

// wrote counts a call that created content.
func (l *limits) wrote(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.writes) > 0 && now.Sub(l.writes[0]) > time.Hour {
		l.writes = l.writes[1:]
	}
	l.writes = append(l.writes, now)
}

// nextWrite returns when the pace allows more content to be created.
func (l *limits) nextWrite() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	var next time.Time
	for window, allowed := range map[time.Duration]int{time.Minute: l.perMinute, time.Hour: l.perMinute * 500 / 80} {
		if allowed == 0 || len(l.writes) < allowed {
			continue
		}
		if free := l.writes[len(l.writes)-allowed].Add(window); free.After(next) {
			next = free
		}
	}
	return next
}
