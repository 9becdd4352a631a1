package server

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"poing/internal/redact"
)

func TestLargeDeliveriesDoNotCrowdOutSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := fewLarge(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) }))
		statuses := make([]int, 6)
		var senders sync.WaitGroup
		for i, length := range []int64{20 << 20, -1, 2 << 20, 2 << 20, 2 << 20, 9000} {
			senders.Go(func() {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, &http.Request{ContentLength: length})
				statuses[i] = w.Code
			})
			synctest.Wait()
		}
		if senders.Wait(); !slices.Equal(statuses, []int{200, 200, 200, 200, 503, 200}) {
			t.Error(statuses)
		}
	})
}

func TestTheServersLogHidesSecrets(t *testing.T) {
	const secret = "correct-horse-battery"
	for _, format := range []string{"text", "json"} {
		var out bytes.Buffer
		log := NewLog(&out, format, slog.LevelInfo, redact.New(secret)).With("run", secret)
		log.Warn("a\n"+secret, "error", errors.New(secret), slog.Group("in", "list", []string{secret}))
		if text := out.String(); strings.Count(text, redact.Marker) != 4 || strings.Count(text, "\n") != 1 || !strings.Contains(text, "WARN") {
			t.Errorf("%s: %s", format, text)
		}
	}
}
