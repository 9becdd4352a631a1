package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"poing/app/web"
	"poing/webhook"
)

func (s *server) routes(draining <-chan struct{}) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", s.onceConnected(fewLarge(webhook.Handler(s.webhookSecret, s.slug, s.accept))))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { s.health(w, r, draining) })
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.Handle("/", web.Handler(web.Options{
		Runs: s.queue, Token: s.token, GitHubURL: s.GitHubURL, DailyTokens: s.DailyTokens, DailyCost: s.DailyCost,
		InstallURL: s.installURL, Setup: s.setup, Log: s.log,
	}))
	return mux
}

// fewLarge reads only a few bodies at once that are large, or may be: each is
// held in memory before its signature can be checked. Triggers are far smaller.
func fewLarge(next http.Handler) http.Handler {
	slots := make(chan struct{}, 4)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 0 || r.ContentLength > 1<<20 {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
			case <-time.After(5 * time.Second):
				http.Error(w, "too many large deliveries are being read", http.StatusServiceUnavailable)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) webhookSecret() string {
	if secret := s.secret.Load(); secret != nil {
		return *secret
	}
	return ""
}

func (s *server) slug() string { return s.info.Load().Slug }

// onceConnected holds a delivery until GitHub has told the App's slug, without
// which a mention cannot be read. After half of the time in which it must be
// answered it is refused, and so is asked for again later.
func (s *server) onceConnected(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.webhookSecret() == "" {
			http.Error(w, "no webhook secret is set: finish the set-up, or set POING_WEBHOOK_SECRET", http.StatusServiceUnavailable)
			return
		}
		select {
		case <-s.connected:
			next.ServeHTTP(w, r)
		case <-time.After(5 * time.Second):
			http.Error(w, "the server has not reached GitHub's API yet: see its log", http.StatusServiceUnavailable)
		}
	})
}

// installURL waits a moment for GitHub, since the server may just have started.
func (s *server) installURL(ctx context.Context) string {
	select {
	case <-s.connected:
		return s.info.Load().URL + "/installations/new"
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
	}
	return ""
}

func (s *server) accept(ctx context.Context, req webhook.Request) error {
	err := s.queue.Accept(ctx, req)
	if err != nil {
		s.log.Error("a delivery was refused; it will be asked for again", "subject", req.Subject(), "error", err)
	}
	return err
}

// health says whether deliveries should be sent to this process.
func (s *server) health(w http.ResponseWriter, r *http.Request, draining <-chan struct{}) {
	select {
	case <-draining:
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	default:
	}
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.queue.Check(ctx); err != nil {
		http.Error(w, "requests cannot be stored: see the server's log", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
