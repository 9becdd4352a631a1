package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"poing/config"
	"poing/providers"
)

func TestAnswers(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		usage := providers.Usage{ModelCalls: 1, InputTokens: 100, CachedTokens: service.cached, CacheWriteTokens: service.written, OutputTokens: 20}
		for _, c := range []struct {
			answer answer
			stop   providers.Stop
			text   string
		}{
			{service.hello, providers.Done, "hello"},
			{service.empty, providers.Done, ""},
			{service.cutOff, providers.CutOff, ""},
			{service.refusal, providers.Refused, ""},
		} {
			s, resp, err := ask(t, p.name, c.answer)
			if s == nil {
				continue
			}
			if err != nil || resp.Stop != c.stop || resp.Usage != usage || resp.Model != "m" || len(s.calls) != 1 {
				t.Fatalf("%s: got %+v, %v after %d calls", c.stop, resp, err, len(s.calls))
			}
			if c.stop == providers.Done && resp.Text != c.text || c.stop == providers.Refused && resp.Text == "" {
				t.Errorf("%s: the text is %q", c.stop, resp.Text)
			}
			wantAll(t, s.calls[0].body, "the rules", "the task", "(empty)", "once more", "declined")
		}
	})
}

func TestLastingFailuresGiveOneLineAndNoRetry(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		for _, c := range []struct {
			answer      answer
			cause, next string
		}{
			{service.wrongKey, "the key was refused", "set " + p.keyName},
			{service.unknownModel, "the model is not available", "name one"},
			{service.noQuota, "quota", "with the provider"},
			{service.tooLong, "the prompt is too long", "ask for less"},
			{answer{429, "{}", http.Header{"Retry-After": {"3600"}}}, "rate limit", "try again in 1h0m0s"},
			{ok("<html>A web page</html>"), "did not finish", "; "},
		} {
			s, _, err := ask(t, p.name, c.answer, service.hello)
			if s == nil {
				continue
			}
			if err == nil || len(s.calls) != 1 {
				t.Fatalf("%s: got %v after %d calls", c.cause, err, len(s.calls))
			}
			wantAll(t, err.Error(), p.name+": ", c.cause, c.next, "!\n", "!secret-of")
		}
	})
}

func TestAServerThatIsDownIsNotRetried(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, _ protocol) {
		s := serve(t)
		s.Close()
		conn, err := Open(t.Context(), Options{
			Operator: config.Provider{Name: p.name, Model: "m", APIBase: s.URL}, Repo: config.Fix{FallbackModels: []string{"other"}}, Getenv: getenv(keys),
			Notify: func(message string) { t.Errorf("unexpected: %s", message) },
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = conn.Model.Generate(t.Context(), question); !errors.Is(err, providers.ErrUnreachable) {
			t.Fatalf("got %v", err)
		}
		wantAll(t, err.Error(), s.URL, "--api-base", "!\n")
	})
}

func TestPassingFailuresAreRetried(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		for _, failure := range []answer{service.rateLimit, service.busy, service.errorIn200} {
			begun := time.Now()
			s, resp, err := ask(t, p.name, failure, service.hello)
			if s == nil {
				continue
			}
			if err != nil || resp.Text != "hello" || len(s.calls) != 2 {
				t.Errorf("%s: got %+v, %v after %d calls", failure.body, resp, err, len(s.calls))
			}
			if failure.status == http.StatusTooManyRequests && time.Since(begun) < 100*time.Millisecond {
				t.Error("it did not wait as long as the service asked")
			}
		}
		if s, _, err := ask(t, p.name, service.busy); s != nil && (!errors.Is(err, providers.ErrBusy) || len(s.calls) != 15) {
			t.Errorf("always busy: got %v after %d calls", err, len(s.calls))
		}
	})
}

func TestAStopEndsTheWait(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, _ protocol) {
		s := serve(t, answer{429, "{}", http.Header{"Retry-After": {"170"}}})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		conn, err := Open(ctx, Options{Operator: config.Provider{Name: p.name, Model: "m", APIBase: s.URL}, Getenv: getenv(keys), Notify: func(string) { stop() }})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Model.Generate(ctx, question); !errors.Is(err, context.Canceled) || len(s.calls) != 1 {
			t.Errorf("got %v after %d calls", err, len(s.calls))
		}
	})
}

