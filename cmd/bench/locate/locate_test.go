package locate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/cmd/bench/jsonl"
	"poing/config"
	"poing/fixer/retrieve/rank"
	"poing/internal/testenv"
)

func TestScoresCommitsAndFitsTheirDump(t *testing.T) {
	clone := testenv.Repo(t, "-- cart.py --\ndef discount(): pass\n-- tax.py --\ndef tax(): pass\n")
	commit, repo := testenv.Git(t, clone, "rev-parse", "HEAD"), "owner/"+filepath.Base(clone)
	testenv.Git(t, clone, "rm", "-q", "cart.py")
	testenv.Git(t, clone, "commit", "-qm", "Later")
	data, dump := filepath.Join(t.TempDir(), "issues"), filepath.Join(t.TempDir(), "dump")
	if err := jsonl.Write(data, []issue{
		{"one", repo, commit, "The discount is wrong", []string{"cart.py"}},
		{"both", repo, commit, "discount before tax", []string{"cart.py", "tax.py"}},
	}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	opts := Options{Issues: data, Clones: filepath.Dir(clone), Dump: dump, Provider: config.Provider{Name: "none"}}
	if err := Score(t.Context(), opts, &out); err != nil {
		t.Fatal(err)
	}
	if err := Fit([]string{dump}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"BM25      50.0% 100.0%", "Poing     50.0% 100.0%", "held out", "word pairs"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in:\n%s", want, out.String())
		}
	}
}

func TestFitLearnsWhichSignalsTell(t *testing.T) {
	right, wrong := make([]float64, len(rank.SignalNames())), make([]float64, len(rank.SignalNames()))
	right[0], wrong[1], right[2], wrong[2] = 1, 1, 1, 1
	s := sample{Gold: []string{"right"}, Paths: []string{"wrong", "right"}, Evidence: [][]float64{wrong, right}, weight: 1}
	if w := fit(slices.Repeat([]sample{s}, 20)); w[0] < 0.5 || w[1] > -0.5 || w[2]*w[2] > 1e-6 || s.ranked(w)[0] != "right" {
		t.Errorf("weights %v", w[:3])
	}
}
