// Package locate measures how well Poing finds the files that an issue's real
// fix changed, beside plain BM25, and fits the weights of fixer/retrieve/rank.
package locate

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"poing/cmd/bench/jsonl"
	"poing/config"
	"poing/fixer/retrieve"
	"poing/providers/catalog"
)

// issue is a row of the data file.
type issue struct {
	ID     string   `json:"instance_id"`
	Repo   string   `json:"repo"`
	Commit string   `json:"base_commit"`
	Text   string   `json:"problem_statement"`
	Gold   []string `json:"gold_files"`
}

// Options are the inputs of [Score].
type Options struct {
	// Issues has a line for each, with instance_id, repo (OWNER/NAME),
	// base_commit, problem_statement and gold_files.
	Issues string
	Clones string // holds a git clone of each repository, bare or not, under its NAME
	Dump   string // if set, gets the evidence for each issue's best files, for [Fit]
	// Provider adds a row with its embeddings, which are cached in Vectors.
	Provider config.Provider
	Vectors  string
}

// Score ranks the files for each issue, and prints how often the right ones lead.
func Score(ctx context.Context, opts Options, out io.Writer) error {
	issues, err := jsonl.Read[issue](opts.Issues)
	if err != nil {
		return err
	}
	connection, err := catalog.Open(ctx, catalog.Options{Operator: opts.Provider})
	if err != nil {
		return err
	}
	warn := func(text string) { fmt.Fprintln(os.Stderr, text) }
	withVectors := retrieve.Options{Embedder: connection.Embedder, VectorDir: opts.Vectors, Notify: warn}
	var samples []sample
	var plain, lexical, fused tally
	var repo *repository
	defer func() { repo.close() }()
	for _, issue := range issues {
		if dir := filepath.Join(opts.Clones, path.Base(issue.Repo)); repo == nil || repo.dir != dir {
			repo.close()
			if repo, err = openRepository(dir); err != nil {
				return err
			}
		}
		tree, err := repo.tree(issue.Commit)
		if err != nil {
			return fmt.Errorf("%s: %w", issue.ID, err)
		}
		ranking, err := retrieve.New(tree, retrieve.Options{}).Rank(ctx, issue.Text)
		if err != nil {
			return fmt.Errorf("%s: %w", issue.ID, err)
		}
		samples = append(samples, sampleOf(issue, ranking))
		lexical.add(samples[len(samples)-1].Paths, issue.Gold)
		if withVectors.Embedder != nil {
			if ranking, err = retrieve.New(tree, withVectors).Rank(ctx, issue.Text); err != nil {
				return fmt.Errorf("%s: %w", issue.ID, err)
			}
			fused.add(sampleOf(issue, ranking).Paths, issue.Gold)
		}
		plain.add(repo.bm25(tree, issue.Text), issue.Gold)
	}
	printHeading(out, fmt.Sprint(len(issues), " issues"))
	plain.print(out, "BM25")
	lexical.print(out, "Poing")
	fused.print(out, "+vectors")
	if opts.Dump != "" {
		return jsonl.Write(opts.Dump, samples)
	}
	return nil
}

var cuts = [...]int{1, 3, 5, 10}

func printHeading(out io.Writer, subject string) {
	fmt.Fprintf(out, "%s; every file of the fix in the top\n%-8s %6d %6d %6d %6d\n", subject, "", cuts[0], cuts[1], cuts[2], cuts[3])
}

// tally counts the rankings that have every file of the fix above each cut.
type tally struct {
	issues int
	hits   [len(cuts)]int
}

func (t *tally) add(ranked, gold []string) {
	t.issues++
	for i, cut := range cuts {
		top := ranked[:min(len(ranked), cut)]
		if !slices.ContainsFunc(gold, func(file string) bool { return !slices.Contains(top, file) }) {
			t.hits[i]++
		}
	}
}

func (t *tally) print(out io.Writer, name string) {
	if t.issues == 0 {
		return
	}
	fmt.Fprintf(out, "%-8s", name)
	for _, hits := range t.hits {
		fmt.Fprintf(out, " %5.1f%%", 100*float64(hits)/float64(t.issues))
	}
	fmt.Fprintln(out)
}
