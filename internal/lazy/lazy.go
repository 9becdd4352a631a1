// Package lazy puts off work until it is needed.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression on first use, so that the program starts quickly.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Value holds what is fetched once. It is safe for concurrent use.
type Value[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get fetches the value unless it is held. A failure is not kept.
func (l *Value[T]) Get(fetch func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value == nil {
		value, err := fetch()
		if err != nil {
			return value, err
		}
		l.value = &value
	}
	return *l.value, nil
}