func TestAFallbackModelTakesOverAndStays(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		s := serve(t, service.unknownModel, service.hello)
		model := s.open(t, p.name, "first-choice", "first-choice", "second-choice").Model
		for range 2 {
			if resp, err := model.Generate(t.Context(), question); err != nil || resp.Text != "hello" {
				t.Fatalf("got %+v, %v", resp, err)
			}
		}
		for i, name := range []string{"first-choice", "second-choice", "second-choice"} {
			wantAll(t, s.calls[i].dump, name)
		}
		if traits, err := model.Traits(t.Context()); err != nil || traits.Name != "second-choice" {
			t.Errorf("got %+v, %v", traits, err)
		}
	})
}

func TestEachKeyReachesOnlyItsOwnProvider(t *testing.T) {
	elsewhere := serve(t, ok("{}"))
	// The SDKs read the process's environment on their own.
	for name, value := range keys {
		t.Setenv(name, value)
	}
	t.Setenv("GOOGLE_API_KEY", "secret-of-another-tool")
	t.Setenv("GOOGLE_GEMINI_BASE_URL", elsewhere.URL)
	t.Setenv("OPENAI_BASE_URL", elsewhere.URL)
	t.Setenv("GOOGLE_VERTEX_BASE_URL", elsewhere.URL)
	t.Setenv("ANTHROPIC_BASE_URL", elsewhere.URL)
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "secret-of-another-tool")

	forEachProvider(t, func(t *testing.T, p preset, service protocol) {
		for _, status := range []int{200, 301, 302, 307, 308} {
			s := serve(t, answer{status, service.hello.body, http.Header{"Location": {elsewhere.URL}}})
			conn := s.open(t, p.name, "m")
			if _, err := conn.Model.Generate(t.Context(), question); (err == nil) != (status == http.StatusOK) {
				t.Errorf("HTTP %d: got %v", status, err)
			}
			if conn.Embedder != nil {
				_, _ = conn.Embedder.Embed(t.Context(), providers.Query, []string{"text"})
			}
			sent := s.all.String()
			if own := keys[p.keyName]; own != "" {
				wantAll(t, s.calls[0].header.Get(service.keyHeader), own)
				sent = strings.ReplaceAll(sent, own, "")
			}
			wantAll(t, sent, "!secret-of")
		}
		if elsewhere.all.Len() > 0 {
			t.Errorf("another server received:\n%s", elsewhere.all.String())
		}
	})
}

func TestEmbeddings(t *testing.T) {
	vectors := func(provider string, n int) answer {
		form, item := `{"data":[%s]}`, `{"embedding":[1,2]},`
		switch provider {
		case "gemini", "antigravity":
			form, item = `{"embeddings":[%s]}`, `{"values":[1,2]},`
		case "ollama":
			form, item = `{"embeddings":[%s]}`, `[1,2],`
		}
		return ok(fmt.Sprintf(form, strings.TrimSuffix(strings.Repeat(item, n), ",")))
	}
	forEachProvider(t, func(t *testing.T, p preset, _ protocol) {
		s := serve(t, answer{status: 429, header: http.Header{"Retry-After": {"50"}}}, vectors(p.name, 64), vectors(p.name, 6))
		embedder := s.open(t, p.name, "m").Embedder
		if s.all.Len() > 0 {
			t.Error("Open sent a request")
		}
		if lexical := p.embeddingModel == "" && !p.selfHosted; lexical != (embedder == nil) {
			t.Fatalf("the embedder is %v", embedder)
		} else if lexical {
			return
		}
		if _, err := embedder.Embed(t.Context(), providers.Query, []string{"one"}); !errors.Is(err, providers.ErrRateLimit) {
			t.Errorf("a rate limit was waited out: %v", err)
		}
		got, err := embedder.Embed(t.Context(), providers.Document, make([]string, 70))
		if err != nil || len(got) != 70 || got[69][1] != 2 {
			t.Errorf("got %d vectors, %v", len(got), err)
		}
		if _, err := embedder.Embed(t.Context(), providers.Query, []string{"one"}); err == nil {
			t.Error("six vectors for one text were accepted")
		}
		if p.selfHosted {
			s.fixed["/api/tags"], s.fixed["/models"] = `{"models":[{"name":"m"}]}`, `{"data":[{"id":"m"}]}`
			if _, err := s.open(t, p.name, "m").Embedder.Embed(t.Context(), providers.Query, []string{"one"}); !errors.Is(err, providers.ErrNoEmbeddings) {
				t.Errorf("with no embedding model: got %v", err)
			}
		}
	})
}
