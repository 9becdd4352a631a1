package locate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"poing/cmd/bench/jsonl"
	"poing/fixer/retrieve/rank"
)

// sample is an issue's best files, in order, with the evidence for each.
type sample struct {
	ID, Repo string
	Gold     []string
	Paths    []string
	Evidence [][]float64

	dump   int
	weight float64
}

func sampleOf(issue issue, ranking rank.Ranking) sample {
	s := sample{ID: issue.ID, Repo: issue.Repo, Gold: issue.Gold}
	for _, f := range ranking.Files[:min(len(ranking.Files), rank.Shortlist)] {
		if f.Related {
			s.Paths, s.Evidence = append(s.Paths, f.Path), append(s.Evidence, ranking.Evidence(f))
		}
	}
	return s
}

const folds = 6

// Fit prints how weights do on repositories that they were not fitted to,
// and then the weights fitted to all.
func Fit(names []string, out io.Writer) error {
	var samples []sample
	sizes := map[string]int{}
	for i, name := range names {
		rows, err := jsonl.Read[sample](name)
		if err != nil {
			return err
		}
		for _, s := range rows {
			if len(s.Evidence) > 0 && len(s.Evidence[0]) != len(rank.SignalNames()) {
				return fmt.Errorf("%s holds other signals than today's; dump it again", name)
			}
			s.dump = i
			samples = append(samples, s)
			sizes[s.Repo]++
		}
	}
	// Neither a repository with many issues nor a fix of many files may dominate.
	for i, s := range samples {
		samples[i].weight = math.Sqrt(min(1, 40/float64(sizes[s.Repo])) / float64(len(s.Gold)))
	}
	foldOf, tallies := assignFolds(sizes), make([]tally, len(names))
	for fold := range folds {
		weights := fit(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return foldOf[s.Repo] == fold }))
		for _, s := range samples {
			if foldOf[s.Repo] == fold {
				tallies[s.dump].add(s.ranked(weights), s.Gold)
			}
		}
	}
	for i, name := range names {
		printHeading(out, name)
		tallies[i].print(out, "held out")
	}
	for i, weight := range fit(samples) {
		fmt.Fprintf(out, "%6.2f  %s\n", weight, rank.SignalNames()[i])
	}
	return nil
}

// assignFolds spreads whole repositories over folds of about equal size.
func assignFolds(sizes map[string]int) map[string]int {
	repos := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) })
	foldOf, filled := map[string]int{}, make([]int, folds)
	for _, repo := range repos {
		foldOf[repo] = slices.Index(filled, slices.Min(filled))
		filled[foldOf[repo]] += sizes[repo]
	}
	return foldOf
}

func (s sample) scores(weights []float64) []float64 {
	scores := make([]float64, len(s.Paths))
	for i, evidence := range s.Evidence {
		for j, value := range evidence {
			scores[i] += weights[j] * value
		}
	}
	return scores
}

func (s sample) ranked(weights []float64) []string {
	scores := map[string]float64{}
	for i, score := range s.scores(weights) {
		scores[s.Paths[i]] = score
	}
	return slices.SortedStableFunc(slices.Values(s.Paths), func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
}

// fit finds the weights under which each file of a fix is likeliest to be
// picked over all the wrong files, by gradient descent with momentum.
func fit(samples []sample) []float64 {
	const steps, rate, momentum, shrinkage = 150, 0.002, 0.9, 1.0
	n := len(rank.SignalNames())
	weights, velocity := make([]float64, n), make([]float64, n)
	for range steps {
		gradient := make([]float64, n)
		for _, s := range samples {
			s.addGradient(gradient, weights)
		}
		for j := range weights {
			velocity[j] = momentum*velocity[j] - rate*(gradient[j]+shrinkage*weights[j])
			weights[j] += velocity[j]
		}
	}
	return weights
}

func (s sample) addGradient(gradient, weights []float64) {
	odds := s.scores(weights)
	var right []int
	wrong := 0.0
	for i, path := range s.Paths {
		if odds[i] = math.Exp(odds[i]); slices.Contains(s.Gold, path) {
			right = append(right, i)
		} else {
			wrong += odds[i]
		}
	}
	pulls, push := make([]float64, len(odds)), 0.0
	for _, i := range right {
		share := s.weight / float64(len(right)) / (wrong + odds[i])
		pulls[i], push = share*wrong, push+share
	}
	for i, evidence := range s.Evidence {
		slope := push * odds[i]
		if slices.Contains(right, i) {
			slope = -pulls[i]
		}
		for j, value := range evidence {
			gradient[j] += slope * value
		}
	}
}
