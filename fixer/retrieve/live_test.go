//go:build live

package retrieve

import (
	"path/filepath"
	"testing"

	"poing/config"
	"poing/internal/testenv"
	"poing/providers/catalog"
)

func TestLiveEmbeddingsFindByMeaning(t *testing.T) {
	connection, err := catalog.Open(t.Context(), catalog.Options{
		Operator: config.Provider{Name: "ollama", APIBase: testenv.Ollama(t)},
		Getenv:   func(string) string { return "" },
	})
	if err != nil {
		t.Fatal(err)
	}
	tree := treeOf(map[string]string{
		"auth.py":    "def verify(user, password):\n    \"\"\"Authenticate an account by its credentials.\"\"\"\n",
		"billing.py": "def charge(card, amount):\n    \"\"\"Take a payment and issue an invoice.\"\"\"\n",
		"images.py":  "def thumbnail(picture, width):\n    \"\"\"Resize and crop a picture in pixels.\"\"\"\n",
		"weather.py": "def forecast(city):\n    \"\"\"Predict temperature and rain.\"\"\"\n",
	})
	opts := Options{Embedder: connection.Embedder, VectorDir: t.TempDir(), Notify: func(text string) { t.Error(text) }}
	for text, want := range map[string]string{
		"People cannot log in":             "auth.py",
		"Customers lose money at checkout": "billing.py",
		"Photos come out blurry":           "images.py",
	} {
		if got := locate(t, tree, Options{}, text); len(got) != 0 {
			t.Errorf("%s: words alone found %v", text, got)
		}
		if got := locate(t, tree, opts, text); len(got) == 0 || got[0] != want {
			t.Errorf("%s: got %v, want %s first", text, got, want)
		}
	}
	if got := locate(t, tree, opts, "forecast() fails when people log in"); got[0] != "weather.py" {
		t.Errorf("meaning outweighed a named function: %v", got)
	}
	if cached, _ := filepath.Glob(filepath.Join(opts.VectorDir, "*.vectors")); len(cached) != 1 {
		t.Errorf("cached %v", cached)
	}
}
