package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ErrUninstalled means that the App can no longer act on the repository.
var ErrUninstalled = errors.New("the App was uninstalled or suspended, or lost access to this repository")

// LimitError means that a call was not made, or not served, because of a rate limit.
type LimitError struct{ Until time.Time }

func (e *LimitError) Error() string {
	return "GitHub's rate limit holds until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// Error is a call that GitHub answered with a failure.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("GitHub answered %d: %s", e.Status, e.Message) }

// Refused reports whether GitHub turned a call down, so that it had no effect
// and repeating it will not help.
func Refused(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status < http.StatusInternalServerError
}

// Optional forgives the refusal of a call that a run can do without.
func Optional(err error) error {
	if Refused(err) {
		return nil
	}
	return err
}

// NotFound reports whether the thing asked for does not exist, or is not ours to see.
func NotFound(err error) bool {
	return hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusGone)
}

// Uncertain reports whether a call failed in a way that may pass, and that
// leaves open whether it had its effect.
func Uncertain(err error) bool {
	_, limited := errors.AsType[*LimitError](err)
	return err != nil && !limited && !Refused(err) && !errors.Is(err, ErrUninstalled) && !errors.Is(err, context.Canceled)
}

func hasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == status
}

// wrap turns a library's error into one of this package's, and names the action.
func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok {
		err = &LimitError{Until: limit.Rate.Reset.Add(time.Second)}
	} else if answer, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		messages := []string{answer.Message}
		if answer.Message == "" {
			messages[0] = http.StatusText(answer.Response.StatusCode)
		}
		for _, detail := range answer.Errors {
			if detail.Message != "" {
				messages = append(messages, detail.Message)
			} else {
				messages = append(messages, detail.Field, detail.Code)
			}
		}
		messages = slices.DeleteFunc(messages, func(s string) bool { return s == "" })
		err = &Error{Status: answer.Response.StatusCode, Message: strings.Join(messages, ": ")}
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the address can hold a one-time code
	}
	return fmt.Errorf("%s: %w", action, err)
}
