package retrieve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/providers"
)

// thesaurus is an embedder that knows that a car is a vehicle.
type thesaurus struct {
	name      string
	documents []string
	err       error // for documents
}

func (e *thesaurus) Name() string { return e.name }

func (e *thesaurus) Embed(_ context.Context, purpose providers.Purpose, texts []string) (vectors [][]float32, err error) {
	if purpose == providers.Document {
		e.documents, err = append(e.documents, texts...), e.err
	}
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(strings.Count(text, "car") + strings.Count(text, "vehicle")), 0.1})
	}
	return vectors, err
}

func garage() *memory {
	return treeOf(map[string]string{
		"a.py": "def start(kettle):\n    pass\n", "b.py": "def start(vehicle):\n    pass\n", "c.py": "def stop_kettle():\n    pass\n",
	})
}

func locate(t *testing.T, tree Tree, opts Options, text string) (paths []string) {
	t.Helper()
	matches, err := New(tree, opts).Locate(t.Context(), text, 5)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range matches {
		paths = append(paths, m.Path)
	}
	return paths
}

func TestVectorsDecideCloseCallsOnly(t *testing.T) {
	opts := Options{Embedder: &thesaurus{}}
	for _, c := range []struct {
		opts       Options
		text, want string
	}{
		{Options{}, "The car does not start", "a.py"},
		{opts, "The car does not start", "b.py"},
		{opts, "My car", "b.py"},
		{opts, "stop_kettle() in c.py breaks the car", "c.py"},
	} {
		if got := locate(t, garage(), c.opts, c.text); len(got) == 0 || got[0] != c.want {
			t.Errorf("%s: got %v, want %s first", c.text, got, c.want)
		}
	}
}

func TestVectorsPushNoLeaderOut(t *testing.T) {
	files := map[string]string{"y.py": "start(kettle)\n", "z.py": "start(vehicle)\n"}
	for i := range leaders {
		files[fmt.Sprintf("m%d.py", i)] = "start(kettle)\n"
	}
	matches, err := New(treeOf(files), Options{Embedder: &thesaurus{}}).Locate(t.Context(), "The car does not start", 10)
	if err != nil || len(matches) != len(files) || matches[leaders].Path != "z.py" {
		t.Errorf("want z.py right after the leaders, got %v, %v", matches, err)
	}
}

func TestOnlyNewContentIsEmbedded(t *testing.T) {
	tree, dir := garage(), t.TempDir()
	embedded := func(model string) int {
		embedder := &thesaurus{name: model}
		locate(t, tree, Options{Embedder: embedder, VectorDir: dir}, "start")
		return len(embedder.documents)
	}
	got := []int{embedded("one"), embedded("one")}
	tree.files["a.py"] += "# changed\n"
	got = append(got, embedded("one"), embedded("another"))
	caches, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, cache := range caches {
		if err := os.Truncate(cache, 90); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := append(got, embedded("one")), []int{3, 0, 1, 3, 3}; !slices.Equal(got, want) {
		t.Errorf("embedded %v texts, want %v", got, want)
	}
}

func TestALargeRepositoryIsEmbeddedOverSeveralRuns(t *testing.T) {
	files := map[string]string{"z.py": "def ignite(): pass\n"}
	for i := range 1000 {
		files[fmt.Sprintf("m%d.py", i)] = "value = 1\n"
	}
	embedder := &thesaurus{}
	opts := Options{Embedder: embedder, VectorDir: t.TempDir()}
	locate(t, treeOf(files), opts, "ignite")
	first := len(embedder.documents)
	if first > maxBatches*batchSize || !strings.Contains(embedder.documents[0], "ignite") {
		t.Errorf("embedded %d texts, starting with %q", first, embedder.documents[0])
	}
	locate(t, treeOf(files), opts, "ignite")
	all := len(embedder.documents)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(embedder.documents)))); all == first || distinct != all {
		t.Errorf("the second run went from %d to %d texts, %d of them distinct", first, all, distinct)
	}
}

func TestAFailingEmbedderLeavesRankingLexical(t *testing.T) {
	const text = "The car does not start"
	for err, notices := range map[error]int{errors.New("quota"): 1, providers.ErrNoEmbeddings: 0} {
		opts := Options{Embedder: &thesaurus{err: err}, Notify: func(string) { notices-- }}
		if got, want := locate(t, garage(), opts, text), locate(t, garage(), Options{}, text); !slices.Equal(got, want) || notices != 0 {
			t.Errorf("%v: got %v, want %v; %d notices missing", err, got, want, notices)
		}
	}
}

func TestAFullCacheDropsWhatWasNotUsed(t *testing.T) {
	dir := t.TempDir()
	for _, texts := range [][]string{{"a", "b"}, {"b", "c"}} {
		cache := loadVectors(dir, "model")
		cache.limit = 2 * (len(vectorKey{}) + 1)
		for _, text := range texts {
			if cache.get(keyOf(text)) == nil {
				cache.put(keyOf(text), vector{1})
			}
		}
		if err := cache.save(); err != nil {
			t.Fatal(err)
		}
	}
	if cache := loadVectors(dir, "model"); len(cache.vectors) != 2 || cache.get(keyOf("a")) != nil {
		t.Errorf("kept %v", cache.vectors)
	}
}
